"""The built-in games. Each module defines `rules`, exactly as a user's game file does."""
