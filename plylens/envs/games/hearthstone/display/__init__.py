"""Positions and moves for people, as text and as a card table."""
