"""Line charts of variance and accuracy."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from .._base.stack import Stack
from .._base.types import Images
from ..evaluation.metrics import VerificationCurves
from ..evaluation.result import Evaluation
from ..evaluation.sweeps import Sweep
from ..features.decomposition import Decomposition
from ..features.face_space import FaceSpace
from ..features.fisherfaces import Fisherfaces
from ..features.twodpca import TwoDPCA
from ._chart import Curve, chart, count_along_x
from ._inputs import checked_evaluation, features_of

type Evaluations = Evaluation | Mapping[str, Evaluation]

#: A ROC curve has up to two million points, of which a chart can show a few hundred.
_ROC_POINTS = 600
_ERROR_POINTS = 16


def explained_variance(models: Any, *, ax: Axes | None = None) -> Figure:
    """The share of the variance in the first k components, for a model or a mapping of name to model."""
    shares = _spectra(models, "explained_variance_ratio_", Decomposition, Fisherfaces)
    curves = {name: (counts, np.cumsum(values)) for name, (counts, values) in shares.items()}
    figure, axes = chart(ax, curves, "Explained variance", "Components", "Share of the variance")
    count_along_x(axes)
    axes.set_ylim(0, 1.02)
    return figure


def spectrum(models: Any, *, ax: Axes | None = None) -> Figure:
    """Each component's variance, on a logarithmic axis, for a model or a mapping of name to model."""
    spectra = _spectra(models, "explained_variance_", Decomposition)
    curves = {name: (counts[values > 0], values[values > 0]) for name, (counts, values) in spectra.items()}
    figure, axes = chart(ax, curves, "Spectrum", "Component", "Variance (eigenvalue)", "upper right")
    axes.set_ylim(min(y.min() for _, y in curves.values()) / 1.5, max(y.max() for _, y in curves.values()) * 1.5)
    axes.set_yscale("log")
    count_along_x(axes)
    return figure


def _spectra(models: Any, attribute: str, *kinds: type) -> dict[str, Curve]:
    curves = {}
    for name, model in _named(models).items():
        found = getattr(features_of(model, *kinds), attribute)
        for side, values in zip(("left", "right"), found, strict=True) if isinstance(found, tuple) else [("", found)]:
            curves[f"{name} {side}".strip()] = np.arange(1, len(values) + 1), values
    return curves


def sweep(table: Sweep, *, pictures: int | None = None, ax: Axes | None = None) -> Figure:
    """Each method's best accuracy against the training pictures; with ``pictures``, against its components."""
    if not isinstance(table, Sweep):
        raise TypeError(f"expected a Sweep, got {type(table).__name__}")
    sizes = sorted({row.pictures for row in table.rows})
    if pictures is not None and pictures not in sizes:
        raise ValueError(f"pictures={pictures!r} must be one of this sweep's: {sizes}")
    pictures = sizes[0] if len(sizes) == 1 and len(table.rows) > len(table.best) else pictures
    rows = table.best if pictures is None else [row for row in table.rows if row.pictures == pictures]
    counts = [np.max(row.components) for row in rows if row.components] or [1]
    points: dict[str, list[tuple[Any, float]]] = {}
    for row in rows:
        # A method without components is a level line.
        along = [row.pictures] if pictures is None else [np.max(row.components)] if row.components else counts
        points.setdefault(row.method, []).extend((x, row.accuracy) for x in sorted({min(along), max(along)}))
    curves = {name: (np.array(own)[:, 0], np.array(own)[:, 1]) for name, own in points.items()}
    if pictures is None:
        title, across = "Accuracy, with the best count of components", "Training pictures per person"
    else:
        title, across = f"Accuracy with {pictures} training picture(s) per person", "Components"
    figure, axes = chart(ax, curves, title, across, "Accuracy")
    count_along_x(axes)
    return figure


def accuracy_by_components(evaluations: Evaluations, *, ax: Axes | None = None) -> Figure:
    """Accuracy against the number of components. A method for which that was not measured is a level line."""
    named = _evaluations(evaluations)
    counts = sorted({count for result in named.values() for count in result.accuracy_by_components})
    if not counts:
        raise ValueError("no accuracy by components was measured: call evaluate with components=[1, 2, 5, ...]")
    curves = {}
    for name, result in named.items():
        points = result.accuracy_by_components or dict.fromkeys((counts[0], counts[-1]), result.accuracy)
        x, y = np.transpose(sorted(points.items()))
        curves[name if result.accuracy_by_components else f"{name} (all features)"] = x, y
    figure, axes = chart(ax, curves, "Accuracy against components", "Components", "Accuracy")
    for line, result in zip(axes.lines[-len(named) :], named.values(), strict=True):
        if result.accuracy_by_components:
            line.set_marker("o")
    count_along_x(axes)
    return figure


def cmc(evaluations: Evaluations, *, ax: Axes | None = None) -> Figure:
    """How often the right person is among the nearest r, up to the rank at which every curve is complete."""
    named = _evaluations(evaluations)
    last = max(5, *(int(result.ranks.max()) for result in named.values()))
    shares = {name: result.cmc[:last] for name, result in named.items()}
    curves = {name: (np.arange(1, len(y) + 1), y) for name, y in shares.items()}
    figure, axes = chart(ax, curves, "Cumulative match (CMC)", "Rank", "Right person within this rank")
    count_along_x(axes)
    return figure


def roc(evaluations: Evaluations, *, ax: Axes | None = None) -> Figure:
    """True against false accepts of claims to be a given person, on a logarithmic false-accept axis."""
    figure, axes = chart(ax, _roc_curves(evaluations), "Verification (ROC)", "False-accept rate", "True-accept rate")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.xaxis.set_minor_formatter(NullFormatter())
    return figure


def det(evaluations: Evaluations, *, ax: Axes | None = None) -> Figure:
    """False rejects against false accepts, on axes that make normally distributed distances a straight line."""
    curves = {name: (false, 1 - true) for name, (false, true) in _roc_curves(evaluations).items()}
    figure, axes = chart(
        ax, curves, "Detection error trade-off (DET)", "False-accept rate", "False-reject rate", "best"
    )
    normal = NormalDist()
    deviate, share = np.vectorize(normal.inv_cdf, [float]), np.vectorize(normal.cdf, [float])
    scale = (lambda rates: deviate(np.clip(rates, 1e-9, 1 - 1e-9)), share)
    ticks = [0.001, 0.01, 0.05, 0.2, 0.5, 0.8]
    axes.set_xscale("function", functions=scale)
    axes.set_yscale("function", functions=scale)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{100 * rate:g}%" for rate in ticks])
    axes.set(xlim=(0.0005, 0.9), ylim=(0.0005, 0.9))
    return figure


def reconstruction_error(models: Any, images: Images, *, with_basis: bool = False, ax: Axes | None = None) -> Figure:
    """The RMS error of ``images`` against the numbers stored for each, for a model or a mapping of name to model.

    ``with_basis`` adds each image's share of the components and the mean.
    """
    curves = {
        name: _errors_by_size(features_of(model, FaceSpace, TwoDPCA), images, with_basis)
        for name, model in _named(models).items()
    }
    across = "Numbers stored for each image" + (", with its share of the basis" if with_basis else "")
    figure, axes = chart(ax, curves, "Reconstruction error", across, "RMS error", "upper right")
    axes.set_ylim(0, 1.05 * max(errors.max() for _, errors in curves.values()) or 1)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    count_along_x(axes)
    return figure


def _errors_by_size(model: FaceSpace | TwoDPCA, images: Images, with_basis: bool) -> Curve:
    stack, most = Stack(images, model.image_shape_), np.atleast_1d(model.n_components_)
    sizes, errors = [], []
    for step in np.unique(np.geomspace(1, most.max(), _ERROR_POINTS).round()):
        counts = np.ceil(most * step / most.max()).astype(int).tolist()
        wanted: Any = counts[0] if len(counts) == 1 else counts
        if isinstance(model, TwoDPCA):
            factors = model._factors(wanted)
            features, basis = np.prod(model._feature_shape(factors)), sum(f.size for f in factors if f is not None)
        else:
            features, basis = wanted, wanted * stack.size
        sizes.append(features + with_basis * (basis + stack.size) / stack.count)
        blocks = (rows.reshape(-1, *stack.shape) for _, rows in stack.blocks(most=256))
        errors.append(sum(np.sum((model.reconstruct(block, wanted) - block) ** 2) for block in blocks))
    return np.array(sizes), np.sqrt(np.array(errors) / stack.count / stack.size)


def _roc_curves(evaluations: Any) -> dict[str, Curve]:
    curves = {}
    for name, result in _named(evaluations).items():
        false, true, _ = (result if isinstance(result, VerificationCurves) else checked_evaluation(result)).roc
        rates = np.geomspace(min(1 / len(result.impostor), 0.1), 1, _ROC_POINTS)
        curves[name] = rates, true[np.searchsorted(false, rates, "right") - 1]
    return curves


def _named(items: Any) -> Mapping[str, Any]:
    if isinstance(items, Mapping) and not items:
        raise ValueError("nothing to plot: the mapping is empty")
    return items if isinstance(items, Mapping) else {"": items}


def _evaluations(evaluations: Evaluations) -> Mapping[str, Evaluation]:
    return {name: checked_evaluation(result) for name, result in _named(evaluations).items()}
