"""Exact, fast Eigenfaces, 2DPCA and face recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._checks import NotFittedError
from ._core import __version__
from ._progress import progress
from ._threads import get_num_threads, set_num_threads
from .features.eigenfaces import Eigenfaces
from .features.fisherfaces import Fisherfaces
from .features.pcanet import PCANet
from .features.twodpca import TwoDPCA
from .primitives import covariance, eigh, image_covariance, nearest
from .recognizer import FaceRecognizer, Identification

__all__ = [
    "Eigenfaces",
    "Evaluation",
    "FaceRecognizer",
    "Faces",
    "Fisherfaces",
    "Identification",
    "NotFittedError",
    "PCANet",
    "TwoDPCA",
    "__version__",
    "covariance",
    "eigh",
    "evaluate",
    "get_num_threads",
    "image_covariance",
    "load",
    "load_faces",
    "nearest",
    "progress",
    "read_images",
    "save",
    "set_num_threads",
    "synthetic_faces",
]

if TYPE_CHECKING:
    from .evaluation.result import Evaluation
    from .evaluation.run import evaluate
    from .io.faces import Faces, load_faces
    from .io.models import load, save
    from .io.pictures import read_images
    from .synthetic import synthetic_faces
else:
    # Loaded on first use, so that importing the package costs little more than importing NumPy.
    _HOMES = {
        "Evaluation": "evaluation.result",
        "evaluate": "evaluation.run",
        "Faces": "io.faces",
        "load_faces": "io.faces",
        "load": "io.models",
        "save": "io.models",
        "read_images": "io.pictures",
        "synthetic_faces": "synthetic",
    }

    def __getattr__(name: str) -> Any:
        if name in ("distributed", "plot", "reference"):
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
