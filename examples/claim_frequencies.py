"""Claim frequencies from simulated policies that ran for different lengths of time.

The expected count is the exposure times a yearly rate, so the log of the exposure is an offset.
"""

import numpy as np
import pandas as pd

import gdfast

rng = np.random.default_rng(0)
n = 100_000
policies = pd.DataFrame(
    {
        "driver_age": rng.integers(18, 80, n),
        "car_price": rng.lognormal(10, 0.5, n),
        "urban": rng.random(n) < 0.4,
    }
)
years = rng.uniform(0.1, 1, n)
true_rate = np.exp(-1.5 + policies.to_numpy(float) @ [-0.015, 4e-6, 0.3])
claims = rng.poisson(years * true_rate)

risk = gdfast.LinearRisk(policies, claims, loss="poisson", offset=np.log(years))
result = gdfast.minimize(risk)
print(gdfast.summary(risk, result))

driver = pd.DataFrame({"driver_age": [25], "car_price": [30_000], "urban": [True]})
print(f"claims a year at age 25 in town: {result.predict(driver, offset=0)[0]:.3f}")
print(
    f"claims seen {claims.sum()}, fitted {result.predict(policies, offset=np.log(years)).sum():.0f}"
)
