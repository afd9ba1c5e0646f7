"""Fits an encoder on all the images, or on a part of them for calibration."""

from typing import Any

from .. import _core
from .._base.estimator import clone
from .._base.labels import numbered
from .._base.stack import Stack
from .._base.types import Array
from ..features.base import Transformer
from ..features.decomposition import Decomposition
from ..features.pcanet import PCANet
from .encoder import FEW_PEOPLE, Encoder, Whitening, foreign_input


def mean_images(stack: Stack, people: Array) -> tuple[Stack, Array]:
    """Each person's mean image, and whose it is."""
    present, numbers = numbered(people)
    means = _core.class_means(stack, numbers.tolist()).astype(stack.dtype, copy=False)
    return Stack(means.reshape(-1, *stack.shape)), present


class Training:
    """``people`` numbers each image's person from 0."""

    def __init__(self, features: Any, metric: str, stack: Stack, people: Array, average: bool) -> None:
        self.features, self.metric, self.stack, self.people, self.average = (
            features,
            metric,
            stack,
            people,
            average,
        )
        self.few = people.max() + 1 < FEW_PEOPLE
        # Narrow for our own estimators, so that an error of a callback or a lazy source is never swallowed.
        self._refusal = _core.InputError if isinstance(features, Transformer) else ValueError
        self._network: Encoder | None = None
        if isinstance(features, PCANet):
            # Its filters are edges and bars that know nobody, so one set, and one pass, serves every fit.
            self._network = Encoder(clone(features).fit(stack), None, metric)
            self._extracted = self._network.extract(stack)

    def fit(self, chosen: Array | None = None) -> tuple[Encoder, Array, Array]:
        """An encoder learnt from the chosen images, their templates, and each template's person."""
        people = self.people if chosen is None else self.people[chosen]
        if self._network is not None and not self.average:
            encoder, rows = self._network, self._extracted if chosen is None else self._extracted[chosen]
        else:
            stack = self.stack if chosen is None else self.stack.subset(chosen)
            if self.average:
                stack, people = mean_images(stack, people)
            encoder = self._network or Encoder(self._fit_features(stack, people, chosen is None), None, self.metric)
            rows = encoder.extract(stack)
        if self._network is None:
            return encoder, rows, people
        whitening = Whitening.fit(rows, people, centre=not self.few)
        return encoder._replace(whitening=whitening), whitening.apply(rows), people

    def refit(self, chosen: Array) -> tuple[Encoder, Array, Array] | None:
        """None where too little is chosen for these features, such as one person for Fisherfaces."""
        try:
            return self.fit(chosen) if len(chosen) else None
        except self._refusal:
            return None

    def encode(self, encoder: Encoder, chosen: Array) -> Array:
        if encoder.whitening is None:
            return encoder.encode(self.stack.subset(chosen))
        return encoder.whitening.apply(self._extracted[chosen])

    def _fit_features(self, stack: Stack, people: Array, final: bool) -> Any:
        features = clone(self.features)
        images = stack if isinstance(features, Transformer) else foreign_input(features, stack)
        try:
            features.fit(images, people)
        except self._refusal:
            # A part of the images may hold fewer components than were asked of the whole.
            if final or "n_components" not in features.get_params():
                raise
            features.set_params(n_components=None).fit(images, people)
        if isinstance(features, Decomposition):
            features._drop_sums()
        return features
