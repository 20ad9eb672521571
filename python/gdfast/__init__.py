"""Fast, exact minimisation of empirical risk and of differentiable functions."""

from importlib import import_module
from types import ModuleType

from gdfast._convexity import Convexity, check_convexity
from gdfast._diagnostics import GradientCheck, PointKind, check_gradient, classify_point
from gdfast._finite_sum import FiniteSum
from gdfast._location import location
from gdfast._losses import UCSD, Huber, JointHuber, Loss, Quantile, Tukey, Tweedie, Welsch
from gdfast._methods.base import Method
from gdfast._methods.coordinate import CoordinateDescent
from gdfast._methods.dual import DualAscent
from gdfast._methods.exact import Exact
from gdfast._methods.gd import GD
from gdfast._methods.interior_point import InteriorPoint
from gdfast._methods.lbfgs import LBFGS
from gdfast._methods.newton import Newton
from gdfast._methods.proximal import ProximalGradient
from gdfast._methods.sgd import SGD
from gdfast._minimize import minimize
from gdfast._path import Path, path
from gdfast._result import ConvergenceWarning, History, Result, Status
from gdfast._risk import ConstantRisk, LinearRisk
from gdfast._runtime import show_config
from gdfast._schedules import RobbinsMonro
from gdfast._scipy import scipy_method
from gdfast._summary import Summary, summary
from gdfast._textbook import ConvergenceError, gradient_descent
from gdfast._updates import Adam, Momentum, Nesterov

__version__ = "0.1.0"

__all__ = [
    "GD",
    "LBFGS",
    "SGD",
    "UCSD",
    "Adam",
    "ConstantRisk",
    "ConvergenceError",
    "ConvergenceWarning",
    "Convexity",
    "CoordinateDescent",
    "DualAscent",
    "Exact",
    "FiniteSum",
    "GradientCheck",
    "History",
    "Huber",
    "InteriorPoint",
    "JointHuber",
    "LinearRisk",
    "Loss",
    "Method",
    "Momentum",
    "Nesterov",
    "Newton",
    "Path",
    "PointKind",
    "ProximalGradient",
    "Quantile",
    "Result",
    "RobbinsMonro",
    "Status",
    "Summary",
    "Tukey",
    "Tweedie",
    "Welsch",
    "check_convexity",
    "check_gradient",
    "classify_point",
    "gradient_descent",
    "location",
    "minimize",
    "path",
    "scipy_method",
    "show_config",
    "summary",
]


def __getattr__(name: str) -> ModuleType:
    # These need optional packages, so they load on first use.
    if name in ("linear_model", "plot"):
        return import_module(f"gdfast.{name}")
    raise AttributeError(f"module 'gdfast' has no attribute {name!r}")
