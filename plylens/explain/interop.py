"""An agent's network in the forms that captum, scikit-learn and shap take."""

from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import Tensor, nn

from plylens.agents.contract import Agent, masked_softmax
from plylens.agents.networks.architectures import predict
from plylens.explain.targets.arrays import legal_moves
from plylens.explain.targets.networks import network_alone

PURPOSE = "to read observations with"


class PolicyModule(nn.Module):
    """From observations to the moves' probabilities, with gradients. `legal` [moves] masks them."""

    legal: Tensor

    def __init__(self, agent: Agent, legal: Any = None) -> None:
        super().__init__()
        self.game, self.network = agent.game, network_alone(agent, PURPOSE).network
        self.register_buffer("legal", torch.tensor(legal_moves(legal, self.game.moves)))
        self.eval()

    def forward(self, observations: Tensor) -> Tensor:
        logits, _ = predict(self.network, observations, self.game)
        return logits.masked_fill(~self.legal.to(logits.device), -torch.inf).softmax(dim=1)


class PolicyClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted classifier from flat observations to moves. `legal` [moves] masks them."""

    def __init__(self, agent: Agent, legal: Any = None) -> None:
        self.agent, self.legal, self._evaluate = agent, legal, network_alone(agent, PURPOSE).evaluate

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(self.agent.game.moves)

    @property
    def feature_names(self) -> list[str]:
        shape, board = self.agent.game.rules.observation, self.agent.game.rules.board
        if board and shape[1:] == board.shape:
            return [f"plane {plane} {cell}" for plane in range(shape[0]) for cell in board.names]
        return [f"observation{list(index)}" for index in np.ndindex(shape)]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, *data: Any) -> Self:
        """The network is trained already. scikit-learn only requires that this exists."""
        return self

    def predict_proba(self, features: Any) -> np.ndarray:
        observations = np.array(features, np.float32).reshape(-1, *self.agent.game.rules.observation)
        logits, _ = self._evaluate(observations)
        return masked_softmax(logits, legal_moves(self.legal, len(self.classes_)))

    def predict(self, features: Any) -> np.ndarray:
        return self.predict_proba(features).argmax(axis=1)
