"""The rules for constructor parameters. A name means the same in every class that has it."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gdfast._checks import (
    check_choice,
    check_integer,
    check_non_negative,
    check_number,
    check_positive,
)

# Gets a parameter's name and value, and raises if the value is not allowed.
Rule: TypeAlias = Callable[[str, Any], object]


class InvalidInputError(ValueError, TypeError):
    """Bad parameters or data. Code written for scikit-learn may catch either base class."""


def one_of(*choices: Any) -> Rule:
    return lambda name, value: check_choice(name, value, choices)


def integer_from(least: int) -> Rule:
    return lambda name, value: check_integer(name, value, least)


def optional(rule: Rule) -> Rule:
    return lambda name, value: value is None or rule(name, value)


def one_or_many(rule: Rule) -> Rule:
    """Allow a value, or a non-empty sequence of values, that `rule` allows."""

    def check(name: str, value: Any) -> None:
        if np.size(value) == 0:
            raise ValueError(f"{name} must not be empty")
        for each in np.ravel(value).tolist():
            rule(name, each)

    return check


def count_or(rule: Rule) -> Rule:
    """Allow the size of a grid, or the grid itself."""
    count, grid = integer_from(1), one_or_many(rule)
    return lambda name, value: (count if np.ndim(value) == 0 else grid)(name, value)


def check_fraction(name: str, value: Any) -> float:
    return check_number(name, value, "between 0 and 1", lambda x: 0 <= x <= 1)


def check_positive_or_infinite(name: str, value: Any) -> float:
    return check_number(name, value, "positive", lambda x: 0 < x <= math.inf)


def _check_class_weight(name: str, value: Any) -> None:
    if isinstance(value, dict):
        for label, weight in value.items():
            check_non_negative(f"{name}[{label!r}]", weight)
    elif value is not None and not (isinstance(value, str) and value == "balanced"):
        raise ValueError(f"{name} must be a dict, 'balanced' or None; got {value!r}")


boolean = one_of(False, True)

COMMON_RULES: dict[str, Rule] = {
    "alpha": check_non_negative,
    "class_weight": _check_class_weight,
    "copy_X": boolean,
    "fit_intercept": boolean,
    "intercept_scaling": check_positive,
    "l1_ratio": check_fraction,
    "max_iter": optional(integer_from(0)),
    "positive": boolean,
    "selection": one_of("cyclic", "random"),
    "tol": check_non_negative,
    "warm_start": boolean,
}
