"""Reading a model's layers, and reducing what they hold to points."""
