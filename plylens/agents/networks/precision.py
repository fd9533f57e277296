"""The precision in which a network plays beside trees on the GPU."""

import torch
from torch import nn

from plylens.agents.networks.architectures import PolicyValueNetwork
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.envs.game import Game


def playing_evaluator(game: Game, network: nn.Module) -> NetworkEvaluator:
    """A built-in network's blocks run in bfloat16 where the GPU has it.

    Its stem and heads stay in float32, as does any other network: bfloat16 cannot tell 1,001 from 1,002.
    """
    evaluator = NetworkEvaluator(game, network)
    if type(evaluator.network) is PolicyValueNetwork and _has_bfloat16(evaluator.device):
        blocks = evaluator.network.blocks.bfloat16()
        blocks.register_forward_pre_hook(lambda _, inputs: inputs[0].bfloat16())
        blocks.register_forward_hook(lambda _, inputs, features: features.float())
    return evaluator


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
