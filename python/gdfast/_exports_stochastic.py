"""Public names; gdfast/__init__.py takes them from here."""

from gdfast._schedules import RobbinsMonro
from gdfast._updates import Adam, Momentum, Nesterov

__all__ = ["Adam", "Momentum", "Nesterov", "RobbinsMonro"]
