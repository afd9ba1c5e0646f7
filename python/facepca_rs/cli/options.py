"""The options that several commands share, and the objects that they describe."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .._base.checks import fraction
from .._base.types import Amount
from ..features.base import Transformer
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
Norm = Annotated[str | None, Option(metavar="l2|l1", help="For 2dpca and 2d2pca: l1 gives outliers less say.")]
MaxIter = Annotated[int | None, Option(metavar="COUNT", help="For 2d2pca: fit the two sides to each other so often.")]
Shrinkage = Annotated[float | None, Option(metavar="SHARE", help="For fisherfaces: 0 gives the textbook method.")]
PcaComponents = Annotated[
    str | None, Option(metavar="AMOUNT", help="For fisherfaces: first keep only so many eigenfaces.")
]
Sparsity = Annotated[float | None, Option(metavar="WEIGHT", help="For robustpca: the weight of the sparse part.")]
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
Test = Annotated[
    Path | None,
    Option(metavar="DATA", help="Train on DATA, and test on this set. Its other people are the strangers."),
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


def parse_components(text: str, option: str = "--components") -> Amount | tuple[int, int]:
    try:
        return parse_pair(text) or (int(text) if text.strip().lstrip("+-").isdecimal() else float(text))
    except ValueError:
        raise BadParameter(f"{text!r} is not a count, a fraction or PxQ", param_hint=option) from None


@dataclass
class FeatureRecipe:
    """What the options say about features. Each is the parameter of that name."""

    components: Components = None
    side: Side = None
    norm: Norm = None
    max_iter: MaxIter = None
    whiten: Whiten = False
    standardize: Standardize = False
    skip: Skip = 0
    shrinkage: Shrinkage = None
    pca_components: PcaComponents = None
    sparsity: Sparsity = None

    def features(self, methods: list[str]) -> dict[str, Transformer[Any]]:
        """One for each method. An option goes to the methods that have it, and one must."""
        names = [name.strip() for text in methods for name in text.split(",")]
        if unknown := [name for name in names if name not in METHODS]:
            raise BadParameter(f"{unknown[0]!r} is not one of {', '.join(METHODS)}", param_hint="--method")
        features = {name: make_features(name) for name in names}
        for field in fields(FeatureRecipe):
            if (value := getattr(self, field.name)) == field.default:
                continue
            option = f"--{field.name.replace('_', '-')}"
            parameter = "n_components" if field.name == "components" else field.name
            if not (takers := [one for one in features.values() if parameter in one.get_params()]):
                raise BadParameter(
                    f"{' and '.join(features)} has no such setting: choose another --method", param_hint=option
                )
            for one in takers:
                one.set_params(**{parameter: parse_components(value, option) if "components" in option else value})
        return features


@dataclass
class Recipe(FeatureRecipe):
    """What the options say about a recognizer."""

    metric: Metric = None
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
        features = self.features(methods)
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
    """In place of a command's parameter ``recipe``, gives it each option of that recipe that it lacks."""
    own_parameters = inspect.signature(command).parameters
    kind = own_parameters["recipe"].annotation
    options = {name: one for name, one in inspect.signature(kind).parameters.items() if name not in own_parameters}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        recipe = kind(**{name: given.pop(name) for name in options})
        command(recipe=recipe, **given)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in own_parameters.values()
        for parameter in (options.values() if own.name == "recipe" else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
