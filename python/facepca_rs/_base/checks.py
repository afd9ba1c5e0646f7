"""Checks of parameters. Each error gives the value and what is allowed."""

import functools
import sys
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from .types import Amount

#: Far above any real size, and small enough that sums of them fit the core's integers.
_LARGEST = 2**48


class NotFittedError(ValueError, AttributeError):
    """A model was used before ``fit``."""


def not_fitted(message: str) -> NotFittedError:
    """Where scikit-learn is in use, the error is also its own, which its tools catch."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return NotFittedError(message) if theirs is None else _joined(theirs)(message)


@functools.cache
def _joined(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {"__reduce__": lambda error: (not_fitted, error.args)})


def whole_number(name: str, value: Any, least: int = 1, most: int = _LARGEST) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise TypeError(f"{name}={value!r} must be a whole number")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if int(value) < least else f"at most {most}"
        raise ValueError(f"{name}={value} must be {allowed}")
    return int(value)


def whole_numbers(name: str, values: Any, least: int = 1, most: int = _LARGEST) -> list[int]:
    """From one, or from several."""
    return [whole_number(name, value, least, most) for value in (values if np.iterable(values) else [values])]


def fraction(name: str, value: Any) -> float:
    if positive(name, value) > 1:
        raise ValueError(f"{name}={value} must be at most 1")
    return float(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name}={value!r} must be a number")
    if not 0 < float(value) < float("inf"):
        raise ValueError(f"{name}={value} must be above 0 and finite")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    return 0.0 if isinstance(value, Real) and not isinstance(value, bool) and value == 0 else positive(name, value)


def distance(name: str, value: Any) -> float:
    return float(value) if isinstance(value, Real) and value == float("inf") else not_negative(name, value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name}={value!r} must be True or False")
    return bool(value)


def one_of(name: str, value: Any, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name}={value!r} must be one of {', '.join(map(repr, allowed))}")
    return value


def float_type(value: Any) -> np.dtype[Any]:
    for allowed in map(np.dtype, ("float32", "float64")):
        with suppress(TypeError):
            if allowed == value:
                return allowed
    raise ValueError(f"dtype={value!r} must be float32, float64 or None")


def amount(value: Any, name: str = "n_components") -> Amount:
    """A count of components, a fraction of the variance or None."""
    if value is None:
        return None
    if isinstance(value, (float, np.floating)):
        return fraction(name, value)
    if isinstance(value, (int, Integral)):
        return whole_number(name, value)
    raise TypeError(f"{name}={value!r} must be a count, a fraction of the variance or None")
