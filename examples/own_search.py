"""A search policy of your own: MCTS as regularised policy optimisation (Grill et al., 2020).

PUCT's visit counts only approximate the policy that maximises Q while staying close to the prior, and with
few simulations they do so badly. This policy solves for it exactly, and searches, acts and teaches with it.
"""

import math
from dataclasses import dataclass

import plylens

BISECTIONS = 16


def regularised_policy(node, edges, strength, out):
    """Write the policy that maximises q . policy - weight * KL(prior, policy).

    It is weight * prior / (alpha - q), with the alpha that makes it sum to 1. Unvisited moves get the node's
    value as their q.
    """
    weight = strength * math.sqrt(1 + node.visits) / (len(edges) + node.visits)
    low = high = -math.inf
    for index, edge in enumerate(edges):
        out[index] = plylens.q_value(edge, node.value)
        low = max(low, out[index] + weight * max(edge.prior, 1e-6))
        high = max(high, out[index] + weight)
    for _ in range(BISECTIONS):
        alpha, total = (low + high) / 2, 0.0
        for index, edge in enumerate(edges):
            total += weight * edge.prior / (alpha - out[index])
        low, high = (alpha, high) if total > 1 else (low, alpha)
    for index, edge in enumerate(edges):
        out[index] = weight * edge.prior / (high - out[index])
    out[out.argmax()] += 1 - out.sum()  # what the bisection left over


@dataclass(frozen=True)
class Regularised(plylens.SearchPolicy):
    exploration: float = 1.25
    proofs: bool = True

    def select(self, node, edges, context, rng):
        """Draw an edge from the regularised policy."""
        policy = context.scratch
        regularised_policy(node, edges, self.exploration * context.max_return, policy)
        draw = plylens.random(rng)
        for index in range(len(edges)):
            draw -= policy[index]
            if draw < 0:
                break
        return index

    def recommend(self, root, edges, context, target):
        """The same policy is the training target, and its likeliest move is played."""
        regularised_policy(root, edges, self.exploration * context.max_return, target)
        return target.argmax()


if __name__ == "__main__":
    game = plylens.load_game("connect_four")
    network = plylens.load_agent(game, "pretrained").network
    agent = plylens.NetworkAgent(game, network, simulations=32, algorithm=Regularised(), name="regularised")
    for opponent in ("uct:simulations=1000", "pretrained:simulations=0", "pretrained:simulations=32"):
        result = plylens.match(game, agent, opponent, games=1000, openings=4)
        print(f"{result.score:.1%} against {opponent}")
