"""Playing two agents against each other, and scoring the result."""
