"""SFace: a small pretrained embedding, for faces from photographs."""

import os
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base import progress
from .._base.fields import Fields, Record
from .._base.parallel import map_in_order
from .._base.stack import Stack, colour_stack
from .._base.threads import get_num_threads
from .._base.types import Array, Images, Shape
from ..networks import sface
from ..networks.runtime import Network
from ..pictures.alignment import Alignment
from ..scoring.base import Scorer, Templates
from ..scoring.embedding import EmbeddingScorer
from ..scoring.thresholds import Prior
from .base import Traits, Transformer
from .remembering import remembered

#: Where the network was trained to find the landmarks. In its makers' figures, a pixel's centre is whole.
_PLACES = (38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)
FRAMING = Alignment(sface.SIDE, sface.SIDE, tuple(complex(x + 0.5, y + 0.5) for x, y in _PLACES), colour=True)
#: A clear face's embedding is at least this long. Poor pictures give shorter ones, which are all rather alike.
CLEAR_LENGTH = 11.0
#: benches/calibration.py fits it. Its ceiling holds where no impostor can be measured too, so the floor is above it.
PRIOR = Prior(mean=0.674, deviation=0.0366, floor=0.674)


def templates_of(embeddings: Array) -> Templates:
    return Templates(embeddings, np.maximum(np.square(embeddings, dtype=float).sum(axis=1), CLEAR_LENGTH**2))


class Fitted(NamedTuple):
    shape: Shape
    #: The SHA-256 of the weights. Embeddings by other weights could not be compared with these.
    weights: str


class SFace(Transformer[Fitted]):
    """128 numbers for an aligned face, from a network that Zhong et al. (2021) trained. It needs the ``photos`` extra.

    Faces are RGB or grey, on 0…255 or 0…1. Any other size than 112 × 112 is scaled and cropped to that.
    ``PhotoRecognizer`` aligns them as the network expects.

    Parameters
    ----------
    model
        A copy of the published weights, or its folder. None takes the one that ``FACEPCA_EMBEDDING`` names,
        or else fetches them. A model file does not keep this path.
    """

    _as_stack = staticmethod(colour_stack)  # type: ignore[assignment]

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self.model = model

    def _load_weights(self) -> Network:
        if not isinstance(self.model, str | os.PathLike | None):
            raise TypeError(f"model={self.model!r} must be a path or None")
        return sface.network_of(sface.WEIGHTS, sface.WEIGHTS.own_copy if self.model is None else os.fspath(self.model))

    def fit(self, X: Images, y: Any = None) -> Self:
        """Nothing is learnt. It notes the size of the images, (N, H, W, 3) or (N, H, W), and checks the weights."""
        shape = colour_stack(X).require_images("SFace", colour=True)
        self._load_weights()
        self._assign(Fitted(shape, sface.WEIGHTS.sha256))
        return self

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        return remembered("sface", self._fitted, rows, self._embeddings)[0].astype(dtype, copy=False)

    def _embeddings(self, rows: Array) -> tuple[Array]:
        from ..pictures.decoding import decode

        embeddings, shape = np.empty((len(rows), sface.LENGTH), np.float32), self._fitted.shape
        if not len(rows):
            return (embeddings,)
        network, is_ready = self._load_weights(), rows.dtype == np.uint8 and shape == FRAMING.shape

        def embed(row: Array) -> Array:
            face = row.reshape(shape)
            return sface.embed(network, face if is_ready else decode("a face", face, (sface.SIDE, sface.SIDE), True))

        for place, embedding in enumerate(map_in_order(embed, rows, min(get_num_threads(), len(rows)))):
            embeddings[place] = embedding
            if len(rows) > 16:
                progress.report("Describing faces", place / len(rows))
        return (embeddings,)

    @property
    def _n_features_out(self) -> int:
        return sface.LENGTH

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        if metric not in (None, "cosine"):
            raise ValueError(f"SFace was trained for the cosine, so it cannot take metric={metric!r}")
        return Traits("cosine", FRAMING, PRIOR, learns_people=False, needs_one_scale=False)

    def _templates(self, stack: Stack, metric: str) -> Templates:
        return templates_of(self._transform(stack, np.dtype(np.float32)))

    def _mean_templates(self, stack: Stack, people: Array, metric: str) -> Templates:
        """The network has never seen a blur of several faces, so the mean is taken of the embeddings."""
        each = self._templates(stack, metric)
        means = _core.class_means(Stack(each.in_own_units), people.tolist())
        return Templates.plain(means.astype(np.float32))

    def _scorer(self, gallery: Templates, people: Array, metric: str) -> Scorer:
        return EmbeddingScorer(gallery, people)

    def _saved_parameters(self) -> Record:
        return {"model": None}

    def _record(self) -> Record:
        return {"image_shape": list(self._fitted.shape), "weights_sha256": self._fitted.weights}

    def _state_from(self, record: Fields) -> Fitted:
        if (weights := record["weights_sha256"]) != sface.WEIGHTS.sha256:
            raise ValueError(f"its templates were made by other weights than {sface.WEIGHTS.file}: train it again")
        return Fitted(record.image_shape((3,)), weights)
