"""What is on the screen. Widgets show a `Session` and a `Coach`, and pass the user's wishes on to them."""
