"""The numbers from which the page's script rebuilds a face."""

from base64 import b64encode
from typing import Any

import numpy as np

from .._base.types import Array
from ..plot._tiles import shared_levels
from .overview import Overview


def slider_data(overview: Overview) -> dict[str, Any]:
    """The mean, eigenfaces and examples at a byte a pixel, with weights in grey levels of 0…255.

    That serves every example at every count in the room that the frames of one would take.
    """
    model, examples = overview.eigenfaces, overview.examples
    black, white = shared_levels([*examples, model.mean_face_])
    gain = 255 / (white - black)
    steps = np.abs(model.components_).max(axis=1) / 127

    def grey(picture: Array) -> str:
        return _packed((picture.astype(np.float64) - black) * gain, np.uint8)

    return {
        "mean": grey(model.mean_face_),
        "eigenfaces": _packed(model.components_ / steps[:, None], np.int8),
        "variance": np.cumsum(model.explained_variance_ratio_, dtype=np.float64).round(5).tolist(),
        "faces": [
            {
                "pixels": grey(picture),
                "weights": (features.astype(np.float64) * steps * gain).round(6).tolist(),
            }
            for picture, features in zip(examples, model.transform(examples), strict=True)
        ],
    }


def _packed(values: Array, dtype: type) -> str:
    return b64encode(values.round().astype(dtype).tobytes()).decode()
