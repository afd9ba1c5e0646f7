//! Principal component pursuit and 2DPCA-L1.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::arrays::{Rows, Table, Vector, transposed};
use super::call::detached;
use super::moments::lines;
use super::subspace::{SpectrumOut, return_spectrum};
use crate::eigen::Amount;
use crate::products::float::Precision;
use crate::subspace::plan::Settings;
use crate::subspace::{eigenfaces, l1, pursuit};

/// The low-rank part, the sparse part, and the number of rounds.
#[pyfunction]
pub fn separate<'py>(py: Python<'py>, rows: Rows<'py>, weight: f64) -> PyResult<(Table<'py>, Table<'py>, usize)> {
    let images = rows.images()?;
    let parts = detached(py, || pursuit::separate(images, weight))?;
    Ok((transposed(py, parts.low_rank)?, transposed(py, parts.sparse)?, parts.rounds))
}

/// The eigenfaces of a low-rank part. It is known to no more digits than one fit resolves, so none is refined.
#[pyfunction]
pub fn fit_low_rank<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    amount: Amount,
) -> PyResult<(Vector<'py>, SpectrumOut<'py>)> {
    let images = rows.images()?;
    let settings = Settings { wanted: amount.into(), standardize: false, route: None, precision: Precision::Double };
    let fitted = detached(py, || eigenfaces::fit_once(&images, settings))?;
    Ok((fitted.mean.into_pyarray(py), return_spectrum(py, fitted.spectrum)?))
}

/// The mean image, and the directions of the rows of images that are `width` wide.
#[pyfunction]
pub fn fit_l1<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    width: usize,
    amount: Amount,
) -> PyResult<(Vector<'py>, SpectrumOut<'py>)> {
    let images = rows.images()?;
    let lines = lines(&[(width, false)], images.size)?[0];
    let (mean, spectrum) = detached(py, || l1::fit(images, lines, amount))?;
    Ok((mean.into_pyarray(py), return_spectrum(py, spectrum)?))
}
