"""The worker process: everything that runs a game, an agent or an explainer."""
