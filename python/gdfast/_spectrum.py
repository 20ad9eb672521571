"""The largest curvature of a quadratic risk."""

import numpy as np

from gdfast import _core

# Up to here one pass for the whole Hessian is cheaper than Lanczos's several.
_DENSE_SIZE = 32


def largest_eigenvalue(quadratic: _core.Risk, size: int) -> float:
    origin = np.zeros(size)
    if size <= _DENSE_SIZE:
        hessian = quadratic.hessian_products(origin, np.eye(size)).reshape(size, size)
        return float(np.linalg.eigvalsh(hessian)[-1])
    from scipy.sparse.linalg import LinearOperator, eigsh

    operator = LinearOperator(
        (size, size), lambda v: quadratic.hessian_products(origin, v), dtype=np.float64
    )
    start = np.random.default_rng(0).standard_normal(size)
    if not operator.matvec(start).any():
        return 0.0
    return float(eigsh(operator, k=1, which="LA", v0=start, tol=1e-10)[0][0])
