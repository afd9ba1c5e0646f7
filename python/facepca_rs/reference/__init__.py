"""The same primitives and estimators in plain NumPy, to read beside the papers and to test against.

It takes another road than the product (an SVD of the centred data in float64), so that the two
cannot share a mistake. It checks no input and is not fast.
"""

from .eigenfaces import Eigenfaces
from .fisherfaces import Fisherfaces
from .pcanet import PCANet
from .primitives import covariance, eigh, image_covariance, nearest
from .robust_pca import RobustPCA
from .twodpca import TwoDPCA

__all__ = [
    "Eigenfaces",
    "Fisherfaces",
    "PCANet",
    "RobustPCA",
    "TwoDPCA",
    "covariance",
    "eigh",
    "image_covariance",
    "nearest",
]
