"""Why this move? Methods that credit a position's pieces."""
