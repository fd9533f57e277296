"""What a player sees of a position, and its named features."""
