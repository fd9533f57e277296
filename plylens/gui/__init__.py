"""The desktop app. Only `widgets` and `launch` know Qt, and only `worker` runs games and agents."""

from plylens.gui.launch import play

__all__ = ["play"]
