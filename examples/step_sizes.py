"""Gradient descent with a step that is too small, about right, and too large.

Any step below 2 / L converges, where L is the risk's smoothness.
"""

import warnings

import matplotlib.pyplot as plt

import gdfast
import gdfast.plot

risk = gdfast.ConstantRisk([-4, -2, 2, 4], loss="squared")
print(f"steps below {2 / risk.smoothness:g} converge")

# Two of the runs fail, and their messages are printed instead.
warnings.simplefilter("ignore", gdfast.ConvergenceWarning)
runs = {}
for step in (0.01, 0.35, 1.05):
    result = gdfast.minimize(risk, 4.0, method=gdfast.GD(step=step), max_iter=25, history=True)
    runs[f"step {step}"] = result
    print(f"step {step}: {result.status}: {result.message}")

_, axes = plt.subplots(1, 4, figsize=(13, 3.2), layout="constrained")
for ax, label, colour in zip(axes, runs, ("tab:blue", "tab:orange", "tab:green"), strict=False):
    ax.set_prop_cycle(color=[colour])
    gdfast.plot.descent(risk, {label: runs[label]}, limits=(-7, 7), ax=ax)
gdfast.plot.convergence(runs, minimum=risk.value(0.0), ax=axes[3])
plt.show()
