"""A model as a JSON tree beside named tensors, and back. Only the types listed here can be built."""

import math
from typing import Any

import numpy as np

from .._base.estimator import Estimator, clone
from .._base.sums import Sums
from .._base.types import Array
from ..features.decomposition import Decomposed, Spectrum
from ..features.eigenfaces import Eigenfaces
from ..features.fisherfaces import Discriminants, Fisherfaces
from ..features.pcanet import Network, PCANet
from ..features.twodpca import TwoDPCA
from ..recognition.calibration import Calibration
from ..recognition.cohort import Cohort
from ..recognition.encoder import Encoder, Whitening
from ..recognition.pixels import PixelLimits
from ..recognition.recognizer import FaceRecognizer, Gallery

# These names, and the records' field names, are the file format.
_ESTIMATORS: dict[str, type[Estimator[Any]]] = {
    "Eigenfaces": Eigenfaces,
    "TwoDPCA": TwoDPCA,
    "Fisherfaces": Fisherfaces,
    "PCANet": PCANet,
    "FaceRecognizer": FaceRecognizer,
}
_RECORDS: dict[str, Any] = {
    "Decomposed": Decomposed,
    "Spectrum": Spectrum,
    "Sums": Sums,
    "Discriminants": Discriminants,
    "Network": Network,
    "Gallery": Gallery,
    "Encoder": Encoder,
    "Whitening": Whitening,
    "PixelLimits": PixelLimits,
    "Cohort": Cohort,
    "Calibration": Calibration,
}
_NAMES = {kind: name for name, kind in (_ESTIMATORS | _RECORDS).items()}


def to_tree(value: Any, tensors: dict[str, Array], path: str = "model") -> Any:
    """Numeric arrays are added to ``tensors``, each named by its place in the tree."""

    def branches(items: dict[str, Any]) -> dict[str, Any]:
        return {key: to_tree(item, tensors, f"{path}.{key}") for key, item in items.items()}

    match value:
        case np.generic():
            return to_tree(value.item(), tensors, path)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind == "U":
            return {"text": value.tolist()}
        case np.ndarray():
            # safetensors writes the memory as it lies, whatever the strides say.
            tensors[path] = np.ascontiguousarray(value)
            return {"tensor": path}
        case Estimator() if type(value) in _NAMES:
            params = branches(clone(value).get_params(deep=False))
            return {
                "estimator": _NAMES[type(value)],
                "params": params,
                "state": to_tree(value._state, tensors, f"{path}.state"),
            }
        case tuple() if type(value) in _NAMES:
            return {"record": _NAMES[type(value)], "fields": branches(value._asdict())}  # type: ignore[attr-defined]
        case tuple() | list():
            items = [to_tree(item, tensors, f"{path}.{index}") for index, item in enumerate(value)]
            return {"tuple": items} if isinstance(value, tuple) else items
        case dict():
            return {"mapping": branches(value)}
    raise TypeError(f"cannot save a {type(value).__name__}: model files hold facepca_rs's own estimators only")


def from_tree(tree: Any, tensors: dict[str, Array]) -> Any:
    def branches(items: dict[str, Any]) -> dict[str, Any]:
        return {key: from_tree(item, tensors) for key, item in items.items()}

    match tree:
        case None | bool() | int() | float() | str():
            return tree
        case list():
            return [from_tree(item, tensors) for item in tree]
        case {"float": str(text)}:
            return float(text)
        case {"text": list(items)}:
            return np.array(items, str)
        case {"tensor": str(name)}:
            return tensors[name]
        case {"tuple": list(items)}:
            return tuple(from_tree(items, tensors))
        case {"mapping": dict(items)}:
            return branches(items)
        case {"record": str(name), "fields": dict(fields)}:
            return _RECORDS[name](**branches(fields))
        case {"estimator": str(name), "params": dict(params), "state": state}:
            model = _ESTIMATORS[name](**branches(params))
            model._state = from_tree(state, tensors)
            return model
    raise ValueError("unknown kind of entry")
