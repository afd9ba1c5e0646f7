//! The default recognizer's distance.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Table, Vector, columns, slice, table, transposed};
use super::call::detached;
use crate::error::{Result, require};
use crate::matching::{self, byte_dot, identification, whitened};
use crate::simd::vectorized;

type Floats<'py> = PyReadonlyArray2<'py, f64>;
type Bytes<'py> = PyReadonlyArray2<'py, u8>;
/// The gallery's people and embeddings.
type Known<'py> = (PyReadonlyArray1<'py, i64>, Floats<'py>);

fn gallery<'a>((people, embeddings): &'a Known) -> Result<identification::Gallery<'a>> {
    identification::Gallery::new(slice(people)?, slice(embeddings)?, embeddings.shape()[1])
}

fn alike<'a>(a: &'a Bytes, b: &'a Bytes) -> Result<(&'a [u8], &'a [u8], usize)> {
    let size = a.shape()[1];
    require!(size > 0 && size == b.shape()[1], "the templates differ in length");
    Ok((slice(a)?, slice(b)?, size))
}

#[pyfunction]
pub fn byte_products<'py>(py: Python<'py>, gallery: Bytes<'py>, queries: Bytes<'py>) -> PyResult<Table<'py>> {
    let (gallery, queries, size) = alike(&gallery, &queries)?;
    transposed(py, detached(py, || matching::byte_products(gallery, queries, size))?)
}

/// Each template's product with itself, and its grain.
#[pyfunction]
pub fn template_sizes<'py>(py: Python<'py>, templates: Bytes<'py>) -> PyResult<Table<'py>> {
    let (templates, _, size) = alike(&templates, &templates)?;
    let sizes = |template: &[u8]| [vectorized!(byte_dot(template, template)), template[size - 1].into()];
    table(py, py.detach(|| templates.chunks(size).flat_map(sizes).collect()), templates.len() / size, 2)
}

#[pyclass(frozen, module = "facepca_rs._core")]
pub struct Whitening(whitened::Whitening);

#[pymethods]
impl Whitening {
    #[new]
    fn new(py: Python, gram: Floats, people: Vec<usize>, length: usize, settings: [f64; 5]) -> PyResult<Self> {
        let [shrinkage, centring, usual_square, usual_within, attraction] = settings;
        let settings = whitened::Settings { shrinkage, centring, usual_square, usual_within, attraction };
        let gram = columns(&gram)?;
        detached(py, || whitened::Whitening::fit(gram, people, length.max(1), settings)).map(Self)
    }

    fn embed<'py>(&self, py: Python<'py>, products: Floats<'py>, sizes: Floats<'py>) -> PyResult<Table<'py>> {
        let (products, sizes) = (slice(&products)?, slice(&sizes)?.as_chunks().0);
        transposed(py, detached(py, || self.0.embed(products, sizes))?)
    }
}

#[pyclass(frozen, module = "facepca_rs._core")]
pub struct RoundedEmbeddings(identification::Rounded);

#[pymethods]
impl RoundedEmbeddings {
    #[new]
    fn new(py: Python, embeddings: Floats) -> PyResult<Self> {
        let (values, size) = (slice(&embeddings)?, embeddings.shape()[1]);
        detached(py, || identification::Rounded::new(values, size)).map(Self)
    }

    fn best_match<'py>(
        &self,
        py: Python<'py>,
        known: Known<'py>,
        products: Floats<'py>,
        probe: Floats<'py>,
    ) -> PyResult<(f64, i64)> {
        let (gallery, products, probe) = (gallery(&known)?, slice(&products)?, slice(&probe)?);
        detached(py, || self.0.best_match(gallery, products, probe))
    }
}

#[pyfunction]
pub fn best_matches<'py>(
    py: Python<'py>,
    known: Known<'py>,
    table: Floats<'py>,
) -> PyResult<(Vector<'py>, Bound<'py, PyArray1<i64>>)> {
    let (gallery, table) = (gallery(&known)?, slice(&table)?);
    let found = py.detach(|| gallery.best_matches(table));
    Ok((found.distances.into_pyarray(py), found.indices.into_pyarray(py)))
}

#[pyfunction]
pub fn whitened_table<'py>(
    py: Python<'py>,
    products: Floats<'py>,
    gallery: Floats<'py>,
    probes: Floats<'py>,
) -> PyResult<Table<'py>> {
    let (products, gallery, probes) = (columns(&products)?, columns(&gallery)?, columns(&probes)?);
    transposed(py, detached(py, || whitened::table(products, gallery, probes))?)
}

#[pyfunction]
pub fn whitened_pairs<'py>(
    py: Python<'py>,
    templates: [Bytes<'py>; 2],
    embeddings: [Floats<'py>; 2],
) -> PyResult<Vector<'py>> {
    let (a, b, size) = alike(&templates[0], &templates[1])?;
    let (first, second) = (columns(&embeddings[0])?, columns(&embeddings[1])?);
    let distances = detached(py, || {
        let products: Vec<f64> = a.chunks(size).zip(b.chunks(size)).map(|(a, b)| vectorized!(byte_dot(a, b))).collect();
        whitened::paired(&products, first, second)
    })?;
    Ok(distances.into_pyarray(py))
}
