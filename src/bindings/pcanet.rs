//! PCANet.

use numpy::{Element, IntoPyArray, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Output, Rows, Table, Vector, slice, transposed, writable};
use super::call::detached;
use crate::error::{Result, require};
use crate::images::Images;
use crate::pixels::Resampling;
use crate::products::Real;
use crate::subspace::pcanet::{self, Network, Pooling};

/// The images' height and width, the working size, the patch size, and whether to mirror.
type Geometry = (usize, usize, usize, usize, bool);

fn prepare<'a>(rows: &'a Rows, (height, width, side, patch, _): Geometry) -> Result<(Images<'a>, Resampling)> {
    let images = rows.images_of(height.saturating_mul(width))?;
    require!(side > 0 && patch > 1 && patch % 2 == 1, "the size must be positive and the patch size odd");
    Ok((images, Resampling::new((height, width), side)?))
}

#[pyfunction]
pub fn fit_pcanet<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    geometry: Geometry,
    counts: [usize; 2],
) -> PyResult<(Table<'py>, Table<'py>)> {
    let ((images, resampling), (.., patch, mirror)) = (prepare(&rows, geometry)?, geometry);
    let [first, second] = detached(py, || pcanet::fit(images, &resampling, patch, counts, mirror))?;
    Ok((transposed(py, first)?, transposed(py, second)?))
}

/// The shape to which images are resampled, and the number of features.
#[pyfunction]
pub fn pcanet_sizes(
    geometry: Geometry,
    counts: [usize; 2],
    grids: Vec<(usize, usize)>,
) -> PyResult<((usize, usize), usize)> {
    let (height, width, side, _, mirror) = geometry;
    let cells = grids.into_iter().map(|grid| pcanet::kept_cells(grid, mirror).len()).sum();
    Ok((Resampling::resized((height, width), side), pcanet::feature_count(counts, cells)?))
}

type Filters<'py> = [PyReadonlyArray2<'py, f64>; 2];

fn with_network<T>(
    rows: &Rows,
    geometry: Geometry,
    filters: &Filters,
    grids: &[(usize, usize)],
    apply: impl FnOnce(Network, Images, &Pooling) -> PyResult<T>,
) -> PyResult<T> {
    let ((images, resampling), (.., patch, mirror)) = (prepare(rows, geometry)?, geometry);
    let stage = |index: usize| {
        require!(filters[index].shape()[1] == patch * patch, "the filters do not match the patch size");
        slice(&filters[index])
    };
    let network = Network { resampling: &resampling, patch, first: stage(0)?, second: stage(1)? };
    apply(network, images, &Pooling::new(resampling.shape(), grids, mirror))
}

#[pyfunction]
pub fn apply_pcanet<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    geometry: Geometry,
    filters: Filters<'py>,
    grids: Vec<(usize, usize)>,
    out: Output<'py>,
) -> PyResult<()> {
    fn fill<T: Real + Element>(
        py: Python,
        network: Network,
        images: Images,
        pooling: &Pooling,
        mut out: PyReadwriteArray2<T>,
    ) -> PyResult<()> {
        let out = writable(&mut out, images.count, network.feature_count(pooling)?)?;
        detached(py, || network.transform(images, pooling, out))
    }
    with_network(&rows, geometry, &filters, &grids, |network, images, pooling| match out {
        Output::F64(out) => fill(py, network, images, pooling, out),
        Output::F32(out) => fill(py, network, images, pooling, out),
    })
}

#[pyfunction]
pub fn pcanet_templates<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    geometry: Geometry,
    filters: Filters<'py>,
    grids: Vec<(usize, usize)>,
    steps: f64,
    mut out: PyReadwriteArray2<'py, u8>,
) -> PyResult<Vector<'py>> {
    with_network(&rows, geometry, &filters, &grids, |network, images, pooling| {
        let out = writable(&mut out, images.count, network.feature_count(pooling)?)?;
        Ok(detached(py, || network.templates(images, pooling, steps, out))?.into_pyarray(py))
    })
}
