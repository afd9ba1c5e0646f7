//! The route of passes, for images that lie apart: the workers' part, and the eigensolver that asks them.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arrays::{Rows, Table, Vector, columns, slice, slice_of, transposed};
use super::call::{detached, stop_because};
use super::subspace::{SpectrumOut, return_spectrum};
use crate::eigen::{Amount, Wanted};
use crate::error::require;
use crate::matrix::{as_columns, copy_of, view_mut, zeros};
use crate::moments;
use crate::products::Centred;
use crate::subspace::eigenfaces;
use crate::subspace::plan::{Route, route_of_parts};

#[pyfunction]
pub fn parts_take_passes(count: usize, size: usize, amount: Amount, skip: usize) -> bool {
    route_of_parts(count, size, Wanted { skip, amount }) == Route::Passes
}

/// The mean of these rows, and the sum of their squared distances from it.
#[pyfunction]
pub fn mean_and_scatter<'py>(py: Python<'py>, rows: Rows<'py>) -> PyResult<(Vector<'py>, f64)> {
    let images = rows.images()?;
    let (mean, scatter) = detached(py, || {
        let mean = moments::mean(&images)?;
        let scatter = moments::squared_lengths(Centred::new(images, &mean))?.iter().sum();
        Ok((mean, scatter))
    })?;
    Ok((mean.into_pyarray(py), scatter))
}

/// The rows' scatter about `mean`, times each of the `vectors`.
#[pyfunction]
pub fn scatter_times<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    mean: PyReadonlyArray1<'py, f64>,
    vectors: PyReadonlyArray2<'py, f64>,
    rounding: f64,
) -> PyResult<Table<'py>> {
    let (size, count) = columns(&vectors)?.shape();
    let (data, vectors) = (Centred::new(rows.images_of(size)?, slice_of(&mean, size)?), slice(&vectors)?);
    let product = detached(py, || {
        let mut out = zeros(size, count)?;
        eigenfaces::add_scatter_times(data, vectors, rounding, view_mut(&mut out)).map(|()| out)
    })?;
    transposed(py, product)
}

/// `times(vectors, rounding)` is `scatter_times` for all `shape[0]` images, and `total` is their scatter's trace.
#[pyfunction]
pub fn solve_by_passes(
    py: Python<'_>,
    times: Py<PyAny>,
    shape: (usize, usize),
    total: f64,
    amount: Amount,
    skip: usize,
) -> PyResult<SpectrumOut<'_>> {
    let spectrum = detached(py, || {
        let mut times = |vectors: &[f64], rounding: f64| {
            let vectors = as_columns(vectors, shape.1);
            let asked = copy_of(vectors)?;
            Python::attach(|py| {
                let answer = transposed(py, asked).and_then(|asked| times.bind(py).call1((asked, rounding)));
                let product: PyReadonlyArray2<f64> = answer.and_then(|rows| rows.extract()).map_err(stop_because)?;
                require!(columns(&product)?.shape() == vectors.shape(), "the product is of another shape");
                copy_of(columns(&product)?)
            })
        };
        eigenfaces::from_products(&mut times, shape, total, Wanted { skip, amount }, eigenfaces::PASS_BLOCK)
    })?;
    return_spectrum(py, spectrum)
}
