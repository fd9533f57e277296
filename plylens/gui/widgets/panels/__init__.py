"""The tabs beside the board: one for each of the controller's topics."""
