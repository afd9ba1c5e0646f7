"""The columns in which results are shown, so that each says what was run."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._base.notes import listed
from .._base.tables import Table

_ACCURACY = 'Accuracy takes the nearest person as the answer. Named leaves out the answers that would be "unknown".'
_MOST_LISTED = 12
_UNTRIED = {
    "duplicates": "Not counted: {} picture(s) that are copies of training pictures.",
    "unmatched": "Not counted: {} picture(s) whose person has none in the training part.",
    "missed": "Counted as errors: {} with no face or no clear subject.",
}


def as_count(components: Any) -> str:
    return "x".join(map(str, components)) if isinstance(components, tuple | list) else str(components)


def kind_of_pictures(photographs: bool) -> str:
    return "photographs, in which the faces were first found and aligned" if photographs else "cropped faces"


def _percent(share: float) -> str:
    return f"{100 * share:.2f} %"


def _span(ends: Sequence[float]) -> str:
    return f"{100 * ends[0]:.1f}-{100 * ends[1]:.1f}"


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "method": ("Method", str),
    "protocol": ("Protocol", str),
    "pictures": ("Pictures", str),
    "components": ("Components", as_count),
    "metric": ("Metric", str),
    "accuracy": ("Accuracy", _percent),
    "interval": ("95 % interval", _span),
    "spread": ("Spread", lambda spread: f"{100 * spread:.1f}"),
    "identification_rate": ("Named", _percent),
    "false_accept_rate": ("Strangers named", _percent),
    "eer": ("EER", _percent),
    "eer_interval": ("Its interval", _span),
    "trials": ("Trials", str),
    "fit_seconds": ("Fit", _milliseconds),
    "match_seconds": ("Matching", _milliseconds),
}


def settings_note(name: str | None, settings: str) -> str:
    return f"{name or 'The method'} is {settings}."


def _remarks(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """All the rows are of the same pictures."""
    remarks = [settings_note(row.get("method"), row["settings"]) for row in rows if row.get("settings")]
    for row in rows[:1]:
        remarks += [text.format(row[key]) for key, text in _UNTRIED.items() if row.get(key)]
        if strangers := row.get("strangers"):
            remarks.append(f"Not in the training set, and so strangers: {listed(strangers, _MOST_LISTED)}")
    return remarks


def results_table(rows: Sequence[Mapping[str, Any]], *notes: str) -> Table:
    """Of summaries, or of the rows of a sweep. A column that no row has a value for is left out."""
    shown = [key for key in _COLUMNS if any(row.get(key) is not None for row in rows)]
    cells = [["" if row.get(key) is None else _COLUMNS[key][1](row[key]) for key in shown] for row in rows]
    kinds = dict.fromkeys(kind_of_pictures(row["photographs"]) for row in rows)
    facts = [f"Measured on {' and on '.join(kinds)}.", *[_ACCURACY] * ("identification_rate" in shown)]
    return Table([_COLUMNS[key][0] for key in shown], cells, [*facts, *_remarks(rows), *notes])
