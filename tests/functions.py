"""Test functions, each returning its value and gradient."""

import numpy as np


def rosenbrock(x):
    """The chained form, as in scipy.optimize.rosen."""
    head, gap = x[:-1], x[1:] - x[:-1] ** 2
    gradient = np.zeros_like(x)
    gradient[:-1] = -400 * head * gap - 2 * (1 - head)
    gradient[1:] += 200 * gap
    return 100 * gap @ gap + (1 - head) @ (1 - head), gradient


def paired_rosenbrock(x):
    """The extended form: a sum over independent pairs of variables."""
    head, gap = x[::2], x[1::2] - x[::2] ** 2
    gradient = np.empty_like(x)
    gradient[::2] = -400 * head * gap - 2 * (1 - head)
    gradient[1::2] = 200 * gap
    return 100 * gap @ gap + (1 - head) @ (1 - head), gradient


def rosenbrock_start(size):
    return np.resize([-1.2, 1.0], size)


def quadratic(hessian, centre, least=0.0):
    def value_and_gradient(x):
        gradient = hessian @ (x - centre)
        return least + (x - centre) @ gradient / 2, gradient

    return value_and_gradient


def with_spectrum(eigenvalues, rng):
    rotation = np.linalg.qr(rng.standard_normal((len(eigenvalues),) * 2))[0]
    return rotation * eigenvalues @ rotation.T
