//! Eigenpairs of a given matrix.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arrays::{Table, Vector, columns, transposed};
use super::call::detached;
use crate::eigen;

#[pyfunction]
pub fn eigh<'py>(
    py: Python<'py>,
    matrix: PyReadonlyArray2<'py, f64>,
    count: usize,
    tolerance: f64,
) -> PyResult<(Vector<'py>, Table<'py>)> {
    let matrix = columns(&matrix)?;
    let pairs = detached(py, || {
        eigen::ensure_symmetric(matrix, tolerance)?;
        eigen::largest(matrix, count)
    })?;
    Ok((pairs.values.into_pyarray(py), transposed(py, pairs.vectors)?))
}

#[pyfunction]
pub fn fewest_reaching(values: Vec<f64>, fraction: f64, total: f64) -> Option<usize> {
    eigen::fewest_reaching(&values, fraction, total)
}
