"""Decks, replays and live games from other programs."""
