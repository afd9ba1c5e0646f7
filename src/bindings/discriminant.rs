//! Class means and Fisherfaces.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::arrays::{Table, Vector, transposed};
use super::call::detached;
use super::source::Stack;
use super::subspace::{SpectrumOut, return_spectrum};
use crate::eigen::Amount;
use crate::moments::ClassMeans;
use crate::subspace::fisherfaces;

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
