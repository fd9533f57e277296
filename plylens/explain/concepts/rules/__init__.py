"""Describing a set of inputs by their named features."""
