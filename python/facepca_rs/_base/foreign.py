"""What we ask of other libraries' estimators, and of users' own."""

from copy import deepcopy
from numbers import Integral
from typing import Any

from .estimator import Estimator, clone
from .stack import Stack
from .types import Array


def unfitted(estimator: Any) -> Any:
    """A copy to fit, also of one that does not follow scikit-learn's conventions."""
    return clone(estimator) if hasattr(estimator, "get_params") else deepcopy(estimator)


def steps_of(estimator: Any) -> list[Any]:
    return [step for _, step in getattr(estimator, "steps", [(None, estimator)])]


def _first_step(estimator: Any) -> Any:
    first = steps_of(estimator)[0]
    # A search over parameters hands its input on as it is.
    return _first_step(first.estimator) if hasattr(first, "refit") and hasattr(first, "estimator") else first


def input_for(estimator: Any, rows: Array, stack: Stack) -> Array:
    """Flat rows unless its first step asks for images. A copy in floats, since it may overwrite or subtract them."""
    first = _first_step(estimator)
    if isinstance(first, Estimator):
        return rows.reshape(-1, *stack.shape)
    is_tagged = hasattr(first, "get_params") and hasattr(first, "__sklearn_tags__")
    takes_images = getattr(first, "takes_images", is_tagged and first.__sklearn_tags__().input_tags.three_d_array)
    return rows.astype(stack.dtype).reshape(-1, *(stack.shape if takes_images else [stack.size]))


def fitted_components(estimator: Any) -> Any:
    """The count, or the pair of counts, of the last step that has one."""
    for step in reversed(steps_of(estimator)):
        count = getattr(step, "n_components_", getattr(step, "n_components", None))
        if isinstance(count, Integral | tuple):
            return count if isinstance(count, tuple) else int(count)
    return None


def described(estimator: Any) -> str:
    """On one line, and without the address that Python gives for a plain object."""
    has_repr = repr(estimator) != object.__repr__(estimator)
    return " ".join(repr(estimator).split()) if has_repr else type(estimator).__name__


def with_components(estimator: Any, count: int | None) -> Any:
    """An unfitted copy with this many components."""
    made = unfitted(estimator)
    parameters = made.get_params() if hasattr(made, "get_params") else vars(made)
    names = [name for name in parameters if name.rpartition("__")[2] == "n_components"]
    names = [name for name in names if parameters[name] is not None] or names
    if len(names) != 1:
        why = f"it could mean {' or '.join(names)}; set only one" if names else "it has no parameter n_components"
        raise ValueError(f"cannot change the components of {estimator!r}: {why}")
    if hasattr(made, "set_params"):
        return made.set_params(**{names[0]: count})
    made.n_components = count
    return made
