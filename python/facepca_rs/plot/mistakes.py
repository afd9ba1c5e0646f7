"""Who was taken for whom."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from natsort import natsorted

from .._base.checks import whole_number
from .._base.stack import Stack
from .._base.types import Images
from ..evaluation.result import Evaluation
from ._chart import panel
from ._figure import literal, shortened
from ._inputs import checked_evaluation
from ._tiles import Tile, read_picture, shared_levels, sheet


def confusion_matrix(evaluation: Evaluation, *, most: int = 40, ax: Axes | None = None) -> Figure:
    """Trials by true and predicted person: right ones in blue, wrong ones in red with their count.

    People in no trial are left out. Of more than ``most``, those in the most frequent confusions are
    shown, with a last column for everyone else.
    """
    everyone = np.union1d(checked_evaluation(evaluation).expected, evaluation.predicted).tolist()
    confused = [name for *pair, _ in evaluation.confusions for name in pair]
    people = natsorted(list(dict.fromkeys(confused + everyone))[: whole_number("most", most)])
    places, is_cut = {name: place for place, name in enumerate(people)}, len(people) < len(everyone)
    counts = np.zeros((len(people), len(people) + is_cut), np.int64)
    for expected, predicted in zip(evaluation.expected.tolist(), evaluation.predicted.tolist(), strict=True):
        if expected in places:
            counts[places[expected], places.get(predicted, -1)] += 1

    side = max(4.5, 2 + 0.16 * len(people))
    title = "Confusion matrix"
    if is_cut:
        title += f"\n{len(people)} of {len(everyone):,} people" + (", the most confused" if confused else "")
    figure, axes = panel(ax, title, "Taken for", "Person", (side, side))
    right = np.eye(*counts.shape, dtype=bool)
    for colours, cells in (("Blues", right), ("Reds", ~right)):
        # The scale is wider than the counts, so that one trial shows and the darkest cell can be read.
        shown = np.ma.masked_where(~cells | (counts == 0), counts)
        axes.pcolor(shown, cmap=colours, vmin=-0.6 * counts.max(), vmax=2.4 * counts.max())
    size = 7 if len(people) > 15 else 9
    for row, column in np.argwhere((counts > 0) & (~right | (len(people) <= 15))):
        axes.text(column + 0.5, row + 0.5, str(counts[row, column]), ha="center", va="center", size=size)
    names = [shortened(name, 20) for name in people]
    columns = names + ["(anyone else)"] * is_cut
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90, size=size, **literal())
    axes.set_yticks(np.arange(len(names)) + 0.5, names, size=size, **literal())
    axes.set(xlim=(0, len(columns)), ylim=(len(names), 0), aspect="equal", axisbelow=True)
    axes.grid(color="0.93")
    axes.tick_params(length=0)
    return figure


def misses(evaluation: Evaluation, images: Images, *, test: Images | None = None, most: int = 24) -> Figure:
    """Each wrongly named picture beside the one it was taken for: the most frequent first, then the nearest.

    ``images`` are those that were evaluated, and ``test`` the images of the test set, if there was one.
    """
    labels, start = checked_evaluation(evaluation).labels, evaluation.training_count or 0
    if bool(start) != (test is not None):
        raise ValueError("give test= the test set's images if, and only if, the evaluation had one")
    training, probes = Stack(images), Stack(images if test is None else test)
    for stack, count in ((training, start or len(labels)), (probes, len(labels) - start)):
        if stack.count != count:
            raise ValueError(f"the evaluation is of {count} images, but {stack.count} were given")
    wrong = np.flatnonzero(~evaluation.correct)
    wrong = wrong[np.argsort(evaluation.distances[wrong], kind="stable")]
    pairs = Counter(zip(evaluation.probes[wrong].tolist(), evaluation.matches[wrong].tolist(), strict=True))
    shown, tiles = pairs.most_common(whole_number("most", most)), []
    for (probe, match), times in shown:
        missed, found = read_picture(probes, probe - start), read_picture(training, match)
        levels, how_often = shared_levels([missed, found]), f"{times} times" if times > 1 else ""
        tiles += [
            Tile(missed, f"{shortened(labels[probe], 16)}\n{how_often}", levels),
            Tile(found, f"taken for\n{shortened(labels[match], 16)}", levels),
        ]
    title = f"Misses: {len(wrong):,} in {len(evaluation.probes):,} trials"
    if len(shown) < len(pairs):
        title += f" ({len(shown)} of {len(pairs):,} pairs shown)"
    return sheet(tiles, title, columns=8, group=2)
