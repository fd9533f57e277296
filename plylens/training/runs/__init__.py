"""The run folder: its record, checkpoint, metrics and pictures."""
