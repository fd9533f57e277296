"""Finding the faults in a game's rules."""
