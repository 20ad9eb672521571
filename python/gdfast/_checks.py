"""Checks of scalar arguments, whose errors name the argument, the value and the rule."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any


def check_number(name: str, value: Any, rule: str, holds: Callable[[float], bool]) -> float:
    """Return `value` as a float if it is a number for which `holds`, which `rule` puts in words."""
    if isinstance(value, bool) or not isinstance(value, float | Real):
        raise TypeError(f"{name} must be a number, {rule}; got {value!r}")
    if not holds(float(value)):
        raise ValueError(f"{name} must be {rule}; got {value!r}")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    return check_number(name, value, "positive and finite", lambda x: 0 < x < math.inf)


def check_non_negative(name: str, value: Any) -> float:
    return check_number(name, value, "non-negative and finite", lambda x: 0 <= x < math.inf)


def check_integer(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise TypeError(f"{name} must be an integer, at least {least}; got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}; got {value!r}")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
