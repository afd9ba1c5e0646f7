"""Data frames: their column names on the way in, and ``set_output`` on the way out."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from .types import Array

CONTAINERS = ("default", "pandas", "polars")


def check_names(fitted: Array | None, given: Array | None) -> None:
    """In scikit-learn's words, which its checks and its users' searches look for."""
    if fitted is None or given is None or np.array_equal(fitted, given):
        return
    message = "The feature names should match those that were passed during fit.\n"
    unseen, missing = sorted(set(given) - set(fitted)), sorted(set(fitted) - set(given))
    for heading, names in (("unseen at fit time", unseen), ("seen at fit time, yet now missing", missing)):
        if names:
            message += f"Feature names {heading}:\n" + "".join(
                f"- {name}\n" for name in names[:5] + ["..."] * (len(names) > 5)
            )
    raise ValueError(
        message if unseen or missing else f"{message}Feature names must be in the same order as they were in fit.\n"
    )


def chosen_container(own: str | None) -> str:
    """The estimator's own choice, or else scikit-learn's global one."""
    sklearn = sys.modules.get("sklearn")
    return own or (sklearn.get_config()["transform_output"] if sklearn else "default")


def as_frame(container: str, features: Array, columns: Array, given: Any) -> Any:
    library = import_module(container)
    if container == "polars":
        return library.DataFrame(features, schema=columns.tolist(), orient="row")
    return library.DataFrame(
        features, given.index if isinstance(given, library.DataFrame) else None, columns, copy=False
    )
