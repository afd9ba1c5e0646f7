"""The YuNet face detector (Wu, Peng and Yu, 2023), on ONNX Runtime."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .._base.errors import blaming
from .._base.extras import needs_extra
from .._base.types import Array
from ..networks.runtime import onnx_runtime
from ..networks.weights import Weights
from ..pictures.alignment import MIRRORED, Alignment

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
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
#: It was trained on faces of 10 to 300 pixels. So a picture is searched with its longer side at most the first of
#: these, and for faces that are too large then, again at the second.
_FINE_SIDE, _COARSE_SIDE = 1280, 224
#: A candidate needs the first score, and the second once it has been looked at again, upright and enlarged.
_CANDIDATE, _CONFIRMED = 0.6, 0.8
#: Boxes that share this much of the smaller one show one face.
_OVERLAP = 0.5
#: The framing of the second look.
_CLOSE_UP = Alignment.frontal((96, 96), eyes=(0.25, 0.42), mouth=(0.21, 0.68), colour=True)


class Detections(NamedTuple):
    #: (faces, 4): x, y, width and height.
    boxes: Array
    #: (faces, 5, 2).
    landmarks: Array
    scores: Array

    def chosen(self, which: Any) -> "Detections":
        return Detections(*(part[which] for part in self))


class YuNet:
    def __init__(self, name: str, weights: bytes) -> None:
        onnxruntime = onnx_runtime()
        with needs_extra("photos", "Finding faces"):
            import onnx

        options = onnxruntime.SessionOptions()
        # Pictures are shared out among our threads instead, so that their number changes no result.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        with blaming(name, "this is not a YuNet model in ONNX format", Exception):
            # The file declares 640 × 640 throughout, but the network is all convolutions and takes any size.
            model = onnx.load_from_string(weights)
            del model.graph.value_info[:]
            for output in model.graph.output:
                output.type.tensor_type.ClearField("shape")
            sides = model.graph.input[0].type.tensor_type.shape.dim
            sides[2].dim_param, sides[3].dim_param = "height", "width"
            self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
            self._input = model.graph.input[0].name
            self._candidates(np.zeros((32, 32, 3), np.uint8), _CANDIDATE)

    def __call__(self, picture: Image.Image) -> Detections:
        fine = _shrunk(picture, _FINE_SIDE)
        views = [fine, _shrunk(fine, _COARSE_SIDE)] if min(fine.size) > 1.5 * _COARSE_SIDE else [fine]
        found = [self._search(view, np.divide(picture.size, view.size)) for view in views]
        candidates = _distinct(Detections(*map(np.concatenate, zip(*found, strict=True))))
        shrinking = _shrinking(picture, _FINE_SIDE)
        for index, landmarks in enumerate(candidates.landmarks):
            # A large face has detail enough in the small view.
            source, scale = (fine, shrinking) if abs(_CLOSE_UP.to_picture(landmarks)[0]) >= shrinking else (picture, 1)
            refined, candidates.scores[index] = self._look_again(source, landmarks / scale)
            candidates.landmarks[index] = refined * scale
        return candidates.chosen(candidates.scores >= _CONFIRMED)

    def _search(self, view: Image.Image, scale: Array) -> Detections:
        boxes, landmarks, scores = self._candidates(np.asarray(view), _CANDIDATE)
        return Detections(boxes * np.tile(scale, 2), landmarks * scale, scores)

    def _look_again(self, picture: Image.Image, landmarks: Array) -> tuple[Array, float]:
        """Landmarks are best on an upright face. They are averaged over its mirror image and over nearby cells."""
        crop, width = _CLOSE_UP.crop(picture, landmarks), _CLOSE_UP.width
        found = self._candidates(np.hstack([crop, crop[:, ::-1]]), _CANDIDATE / 2)
        is_mirrored = found.boxes[:, 0] + found.boxes[:, 2] / 2 > width
        found.landmarks[is_mirrored] = found.landmarks[is_mirrored][:, MIRRORED] * (-1, 1) + (2 * width, 0)
        points = found.landmarks @ np.array([1, 1j])
        factor, offset = _CLOSE_UP.to_picture(landmarks)
        expected = ((landmarks @ np.array([1, 1j]) - offset) / factor).mean()
        is_same = np.abs(points.mean(axis=1) - expected) < 0.25 * width * 0.75
        if not is_same.any():
            return landmarks, 0.0
        # A high power lets the best cells count alike, and the poor ones hardly at all.
        mean = factor * np.average(points[is_same], axis=0, weights=found.scores[is_same] ** 8) + offset
        return np.c_[mean.real, mean.imag], float(found.scores[is_same].max())

    def _candidates(self, pixels: Array, least_score: float) -> Detections:
        height, width = (-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in pixels.shape[:2])
        blue_green_red = np.zeros((1, 3, height, width), np.float32)
        blue_green_red[0, :, : pixels.shape[0], : pixels.shape[1]] = pixels.transpose(2, 0, 1)[::-1]
        outputs, parts = self._session.run(_OUTPUTS, {self._input: blue_green_red}), []
        for head, stride in enumerate(_STRIDES):
            is_face, is_object, boxes, points = (output[0] for output in outputs[4 * head : 4 * head + 4])
            cells = np.flatnonzero(is_face * is_object >= least_score**2)
            corners = np.stack(np.divmod(cells, width // stride)[::-1], axis=1)
            sizes = np.exp(boxes[cells, 2:]) * stride
            parts.append(
                (
                    np.hstack([(corners + boxes[cells, :2]) * stride - sizes / 2, sizes]),
                    (corners[:, None] + points[cells].reshape(-1, 5, 2)) * stride,
                    np.sqrt(is_face[cells, 0] * is_object[cells, 0], dtype=np.float64),
                )
            )
        return Detections(*map(np.concatenate, zip(*parts, strict=True)))


def _shrinking(picture: Image.Image, longest: int) -> int:
    """A whole factor, which is several times quicker than any other."""
    return -(-max(picture.size) // longest)


def _shrunk(picture: Image.Image, longest: int) -> Image.Image:
    return picture.reduce(factor) if (factor := _shrinking(picture, longest)) > 1 else picture


def _distinct(found: Detections) -> Detections:
    """Non-maximum suppression."""
    starts, ends, areas = found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:], found.boxes[:, 2:].prod(axis=1)
    left, kept = np.argsort(-found.scores, kind="stable"), []
    while len(left):
        kept.append(best := left[0])
        left = left[1:]
        shared = (np.minimum(ends[left], ends[best]) - np.maximum(starts[left], starts[best])).clip(0).prod(axis=1)
        left = left[shared < _OVERLAP * np.minimum(areas[left], areas[best])]
    return found.chosen(np.array(kept, int))
