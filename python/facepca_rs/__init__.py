"""Exact, fast Eigenfaces, 2DPCA and face recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._base.checks import NotFittedError
from ._base.progress import progress
from ._base.threads import get_num_threads, set_num_threads
from ._core import __version__
from .features.eigenfaces import Eigenfaces
from .features.fisherfaces import Fisherfaces
from .features.pcanet import PCANet
from .features.robust_pca import RobustPCA
from .features.sface import SFace
from .features.twodpca import TwoDPCA
from .primitives import covariance, eigh, image_covariance, nearest
from .recognition.recognizer import FaceRecognizer, Identification
from .recognition.suspects import Suspect

__all__ = [
    "Appearance",
    "Comparison",
    "Eigenfaces",
    "Evaluation",
    "Face",
    "FaceRecognizer",
    "Faces",
    "Fisherfaces",
    "Groups",
    "Identification",
    "Match",
    "NotFittedError",
    "PCANet",
    "PairEvaluation",
    "PhotoRecognizer",
    "RobustPCA",
    "SFace",
    "Sighting",
    "Suspect",
    "Sweep",
    "TwoDPCA",
    "__version__",
    "compare",
    "covariance",
    "eigh",
    "evaluate",
    "evaluate_pairs",
    "find_faces",
    "get_num_threads",
    "group_faces",
    "image_covariance",
    "load",
    "load_faces",
    "nearest",
    "progress",
    "read_images",
    "save",
    "set_num_threads",
    "sweep",
    "synthetic_faces",
]

if TYPE_CHECKING:
    from .datasets.faces import Faces, load_faces
    from .datasets.synthetic import synthetic_faces
    from .datasets.unlabelled import read_images
    from .evaluation.comparison import Comparison, compare
    from .evaluation.pairs import PairEvaluation, evaluate_pairs
    from .evaluation.result import Evaluation
    from .evaluation.run import evaluate
    from .evaluation.sweeps import Sweep, sweep
    from .jobs.grouping import Groups, group_faces
    from .photos.appearances import Appearance, Sighting
    from .photos.finder import Face, find_faces
    from .photos.recognizer import Match, PhotoRecognizer
    from .storage.models import load, save
else:
    # Loaded on first use, so that importing the package costs little more than importing NumPy.
    _HOMES = {
        "Comparison": "evaluation.comparison",
        "compare": "evaluation.comparison",
        "Sweep": "evaluation.sweeps",
        "sweep": "evaluation.sweeps",
        "PairEvaluation": "evaluation.pairs",
        "evaluate_pairs": "evaluation.pairs",
        "Appearance": "photos.appearances",
        "Sighting": "photos.appearances",
        "Groups": "jobs.grouping",
        "group_faces": "jobs.grouping",
        "Face": "photos.finder",
        "find_faces": "photos.finder",
        "Match": "photos.recognizer",
        "PhotoRecognizer": "photos.recognizer",
        "Evaluation": "evaluation.result",
        "evaluate": "evaluation.run",
        "Faces": "datasets.faces",
        "load_faces": "datasets.faces",
        "load": "storage.models",
        "save": "storage.models",
        "read_images": "datasets.unlabelled",
        "synthetic_faces": "datasets.synthetic",
    }

    def __getattr__(name: str) -> Any:
        if name in ("distributed", "jobs", "plot", "reference"):
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
