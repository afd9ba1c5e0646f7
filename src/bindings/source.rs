//! Python's `Stack` as a source of blocks.

use std::ops::Range;

use pyo3::intern;
use pyo3::prelude::*;

use super::arrays::{Rows, Table, table};
use super::call::{detached, stop_because};
use crate::error::{Result, require};
use crate::images::{Extent, Images, Source};
use crate::pixels;

pub struct Stack {
    object: Py<PyAny>,
    extent: Extent,
}

impl<'py> FromPyObject<'_, 'py> for Stack {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (count, size, block, holds_bytes) = object.call_method0(intern!(object.py(), "extent"))?.extract()?;
        Ok(Self { object: object.to_owned().unbind(), extent: Extent { count, size, block, holds_bytes } })
    }
}

impl Source for Stack {
    fn extent(&self) -> Extent {
        self.extent
    }

    fn read(&self, range: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()> {
        Python::attach(|py| {
            let block = self.object.bind(py).call_method1(intern!(py, "read"), (range.start, range.end));
            let rows: Rows = block.and_then(|block| block.extract()).map_err(stop_because)?;
            let images = rows.images_of(self.extent.size)?;
            require!(
                images.count == range.len(),
                "asked the source for {} images and got {}",
                range.len(),
                images.count
            );
            py.detach(|| visit(images))
        })
    }
}

#[pyfunction]
pub fn as_bytes<'py>(py: Python<'py>, rows: Rows<'py>, divisor: f64, zero: f64) -> PyResult<Option<Table<'py, u8>>> {
    let images = rows.images()?;
    detached(py, || pixels::as_bytes(images, divisor, zero))?
        .map(|bytes| table(py, bytes, images.count, images.size))
        .transpose()
}
