"""The rules: positions, moves, and what each move sets off."""
