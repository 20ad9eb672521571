"""The signatures of the compiled functions that the core can call."""

import ctypes
import re
from functools import cache
from typing import Any, NamedTuple

_SIGNATURE = re.compile(
    r"(?P<result>double|void) \((?P<count>[\w ]+), (const )?double \*"
    r"(?P<gradient>, double \*)?(?P<data>, void \*)?\)"
)
_COUNT_TYPES = {
    "int": ctypes.c_int,
    "long": ctypes.c_long,
    "longlong": ctypes.c_longlong,
    "long long": ctypes.c_longlong,
    "intptr_t": ctypes.c_ssize_t,
    "npy_intp": ctypes.c_ssize_t,
    "Py_ssize_t": ctypes.c_ssize_t,
}


class Routine(NamedTuple):
    capsule: Any
    wide: bool  # the count has 64 bits
    takes_gradient: bool
    takes_data: bool


def is_compiled(function: Any) -> bool:
    """Return whether this is a `scipy.LowLevelCallable`, which is a tuple."""
    return isinstance(function, tuple) and hasattr(type(function), "signature")


@cache
def _form(name: str, signature: str, result: str, gradients: tuple[bool, ...]) -> tuple[bool, ...]:
    parts = _SIGNATURE.fullmatch(signature)
    if (
        not parts
        or parts["result"] != result
        or parts["count"] not in _COUNT_TYPES
        or bool(parts["gradient"]) not in gradients
    ):
        forms = (f"'{result} (int, double *{', double *' * g}, void *)'" for g in gradients)
        raise ValueError(
            f"{name} must have the signature {' or '.join(forms)}, where void * is optional; "
            f"got {signature!r}"
        )
    wide = ctypes.sizeof(_COUNT_TYPES[parts["count"]]) == 8
    return wide, bool(parts["gradient"]), bool(parts["data"])


def _routine(name: str, function: Any, result: str, gradients: tuple[bool, ...]) -> Routine:
    capsule = tuple.__getitem__(function, 0)
    return Routine(capsule, *_form(name, function.signature, result, gradients))


def routines(fun: Any, jac: Any, args: tuple[Any, ...]) -> tuple[Routine, Routine | None]:
    """Return the value's routine, and the gradient's if it has its own."""
    if args:
        raise ValueError("a compiled function takes no args; give it user_data instead")
    if not is_compiled(fun) or callable(jac):
        raise TypeError("if one of fun and jac is a scipy.LowLevelCallable, both must be")
    if is_compiled(jac):
        return _routine("fun", fun, "double", (False,)), _routine("jac", jac, "void", (True,))
    return _routine("fun", fun, "double", (True,) if jac else (False, True)), None
