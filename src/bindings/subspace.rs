//! Eigenfaces and 2DPCA.

use faer::MatRef;
use numpy::{Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Output, Rows, Table, Vector, slice, slice_of, transposed, writable};
use super::call::detached;
use super::moments::{Side, SumsIn, SumsOut, borrow_sums, lines, return_sums};
use super::source::Stack;
use crate::eigen::{Amount, Spectrum, Wanted};
use crate::error::Result;
use crate::images::{Images, Source};
use crate::products::float::Precision;
use crate::products::{Centred, Real};
use crate::subspace::eigenfaces;
use crate::subspace::plan::{Route, Settings};
use crate::subspace::twodpca::{self, Congruence};
use crate::subspace::{probabilistic, projection};

type Optional<'py> = Option<PyReadonlyArray1<'py, f64>>;
/// Variances, their vectors as rows, and the total variance.
pub type SpectrumOut<'py> = (Vector<'py>, Table<'py>, f64);

/// `None`, an `int` or a `float`, as `n_components` is.
impl<'py> FromPyObject<'_, 'py> for Amount {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<pyo3::types::PyFloat>() {
            return object.extract().map(Self::Fraction);
        }
        Ok(object.extract::<Option<usize>>()?.map_or(Self::Rank, Self::Count))
    }
}

pub fn return_spectrum(py: Python<'_>, spectrum: Spectrum) -> PyResult<SpectrumOut<'_>> {
    Ok((spectrum.values.into_pyarray(py), transposed(py, spectrum.vectors)?, spectrum.total))
}

fn return_spectra(py: Python<'_>, spectra: Vec<Spectrum>) -> PyResult<Vec<SpectrumOut<'_>>> {
    spectra.into_iter().map(|spectrum| return_spectrum(py, spectrum)).collect()
}

fn precision(single: bool) -> Precision {
    if single { Precision::Single } else { Precision::Double }
}

fn centred<'a>(images: Images<'a>, mean: &'a Optional, weights: &'a Optional) -> Result<Centred<'a>> {
    let mean = mean.as_ref().map(|mean| slice_of(mean, images.size)).transpose()?;
    Ok(Centred { images, mean, weights: weights.as_ref().map(|weights| slice_of(weights, images.count)).transpose()? })
}

#[pyfunction]
pub fn fit_eigenfaces<'py>(
    py: Python<'py>,
    stack: Stack,
    amount: Amount,
    skip: usize,
    standardize: bool,
    solver: &str,
    single: bool,
) -> PyResult<(Vector<'py>, SpectrumOut<'py>, Option<SumsOut<'py>>)> {
    let route = match solver {
        "gram" => Some(Route::Gram),
        "covariance" => Some(Route::Covariance),
        "passes" => Some(Route::Passes),
        _ => None,
    };
    let settings = Settings { wanted: Wanted { skip, amount }, standardize, route, precision: precision(single) };
    let fitted = detached(py, || eigenfaces::fit(&stack, settings))?;
    let sums = fitted.sums.map(|sums| return_sums(py, sums)).transpose()?;
    Ok((fitted.mean.into_pyarray(py), return_spectrum(py, fitted.spectrum)?, sums))
}

#[pyfunction]
pub fn solve_eigenfaces<'py>(
    py: Python<'py>,
    sums: SumsIn<'py>,
    amount: Amount,
    skip: usize,
) -> PyResult<SpectrumOut<'py>> {
    let sums = borrow_sums(&sums)?;
    return_spectrum(py, detached(py, || eigenfaces::from_sums(&sums, Wanted { skip, amount }))?.spectrum)
}

/// Also gives the number of iterations.
#[pyfunction]
pub fn fit_twodpca<'py>(
    py: Python<'py>,
    stack: Stack,
    sides: Vec<Side>,
    amounts: Vec<Amount>,
    channels: usize,
    max_iter: usize,
) -> PyResult<(SumsOut<'py>, Vec<SpectrumOut<'py>>, usize)> {
    let lines = lines(&sides, stack.extent().size)?;
    let (sums, spectra, iterations) = detached(py, || {
        let (sums, mut spectra) = twodpca::fit(&stack, &lines, &amounts, channels)?;
        let both = spectra.first_chunk_mut().map(|both| twodpca::alternate(&stack, &sums.mean(), both, max_iter));
        Ok((sums, spectra, both.transpose()?.unwrap_or(0)))
    })?;
    Ok((return_sums(py, sums)?, return_spectra(py, spectra)?, iterations))
}

#[pyfunction]
pub fn solve_twodpca<'py>(
    py: Python<'py>,
    sums: SumsIn<'py>,
    amounts: Vec<Amount>,
    channels: usize,
) -> PyResult<Vec<SpectrumOut<'py>>> {
    let sums = borrow_sums(&sums)?;
    return_spectra(py, detached(py, || twodpca::from_sums(&sums, &amounts, channels))?)
}

#[pyfunction]
pub fn likeliest_rank(py: Python<'_>, variances: Vec<f64>, samples: usize) -> usize {
    py.detach(|| probabilistic::likeliest_rank(&variances, samples))
}

#[pyfunction]
pub fn log_densities<'py>(
    py: Python<'py>,
    features: Rows<'py>,
    distances: PyReadonlyArray1<'py, f64>,
    variances: Vec<f64>,
    noise: f64,
    size: usize,
) -> PyResult<Vector<'py>> {
    let features = features.images_of(variances.len())?;
    let distances = slice_of(&distances, features.count)?;
    Ok(py.detach(|| probabilistic::log_densities(features, distances, &variances, noise, size)).into_pyarray(py))
}

#[pyfunction]
pub fn project<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    mean: Optional<'py>,
    weights: Optional<'py>,
    basis: Rows<'py>,
    single: bool,
) -> PyResult<Table<'py>> {
    let basis = basis.images()?;
    let data = centred(rows.images_of(basis.size)?, &mean, &weights)?;
    transposed(py, detached(py, || projection::project(data, basis, precision(single)))?)
}

#[pyfunction]
pub fn expand<'py>(
    py: Python<'py>,
    features: Rows<'py>,
    basis: Rows<'py>,
    mean: PyReadonlyArray1<'py, f64>,
    out: Output<'py>,
) -> PyResult<()> {
    fn fill<T: Real + Element>(
        py: Python,
        features: Images,
        basis: Images,
        mean: &[f64],
        mut out: PyReadwriteArray2<T>,
    ) -> PyResult<()> {
        let out = writable(&mut out, features.count, basis.size)?;
        detached(py, || projection::expand(features.into(), basis, mean, out))
    }
    let basis = basis.images()?;
    let (features, mean) = (features.images_of(basis.count)?, slice_of(&mean, basis.size)?);
    match out {
        Output::F64(out) => fill(py, features, basis, mean, out),
        Output::F32(out) => fill(py, features, basis, mean, out),
    }
}

/// `factors` are the left one and the right one, of `out`'s type.
#[pyfunction]
pub fn congruence<'py>(
    rows: Rows<'py>,
    height: usize,
    mean: Optional<'py>,
    factors: Bound<'py, PyAny>,
    offset: Optional<'py>,
    out: Output<'py>,
) -> PyResult<()> {
    fn fill<T: Real + Element>(
        data: Centred,
        height: usize,
        factors: &Bound<PyAny>,
        offset: &Optional,
        mut out: PyReadwriteArray2<T>,
    ) -> PyResult<()> {
        fn matrix<'a, T: Element>(factor: &'a Option<PyReadonlyArray2<T>>) -> Result<Option<MatRef<'a, T>>> {
            factor
                .as_ref()
                .map(|array| Ok(MatRef::from_row_major_slice(slice(array)?, array.shape()[0], array.shape()[1])))
                .transpose()
        }
        let (left, right) = factors.extract()?;
        let congruence = Congruence {
            height,
            left: matrix(&left)?,
            right: matrix(&right)?,
            offset: offset.as_ref().map(slice).transpose()?,
        };
        let (rows, columns) = congruence.shape(data.images.size)?;
        let out = writable(&mut out, data.images.count, rows * columns)?;
        detached(factors.py(), || congruence.apply(data, out))
    }
    let data = centred(rows.images()?, &mean, &None)?;
    match out {
        Output::F64(out) => fill(data, height, &factors, &offset, out),
        Output::F32(out) => fill(data, height, &factors, &offset, out),
    }
}
