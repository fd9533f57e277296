"""Matches, ratings, and strength against baselines."""
