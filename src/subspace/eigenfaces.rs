//! Eigenfaces: principal components of flattened images, by whichever route is cheapest.

use faer::MatRef;

use super::deflation;
use super::projection::{back_project, project};
use crate::eigen::orthogonal::orthonormalize;
use crate::eigen::{self, Amount, Spectrum, Wanted, rescale_with_sign};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::{Matrix, copy_of, update_columns, view, view_mut, zeros};
use crate::moments::{self, Lines, Sums};
use crate::products::Centred;
use crate::products::float::Precision;
use crate::products::vectors::dot;
use crate::simd::vectorized;
use crate::{threads, watch};

/// Past this order a square matrix (0.5 GB) costs more than passes over the data, for few components.
const LARGEST_CHEAP_ORDER: usize = 8192;
/// Single-precision products disturb an eigenvalue by about 3e-7 of the mean eigenvalue, so those
/// above this share of the mean keep four digits and more.
const SINGLE_PRECISION_RANGE: f64 = 1e-2;
/// Below this many multiply-adds, single precision saves less than a millisecond.
const SINGLE_PRECISION_WORK: f64 = 5e7;
/// The Gram route's components lose orthogonality as rounding over this ratio of eigenvalues.
const GRAM_RANGE: f64 = 1e-6;
/// Larger buffers than these 32 MB come from the system, which clears each page as it is first used.
const RECYCLED_VALUES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Route {
    /// The N × N Gram matrix, then back-projection: a thin SVD.
    Gram,
    /// The D × D covariance.
    Covariance,
    /// No square matrix: the eigensolver multiplies by the data in passes.
    Passes,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub wanted: Wanted,
    pub standardize: bool,
    /// `None` chooses.
    pub route: Option<Route>,
    /// `Single` allows single-precision products where they do no harm.
    pub precision: Precision,
}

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
fn fit_once(source: &dyn Source, settings: Settings) -> Result<Eigenfaces> {
    let extent = source.extent();
    check(extent.count, extent.size, settings.wanted)?;
    let Some(route) = settings.route else {
        let route = choose_route(extent, settings.wanted);
        let bounded = settings.wanted.amount != Amount::Rank;
        return match fit_in_lowest_precision(source, settings, route) {
            Err(Error::OutOfMemory { .. }) if bounded && route != Route::Passes => {
                fit_by(source, settings, Route::Passes, Precision::Double)
            }
            outcome => outcome,
        };
    };
    fit_by(source, settings, route, Precision::Double)
}

pub fn choose_route(Extent { count, size, .. }: Extent, wanted: Wanted) -> Route {
    let order = count.min(size);
    let few = match wanted.amount {
        Amount::Count(components) => (wanted.skip + components) * 100 <= order,
        Amount::Fraction(_) => order > 2 * LARGEST_CHEAP_ORDER,
        Amount::Rank => false,
    };
    if order > LARGEST_CHEAP_ORDER && few {
        Route::Passes
    } else if count <= size {
        Route::Gram
    } else {
        Route::Covariance
    }
}

fn fit_in_lowest_precision(source: &dyn Source, settings: Settings, route: Route) -> Result<Eigenfaces> {
    let Extent { count, size, holds_bytes, .. } = source.extent();
    let order = count.min(size);
    // Many components may reach variances too small for it, which is worth the risk only where products dominate.
    let most = if count.max(size) >= 8 * order { order * 2 / 3 } else { order / 4 };
    let truncated = match settings.wanted.amount {
        Amount::Count(components) => settings.wanted.skip + components < most,
        Amount::Fraction(fraction) => fraction <= 0.99,
        Amount::Rank => false,
    };
    let large = count as f64 * size as f64 * order as f64 > SINGLE_PRECISION_WORK;
    if settings.precision == Precision::Single && !holds_bytes && truncated && large && route != Route::Passes {
        match fit_by(source, settings, route, Precision::Single) {
            Ok(fitted) if suits_single_precision(&fitted.spectrum, order) => return Ok(fitted),
            Err(Error::Stopped) => return Err(Error::Stopped),
            _ => {}
        }
    }
    fit_by(source, settings, route, Precision::Double)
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
    let scatter = match (route, data.weights) {
        (Route::Covariance, Some(weights)) => {
            return from_sums(&Sums::weighted(source, &mean, weights, precision)?, wanted);
        }
        (Route::Passes, _) => data.by_passes(wanted)?,
        _ => data.by_gram(wanted)?,
    };
    Ok(Eigenfaces { spectrum: scatter.scaled(1.0 / (source.extent().count - 1) as f64), mean, sums: None })
}

pub fn from_sums(sums: &Sums, wanted: Wanted) -> Result<Eigenfaces> {
    let count = sums.count as usize;
    check(count, sums.first.len(), wanted)?;
    let covariance = sums.finish(0, (count - 1) as f64)?;
    let spectrum = eigen::principal(view(&covariance), wanted, count - 1)?;
    Ok(Eigenfaces { mean: sums.mean(), spectrum, sums: None })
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
        watch::stage("Forming components", count as f64 * size as f64 * rank as f64);
        self.scan(|range, data| {
            back_project(
                data,
                view(&loadings).get(range, ..rank),
                self.precision,
                view_mut(&mut vectors).get_mut(.., ..rank),
            )
        })?;

        let trusted = values.iter().take_while(|&&value| value > GRAM_RANGE * values[0]).count();
        orthonormalize(vectors.as_mut_slice(), size, trusted)?;
        update_columns(&mut vectors, |_, vector| {
            vectorized!(rescale_with_sign(vector, 1.0 / dot(vector, vector).sqrt()))
        })?;
        Ok(Spectrum { values, vectors, total })
    }

    fn by_passes(&self, wanted: Wanted) -> Result<Spectrum> {
        let Extent { count, size, .. } = self.source.extent();
        let mut total = 0.0;
        self.scan(|_, data| {
            total += moments::squared_lengths(data)?.iter().sum::<f64>();
            Ok(())
        })?;
        let mut times = |vectors: MatRef<f64>| {
            let (vectors, mut out): (Matrix, Matrix) = (copy_of(vectors)?, zeros(size, vectors.ncols())?);
            self.scan(|_, data| {
                let features = project(data, Images::new(vectors.as_slice(), size), Precision::Double)?;
                back_project(data, view(&features).transpose(), Precision::Double, view_mut(&mut out))
            })?;
            Ok(out)
        };
        eigen::principal_of_operator(&mut times, size, total, wanted, count - 1)
    }
}
