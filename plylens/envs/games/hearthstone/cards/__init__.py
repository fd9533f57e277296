"""The cards as data, and the small language in which they are written."""
