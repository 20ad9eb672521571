"""Public names; gdfast/__init__.py takes them from here."""

from gdfast._path import Path, path

__all__ = ["Path", "path"]
