"""How strong a network is by itself, against baselines that never change."""

from torch import nn

from plylens.agents.neural import NetworkAgent
from plylens.envs.game import Game
from plylens.training.arena import match

MOST_GAMES, FEWEST_GAMES, UNCOMPILED_GAMES = 200, 50, 10
MOVES_TRIED = 4000  # the games times their moves: a wide game is slow to play, and gets fewer
MAX_MOVES_TWO_DEEP = 100  # without `hand_over`, hard tries every reply to every move


def gauge(game: Game, network: nn.Module) -> dict[str, float]:
    """The games have a seed of their own, so measuring never changes the training."""
    agent = NetworkAgent(game, network, simulations=0)
    games = (
        min(max(MOVES_TRIED // game.moves, FEWEST_GAMES), MOST_GAMES) if game.compiled else UNCOMPILED_GAMES
    )
    if game.players == 1:
        return {
            "mean_return": match(game, agent, "random", games=1 if game.deterministic else games).mean_return
        }
    affordable = game.compiled and (game.rules.hand_over or game.moves <= MAX_MOVES_TWO_DEEP)
    baselines = ["random", "hard"] if affordable and game.can_look_ahead else ["random"]
    baselines += ["greedy"] if game.rules.heuristic and game.can_look_ahead else []
    return {f"against_{name}": match(game, agent, name, games=games).score for name in baselines}
