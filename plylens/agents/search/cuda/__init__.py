"""The same search on an NVIDIA GPU."""
