"""Public names; gdfast/__init__.py takes them from here."""

__all__: list[str] = []
