"""Explanation methods. Each sees only a function from masks of pieces to scores."""
