"""Boards of cells."""
