"""Write a game in one page, train a strong agent in minutes, and see why it moves.

Importing the package registers its environments. The names in `__init__.pyi` load when they are first used,
so that a program which needs no network never waits for torch.
"""

import lazy_loader

from plylens.registration import register_environments

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_environments()
