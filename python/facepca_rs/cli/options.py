"""The options that several commands share, and the objects that they describe."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .._base.checks import fraction
from .._base.types import Amount
from ..pictures.decoding import checked_size
from ..primitives import METRICS
from ..recognition.methods import METHODS, make_features, usual_method
from ..recognition.recognizer import FaceRecognizer

Data = Annotated[Path, Argument(metavar="DATA", help="A folder, archive, list or array file of labelled faces.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Pictures = Annotated[list[Path], Argument(metavar="IMAGE...", help="Pictures of any size, or folders of them.")]
_FEATURES = f"The features: {', '.join(METHODS)}."
Method = Annotated[
    str | None, Option(metavar="NAME", help=f"{_FEATURES} By default sface for photographs, else pcanet.")
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        metavar="NAME",
        help=f"{_FEATURES} Repeat it, or use commas, to compare several.",
    ),
]
Components = Annotated[
    str | None, Option(metavar="AMOUNT", help="A count, a fraction of the variance such as 0.95, or PxQ for 2d2pca.")
]
Metric = Annotated[
    str | None, Option(metavar="NAME", help=f"{', '.join(METRICS)}; by default the one that suits the method.")
]
Side = Annotated[str | None, Option(metavar="SIDE", help="For 2dpca: right, left or both.")]
Whiten = Annotated[bool, Option("--whiten", help="For eigenfaces: scale the features to unit variance.")]
Standardize = Annotated[bool, Option("--standardize", help="For eigenfaces: divide each centred image by its spread.")]
Skip = Annotated[int, Option(metavar="COUNT", help="For eigenfaces: drop this many leading components.")]
Average = Annotated[bool, Option("--average-per-person", help="Fit on, and enrol, each person's mean image.")]
Rate = Annotated[
    str, Option(metavar="RATE", help="The share of strangers that may be named, or 'none' to reject nobody.")
]
Size = Annotated[str | None, Option(metavar="HEIGHTxWIDTH", help="Scale and crop every picture to this size.")]
Person = Annotated[
    str | None,
    Option(metavar="PATTERN", help="A regular expression on each picture's path in DATA, whose group 1 is the person."),
]
Photos = Annotated[
    bool | None,
    Option(
        "--photos/--cropped",
        help="Whether to find the faces first. By default, pictures over 240 pixels are photographs.",
        show_default=False,
    ),
]
FindFaces = Annotated[bool, Option("--photos/--cropped", help="Whether to find the faces in DATA's pictures.")]
Protocol = Annotated[
    str | None,
    Option(
        metavar="PROTOCOL",
        help="first:P, random:P, open:P, kfold:K or loo. By default first:5, or fewer if pictures are few.",
    ),
]
Repeats = Annotated[int, Option(metavar="COUNT", help="How many random splits are drawn, if the protocol draws any.")]
Seed = Annotated[int, Option(metavar="NUMBER", help="The seed of those draws.")]
KeepDuplicates = Annotated[
    bool, Option("--keep-duplicates", help="Also try the pictures that are copies of training pictures.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, alone on standard output.")]


def parse_pair(text: str) -> tuple[int, int] | None:
    match = re.fullmatch(r"\s*([0-9]+)\s*[xX×]\s*([0-9]+)\s*", text)
    return match and (int(match[1]), int(match[2]))


def parse_size(text: str | None) -> tuple[int, int] | None:
    size = None if text is None else parse_pair(text)
    if text is not None and (size is None or 0 in size):
        raise BadParameter(f"{text!r} is not HEIGHTxWIDTH, such as 112x92", param_hint="--size")
    return checked_size(size)


def parse_components(text: str) -> Amount | tuple[int, int]:
    try:
        return parse_pair(text) or (int(text) if text.strip().lstrip("+-").isdecimal() else float(text))
    except ValueError:
        raise BadParameter(f"{text!r} is not a count, a fraction or PxQ", param_hint="--components") from None


@dataclass
class Recipe:
    """What the options say about a recognizer."""

    components: Components = None
    metric: Metric = None
    side: Side = None
    whiten: Whiten = False
    standardize: Standardize = False
    skip: Skip = 0
    average_per_person: Average = False
    false_accept_rate: Rate = "0.01"

    def methods(
        self,
        given: list[str] | None,
        usual: Callable[[bool], list[str]] = lambda photographs: [usual_method(photographs)],
    ) -> Callable[[bool], dict[str, FaceRecognizer]]:
        """A job calls this with whether it has photographs. A wrong option is refused at once."""
        self._recognizers(given or usual(False))
        return lambda photographs: self._recognizers(given or usual(photographs))

    def _recognizers(self, methods: list[str]) -> dict[str, FaceRecognizer]:
        """One for each method. An option goes to the methods that have it, and one must."""
        names = [name.strip() for text in methods for name in text.split(",")]
        if unknown := [name for name in names if name not in METHODS]:
            raise BadParameter(f"{unknown[0]!r} is not one of {', '.join(METHODS)}", param_hint="--method")
        features = {name: make_features(name) for name in names}
        components = None if self.components is None else parse_components(self.components)
        given = {
            "components": components,
            "side": self.side,
            "whiten": self.whiten or None,
            "standardize": self.standardize or None,
            "skip": self.skip or None,
        }
        for option, value in given.items():
            parameter = "n_components" if option == "components" else option
            takers = [estimator for estimator in features.values() if parameter in estimator.get_params()]
            if value is not None and not takers:
                raise BadParameter(
                    f"{' and '.join(features)} has no such setting: choose another --method",
                    param_hint=f"--{option}",
                )
            for estimator in takers if value is not None else []:
                estimator.set_params(**{parameter: value})
        try:
            rate = None if self.false_accept_rate.lower() == "none" else fraction("rate", float(self.false_accept_rate))
        except ValueError:
            raise BadParameter("give a share such as 0.01, or 'none'", param_hint="--false-accept-rate") from None
        settings: dict[str, Any] = {
            "metric": self.metric,
            "average_per_person": self.average_per_person,
            "false_accept_rate": rate,
        }
        # A bare name may mean other settings for photographs.
        unchanged = {name for name in features if features[name].get_params() == METHODS[name].get_params()}
        return {name: FaceRecognizer(name if name in unchanged else features[name], **settings) for name in features}


def with_recipe(command: Callable[..., None]) -> Callable[..., None]:
    """In place of a command's parameter ``recipe``, gives it each option of ``Recipe`` that it lacks."""
    own_parameters = inspect.signature(command).parameters
    options = {name: one for name, one in inspect.signature(Recipe).parameters.items() if name not in own_parameters}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        recipe = Recipe(**{name: given.pop(name) for name in options})
        command(recipe=recipe, **given)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in own_parameters.values()
        for parameter in (options.values() if own.name == "recipe" else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
