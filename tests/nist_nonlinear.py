"""NIST's 27 nonlinear regressions, each as a sum of squares with its gradient."""

import re
from dataclasses import dataclass

import numpy as np
from numpy import arctan, cos, exp, pi, sin


def chwirut(b, x):
    return exp(-b[0] * x) / (b[1] + b[2] * x)


def gauss(b, x):
    peaks = sum(b[i] * exp(-((x - b[i + 1]) ** 2) / b[i + 2] ** 2) for i in (2, 5))
    return b[0] * exp(-b[1] * x) + peaks


def lanczos(b, x):
    return sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4))


def rational(b, x):
    degree = len(b) // 2
    above = sum(b[i] * x**i for i in range(degree + 1))
    return above / (1 + sum(b[degree + i] * x**i for i in range(1, degree + 1)))


def saturation(b, x):
    return b[0] * (1 - exp(-b[1] * x))


def enso(b, x):
    waves = ((12, b[1], b[2]), b[3:6], b[6:9])
    return b[0] + sum(c * cos(2 * pi * x / p) + s * sin(2 * pi * x / p) for p, c, s in waves)


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": saturation,
    "Chwirut1": chwirut,
    "Chwirut2": chwirut,
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1": gauss,
    "Gauss2": gauss,
    "Gauss3": gauss,
    "Hahn1": rational,
    "Kirby2": rational,
    "Lanczos1": lanczos,
    "Lanczos2": lanczos,
    "Lanczos3": lanczos,
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": saturation,
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x, z: b[0] - b[1] * x * exp(-b[2] * z),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": rational,
}


@dataclass
class Regression:
    name: str
    starts: np.ndarray
    certified_sum: float
    y: np.ndarray
    predictors: np.ndarray

    @np.errstate(all="ignore")
    def value_and_gradient(self, b):
        model = MODELS[self.name]
        residuals = model(b, *self.predictors) - self.y
        # A tiny imaginary step in each parameter gives the derivatives to rounding.
        stepped = (b[:, None] + 1e-100j * np.eye(len(b)))[:, :, None]
        jacobian = model(stepped, *self.predictors).imag * 1e100
        return residuals @ residuals, 2 * jacobian @ residuals

    def is_solved_by(self, value):
        return abs(value - self.certified_sum) <= 1e-6 * self.certified_sum


def load(data_folder, name):
    path = data_folder / "nist" / "nonlinear" / f"{name}.dat"
    text = path.read_text()
    starts = np.array(re.findall(r"^\s*b\d+ =\s+(\S+)\s+(\S+)", text, re.MULTILINE), float).T
    certified_sum = float(re.search(r"Residual Sum of Squares:\s+(\S+)", text)[1])
    y, *predictors = np.loadtxt(path, skiprows=60).T
    return Regression(name, starts, certified_sum, np.log(y) if name == "Nelson" else y, predictors)
