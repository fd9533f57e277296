"""The games that a run plays, their opponents, and who plays them."""
