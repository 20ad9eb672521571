"""Public names; gdfast/__init__.py takes them from here."""

from gdfast._finite_sum import FiniteSum
from gdfast._schedules import RobbinsMonro
from gdfast._updates import Adam, Momentum, Nesterov

__all__ = ["Adam", "FiniteSum", "Momentum", "Nesterov", "RobbinsMonro"]
