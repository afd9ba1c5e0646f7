//! Class means, within-class whitening and Fisherfaces.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray2};
use pyo3::prelude::*;

use super::arrays::{Rows, Table, Vector, slice_of, transposed, writable};
use super::call::detached;
use super::source::Stack;
use super::subspace::{SpectrumOut, return_spectrum};
use crate::eigen::Amount;
use crate::products::Centred;
use crate::products::float::Precision;
use crate::subspace::fisherfaces;
use crate::subspace::within::{self, ClassMeans, Whitening};

#[pyfunction]
pub fn class_means(py: Python<'_>, stack: Stack, classes: Vec<usize>) -> PyResult<Table<'_>> {
    transposed(py, detached(py, || ClassMeans::new(&stack, &classes))?.means)
}

#[pyfunction]
pub fn fit_fisherfaces(
    py: Python<'_>,
    stack: Stack,
    classes: Vec<usize>,
    amount: Amount,
    shrinkage: f64,
) -> PyResult<(Vector<'_>, SpectrumOut<'_>)> {
    let (mean, spectrum) = detached(py, || fisherfaces::fit(&stack, &classes, amount, shrinkage))?;
    Ok((mean.into_pyarray(py), return_spectrum(py, spectrum)?))
}

#[pyfunction]
pub fn fit_whitening(
    py: Python<'_>,
    stack: Stack,
    classes: Vec<usize>,
    shrinkage: f64,
    most: usize,
) -> PyResult<(Vector<'_>, Table<'_>, Vector<'_>)> {
    let fitted = detached(py, || {
        Whitening::fit(&stack, &classes, &ClassMeans::new(&stack, &classes)?, shrinkage, most, Precision::Single)
    })?;
    Ok((fitted.mean.into_pyarray(py), transposed(py, fitted.directions)?, fitted.damping.into_pyarray(py)))
}

#[pyfunction]
pub fn whiten<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    mean: PyReadonlyArray1<'py, f64>,
    directions: Rows<'py>,
    damping: PyReadonlyArray1<'py, f64>,
    mut out: PyReadwriteArray2<'py, f32>,
) -> PyResult<()> {
    let directions = directions.images()?;
    let data = Centred::new(rows.images_of(directions.size)?, slice_of(&mean, directions.size)?);
    let (damping, out) =
        (slice_of(&damping, directions.count)?, writable(&mut out, data.images.count, directions.size)?);
    detached(py, || within::whiten(data, directions, damping, out))
}
