"""A learner of your own: KLENT, which improves a policy by its action values, with no search.

The improved policy maximises the expected action value, plus an entropy bonus, less a KL penalty for leaving
the network's policy. That has a closed form. Games are played by it, and the network learns to predict it.

    python examples/own_algorithm.py
    plylens train connect_four --algo examples/own_algorithm.py:kl=0.2 --out runs/klent --ray local
"""

from dataclasses import dataclass

import plylens


@dataclass(frozen=True, kw_only=True)
class Klent(plylens.OffPolicyAlgorithm):
    entropy: float = plylens.setting(0.03, "The weight of the entropy bonus.", limits=(0, 10))
    kl: float = plylens.setting(0.1, "The weight of the KL penalty.", limits=(0.001, 10))
    td_lambda: float = plylens.setting(0.7, "Lambda in the action values' targets.", limits=(0, 1))

    def defaults(self, game, resources):
        return {"iterations": 60, "epochs": 4, "replay_window": 0.1, "opening_share": 0.6}

    def outputs(self, game):
        """The network gets one more head: a value for each move."""
        return super().outputs(game) | {"q": (game.moves,)}

    def collect(self, network, actor):
        def act(step):
            outputs = network(step.observations)
            policy = step.softmax((outputs["q"] + self.kl * outputs["logits"]) / (self.entropy + self.kl))
            return {"moves": step.sample(policy), "policy": policy, "value": outputs["value"]}

        rollout = actor.rollout(act)
        returns = rollout.lambda_returns(rollout["value"], network, self.td_lambda)
        return rollout.samples("moves", "policy", value=returns)

    def losses(self, outputs, batch):
        policy_loss = -(batch["policy"] * outputs["log_policy"]).sum(dim=1).mean()
        value_loss = (outputs["value"] - batch["value"]).square().mean()
        q_loss = (outputs["q"].gather(1, batch["moves"][:, None]) - batch["value"][:, :1]).square().mean()
        parts = {"policy_loss": policy_loss, "value_loss": value_loss, "q_loss": q_loss}
        return {"loss": sum(parts.values()), **parts}


if __name__ == "__main__":
    agent = plylens.train("tictactoe", "runs/klent", algo=Klent())
    print(plylens.match("tictactoe", agent.alone, "optimal"))
