"""Fit a real table, with its raw columns, by GD, by SGD and by the default method.

The table is the Wisconsin breast cancer data (Wolberg, Street and Mangasarian), which ships with
scikit-learn.
"""

import time

from sklearn.datasets import load_breast_cancer

import gdfast

X, y = load_breast_cancer(return_X_y=True)
risk = gdfast.LinearRisk(X, y, loss="logistic", l2=1e-2)

means = X.mean(axis=0)
print(f"{len(X)} rows, {len(means)} columns with means from {means.min():.3f} to {means.max():.0f}")
print(f"{'method':8}{'status':11}{'risk':>10}{'accuracy':>10}{'iterations':>12}{'time':>12}")
for method in (gdfast.GD(), gdfast.SGD(seed=0), None):
    start = time.perf_counter()
    result = gdfast.minimize(risk, method=method)
    milliseconds = 1e3 * (time.perf_counter() - start)
    accuracy = (result.predict(X) == y).mean()
    print(
        f"{result.method:8}{result.status:11}{result.fun:10.7f}{accuracy:10.3f}"
        f"{result.nit:12}{milliseconds:9.2f} ms"
    )
