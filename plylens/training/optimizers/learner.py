"""Gradient steps on an algorithm's losses."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from plylens.agents.networks.architectures import named_outputs
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.training.algorithms.base import SCHEDULES, Algorithm, OffPolicyAlgorithm
from plylens.training.optimizers.gradients import ShardedGradients
from plylens.training.optimizers.muon import Muon
from plylens.training.optimizers.parallel import ParallelMap

SHARD_BYTES = 3 * 2**20  # of activations: a smaller shard would spend its time in Python
SGD_MOMENTUM = 0.9  # which also magnifies its weight decay


class Learner:
    def __init__(self, game: Game, network: nn.Module, algo: Algorithm, threads: int) -> None:
        self.game, self.network, self.algo, self.steps = game, network, algo, 0
        self._parameters, self._parallel = list(network.parameters()), ParallelMap(threads)
        if not self._parameters:
            raise PlylensError("The network has no parameters to train.")
        if shapes := algo.outputs(game):
            outputs = NetworkEvaluator(game, network).outputs(game.observe(game.start(2, 0)))
            for name, shape in shapes.items():
                if name not in outputs or outputs[name].shape[1:] != shape:
                    raise PlylensError(f"The network must also return {name!r}, of shape [rows, *{shape}].")

    def tensors(self, samples: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
        # A copy is aligned alike in every run, and some sums round by alignment.
        return {name: torch.tensor(each, device=self._parameters[0].device) for name, each in samples.items()}

    def differentiate(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Set the weights' gradients, and return the losses."""
        return self._gradients(self._losses, batch)

    def descend(self, batch: Mapping[str, Tensor], share_done: float) -> dict[str, float]:
        """Take one step, and return the parts of the loss."""
        algo, losses = self.algo, self.differentiate(batch)
        loss = losses.pop("loss")
        norm = nn.utils.clip_grad_norm_(self._parameters, algo.max_grad_norm, foreach=not loss.is_mps)
        if not (loss + norm).isfinite():
            raise PlylensError(
                "The loss became NaN or infinite. The last checkpoint is kept. "
                "Start a new run from it with --init and a lower --learning-rate."
            )
        self.steps += 1
        schedule = SCHEDULES[algo.schedule] if isinstance(algo.schedule, str) else algo.schedule
        rate = algo.learning_rate * schedule(share_done) * min(1.0, self.steps / max(1, algo.warmup_steps))
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        return {name: each.item() for name, each in (losses or {"loss": loss}).items()}

    def state(self) -> dict[str, Any]:
        moments = [optimizer.state_dict()["state"] for optimizer in self._optimizers]
        return {"network": self.network.state_dict(), "steps": self.steps, "moments": moments}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.steps = state["steps"]
        for optimizer, moments in zip(self._optimizers, state["moments"], strict=True):
            by_index = {int(index): moment for index, moment in moments.items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": by_index})
            for weights, loaded in optimizer.state.items():  # fused steps need the weights' memory layout
                for name, moment in loaded.items():
                    if isinstance(moment, Tensor) and moment.ndim and moment.shape == weights.shape:
                        loaded[name] = torch.empty_like(weights).copy_(moment)

    def _losses(self, network: nn.Module, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        outputs, legal = named_outputs(network, batch["observations"], self.game), batch["legal"]
        log_policy = outputs["logits"].masked_fill(~legal, -torch.inf).log_softmax(dim=1)
        losses = self.algo.losses(outputs | {"log_policy": log_policy.masked_fill(~legal, 0)}, batch)
        means = isinstance(losses, dict) and all(
            isinstance(e, Tensor) and not e.ndim for e in losses.values()
        )
        if not means or "loss" not in losses:
            raise PlylensError("losses must return a dict of tensors' means, one of them named loss.")
        if (
            not self.steps
            and outputs["logits"].requires_grad
            and not _reaches(losses["loss"], outputs["logits"])
        ):
            raise PlylensError(
                f"An agent plays by its logits, but the loss of {self.algo.name} does not train them."
            )
        for head in self.algo.heads:
            own = losses[f"{head.name}_loss"] = head.mean_loss(
                outputs[head.name], batch[head.name], batch["ended"]
            )
            losses["loss"] = losses["loss"] + head.weight * own
        return losses

    @cached_property
    def _gradients(self) -> ShardedGradients:
        # Beside playing actors, each further call into torch also waits for the GIL.
        shard_bytes = SHARD_BYTES * (2 if isinstance(self.algo, OffPolicyAlgorithm) else 1)
        return ShardedGradients(self.game, self.network, self._parallel, shard_bytes)

    @cached_property
    def _optimizers(self) -> list[Optimizer]:
        kind, weights, decay = self.algo.optimizer, self._parameters, self.algo.weight_decay
        if callable(kind):
            return [kind(weights, lr=self.algo.learning_rate, weight_decay=decay)]
        if kind == "sgd":
            return [SGD(weights, momentum=SGD_MOMENTUM, weight_decay=decay * (1 - SGD_MOMENTUM))]
        matrices = [Muon(filter(_is_matrix, weights), decay, self._parallel)] if kind == "muon" else []
        others = [each for each in weights if not (matrices and _is_matrix(each))]
        return [*matrices, AdamW([{"params": others}], weight_decay=decay, fused=True)]


def _reaches(loss: Tensor, output: Tensor) -> bool:
    return (
        loss.requires_grad
        and torch.autograd.grad(loss, output, retain_graph=True, allow_unused=True)[0] is not None
    )


def _is_matrix(weights: Tensor) -> bool:
    """Whether Muon suits these weights. Biases, norms and narrow heads are left to Adam."""
    return weights.ndim >= 2 and min(weights.flatten(1).shape) >= 16
