"""The one list of the features that a recognizer can be asked for, and that a model file can hold."""

from typing import Any

from .._base.checks import one_of
from .._base.estimator import clone
from ..features.base import Transformer
from ..features.eigenfaces import Eigenfaces
from ..features.fisherfaces import Fisherfaces
from ..features.foreign import Foreign
from ..features.pcanet import PCANet
from ..features.robust_pca import RobustPCA
from ..features.sface import SFace
from ..features.twodpca import TwoDPCA

METHODS: dict[str, Transformer[Any]] = {
    "eigenfaces": Eigenfaces(0.95),
    "2dpca": TwoDPCA(0.95),
    "2d2pca": TwoDPCA(0.95, side="both"),
    "fisherfaces": Fisherfaces(),
    "robustpca": RobustPCA(0.95),
    "pcanet": PCANet(),
    "sface": SFace(),
}


def usual_method(photographs: bool) -> str:
    return "sface" if photographs else "pcanet"


def all_method_names(photographs: bool) -> list[str]:
    """Those that a report compares, the usual one first. Cropped faces need no download, and pursuit takes too long."""
    names = [name for name, features in METHODS.items() if photographs or not features._traits().framing.colour]
    names.remove("robustpca")
    return sorted(names, key=lambda name: name != usual_method(photographs))


def make_features(features: Any) -> Transformer[Any]:
    """New, unfitted features, from a method's name or any estimator."""
    if isinstance(features, str):
        features = METHODS[one_of("features", features, METHODS)]
    if isinstance(features, type) or not all(hasattr(features, name) for name in ("fit", "transform")):
        raise TypeError(f"features={features!r} must be an estimator or one of {', '.join(map(repr, METHODS))}")
    made: Transformer[Any] = clone(features if isinstance(features, Transformer) else Foreign(features))
    return made
