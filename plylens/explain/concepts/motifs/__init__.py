"""Motifs: small patterns around a move that make an agent play it, or avoid it."""
