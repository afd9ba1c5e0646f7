"""Features, a gallery and labels: the one place that decides who is who."""

from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np

from .._base import checks
from .._base.estimator import Classifier
from .._base.labels import as_labels, check_same_kind, each_labelled, in_type_of
from .._base.sources import are_source, as_sources
from .._base.stack import Stack, colour_stack, grey_stack
from .._base.types import Array, Images, Shape
from ..features.base import Traits
from ..primitives import METRICS
from .gallery import Gallery
from .matcher import Matcher
from .methods import make_features
from .pixels import refuse_blank
from .suspects import Suspect


class Identification(NamedTuple):
    """What ``identify`` found; each field has one entry for each image."""

    #: The person, or None for a stranger.
    labels: Array
    known: Array
    #: The nearest person and the distance to them, also for a stranger.
    nearest: Array
    distances: Array


class FaceRecognizer(Classifier[Matcher]):
    """Names cropped faces by their nearest template, and knows a stranger.

    Parameters
    ----------
    features
        ``"pcanet"`` (with shrunk LDA), ``"fisherfaces"``, ``"eigenfaces"``, ``"2dpca"``, ``"2d2pca"``,
        ``"robustpca"``, ``"sface"`` (pretrained, for aligned faces), or anything with ``fit`` and ``transform``.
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

    def fit(self, images: Images, labels: Any, sources: Any = None) -> Self:
        """Learn the features, enrol the images, and set the thresholds. ``sources`` names each image's file."""
        features, stack = make_features(self.features), self._training_stack(images)
        labels, sources = as_labels(labels, stack.count), as_sources(sources, stack.count)
        average, rate = checks.flag("average_per_person", self.average_per_person), self._rate
        metric = None if self.metric is None else checks.one_of("metric", self.metric, METRICS)
        traits = features._traits(metric, len(np.unique(labels)))
        if average and traits.needs_variation:
            raise ValueError("Fisherfaces learns how one person's pictures vary, which average_per_person removes")
        refuse_blank(stack, sources)
        matcher = Matcher.fit(features, traits.metric, stack, labels, sources, average=average, rate=rate)
        # Now, so that whatever is wrong is this call's error, and no query waits.
        _ = matcher.scorer, matcher.thresholds
        self._assign(matcher, stack.names)
        return self

    @property
    def _rate(self) -> float | None:
        return None if self.false_accept_rate is None else checks.fraction("false_accept_rate", self.false_accept_rate)

    @property
    def _traits(self) -> Traits:
        return make_features(self.features)._traits()

    def _training_stack(self, images: Images) -> Stack:
        return (colour_stack if self._traits.framing.colour else grey_stack)(images)

    @staticmethod
    def _as_stack(images: Images, shape: Shape | None, owner: str) -> Stack:
        return (colour_stack if shape and shape[2:] else grey_stack)(images, shape, owner)

    def predict(self, images: Images) -> Array:
        """The nearest enrolled person for each image. Unlike ``identify``, it names strangers too."""
        matcher = self._fitted
        labels: Array = matcher.gallery.labels[matcher.nearest(matcher.encode(self._stack(images)))[1][:, 0]]
        return labels

    def score(self, images: Images, labels: Any, sample_weight: Any = None) -> float:
        """The share of images that ``predict`` names rightly."""
        predicted = self.predict(images)
        expected = as_labels(labels, len(predicted))
        check_same_kind(predicted, expected)
        return float(np.average(predicted == expected, weights=sample_weight))

    def identify(self, images: Images, *, threshold: float | None = None) -> Identification:
        """Name each image's person, or None for a stranger or for what is no face.

        A ``threshold`` of your own replaces ``threshold_``: whoever is within it is named, at whatever risk.
        """
        matcher, stack = self._fitted, self._stack(images)
        threshold = None if threshold is None else checks.distance("threshold", threshold)
        distances, indices = matcher.nearest(matcher.encode(stack))
        nearest = matcher.gallery.labels[indices[:, 0]]
        known = matcher.accepts(stack, distances[:, 0], nearest, threshold)
        labels = nearest.astype(object)
        labels[~known] = None
        return Identification(labels, known, nearest, distances[:, 0])

    def kneighbors(self, images: Images, n_neighbors: int = 1) -> tuple[Array, Array]:
        """The template that ``predict`` goes by, and then the nearest others: (distances, indices into ``labels_``)."""
        matcher = self._fitted
        count = checks.whole_number("n_neighbors", n_neighbors, most=max(1, len(matcher.gallery)))
        return matcher.nearest(matcher.encode(self._stack(images)), count)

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

    def enroll(self, images: Images, labels: Any, sources: Any = None) -> Self:
        """Add pictures of new or known people, without a refit. One label, or one source, serves for all."""
        with self._lock:
            matcher, stack = self._fitted, self._stack(images)
            added, sources = each_labelled(labels, stack.count, self.labels_), as_sources(sources, stack.count)
            refuse_blank(stack, sources)
            self._state = matcher.enrolled(stack, added, sources) if stack.count else matcher
        return self

    def remove(self, label: Any = None, *, source: Any = None) -> Self:
        """Delete a person's templates, or those from one file, or with both, that person's from that file.

        Eigenfaces, 2DPCA and Fisherfaces stay as they were learnt, from these pictures too.
        """
        if label is None and source is None:
            raise TypeError("say what to remove: a person's label, or source= for one picture")
        with self._lock:
            person = None if label is None else self._enrolled(label)

            def are_wanted(gallery: Gallery) -> Array:
                of_person = np.full(len(gallery), True) if person is None else gallery.labels == person
                return np.asarray(of_person if source is None else of_person & are_source(gallery.sources, source))

            if not are_wanted(self._fitted.gallery).any():
                whose = "" if label is None else f" of {label!r}"
                why = ": average_per_person keeps no single picture" if self._fitted.average else ""
                raise ValueError(f"no template{whose} came from {source}{why}")
            self._state = self._fitted.edited(lambda gallery: gallery.chosen(~are_wanted(gallery)))
        return self

    def rename(self, old: Any, new: Any) -> Self:
        """Give a person another label. If someone has it already, the two become one person."""
        with self._lock:
            before, after = self._enrolled(old), in_type_of(self.labels_, as_labels([new], 1))
            self._state = self._fitted.edited(lambda gallery: gallery.renamed(before, after))
        return self

    def _enrolled(self, label: Any) -> Array:
        wanted = in_type_of(self.labels_, as_labels([label], 1))
        if not np.any(self.labels_ == wanted):
            raise ValueError(f"{wanted[0].item()!r} is not enrolled")
        return wanted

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
    def sources_(self) -> Array:
        """Each template's file, or None."""
        return self._fitted.gallery.sources

    @property
    def suspects_(self) -> list[Suspect]:
        """The enrolled pictures that look like another person. They stay enrolled, but move no threshold."""
        return list(self._fitted.suspects)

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


def _per_pair(values: Array, *stacks: Stack) -> Any:
    """A plain value for two lone images, and an array for stacks."""
    return values[0].item() if all(stack.given_shape == stack.shape for stack in stacks) else values
