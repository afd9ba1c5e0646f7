"""The records of the feature estimators."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .._base.checks import float_type
from .._base.estimator import Estimator
from .._base.sums import Side, Sums, image_sides
from .._base.types import Shape
from ..features.base import Transformer
from ..features.decomposition import Decomposed, Decomposition, Spectrum
from ..features.eigenfaces import Eigenfaces
from ..features.fisherfaces import Discriminants, Fisherfaces
from ..features.pcanet import Network, PCANet
from ..features.twodpca import TwoDPCA
from .fields import Fields, Record

FLOATS = ("float32", "float64")


def _write_spectrum(spectrum: Spectrum) -> Record:
    return {
        "variances": spectrum.variances,
        "vectors": spectrum.vectors,
        "total_variance": spectrum.total,
        "skipped_variance": spectrum.skipped,
        "measured_rest": spectrum.measured_rest,
    }


def _read_spectrum(fields: Fields, length: int) -> Spectrum:
    variances = fields.array("variances", None)
    if not 0 < len(variances) <= length or variances.min() < 0:
        raise ValueError(f"there must be 1 to {length} variances, none below 0")
    vectors = fields.array("vectors", len(variances), length, types=FLOATS)
    rest = None if fields["measured_rest"] is None else fields.size("measured_rest")
    return Spectrum(variances, vectors, fields.positive("total_variance"), fields.size("skipped_variance"), rest)


def _write_decomposition(model: Decomposition, *settings: str) -> Record:
    state, sums = model._fitted, model._fitted.sums
    return {
        "image_shape": list(state.shape),
        "dtype": state.dtype,
        "images": state.images,
        "mean": state.mean,
        "iterations": state.iterations,
        **{name: state.settings[name] for name in settings},
        "spectra": state.spectra and list(map(_write_spectrum, state.spectra)),
        "sums": sums and {"exact": sums.exact, "first": sums.first, "second": sums.second},
    }


def _read_decomposition(
    fields: Fields, shape: Shape, sides: list[Side], lengths: Shape, settings: Record
) -> Decomposed:
    size, images = math.prod(shape), fields.whole("images")
    orders = {str(place): size // width if by_rows else width for place, (width, by_rows) in enumerate(sides)}

    def read_sums(sums: Fields) -> Sums:
        matrices = sums.items("second", len(sides))
        second = [matrices.array(place, order, order) for place, order in orders.items()]
        return Sums(images, sums.flag("exact"), sums.array("first", size), sides, second)

    sums, spectra = fields.optional("sums", read_sums), None
    if fields["spectra"] is not None or sums is None:
        records = fields.items("spectra", len(sides))
        spectra = [_read_spectrum(records.part(place), length) for place, length in zip(orders, lengths, strict=True)]
    return Decomposed(
        shape,
        fields.one_of("dtype", FLOATS),
        images,
        fields.array("mean", size),
        spectra,
        sums,
        settings,
        fields.whole("iterations", least=0),
    )


def _read_eigenfaces(fields: Fields) -> Decomposed:
    shape, settings = fields.image_shape((1, 2, 3)), {name: fields.flag(name) for name in ("whiten", "standardize")}
    return _read_decomposition(fields, shape, [(math.prod(shape), False)], (math.prod(shape),), settings)


def _read_twodpca(fields: Fields) -> Decomposed:
    shape, side = fields.image_shape((2, 3)), fields.one_of("side", ("right", "left", "both"))
    lengths = {"left": shape[:1], "right": shape[1:2], "both": shape[:2]}[side]
    return _read_decomposition(fields, shape, image_sides(shape, side), lengths, {"side": side})


def _write_fisherfaces(model: Fisherfaces) -> Record:
    shape, mean, spectrum = model._fitted
    return {"image_shape": list(shape), "mean": mean, "spectrum": _write_spectrum(spectrum)}


def _read_fisherfaces(fields: Fields) -> Discriminants:
    size = math.prod(shape := fields.image_shape((1, 2, 3)))
    return Discriminants(shape, fields.array("mean", size), _read_spectrum(fields.part("spectrum"), size))


def _write_pcanet(model: PCANet) -> Record:
    network = model._fitted
    return {
        "image_shape": list(network.shape),
        "size": network.size,
        "patch_size": network.patch_size,
        "mirror": network.mirror,
        "cells": list(map(list, network.cells)),
        "filters": network.filters,
    }


def _read_pcanet(fields: Fields) -> Network:
    geometry = (fields[name] for name in ("size", "patch_size", "mirror", "cells"))
    network = Network(fields.image_shape((2,)), *geometry, []).checked()  # type: ignore[call-arg]
    filters = [fields.items("filters", 2).array(stage, None, network.patch_size**2) for stage in "01"]
    network.check_counts(list(map(len, filters)))
    return network._replace(filters=filters)


class _Kind(NamedTuple):
    estimator: type[Transformer[Any]]
    write: Callable[[Any], Record]
    read: Callable[[Fields], Any]


_KINDS = {
    "Eigenfaces": _Kind(
        Eigenfaces, lambda model: _write_decomposition(model, "whiten", "standardize"), _read_eigenfaces
    ),
    "TwoDPCA": _Kind(TwoDPCA, lambda model: _write_decomposition(model, "side"), _read_twodpca),
    "Fisherfaces": _Kind(Fisherfaces, _write_fisherfaces, _read_fisherfaces),
    "PCANet": _Kind(PCANet, _write_pcanet, _read_pcanet),
}


def write_names(model: Estimator[Any]) -> Any:
    return None if model._names is None else model._names.astype(str)


def assign_with_names(model: Estimator[Any], state: Any, fields: Fields) -> None:
    names = None if fields["feature_names"] is None else fields.labels("feature_names").astype(object)
    if names is not None and len(names) != math.prod(state.shape):
        raise ValueError("there must be one feature name for each feature")
    model._assign(state, names)


def _check_solvable(model: Transformer[Any]) -> None:
    """Sums that are still unsolved will be solved with the current parameters, so those must be valid."""
    if isinstance(model, Decomposition) and model._state is not None and model._state.spectra is None:
        model._settings()


def write_features(model: Any, fitted: bool = True) -> Record:
    name = type(model).__name__
    if name not in _KINDS or type(model) is not _KINDS[name].estimator:
        raise TypeError(f"cannot save a {name}: model files hold facepca_rs's own estimators only")
    _check_solvable(model)
    parameters = model.get_params(deep=False)
    if parameters.get("dtype") is not None:
        parameters["dtype"] = float_type(parameters["dtype"]).name
    return {
        "estimator": name,
        "parameters": parameters,
        "fitted": _KINDS[name].write(model) | {"feature_names": write_names(model)} if fitted else None,
    }


def read_features(fields: Fields, fitted: bool = True) -> Transformer[Any]:
    kind = _KINDS[fields.one_of("estimator", _KINDS)]
    model = kind.estimator(**fields["parameters"])
    if fitted:
        assign_with_names(model, kind.read(fields.part("fitted")), fields.part("fitted"))
    _check_solvable(model)
    return model
