"""Plots of one panel, in a figure of their own or on the caller's axes."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from .._base.types import Array
from ._figure import FaceFigure, literal, shortened

type Curve = tuple[Array, Array]

#: Curves of good methods lie on one another, and dashes let the lower ones show.
_DASHES = ("-", "--", "-.", ":")
#: Beyond this count, the first few values would be squeezed against a linear axis.
_MOST_LINEAR = 30


def panel(
    ax: Axes | None, title: str, across: str, up: str, size: tuple[float, float] = (5.2, 3.8)
) -> tuple[Figure, Axes]:
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one Matplotlib Axes, got {type(ax).__name__}")
    axes = ax or FaceFigure(figsize=size, layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, fontsize=11)
    axes.tick_params(labelsize=8.5)
    axes.spines[["top", "right"]].set_visible(False)
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure, axes


def named_in_legend(axes: Axes, handles: Sequence[Any], names: Sequence[object], **placement: Any) -> None:
    # Named afterwards, because a legend leaves out names that start with an underscore.
    legend = axes.legend(handles, ["name"] * len(names), fontsize=9, **placement)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shortened(name, 40), **literal())


def chart(
    ax: Axes | None, curves: Mapping[str, Curve], title: str, across: str, up: str, legend_at: Any = "lower right"
) -> tuple[Figure, Axes]:
    """Of shares, unless the caller changes the upright axis."""
    figure, axes = panel(ax, title, across, up)
    lines = [
        axes.plot(x, y, linestyle=dashes, marker="o" if len(x) == 1 else "", markersize=3.5)[0]
        for (x, y), dashes in zip(curves.values(), cycle(_DASHES))
    ]
    lowest = min(0.95, *(float(y.min()) for _, y in curves.values()))
    margin = 0.04 * (1 - lowest)
    axes.set_ylim(lowest - margin, 1 + margin)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(color="0.9")
    if list(curves) != [""]:
        named_in_legend(axes, lines, list(curves), loc=legend_at)
    return figure, axes


def count_along_x(axes: Axes) -> None:
    if (most := axes.dataLim.x1) > _MOST_LINEAR:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 1000 else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
