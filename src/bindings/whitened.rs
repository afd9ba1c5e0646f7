//! The default recognizer's distance.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Table, Vector, columns, slice, transposed};
use super::call::detached;
use crate::error::{Result, require};
use crate::matching::{self, byte_dot, whitened};
use crate::simd::vectorized;

type Floats<'py> = PyReadonlyArray2<'py, f64>;
type Bytes<'py> = PyReadonlyArray2<'py, u8>;
type Values<'py> = PyReadonlyArray1<'py, f64>;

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

#[pyfunction]
pub fn paired_byte_products<'py>(py: Python<'py>, a: Bytes<'py>, b: Bytes<'py>) -> PyResult<Vector<'py>> {
    let (a, b, size) = alike(&a, &b)?;
    let products = || a.chunks(size).zip(b.chunks(size)).map(|(a, b)| vectorized!(byte_dot(a, b))).collect::<Vec<_>>();
    Ok(py.detach(products).into_pyarray(py))
}

#[pyclass(frozen, module = "facepca_rs._core")]
pub struct Whitening(whitened::Whitening);

#[pymethods]
impl Whitening {
    #[new]
    fn new(py: Python, gram: Floats, people: Vec<usize>, length: usize, settings: [f64; 5]) -> PyResult<Self> {
        let [shrinkage, centring, usual_square, usual_within, hubness] = settings;
        let settings = whitened::Settings { shrinkage, centring, usual_square, usual_within, hubness };
        let gram = columns(&gram)?;
        detached(py, || whitened::Whitening::fit(gram, people, length.max(1), settings)).map(Self)
    }

    fn apply(
        &self,
        py: Python,
        products: Floats,
        squares: Values,
        units: Values,
        stand_ins: Vec<usize>,
    ) -> PyResult<Whitened> {
        let (products, squares, units) = (slice(&products)?, slice(&squares)?, slice(&units)?);
        detached(py, || self.0.apply(products, squares, units)?.follow(&stand_ins)).map(Whitened)
    }
}

#[pyclass(frozen, module = "facepca_rs._core")]
pub struct Whitened(whitened::Whitened);

#[pymethods]
impl Whitened {
    fn scales<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.scales().into_pyarray(py)
    }

    fn chosen(&self, pictures: Vec<usize>) -> PyResult<Self> {
        Ok(Self(self.0.chosen(&pictures)?))
    }

    fn table<'py>(&self, py: Python<'py>, probes: &Self, products: Floats<'py>) -> PyResult<Table<'py>> {
        let products = columns(&products)?;
        transposed(py, detached(py, || self.0.table(&probes.0, products))?)
    }

    fn paired<'py>(&self, py: Python<'py>, others: &Self, products: Values<'py>) -> PyResult<Vector<'py>> {
        let products = slice(&products)?;
        Ok(detached(py, || self.0.paired(&others.0, products))?.into_pyarray(py))
    }
}
