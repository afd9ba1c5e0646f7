"""Features, a gallery and labels: the one place that decides who is who."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._base import checks
from .._base.estimator import Estimator
from .._base.labels import as_labels, check_same_kind, in_type_of, numbered
from .._base.stack import Stack
from .._base.types import Array, Images, Shape
from ..features.base import Transformer
from ..features.fisherfaces import Fisherfaces
from ..features.pcanet import PCANet
from ..features.twodpca import TwoDPCA
from ..primitives import METRICS
from .calibration import Calibration, calibrate
from .encoder import Encoder, make_features, suited_metric
from .pixels import PixelLimits
from .pooling import LEARNT, NEWCOMER, POOLED, pooled
from .training import Training, mean_images


class Identification(NamedTuple):
    """What ``identify`` found; each field has one entry for each image."""

    #: The person, or None for a stranger.
    labels: Array
    known: Array
    #: The nearest person and the distance to them, also for a stranger.
    nearest: Array
    distances: Array


class Gallery(NamedTuple):
    shape: Shape
    encoder: Encoder
    average: bool
    templates: Array
    labels: Array
    #: LEARNT, NEWCOMER or POOLED for each template.
    origins: Array
    pixels: PixelLimits
    calibration: Calibration | None
    threshold: float

    def nearest(self, probes: Array, k: int = 1) -> tuple[Array, Array]:
        distances, indices = self.encoder.nearest(self.templates, probes, k)
        return distances if self.calibration is None else self.calibration.rescale(distances, probes), indices

    def accepts(self, stack: Stack, distances: Array) -> Array:
        near = distances <= self.threshold
        return near if self.calibration is None else near & self.pixels.are_pictures(stack)

    def extended(self, templates: Array, labels: Array) -> "Gallery":
        learnt = self.labels[self.origins == LEARNT]
        new = ~np.isin(labels, learnt)
        parts = [(self.templates, self.labels, self.origins), (templates, labels, np.where(new, NEWCOMER, LEARNT))]
        if self.encoder.whitening is not None:
            means, owners = pooled(templates[new], labels[new], learnt)
            parts.append((means, owners, np.full(len(means), POOLED)))
        templates, labels, origins = map(np.concatenate, zip(*parts, strict=True))
        return self._replace(templates=templates, labels=labels, origins=origins.astype(np.uint8))

    def recalibrated(self) -> "Gallery":
        if self.calibration is None or not len(self.labels):
            return self
        people = numbered(self.labels)[1]
        return self._replace(threshold=self.calibration.for_gallery(self.encoder, self.templates, people, self.origins))


class FaceRecognizer(Estimator[Gallery]):
    """Names cropped faces by their nearest template, and knows a stranger.

    Parameters
    ----------
    features
        ``"pcanet"`` (with shrunk LDA), ``"fisherfaces"``, ``"eigenfaces"``, ``"2dpca"``, ``"2d2pca"``,
        or an estimator, which is cloned.
    metric
        ``"euclidean"``, ``"cosine"``, ``"manhattan"``, ``"yang"``, or None for the one that suits the features.
    average_per_person
        Fit on, and enrol, each person's mean image.
    false_accept_rate
        The share of strangers' pictures that ``identify`` may name. None rejects nobody, and saves the
        refits that calibration takes.

    Examples
    --------
    >>> from facepca_rs import synthetic_faces
    >>> faces = synthetic_faces(people=3, pictures=4)
    >>> FaceRecognizer().fit(faces.images, faces.labels).predict(faces.images[5]).tolist()
    ['synthetic-02']
    """

    _needs_labels = True

    def __init__(
        self,
        features: Any = "pcanet",
        *,
        metric: str | None = None,
        average_per_person: bool = False,
        false_accept_rate: float | None = 0.01,
    ) -> None:
        self.features = features
        self.metric = metric
        self.average_per_person = average_per_person
        self.false_accept_rate = false_accept_rate

    def fit(self, images: Images, labels: Any) -> Self:
        """Learn the features, enrol the images, and calibrate the threshold."""
        features, stack = make_features(self.features), Stack(images)
        names, people = numbered(as_labels(labels, stack.count))
        average = checks.flag("average_per_person", self.average_per_person)
        rate = None if self.false_accept_rate is None else checks.fraction("false_accept_rate", self.false_accept_rate)
        metric = (
            suited_metric(features, len(names))
            if self.metric is None
            else checks.one_of("metric", self.metric, METRICS)
        )
        if metric == "yang" and not isinstance(features, TwoDPCA):
            raise ValueError(f"metric='yang' compares 2DPCA's feature matrices, which {features!r} does not give")
        if average and isinstance(features, Fisherfaces):
            raise ValueError("Fisherfaces learns how one person's pictures vary, which average_per_person removes")

        training = Training(features, metric, stack, people, average)
        encoder, templates, owners = training.fit()
        calibration = None if rate is None else calibrate(training, encoder, templates, owners, rate)
        origins = np.full(len(owners), LEARNT, np.uint8)
        self._state = Gallery(
            stack.shape, encoder, average, templates, names[owners], origins, PixelLimits.of(stack), calibration, np.inf
        ).recalibrated()
        return self

    def _stack(self, images: Images) -> Stack:
        stack, gallery = super()._stack(images), self._fitted
        # PCANet rescales each image, and another library's features may.
        if isinstance(gallery.encoder.features, Transformer) and not isinstance(gallery.encoder.features, PCANet):
            gallery.pixels.check_scale(stack)
        return stack

    def _search(self, stack: Stack, k: int) -> tuple[Gallery, Array, Array]:
        gallery = self._fitted
        if not len(gallery.labels):
            raise ValueError("nobody is enrolled: call enroll or fit")
        queries = gallery.encoder.encode(stack)
        return gallery, *gallery.nearest(queries, k)

    def predict(self, images: Images) -> Array:
        """The nearest enrolled person for each image. Unlike ``identify``, it names strangers too."""
        gallery, _, indices = self._search(self._stack(images), 1)
        labels: Array = gallery.labels[indices[:, 0]]
        return labels

    def score(self, images: Images, labels: Any, sample_weight: Any = None) -> float:
        """The share of images that ``predict`` names rightly."""
        predicted = self.predict(images)
        expected = as_labels(labels, len(predicted))
        check_same_kind(predicted, expected)
        return float(np.average(predicted == expected, weights=sample_weight))

    def identify(self, images: Images) -> Identification:
        """Name each image's person, or None: for a face beyond ``threshold_``, a blank frame or noise."""
        stack = self._stack(images)
        gallery, distances, indices = self._search(stack, 1)
        nearest, known = gallery.labels[indices[:, 0]], gallery.accepts(stack, distances[:, 0])
        labels = nearest.astype(object)
        labels[~known] = None
        return Identification(labels, known, nearest, distances[:, 0])

    def kneighbors(self, images: Images, n_neighbors: int = 1) -> tuple[Array, Array]:
        """The nearest templates: (distances, indices into ``labels_``), each (N, n_neighbors)."""
        count = checks.whole_number("n_neighbors", n_neighbors, most=max(1, len(self.labels_)))
        return self._search(self._stack(images), count)[1:]

    def distance(self, a: Images, b: Images) -> Any:
        """The distance between two images, or between two stacks pair by pair."""
        first, second = self._stack(a), self._stack(b)
        return _per_pair(self._distances(first, second), first, second)

    def _distances(self, first: Stack, second: Stack) -> Array:
        if first.count != second.count and min(first.count, second.count) != 1:
            raise ValueError(f"cannot pair {first.count} images with {second.count}")
        encoder, calibration = self._fitted.encoder, self._fitted.calibration
        if calibration is not None and calibration.usual:
            # Few people give no pairs to measure, so the features are taken as the usual distance was.
            encoder = encoder._replace(whitening=None)
        return encoder.paired(
            *map(np.ascontiguousarray, np.broadcast_arrays(encoder.encode(first), encoder.encode(second)))
        )

    def verify(self, a: Images, b: Images) -> Any:
        """Whether two images show one person, who need not be enrolled. Stacks give an array."""
        calibration = self._fitted.calibration
        if calibration is None:
            raise ValueError("verify needs a threshold, but false_accept_rate was None: use distance(a, b)")
        first, second = self._stack(a), self._stack(b)
        distances = self._distances(first, second)
        same = (
            (distances <= calibration.for_pairs())
            & self._fitted.pixels.are_pictures(first)
            & self._fitted.pixels.are_pictures(second)
        )
        return _per_pair(same, first, second)

    def enroll(self, images: Images, labels: Any) -> Self:
        """Add pictures of new or known people, without a refit. One label serves for all the images."""
        gallery, stack = self._fitted, self._stack(images)
        lone = isinstance(labels, str) or (labels is not None and np.ndim(labels) == 0)
        added = in_type_of(gallery.labels, as_labels([labels] * stack.count if lone else labels, stack.count))
        pixels = gallery.pixels.admitting(stack)
        if gallery.average:
            names, people = numbered(added)
            stack, added = mean_images(stack, people)[0], names
        templates = gallery.encoder.encode(stack).astype(gallery.templates.dtype, copy=False)
        self._state = gallery._replace(pixels=pixels).extended(templates, added).recalibrated()
        return self

    def remove(self, label: Any) -> Self:
        """Delete a person's templates. The features stay as they were learnt, from them too, until a refit."""
        gallery, wanted = self._fitted, in_type_of(self.labels_, as_labels([label], 1))
        kept = gallery.labels != wanted
        if kept.all():
            raise ValueError(f"{wanted[0].item()!r} is not enrolled")
        self._state = gallery._replace(
            templates=gallery.templates[kept], labels=gallery.labels[kept], origins=gallery.origins[kept]
        ).recalibrated()
        return self

    def recalibrate(self, false_accept_rate: float) -> Self:
        """Move the thresholds to another rate, from what ``fit`` measured. Nothing is refitted."""
        gallery, rate = self._fitted, checks.fraction("false_accept_rate", false_accept_rate)
        if gallery.calibration is None:
            raise ValueError("this recognizer was fitted with false_accept_rate=None, so it measured no strangers")
        self._state = gallery._replace(calibration=gallery.calibration._replace(rate=rate)).recalibrated()
        self.false_accept_rate = rate
        return self

    @property
    def features_(self) -> Any:
        """The fitted feature estimator."""
        return self._fitted.encoder.features

    @property
    def metric_(self) -> str:
        return self._fitted.encoder.metric

    @property
    def labels_(self) -> Array:
        """Each template's label."""
        return self._fitted.labels

    @property
    def classes_(self) -> Array:
        """The enrolled people, sorted."""
        return np.unique(self._fitted.labels)

    @property
    def threshold_(self) -> float:
        """The largest distance at which ``identify`` names someone; infinite without calibration."""
        return self._fitted.threshold

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def _per_pair(values: Array, *stacks: Stack) -> Any:
    """A plain value for two lone images, and an array for stacks."""
    return values[0].item() if all(stack.given_shape == stack.shape for stack in stacks) else values
