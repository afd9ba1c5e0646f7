//! How to fit eigenfaces: by which route, and in which precision. The plan depends on shapes alone.

use crate::eigen::{Amount, Wanted};
use crate::images::Extent;
use crate::products::float::Precision;

/// Past this order a square matrix (0.5 GB) costs more than passes over the data, for few components.
const LARGEST_CHEAP_ORDER: usize = 8192;
/// Below this many multiply-adds, single precision saves less than a millisecond.
const SINGLE_PRECISION_WORK: f64 = 5e7;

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

pub struct Plan {
    pub route: Route,
    /// Whether to try single precision first. Its result is kept only if its variances suit it.
    pub tries_single: bool,
    /// Whether passes take over if the square matrix does not fit in memory.
    pub may_pass: bool,
}

impl Plan {
    pub fn new(extent: Extent, Settings { wanted, route, precision, .. }: Settings) -> Self {
        if let Some(route) = route {
            return Self { route, tries_single: false, may_pass: false };
        }
        let route = cheapest_route(extent.count, extent.size, wanted);
        let is_square = route != Route::Passes;
        Self {
            route,
            tries_single: is_square && precision == Precision::Single && single_pays(extent, wanted),
            may_pass: is_square && wanted.amount != Amount::Rank,
        }
    }
}

fn passes_are_cheaper(order: usize, wanted: Wanted) -> bool {
    // Passes multiply by about 2k + 150 vectors, each of which costs as much as 25 rows of a square matrix.
    let few = match wanted.amount {
        Amount::Count(components) => 25 * (2 * (wanted.skip + components) + 150) <= order,
        Amount::Fraction(_) => order > 2 * LARGEST_CHEAP_ORDER,
        Amount::Rank => false,
    };
    order > LARGEST_CHEAP_ORDER && few
}

fn cheapest_route(count: usize, size: usize, wanted: Wanted) -> Route {
    let components = match wanted.amount {
        Amount::Count(components) => wanted.skip + components,
        Amount::Fraction(_) => 0,
        Amount::Rank => count,
    };
    // A matrix costs the cube of its order. The Gram route must also form its components, at half that cost a term.
    let [n, d, k] = [count, size, components].map(|length| length as f64);
    match n * n * n + n * d * k / 2.0 <= d * d * d {
        _ if passes_are_cheaper(count.min(size), wanted) => Route::Passes,
        true => Route::Gram,
        false => Route::Covariance,
    }
}

/// For images that lie apart. They have no Gram matrix, so passes stand in for it unless the covariance is cheap.
pub fn route_of_parts(count: usize, size: usize, wanted: Wanted) -> Route {
    let is_cheap = size <= LARGEST_CHEAP_ORDER || cheapest_route(count, size, wanted) == Route::Covariance;
    if is_cheap { Route::Covariance } else { Route::Passes }
}

fn single_pays(Extent { count, size, holds_bytes, .. }: Extent, wanted: Wanted) -> bool {
    let order = count.min(size);
    // Many components may reach variances too small for it, which is worth the risk only where products dominate.
    let most = if count.max(size) >= 8 * order { order * 2 / 3 } else { order / 4 };
    let truncated = match wanted.amount {
        Amount::Count(components) => wanted.skip + components < most,
        Amount::Fraction(fraction) => fraction <= 0.99,
        Amount::Rank => false,
    };
    !holds_bytes && truncated && count as f64 * size as f64 * order as f64 > SINGLE_PRECISION_WORK
}
