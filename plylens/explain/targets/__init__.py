"""What can be explained: an agent in a game, or any model of arrays."""
