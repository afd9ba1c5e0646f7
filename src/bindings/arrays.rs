//! NumPy arrays in, as slices, and out, without copying.

use faer::MatRef;
use numpy::ndarray::Dimension;
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2,
    PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::error::{Error, Result, require};
use crate::images::{Images, Pixel};
use crate::matrix::Matrix;

pub type Vector<'py> = Bound<'py, PyArray1<f64>>;
pub type Table<'py, T = f64> = Bound<'py, PyArray2<T>>;

/// `as_slice` alone would accept Fortran order too.
pub fn slice<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> Result<&'a [T]> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    values.ok_or_else(|| Error::Invalid("expected an aligned, C-contiguous array".into()))
}

pub fn slice_of<'a>(array: &'a PyReadonlyArray1<f64>, len: usize) -> Result<&'a [f64]> {
    require!(array.len() == len, "expected {len} values, got {}", array.len());
    slice(array)
}

/// The array's rows as a matrix's columns.
pub fn columns<'a>(array: &'a PyReadonlyArray2<f64>) -> Result<MatRef<'a, f64>> {
    Ok(MatRef::from_column_major_slice(slice(array)?, array.shape()[1], array.shape()[0]))
}

/// One image, or feature vector, a row.
pub enum Rows<'py> {
    U8(PyReadonlyArray2<'py, u8>),
    U16(PyReadonlyArray2<'py, u16>),
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
}

// By hand, because the derived version builds an exception for each variant that does not match.
impl<'py> FromPyObject<'_, 'py> for Rows<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        fn borrow<'py, T: Element>(object: &Bound<'py, PyAny>) -> Option<PyReadonlyArray2<'py, T>> {
            object.cast::<PyArray2<T>>().ok()?.try_readonly().ok()
        }
        (borrow(&object).map(Self::U8))
            .or_else(|| borrow(&object).map(Self::F64))
            .or_else(|| borrow(&object).map(Self::F32))
            .or_else(|| borrow(&object).map(Self::U16))
            .ok_or_else(|| PyTypeError::new_err("expected a 2-D array of uint8, uint16, float32 or float64"))
    }
}

impl Rows<'_> {
    pub fn images(&self) -> Result<Images<'_>> {
        fn of<'a, P: Pixel + Element>(array: &'a PyReadonlyArray2<P>) -> Result<Images<'a>> {
            require!(array.shape()[1] > 0, "expected at least one value a row");
            Ok(Images::new(slice(array)?, array.shape()[1]))
        }
        match self {
            Self::U8(array) => of(array),
            Self::U16(array) => of(array),
            Self::F32(array) => of(array),
            Self::F64(array) => of(array),
        }
    }

    pub fn images_of(&self, size: usize) -> Result<Images<'_>> {
        let images = self.images()?;
        require!(images.size == size, "expected {size} values a row, got {}", images.size);
        Ok(images)
    }
}

pub fn table<T: Element>(py: Python<'_>, values: Vec<T>, rows: usize, columns: usize) -> PyResult<Table<'_, T>> {
    values.into_pyarray(py).reshape([rows, columns])
}

/// The matrix's columns become the array's rows.
pub fn transposed(py: Python<'_>, matrix: Matrix) -> PyResult<Table<'_>> {
    let (rows, columns) = matrix.shape();
    table(py, matrix.data.into(), columns, rows)
}

/// An array to fill, so that a large result is written once, block by block.
#[derive(FromPyObject)]
pub enum Output<'py> {
    F64(PyReadwriteArray2<'py, f64>),
    F32(PyReadwriteArray2<'py, f32>),
}

pub fn writable<'a, T: Element>(out: &'a mut PyReadwriteArray2<T>, rows: usize, columns: usize) -> Result<&'a mut [T]> {
    require!(
        out.shape() == [rows, columns] && columns > 0 && out.is_c_contiguous(),
        "expected room for {rows} × {columns} values"
    );
    out.as_slice_mut().map_err(|error| Error::Invalid(error.to_string()))
}
