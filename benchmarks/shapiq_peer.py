"""shapiq's errors on tables of scores. explaining.py runs it, in any Python that has shapiq and XGBoost."""

import json
import sys
import warnings
from itertools import product

import numpy as np
import shapiq

# Estimators of Shapley values, and of interactions, whose fits also yield Shapley values.
ESTIMATORS = [
    ("KernelSHAP", {}),
    ("SVARM", {}),
    ("kADDSHAP", {"max_order": 2}),
    ("kADDSHAP", {"max_order": 3}),
    ("LeverageSHAP", {}),
    ("PolySHAP", {"max_order": 3}),
    ("ProxySHAP", {"max_order": 1, "index": "SV"}),
    ("RegressionMSR", {"index": "SV"}),
    ("OddSHAP", {}),
]


def error(estimator, budget, table, exact):
    bits = 1 << np.arange(len(exact))
    found = estimator.approximate(budget, lambda masks: table[np.atleast_2d(masks) @ bits])
    return np.linalg.norm([found[(piece,)] for piece in range(len(exact))] - exact) / np.linalg.norm(exact)


def main(path):
    warnings.simplefilter("ignore")
    cases = list(zip(*np.load(path).values(), strict=True))
    for budget, (name, options) in product((512, 2048), ESTIMATORS):
        if kind := getattr(shapiq.approximator, name, None):  # the last five need shapiq 1.8, and Python 3.12
            errors = [
                np.mean(
                    [
                        error(
                            kind(len(case[1]), pairing_trick=paired, random_state=0, **options), budget, *case
                        )
                        for case in cases
                    ]
                )
                for paired in (False, True)
            ]
            line = {"shapley": budget, f"shapiq {shapiq.__version__} {name}": round(min(errors), 4)}
            print(json.dumps(line | options), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
