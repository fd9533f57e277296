"""A network's move, explained by captum, scikit-learn and shap: python examples/other_libraries.py"""

import numpy as np
import shap
import torch
from captum.attr import Saliency
from sklearn.inspection import partial_dependence, permutation_importance

import plylens


def attributions(agent, moves):
    """Score each entry of the observation by five methods."""
    game, position = agent.game, agent.game.position(moves)
    observation, legal, move = game.observe(position), game.legal(position)[0], int(agent.act(position)[0])
    module, classifier = plylens.PolicyModule(agent, legal), plylens.PolicyClassifier(agent, legal)
    others = game.observe(game.wander(game.start(200), np.arange(200) % 6, 0)).reshape(200, -1)

    saliency = Saliency(module).attribute(torch.tensor(observation, requires_grad=True), target=move)
    explainer = shap.KernelExplainer(lambda rows: classifier.predict_proba(rows)[:, move], others[:12])
    shuffled = permutation_importance(
        classifier, others, classifier.predict(others), n_repeats=3, random_state=0
    )
    curves = [
        partial_dependence(classifier, others, [entry], kind="both") for entry in range(others.shape[1])
    ]
    scores = {
        "saliency": saliency.flatten(),
        "SHAP": explainer.shap_values(observation.ravel(), l1_reg=0, silent=True),
        "permutation importance": shuffled.importances_mean,
        "partial dependence, its range": [np.ptp(curve["average"][move]) for curve in curves],
        "ICE, its widest range": [np.ptp(curve["individual"][move], axis=1).max() for curve in curves],
    }
    return {
        name: dict(zip(classifier.feature_names, map(float, each), strict=True))
        for name, each in scores.items()
    }


if __name__ == "__main__":
    for method, scores in attributions(
        plylens.load_agent("tictactoe", "pretrained:simulations=0"), "a1 c2 b1"
    ).items():
        print(f"{method}: {', '.join(sorted(scores, key=lambda name: -abs(scores[name]))[:3])}")
