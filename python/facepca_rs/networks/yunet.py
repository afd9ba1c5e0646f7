"""The YuNet network (Wu, Peng and Yu, 2023), which proposes faces with five landmarks each."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.errors import blaming
from .._base.types import Array
from .runtime import Network
from .weights import Weights

#: MIT licence.
WEIGHTS = Weights(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    232_589,
    "FACEPCA_DETECTOR",
)
#: The network has a head for each of these cell sizes, and takes pictures of whole cells.
_STRIDES = (8, 16, 32)
#: Boxes that share this much of the smaller one show one face.
_OVERLAP = 0.5


class Detections(NamedTuple):
    #: (faces, 4): x, y, width and height.
    boxes: Array
    #: (faces, 5, 2).
    landmarks: Array
    scores: Array

    @classmethod
    def joined(cls, parts: Any) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def chosen(self, which: Any) -> Self:
        return type(self)(*(part[which] for part in self))

    def distinct(self) -> Self:
        """Non-maximum suppression."""
        left, kept = np.argsort(-self.scores, kind="stable"), []
        while len(left):
            kept.append(best := left[0])
            left = left[1:][overlaps(self.boxes[left[1:]], self.boxes[best]) < _OVERLAP]
        return self.chosen(np.array(kept, int))


def overlaps(a: Array, b: Array) -> Array:
    """The share of the smaller box that two have in common. The boxes are broadcast."""
    near = np.maximum(a[..., :2], b[..., :2])
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(far - near, 0).prod(axis=-1)
    smaller = np.minimum(a[..., 2] * a[..., 3], b[..., 2] * b[..., 3])
    return np.asarray(shared / np.maximum(smaller, 1e-9))


class YuNet:
    def __init__(self, weights: bytes) -> None:
        self._network = Network(weights, "yunet-2", _prepare)

    @classmethod
    @functools.cache
    def published(cls, copy: str | None) -> Self:
        return cls(WEIGHTS.read(copy))

    @classmethod
    @functools.lru_cache(maxsize=4)
    def of_user(cls, name: str, weights: bytes) -> Self:
        with blaming(name, "this is not a YuNet model in ONNX format", Exception):
            (made := cls(weights)).candidates(np.zeros((32, 32, 3), np.uint8), 1)
        return made

    def candidates(self, pixels: Array, least_score: float) -> Detections:
        """In RGB bytes. Neighbouring cells propose the same face."""
        height, width = (-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in pixels.shape[:2])
        blue_green_red = np.zeros((1, 3, height, width), np.float32)
        blue_green_red[0, :, : pixels.shape[0], : pixels.shape[1]] = pixels.transpose(2, 0, 1)[::-1]
        is_face, is_object, boxes, points = (output[0] for output in self._network.run(blue_green_red))
        squares = is_face[:, 0] * is_object[:, 0]
        cells = np.flatnonzero(squares >= least_score**2)
        corners, strides = (part[cells] for part in _cells(height, width))
        sizes = np.exp(boxes[cells, 2:]) * strides
        return Detections(
            np.concatenate([corners + boxes[cells, :2] * strides - sizes / 2, sizes], axis=1),
            corners[:, None] + points[cells].reshape(-1, 5, 2) * strides[:, None],
            np.sqrt(squares[cells], dtype=np.float64),
        )


@functools.lru_cache(maxsize=16)
def _cells(height: int, width: int) -> tuple[Array, Array]:
    """The corner and the size of every cell, head after head."""
    heads = [np.mgrid[:height:stride, :width:stride].reshape(2, -1).T[:, ::-1] for stride in _STRIDES]
    return np.concatenate(heads, dtype=float), np.repeat(_STRIDES, list(map(len, heads)))[:, None].astype(float)


def _prepare(graph: Any) -> None:
    """The file declares 640 × 640 throughout, but the network is all convolutions. Its heads' outputs are joined."""
    from onnx import TensorProto, helper

    del graph.value_info[:], graph.output[:]
    sides = graph.input[0].type.tensor_type.shape.dim
    sides[2].dim_param, sides[3].dim_param = "height", "width"
    for kind in ("cls", "obj", "bbox", "kps"):
        graph.node.append(helper.make_node("Concat", [f"{kind}_{stride}" for stride in _STRIDES], [kind], axis=1))
        graph.output.append(helper.make_tensor_value_info(kind, TensorProto.FLOAT, None))
