"""Reasons for a move from search and the rules, in words and as lines."""
