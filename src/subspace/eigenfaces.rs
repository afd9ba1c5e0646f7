//! Eigenfaces: principal components of flattened images, by whichever route is cheapest.

use faer::MatMut;

use super::deflation;
use super::plan::{Plan, Route, Settings};
use super::projection::{back_project, combine, project};
use crate::eigen::orthogonal::orthonormalize;
use crate::eigen::{self, Spectrum, Wanted, rescale_with_sign};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::{update_columns, view, view_mut, zeros};
use crate::moments::{self, Lines, Sums};
use crate::products::Centred;
use crate::products::float::Precision;
use crate::products::vectors::{dot, largest_magnitude};
use crate::simd::vectorized;
use crate::threads;

/// Single-precision products disturb an eigenvalue by about 3e-7 of the mean eigenvalue, so those
/// above this share of the mean keep four digits and more.
const SINGLE_PRECISION_RANGE: f64 = 1e-2;
/// The Gram route's components lose orthogonality as rounding over this ratio of eigenvalues.
const GRAM_RANGE: f64 = 1e-6;
/// Vectors in a pass. A narrow block needs the fewest products in all; a file gets a wider one, for fewer reads.
pub const PASS_BLOCK: usize = 16;
/// Larger buffers than these 32 MB come from the system, which clears each page as it is first used.
const RECYCLED_VALUES: usize = 4 << 20;

pub struct Eigenfaces {
    pub mean: Vec<f64>,
    /// Variances (divisor N − 1) and components, the skipped ones included.
    pub spectrum: Spectrum,
    /// The sums behind the fit, if it made ones that can be continued.
    pub sums: Option<Sums<'static>>,
}

fn check(count: usize, size: usize, wanted: Wanted) -> Result<()> {
    require!(count >= 2, "a fit needs at least 2 images, got {count} sample(s)");
    wanted.check(count.min(size), &format!("the smaller of {count} images and {size} pixels"))
}

pub fn fit(source: &dyn Source, settings: Settings) -> Result<Eigenfaces> {
    let fitted = fit_once(source, settings)?;
    // Bytes span too few digits for one direction to drown another, and standardising levels the images.
    if source.extent().holds_bytes || settings.standardize {
        return Ok(fitted);
    }
    let epsilon = if settings.precision == Precision::Single { f32::EPSILON.into() } else { f64::EPSILON };
    let solve = |rest: &dyn Source, wanted| {
        Ok(fit_once(rest, Settings { wanted, precision: Precision::Double, ..settings })?.spectrum)
    };
    let spectrum = deflation::refine(source, &fitted.mean, fitted.spectrum, settings.wanted.amount, epsilon, solve)?;
    Ok(Eigenfaces { spectrum, ..fitted })
}

/// A fit whose variances are good to the rounding of the largest.
pub fn fit_once(source: &dyn Source, settings: Settings) -> Result<Eigenfaces> {
    let extent = source.extent();
    check(extent.count, extent.size, settings.wanted)?;
    let Plan { route, tries_single, may_pass } = Plan::new(extent, settings);
    if tries_single {
        match fit_by(source, settings, route, Precision::Single) {
            Ok(fitted) if suits_single_precision(&fitted.spectrum, extent.count.min(extent.size)) => return Ok(fitted),
            Err(Error::Stopped) => return Err(Error::Stopped),
            _ => {}
        }
    }
    match fit_by(source, settings, route, Precision::Double) {
        Err(Error::OutOfMemory { .. }) if may_pass => fit_by(source, settings, Route::Passes, Precision::Double),
        outcome => outcome,
    }
}

fn suits_single_precision(Spectrum { values, total, .. }: &Spectrum, order: usize) -> bool {
    // Far above the squares that single precision flushes to zero.
    *total > 1e-20 && values.last().is_some_and(|&last| last > SINGLE_PRECISION_RANGE * total / order as f64)
}

fn fit_by(source: &dyn Source, settings: Settings, route: Route, precision: Precision) -> Result<Eigenfaces> {
    let Settings { wanted, standardize, .. } = settings;
    if route == Route::Covariance && !standardize {
        let sums = Sums::accumulate(source, &[Lines::pixels(source.extent().size)], precision)?;
        let fitted = from_sums(&sums, wanted)?;
        return Ok(Eigenfaces { sums: (precision == Precision::Double).then_some(sums), ..fitted });
    }
    let mean = moments::mean(source)?;
    let weights = standardize.then(|| moments::standardizing_weights(source, &mean)).transpose()?;
    let data = Data { source, mean: &mean, weights: weights.as_deref(), precision };
    let spectrum = match (route, data.weights) {
        (Route::Covariance, Some(weights)) => {
            return from_sums(&Sums::weighted(source, &mean, weights, precision)?, wanted);
        }
        (Route::Passes, _) => data.by_passes(wanted)?,
        _ => data.by_gram(wanted)?.scaled(1.0 / (source.extent().count - 1) as f64),
    };
    Ok(Eigenfaces { spectrum, mean, sums: None })
}

pub fn from_sums(sums: &Sums, wanted: Wanted) -> Result<Eigenfaces> {
    let count = sums.count as usize;
    check(count, sums.first.len(), wanted)?;
    let covariance = sums.finish(0, (count - 1) as f64)?;
    let spectrum = eigen::principal(view(&covariance), wanted, count - 1)?;
    Ok(Eigenfaces { mean: sums.mean(), spectrum, sums: None })
}

/// From the products of the images' scatter, whose trace is `total`.
pub fn from_products(
    times: &mut eigen::Operator,
    (count, size): (usize, usize),
    total: f64,
    wanted: Wanted,
    block: usize,
) -> Result<Spectrum> {
    check(count, size, wanted)?;
    Ok(eigen::principal_of_operator(times, block, size, total, wanted, count - 1)?.scaled(1.0 / (count - 1) as f64))
}

/// Adds these images' scatter times the vectors to `out`. `rounding` is the share by which a factor may move.
pub fn add_scatter_times(data: Centred, vectors: &[f64], rounding: f64, out: MatMut<f64>) -> Result<()> {
    // Digits count from a vector's largest entry, and each entry's rounding adds to the error.
    let precision = |vectors: &[f64], length: usize| {
        let peak = |vector: &[f64]| vectorized!(largest_magnitude(vector) / dot(vector, vector).sqrt());
        let spare = vectors.chunks_exact(length).map(peak).fold(0.0, f64::max) * (length as f64 / 3.0).sqrt();
        Precision::Bits((spare / rounding).log2().round() as usize)
    };
    let Images { count, size, .. } = data.images;
    let features = project(data, Images::new(vectors, size), precision(vectors, size))?.transpose();
    back_project(data, features.as_slice(), precision(features.as_slice(), count), out)
}

struct Data<'a> {
    source: &'a dyn Source,
    mean: &'a [f64],
    weights: Option<&'a [f64]>,
    precision: Precision,
}

impl Data<'_> {
    fn scan(&self, mut visit: impl FnMut(std::ops::Range<usize>, Centred) -> Result<()> + Send) -> Result<()> {
        self.source.scan(&mut |range, images| {
            visit(range.clone(), Centred::new(images, self.mean).weighted(self.weights.map(|weights| &weights[range])))
        })
    }

    fn by_gram(&self, wanted: Wanted) -> Result<Spectrum> {
        let Extent { count, size, .. } = self.source.extent();
        let gram = moments::gram(self.source, self.mean, self.weights, self.precision)?;
        // The allocator takes a while to clear recycled memory, and the solver starts on one thread.
        let expected = wanted.count().filter(|count| count * size <= RECYCLED_VALUES).unwrap_or(0);
        let (solved, room) =
            threads::join(|| eigen::principal(view(&gram), wanted, size.min(count - 1)), || zeros(size, expected));
        let Spectrum { values, vectors: mut loadings, total } = solved?;
        drop(gram);

        // Dividing by the singular values first keeps the components near unit length at any scale.
        let rank = values.iter().take_while(|&&value| value > 0.0).count();
        loadings.column_iter_mut().zip(&values[..rank]).for_each(|(mut column, value)| column /= value.sqrt());
        let mut vectors = if values.len() == expected { room? } else { zeros(size, values.len())? };
        let (loadings, formed) = (&loadings.as_slice()[..count * rank], view_mut(&mut vectors).get_mut(.., ..rank));
        combine(self.source, (self.mean, self.weights), loadings, self.precision, formed)?;

        let trusted = values.iter().take_while(|&&value| value > GRAM_RANGE * values[0]).count();
        orthonormalize(vectors.as_mut_slice(), size, trusted)?;
        update_columns(&mut vectors, |_, vector| {
            vectorized!(rescale_with_sign(vector, 1.0 / dot(vector, vector).sqrt()))
        })?;
        Ok(Spectrum { values, vectors, total })
    }

    fn by_passes(&self, wanted: Wanted) -> Result<Spectrum> {
        let Extent { count, size, block, .. } = self.source.extent();
        let mut total = 0.0;
        self.scan(|_, data| {
            total += moments::squared_lengths(data)?.iter().sum::<f64>();
            Ok(())
        })?;
        let mut times = |vectors: &[f64], rounding| {
            let mut out = zeros(size, vectors.len() / size)?;
            self.scan(|_, data| add_scatter_times(data, vectors, rounding, view_mut(&mut out)))?;
            Ok(out)
        };
        from_products(&mut times, (count, size), total, wanted, if block < count { 2 * PASS_BLOCK } else { PASS_BLOCK })
    }
}
