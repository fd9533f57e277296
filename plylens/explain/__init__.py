"""Explanations of what agents do."""
