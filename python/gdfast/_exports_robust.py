"""Public names; gdfast/__init__.py takes them from here."""

from gdfast._location import location

__all__ = ["location"]
