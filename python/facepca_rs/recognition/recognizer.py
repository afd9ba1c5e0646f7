"""Features, a gallery and labels: the one place that decides who is who."""

from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np

from .._base import checks
from .._base.estimator import Estimator
from .._base.labels import as_labels, check_same_kind, each_labelled, in_type_of
from .._base.stack import Stack, grey_stack
from .._base.types import Array, Images
from ..primitives import METRICS
from .gallery import Gallery
from .histograms import HistogramMatcher
from .matcher import Matcher, blank
from .methods import make_features
from .subspaces import SubspaceMatcher


class Identification(NamedTuple):
    """What ``identify`` found; each field has one entry for each image."""

    #: The person, or None for a stranger.
    labels: Array
    known: Array
    #: The nearest person and the distance to them, also for a stranger.
    nearest: Array
    distances: Array


class FaceRecognizer(Estimator[Matcher]):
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
        time that measuring impostors takes.

    Examples
    --------
    >>> from facepca_rs import synthetic_faces
    >>> faces = synthetic_faces(people=3, pictures=4)
    >>> FaceRecognizer().fit(faces.images, faces.labels).predict(faces.images[5]).tolist()
    ['synthetic-02']
    """

    _needs_labels = True
    _as_stack = staticmethod(grey_stack)  # type: ignore[assignment]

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
        features, stack = make_features(self.features), grey_stack(images)
        labels = as_labels(labels, stack.count)
        average = checks.flag("average_per_person", self.average_per_person)
        rate = None if self.false_accept_rate is None else checks.fraction("false_accept_rate", self.false_accept_rate)
        traits = features._traits(len(np.unique(labels)))
        metric = traits.metric if self.metric is None else checks.one_of("metric", self.metric, METRICS)
        if metric == "yang" and not traits.matrices:
            raise ValueError(
                f"metric='yang' compares 2DPCA's feature matrices, which {features._public!r} does not give"
            )
        if average and traits.needs_variation:
            raise ValueError("Fisherfaces learns how one person's pictures vary, which average_per_person removes")
        _refuse_blank(stack)

        matcher: Matcher
        if traits.histograms and metric == traits.metric:
            matcher = HistogramMatcher.empty(features.fit(stack), labels, average, rate).enrolled(stack, labels)
            matcher = matcher.with_gallery(Gallery(matcher.gallery.labels, matcher.gallery.templates))
        else:
            matcher = SubspaceMatcher.fit(features, metric, stack, labels, average, rate)
        _ = matcher.thresholds
        self._assign(matcher, stack.names)
        return self

    def predict(self, images: Images) -> Array:
        """The nearest enrolled person for each image. Unlike ``identify``, it names strangers too."""
        matcher = self._fitted
        labels: Array = matcher.gallery.labels[matcher.nearest(self._stack(images))[1][:, 0]]
        return labels

    def score(self, images: Images, labels: Any, sample_weight: Any = None) -> float:
        """The share of images that ``predict`` names rightly."""
        predicted = self.predict(images)
        expected = as_labels(labels, len(predicted))
        check_same_kind(predicted, expected)
        return float(np.average(predicted == expected, weights=sample_weight))

    def identify(self, images: Images) -> Identification:
        """Name each image's person, or None for a stranger or for what is no face."""
        matcher, stack = self._fitted, self._stack(images)
        distances, indices = matcher.nearest(stack)
        nearest = matcher.gallery.labels[indices[:, 0]]
        known = matcher.accepts(stack, distances[:, 0], nearest)
        labels = nearest.astype(object)
        labels[~known] = None
        return Identification(labels, known, nearest, distances[:, 0])

    def kneighbors(self, images: Images, n_neighbors: int = 1) -> tuple[Array, Array]:
        """The template that ``predict`` goes by, and then the nearest others: (distances, indices into ``labels_``)."""
        matcher = self._fitted
        count = checks.whole_number("n_neighbors", n_neighbors, most=max(1, len(matcher.gallery)))
        return matcher.nearest(self._stack(images), count)

    def distance(self, a: Images, b: Images, *, scaled: bool = True) -> Any:
        """The distance between two images, or between two stacks pair by pair.

        With the default features, ``scaled=False`` gives one minus the cosine alone. That tells the people of
        one source apart better, but no fixed threshold suits it.
        """
        first, second = self._stack(a), self._stack(b)
        return _per_pair(self._fitted.distances(first, second, checks.flag("scaled", scaled)), first, second)

    def verify(self, a: Images, b: Images) -> Any:
        """Whether two images show one person, who need not be enrolled. Stacks give an array."""
        matcher, first, second = self._fitted, self._stack(a), self._stack(b)
        if matcher.rate is None:
            raise ValueError("verify needs a threshold, but false_accept_rate was None: use distance(a, b)")
        return _per_pair(matcher.accepts_pairs(first, second), first, second)

    def enroll(self, images: Images, labels: Any) -> Self:
        """Add pictures of new or known people, without a refit. One label serves for all the images."""
        with self._lock:
            matcher, stack = self._fitted, self._stack(images)
            added = each_labelled(labels, stack.count, self.labels_)
            _refuse_blank(stack)
            self._state = matcher.enrolled(stack, added) if stack.count else matcher
        return self

    def remove(self, label: Any) -> Self:
        """Delete a person's templates. Features other than the default stay as they were learnt, from them too."""
        with self._lock:
            wanted = in_type_of(self.labels_, as_labels([label], 1))
            if not np.any(self.labels_ == wanted):
                raise ValueError(f"{wanted[0].item()!r} is not enrolled")
            self._state = self._fitted.without(wanted)
        return self

    def recalibrate(self, false_accept_rate: float) -> Self:
        """Move the thresholds to another rate. Nothing is refitted."""
        rate = checks.fraction("false_accept_rate", false_accept_rate)
        with self._lock:
            self._state, self.false_accept_rate = self._fitted.at_rate(rate), rate
        return self

    @property
    def features_(self) -> Any:
        """The fitted feature estimator."""
        return self._fitted.features._public

    @property
    def metric_(self) -> str:
        return self._fitted.metric

    @property
    def labels_(self) -> Array:
        """Each template's label."""
        return self._fitted.gallery.labels

    @property
    def classes_(self) -> Array:
        """The enrolled people, sorted."""
        return np.unique(self.labels_)

    @property
    def threshold_(self) -> float:
        """The largest distance at which ``identify`` names someone; infinite without a false-accept rate."""
        return self._fitted.thresholds[0]

    @property
    def pair_threshold_(self) -> float:
        """The largest distance at which ``verify`` accepts a pair; infinite without a false-accept rate."""
        return self._fitted.thresholds[1]

    def get_metadata_routing(self) -> Any:
        """For scikit-learn's metadata routing: ``score`` can take ``sample_weight``."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=None)
        return request

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's tools are to pass ``sample_weight`` to ``score``, or under which name."""
        request = self.get_metadata_routing()
        request.score.add_request(param="sample_weight", alias=sample_weight)
        self._metadata_request: Any = request
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def _refuse_blank(stack: Stack) -> None:
    if (found := np.flatnonzero(blank(stack))).size:
        raise ValueError(f"image {found[0]} (counting from 0) is blank, so it shows nobody: leave it out")


def _per_pair(values: Array, *stacks: Stack) -> Any:
    """A plain value for two lone images, and an array for stacks."""
    return values[0].item() if all(stack.given_shape == stack.shape for stack in stacks) else values
