"""Turning plain functions into cached machine code for one game."""
