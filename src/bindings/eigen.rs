//! Eigenpairs of a given matrix.

use faer::MatRef;
use numpy::{IntoPyArray, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Table, Vector, slice, transposed};
use super::call::detached;
use crate::eigen;

#[pyfunction]
pub fn eigh<'py>(
    py: Python<'py>,
    matrix: PyReadonlyArray2<'py, f64>,
    count: usize,
    tolerance: f64,
) -> PyResult<(Vector<'py>, Table<'py>)> {
    let matrix = MatRef::from_column_major_slice(slice(&matrix)?, matrix.shape()[1], matrix.shape()[0]);
    let pairs = detached(py, || {
        eigen::ensure_symmetric(matrix, tolerance)?;
        eigen::largest(matrix, count)
    })?;
    Ok((pairs.values.into_pyarray(py), transposed(py, pairs.vectors)?))
}
