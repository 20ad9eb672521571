"""Public names; gdfast/__init__.py takes them from here."""

from gdfast._textbook import ConvergenceError, gradient_descent

__all__ = ["ConvergenceError", "gradient_descent"]
