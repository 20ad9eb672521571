"""Public names; gdfast/__init__.py takes them from here."""

from gdfast._convexity import Convexity, check_convexity
from gdfast._diagnostics import GradientCheck, PointKind, check_gradient, classify_point
from gdfast._scipy import scipy_method
from gdfast._textbook import ConvergenceError, gradient_descent

__all__ = [
    "ConvergenceError",
    "Convexity",
    "GradientCheck",
    "PointKind",
    "check_convexity",
    "check_gradient",
    "classify_point",
    "gradient_descent",
    "scipy_method",
]
