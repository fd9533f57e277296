"""What the window shows, as state that needs no Qt."""
