"""The process that runs games, agents and explanations, and the window's `client` for it."""
