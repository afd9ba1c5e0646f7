//! Work on single pictures.

use numpy::{IntoPyArray, PyArray3, PyArrayMethods, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::slice;
use super::call::detached;
use crate::error::Error;
use crate::pixels::{self, Affine, Picture};

#[pyfunction]
pub fn warp<'py>(
    py: Python<'py>,
    picture: PyReadonlyArray3<'py, u8>,
    matrix: Affine,
    shape: (usize, usize),
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let (source, channels) = (
        Picture { pixels: slice(&picture)?, height: picture.shape()[0], width: picture.shape()[1] },
        picture.shape()[2],
    );
    let warped = detached(py, || match channels {
        1 => pixels::warp::<1>(source, matrix, shape),
        3 => pixels::warp::<3>(source, matrix, shape),
        _ => Err(Error::Invalid("expected 1 or 3 channels".into())),
    })?;
    warped.into_pyarray(py).reshape([shape.0, shape.1, channels])
}
