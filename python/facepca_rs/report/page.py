"""Figures and tables into the page's template."""

import io
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from .. import plot
from .._base.progress import report, step
from .._base.types import Array
from .._core import __version__
from ..datasets.faces import Faces
from ..evaluation.display import as_count, kind_of_pictures
from ..evaluation.result import Evaluation
from ..plot._inputs import checked_evaluation
from .files import FileNames
from .overview import Overview
from .slider import slider_data

_STAGE = "Drawing the report"
#: Text is left to the browser, which has fonts for more scripts. The salt makes the page repeatable.
_SVG_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "svg.hashsalt": "facepca_rs",
}


def render_report(
    faces: Faces[Any],
    evaluations: Mapping[str, Evaluation],
    *,
    title: str,
    photographs: Mapping[int, Array] | None = None,
) -> str:
    """One HTML page, which needs no other file and no network.

    ``evaluations`` maps each method's name to its evaluation on ``faces``, and may be empty. The copies
    are those of the first. ``photographs`` maps some faces' places to the
    pictures that they were cropped from.
    """
    for name, result in evaluations.items():
        if not np.array_equal(checked_evaluation(result).labels, faces.labels):
            raise ValueError(f"the evaluation {name!r} was made on other faces: its labels differ from these")
    with step(_STAGE, 0, 4):
        overview = Overview(faces)
        figures = overview.figures() | overview.twodpca_figures() | _evaluation_figures(faces, evaluations)
        slider = slider_data(overview)
    # The sheet of eigenfaces starts with it.
    del figures["mean-face"]
    sources = {}
    for done, (name, figure) in enumerate(figures.items()):
        report(_STAGE, 0.25 + 0.75 * done / len(figures))
        sources[name] = _data_url(figure)

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": "{:.1%}".format,
        "number": "{:,}".format,
        "as_count": as_count,
        "kind": kind_of_pictures,
    }
    page = environment.get_template("page.html").render(
        title=title,
        version=__version__,
        faces=faces,
        people=len(np.unique(faces.labels)),
        files=FileNames(faces.paths),
        evaluations=evaluations,
        overview=overview,
        figures=sources,
        slider=slider,
        photographs=[
            (index, _picture_url(photo), _picture_url(faces.images[index]))
            for index, photo in (photographs or {}).items()
        ],
    )
    report(_STAGE, 1)
    # A file name that is not valid Unicode must not keep the page from being written.
    return page.encode(errors="replace").decode()


def _evaluation_figures(faces: Faces[Any], evaluations: Mapping[str, Evaluation]) -> dict[str, Figure]:
    if not evaluations:
        return {}
    figures = {"cmc": plot.cmc(evaluations)}
    if with_impostors := {name: result for name, result in evaluations.items() if len(result.impostor)}:
        figures["roc"] = plot.roc(with_impostors)
    if any(result.accuracy_by_components for result in evaluations.values()):
        figures["components"] = plot.accuracy_by_components(evaluations)
    mistaken = [(place, result) for place, result in enumerate(evaluations.values()) if not result.correct.all()]
    for place, result in mistaken:
        # The matrix is large, so only the first method that erred has one, and a longer sheet.
        is_first = place == mistaken[0][0]
        start = result.training_count
        test = None if start is None else faces.images[start:]
        figures[f"misses-{place}"] = plot.misses(result, faces.images[:start], test=test, most=24 if is_first else 8)
        if is_first:
            figures[f"confusion-{place}"] = plot.confusion_matrix(result)
    return figures


def _data_url(figure: Figure) -> str:
    file = io.BytesIO()
    with matplotlib.rc_context(_SVG_SETTINGS):
        figure.savefig(file, format="svg", dpi=100, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"


def _picture_url(pixels: Array) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=88)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
