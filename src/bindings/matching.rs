//! Distances and search.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::arrays::{Rows, Table, Vector, table, transposed};
use super::call::detached;
use crate::error::{Error, Result};
use crate::matching::{self, Metric};

fn parse(metric: &str, run: usize) -> Result<Metric> {
    match metric {
        "euclidean" => Ok(Metric::Euclidean),
        "cosine" => Ok(Metric::Cosine),
        "manhattan" => Ok(Metric::Manhattan),
        "yang" => Ok(Metric::Yang(run.max(1))),
        _ => Err(Error::Invalid(format!("unknown metric {metric:?}"))),
    }
}

#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    gallery: Rows<'py>,
    queries: Rows<'py>,
    k: usize,
    metric: &str,
    run: usize,
) -> PyResult<(Table<'py>, Table<'py, i64>)> {
    let (metric, gallery, queries) = (parse(metric, run)?, gallery.images()?, queries.images()?);
    let found = detached(py, || matching::nearest(metric, gallery, queries, k))?;
    Ok((table(py, found.distances, queries.count, k)?, table(py, found.indices, queries.count, k)?))
}

#[pyfunction]
pub fn paired_distances<'py>(
    py: Python<'py>,
    a: Rows<'py>,
    b: Rows<'py>,
    metric: &str,
    run: usize,
) -> PyResult<Vector<'py>> {
    let (metric, a) = (parse(metric, run)?, a.images()?);
    let b = b.images_of(a.size)?;
    Ok(detached(py, || matching::paired(metric, a, b))?.into_pyarray(py))
}

#[pyfunction]
pub fn distance_table<'py>(
    py: Python<'py>,
    gallery: Rows<'py>,
    queries: Rows<'py>,
    metric: &str,
    run: usize,
) -> PyResult<Table<'py>> {
    let (metric, gallery) = (parse(metric, run)?, gallery.images()?);
    let queries = queries.images_of(gallery.size)?;
    transposed(py, detached(py, || matching::table(metric, gallery, queries))?)
}
