"""What the window can ask of the worker."""
