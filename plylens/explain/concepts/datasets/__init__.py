"""The inputs in which concepts are sought, with their named features."""
