"""Fit a logistic regression to a Parquet file, holding one batch of its rows at a time."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import gdfast

FEATURES = ["age", "income", "visits"]


def write_customers(path):
    """Write made-up customers in raw units, and whether each one bought."""
    rng = np.random.default_rng(0)
    n = 500_000
    age, income, visits = rng.uniform(18, 80, n), rng.lognormal(10.5, 0.5, n), rng.poisson(3, n)
    score = -0.03 * age + 2e-5 * income + 0.4 * visits - 1
    bought = np.where(rng.logistic(size=n) < score, "yes", "no")
    table = pa.table({"age": age, "income": income, "visits": visits, "bought": bought})
    pq.write_table(table, path, row_group_size=100_000)


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "customers.parquet")
    write_customers(path)

    def chunks():
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=100_000):
                frame = batch.to_pandas()
                yield frame[FEATURES], frame["bought"]

    result = gdfast.minimize(gdfast.LinearRisk.from_chunks(chunks, loss="logistic"))

print(f"{result.status} after {result.nfev} passes over the file")
for name, coefficient in zip(result.feature_names, result.coef, strict=True):
    print(f"{name:>8} {coefficient:10.3g}")
