"""A user's own explanation method, as a function and as a file."""

import inspect

import numpy as np


def occlusion(score, pieces):
    return score(np.ones((1, pieces), bool)) - score(~np.eye(pieces, dtype=bool))


FILE = f"import numpy as np\nimport plylens\n\n@plylens.register_method\n{inspect.getsource(occlusion)}"
