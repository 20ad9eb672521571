"""Gradient descent beside SGD, on the contour map of a line's squared error.

Given a file name, it saves the picture there: docs/descent.png is made this way.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gdfast
import gdfast.plot

rng = np.random.default_rng(0)
x = rng.normal(1, 1, 100)
risk = gdfast.LinearRisk(x, 2 * x - 1 + rng.normal(0, 1, 100))
start = [-1.0, 2.5]

schedule = gdfast.RobbinsMonro(alpha=0.3, tau0=50, kappa=0.6)
runs = {
    "GD": gdfast.minimize(risk, start, method=gdfast.GD(step=0.1), tol=1e-3, history=True),
    "SGD": gdfast.minimize(risk, start, method=gdfast.SGD(step=schedule, seed=0), history="step"),
}
for name, result in runs.items():
    print(f"{name}: slope {result.coef[0]:.3f}, intercept {result.intercept:.3f}, {result.status}")

figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
gdfast.plot.descent(risk, runs, ax=ax).set_xlabel("slope")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=100)
else:
    plt.show()
