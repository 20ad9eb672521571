"""scikit-learn's linear models, solved by gdfast. docs/scikit-learn.md lists the differences."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError(
        "gdfast.linear_model needs scikit-learn: run `pip install scikit-learn`, "
        "or install gdfast with its `sklearn` extra"
    ) from error

__all__: list[str] = []
