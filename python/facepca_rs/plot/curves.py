"""Line charts of variance and accuracy."""

from collections.abc import Mapping
from itertools import cycle
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from .._base.stack import Stack
from .._base.types import Array, Images
from ..evaluation.metrics import VerificationCurves
from ..evaluation.result import Evaluation
from ..features.eigenfaces import Eigenfaces
from ..features.fisherfaces import Fisherfaces
from ..features.twodpca import TwoDPCA
from ._figure import FaceFigure, literal, shortened
from ._inputs import checked_evaluation, features_of

Evaluations = Evaluation | Mapping[str, Evaluation]
Curve = tuple[Array, Array]

#: Curves of good methods lie on one another, and dashes let the lower ones show.
_DASHES = ("-", "--", "-.", ":")
#: A ROC curve has up to two million points, of which a chart can show a few hundred.
_ROC_POINTS = 600
_ERROR_POINTS = 16
#: Beyond this count, the first few values would be squeezed against a linear axis.
_MOST_LINEAR = 30


def explained_variance(models: Any) -> Figure:
    """The share of the variance in the first k components, for a model or a mapping of name to model."""
    curves = {}
    for name, model in _named(models).items():
        ratios = features_of(model, Eigenfaces, TwoDPCA, Fisherfaces).explained_variance_ratio_
        sides = zip(("left", "right"), ratios, strict=True) if isinstance(ratios, tuple) else [("", ratios)]
        for side, shares in sides:
            curves[f"{name} {side}".strip()] = np.arange(1, len(shares) + 1), np.cumsum(shares)
    figure, axes = _chart(curves, "Explained variance", "Components", "Share of the variance")
    _count_along_x(axes)
    axes.set_ylim(0, 1.02)
    return figure


def accuracy_by_components(evaluations: Evaluations) -> Figure:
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
    figure, axes = _chart(curves, "Accuracy against components", "Components", "Accuracy")
    for line, result in zip(axes.lines, named.values(), strict=True):
        if result.accuracy_by_components:
            line.set_marker("o")
    _count_along_x(axes)
    return figure


def cmc(evaluations: Evaluations) -> Figure:
    """How often the right person is among the nearest r, up to the rank at which every curve is complete."""
    named = _evaluations(evaluations)
    last = max(5, *(int(result.ranks.max()) for result in named.values()))
    shares = {name: result.cmc[:last] for name, result in named.items()}
    curves = {name: (np.arange(1, len(y) + 1), y) for name, y in shares.items()}
    figure, axes = _chart(curves, "Cumulative match (CMC)", "Rank", "Right person within this rank")
    _count_along_x(axes)
    return figure


def roc(evaluations: Evaluations) -> Figure:
    """True against false accepts of claims to be a given person, on a logarithmic false-accept axis."""
    figure, axes = _chart(_roc_curves(evaluations), "Verification (ROC)", "False-accept rate", "True-accept rate")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.xaxis.set_minor_formatter(NullFormatter())
    return figure


def det(evaluations: Evaluations) -> Figure:
    """False rejects against false accepts, on axes that make normally distributed distances a straight line."""
    curves = {name: (false, 1 - true) for name, (false, true) in _roc_curves(evaluations).items()}
    figure, axes = _chart(curves, "Detection error trade-off (DET)", "False-accept rate", "False-reject rate", "best")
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


def reconstruction_error(models: Any, images: Images, *, with_basis: bool = False) -> Figure:
    """The RMS error of ``images`` against the numbers stored for each, for a model or a mapping of name to model.

    ``with_basis`` adds each image's share of the components and the mean.
    """
    curves = {
        name: _errors_by_size(features_of(model, Eigenfaces, TwoDPCA), images, with_basis)
        for name, model in _named(models).items()
    }
    across = "Numbers stored for each image" + (", with its share of the basis" if with_basis else "")
    figure, axes = _chart(curves, "Reconstruction error", across, "RMS error", "upper right")
    axes.set_ylim(0, 1.05 * max(errors.max() for _, errors in curves.values()) or 1)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    _count_along_x(axes)
    return figure


def _errors_by_size(model: Eigenfaces | TwoDPCA, images: Images, with_basis: bool) -> Curve:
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


def _chart(
    curves: Mapping[str, Curve], title: str, across: str, up: str, legend_at: Any = "lower right"
) -> tuple[Figure, Axes]:
    figure = FaceFigure(figsize=(5.2, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.set_title(title, fontsize=11)
    for (x, y), dashes in zip(curves.values(), cycle(_DASHES)):
        axes.plot(x, y, linestyle=dashes, marker="o" if len(x) == 1 else "", markersize=3.5)
    lowest = min(0.95, *(float(y.min()) for _, y in curves.values()))
    margin = 0.04 * (1 - lowest)
    axes.set_ylim(lowest - margin, 1 + margin)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(color="0.9")
    axes.tick_params(labelsize=8.5)
    axes.spines[["top", "right"]].set_visible(False)
    if list(curves) != [""]:
        # Named afterwards, because a legend leaves out names that start with an underscore.
        legend = axes.legend(axes.lines, ["name"] * len(curves), loc=legend_at, fontsize=9)
        for text, name in zip(legend.get_texts(), curves, strict=True):
            text.set(text=shortened(name, 40), **literal())
    return figure, axes


def _count_along_x(axes: Axes) -> None:
    if (most := axes.dataLim.x1) > _MOST_LINEAR:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 1000 else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
