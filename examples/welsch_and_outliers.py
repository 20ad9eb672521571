"""How far outliers pull a Welsch fit, as its sigma grows.

A small sigma ignores them; a large one gives the mean.
"""

import matplotlib.pyplot as plt
import numpy as np

import gdfast
import gdfast.plot

rng = np.random.default_rng(0)
y = np.concatenate([rng.normal(10, 1, 90), rng.normal(60, 5, 10)])

sigmas = np.geomspace(1, 1000, 40)
centres = [gdfast.minimize(gdfast.ConstantRisk(y, gdfast.Welsch(sigma))).x for sigma in sigmas]
for sigma, centre in zip(sigmas[::13], centres[::13], strict=True):
    print(f"sigma {sigma:6.0f}: centre {centre:.2f}")
print(f"median {np.median(y):.2f}, mean {y.mean():.2f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
gdfast.plot.losses([gdfast.Welsch(sigma) for sigma in (3, 10, 50)], limits=(-60, 60), ax=left)
right.semilogx(sigmas, centres, label="Welsch")
right.axhline(y.mean(), color="C3", linestyle="--", label="mean")
right.axhline(y[:90].mean(), color="C2", linestyle=":", label="mean of the inliers")
right.set(xlabel="sigma", ylabel="best constant")
right.legend(frameon=False, loc="center left")
plt.show()
