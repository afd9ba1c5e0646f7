"""Exact, fast Eigenfaces, 2DPCA and face recognition."""

from ._checks import NotFittedError
from ._core import __version__
from ._progress import progress
from ._threads import get_num_threads, set_num_threads
from .features.eigenfaces import Eigenfaces
from .features.twodpca import TwoDPCA
from .primitives import covariance, eigh, image_covariance, nearest
from .io.faces import load_faces
