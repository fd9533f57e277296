"""PPO and A2C. A2C is the special case of one step on all samples, where PPO's clipping never bites."""

from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from plylens.agents.networks.inference import NetworkEvaluator
from plylens.envs.game import Game
from plylens.training.actors.pools import Job
from plylens.training.clock import clock
from plylens.training.hardware import Hardware
from plylens.training.recipe import Recipe
from plylens.training.rollouts import Experience, roll_out
from plylens.training.trainer import Trainer

CLIP = 0.2
FIGURES = "policy_loss", "value_loss", "entropy"


class ActorCritic(Trainer):
    def __init__(self, game: Game, network: nn.Module, recipe: Recipe, hardware: Hardware) -> None:
        super().__init__(game, network, recipe, hardware)
        network.eval()  # with dropout or batch statistics, learning would not see the policy that played

    def play_and_learn(self, learning_rate: float, deadline: float) -> dict[str, float]:
        recipe, experience = self.recipe, self.play(self.share_of_time(0.5, deadline))
        count, figures = len(experience.moves), []
        self.samples += count
        experience.advantages[:] = (experience.advantages - experience.advantages.mean()) / (
            experience.advantages.std() + 1e-8
        )
        steps = 1 if recipe.algo == "a2c" else max(1, count // recipe.batch_size)
        pause = self.share_of_time(1, deadline)
        epochs = (np.array_split(self.rng.permutation(count), steps) for _ in range(recipe.epochs))
        for rows in chain.from_iterable(epochs):
            batch = Experience(*(each.take(rows, axis=0) for each in experience))
            figures.append(self._learn(batch, learning_rate))
            if clock() > pause:
                break
        return dict(zip(FIGURES, np.mean(figures, axis=0).tolist(), strict=True))

    def job(self, moves: int) -> Job:
        return partial(
            roll_out, NetworkEvaluator(self.game, self.best, device=self.hardware.playing_device), moves
        )

    def play(self, deadline: float) -> Experience:
        parts = self.crew.play(self.job(self.recipe.moves), deadline)
        return Experience(*map(np.concatenate, zip(*parts, strict=True)))

    def _learn(self, experience: Experience, learning_rate: float) -> list[float]:
        batch = self.learner.tensors(*experience)
        # Measured against the targets' own spread, the value loss weighs the same on any scale of rewards.
        losses = partial(self._losses, batch[-1].var(correction=0).clamp(min=1e-4))
        return self.learner.descend(losses, batch, learning_rate, self.crew.cores)

    def _losses(self, spread: Tensor, log_policy: Tensor, values: Tensor, *fields: Tensor) -> list[Tensor]:
        moves, probabilities, advantages, targets = fields
        ratio = log_policy.gather(1, moves)[:, 0].exp() / probabilities
        policy_loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
        value_loss = (values - targets).square().mean()
        entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
        return [
            policy_loss + value_loss / spread - self.recipe.entropy * entropy,
            policy_loss,
            value_loss,
            entropy,
        ]
