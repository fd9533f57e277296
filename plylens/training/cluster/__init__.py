"""Running tasks on Ray."""
