"""PPO and A2C. A2C is the special case of one step on all samples, where PPO's clipping never bites."""

import time
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from plylens.agents.contract import masked_softmax
from plylens.agents.inference import NetworkEvaluator
from plylens.envs.chance import sample
from plylens.envs.game import Game
from plylens.training.practice import Practice
from plylens.training.recipe import Recipe
from plylens.training.returns import by_seat, lambda_returns, mover_first
from plylens.training.trainer import Trainer

# Lambda in generalised advantage estimation. An opponent's moves add noise, so a contest looks less far.
TRACE_DECAY, TRACE_DECAY_ALONE = 0.8, 0.95
CLIP = 0.2
FIGURES = "policy_loss", "value_loss", "entropy"


class Experience(NamedTuple):
    observations: np.ndarray
    legal: np.ndarray
    moves: np.ndarray  # [rows, 1]
    probabilities: np.ndarray  # [rows]: of each move, when it was made
    advantages: np.ndarray  # [rows]: for whoever made it
    values: np.ndarray  # [rows, players]: in max returns, the mover's first


class ActorCritic(Trainer):
    def __init__(self, game: Game, network: nn.Module, recipe: Recipe) -> None:
        super().__init__(game, network, recipe)
        network.eval()  # with dropout or batch statistics, learning would not see the policy that played
        self.practices = [Practice(self.league, recipe.games, self.rng.spawn(1)[0])]

    def play_and_learn(self, learning_rate: float, deadline: float) -> dict[str, float]:
        recipe, experience = self.recipe, self.play(deadline)
        count, figures = len(experience.moves), []
        self.samples += count
        experience.advantages[:] = (experience.advantages - experience.advantages.mean()) / (
            experience.advantages.std() + 1e-8
        )
        steps = 1 if recipe.algo == "a2c" else max(1, count // recipe.batch_size)
        for _ in range(recipe.epochs):
            for rows in np.array_split(self.rng.permutation(count), steps):
                figures.append(
                    self._learn(Experience(*(each.take(rows, axis=0) for each in experience)), learning_rate)
                )
        return dict(zip(FIGURES, np.mean(figures, axis=0).tolist(), strict=True))

    def play(self, deadline: float) -> Experience:
        """Make the iteration's moves in every game. Against itself, the learner makes both sides' moves."""
        game, (practice,), evaluate, steps = (
            self.game,
            self.practices,
            NetworkEvaluator(self.game, self.best),
            [],
        )
        for _ in range(self.recipe.moves):
            before = practice.positions
            observations, legal = practice.show(before), game.legal(before)
            logits, values = evaluate(observations)
            policy = masked_softmax(logits, legal)
            moves = sample(policy, self.rng)
            chosen = policy[np.arange(len(moves)), moves]
            steps.append(
                (before, observations, legal, moves[:, None], chosen, values, practice.advance(moves))
            )
            if time.monotonic() > deadline:
                break
        before, observations, legal, moves, chosen, values, after = map(np.stack, zip(*steps, strict=True))

        open_ended = game.finished(after)
        open_ended[-1] = True
        open_ended &= ~after["over"]
        beyond, ends = np.zeros_like(values), after[open_ended]
        beyond[open_ended] = by_seat(evaluate(game.observe(ends))[1], ends)
        decay = TRACE_DECAY if game.players > 1 else TRACE_DECAY_ALONE
        returns = lambda_returns(
            game, before, after, by_seat(values, before), beyond, decay, self.recipe.discount
        )
        returns = mover_first(returns, before)
        advantages, targets = (returns - values)[..., 0], returns / game.rules.max_return
        return Experience(*map(np.concatenate, (observations, legal, moves, chosen, advantages, targets)))

    def _learn(self, batch: Experience, learning_rate: float) -> list[float]:
        observations, legal, moves, probabilities, advantages, targets = self.learner.tensors(*batch)
        log_policy, values = self.learner.predict(observations, legal)
        ratio = log_policy.gather(1, moves)[:, 0].exp() / probabilities
        policy_loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
        value_loss = (values - targets).square().mean()
        entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
        # Measured against the targets' own spread, the value loss weighs the same on any scale of rewards.
        spread = targets.var(correction=0).clamp(min=1e-4)
        self.learner.descend(policy_loss + value_loss / spread - self.recipe.entropy * entropy, learning_rate)
        return [policy_loss.item(), value_loss.item(), entropy.item()]
