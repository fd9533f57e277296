"""Clustering activations into concepts."""
