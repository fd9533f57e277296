"""Positions as text and as figures."""
