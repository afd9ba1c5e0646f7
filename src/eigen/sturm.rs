//! Eigenvalues of a tridiagonal matrix: bisection by Sturm's count, and Newton's method once one stands alone.

use std::ops::Range;

use crate::error::Result;
use crate::simd::vectorized;
use crate::threads;

/// Eigenvalues sought side by side, enough to hide the latency of a division.
const BATCH: usize = 32;
/// Stands in for a zero pivot or coupling; the matrix is scaled to about 1.
pub(super) const TINY: f64 = 1e-100;

/// The eigenvalues at these places in descending order. None is larger in magnitude than `radius`.
pub(super) fn values(diagonal: &[f64], beside: &[f64], radius: f64, places: Range<usize>) -> Result<Vec<f64>> {
    let mut values = vec![0.0; places.len()];
    let squares: Vec<f64> = std::iter::once(&0.0).chain(beside).map(|e| (e * e).max(TINY * TINY)).collect();
    threads::for_each(values.chunks_mut(BATCH).zip(places.step_by(BATCH)), |(values, first)| {
        match values.len() {
            ..=8 => find::<8>(diagonal, &squares, radius, first, values),
            _ => find::<BATCH>(diagonal, &squares, radius, first, values),
        }
        Ok(())
    })?;
    Ok(values)
}

fn find<const N: usize>(diagonal: &[f64], squares: &[f64], radius: f64, first: usize, values: &mut [f64]) {
    let order = diagonal.len();
    let mut searches: Vec<_> = (first..first + values.len()).map(|place| Search::new(place, order, radius)).collect();
    let mut guesses = [0.0; N];
    while searches.iter().any(|search| !search.is_done) {
        let (below, slopes) = vectorized!(factor(diagonal, squares, &guesses));
        // A finished search stays as it is, so a value does not depend on its batch.
        for (at, search) in searches.iter_mut().enumerate().filter(|(_, search)| !search.is_done) {
            guesses[at] = search.next(guesses[at], order - below[at] as usize, -1.0 / slopes[at]);
        }
    }
    values.copy_from_slice(&guesses[..values.len()]);
}

/// For each `x`: how many eigenvalues lie below it, as `T − x` has that many negative pivots, and the slope of
/// `ln |det(T − x)|`. A zero pivot gives an infinite one next. The count survives that, and the slope becomes NaN.
#[inline(always)]
fn factor<const N: usize>(diagonal: &[f64], squares: &[f64], x: &[f64; N]) -> ([u64; N], [f64; N]) {
    let (mut inverses, mut terms, mut below, mut slopes) = ([1.0; N], [0.0; N], [0; N], [0.0; N]);
    for (d, square) in diagonal.iter().zip(squares) {
        for at in 0..N {
            let loss = square * inverses[at];
            let pivot: f64 = (d - x[at]) - loss;
            inverses[at] = 1.0 / pivot;
            below[at] += pivot.to_bits() >> 63;
            terms[at] = (loss * terms[at] - 1.0) * inverses[at];
            slopes[at] += terms[at];
        }
    }
    std::hint::black_box((below, slopes))
}

/// An interval that holds one wanted eigenvalue.
struct Search {
    place: usize,
    order: usize,
    radius: f64,
    /// The lower end and the upper, and how many eigenvalues lie above each.
    ends: [(f64, usize); 2],
    last_step: f64,
    is_done: bool,
}

impl Search {
    fn new(place: usize, order: usize, radius: f64) -> Self {
        Self { place, order, radius, ends: [(-radius, order), (radius, 0)], last_step: radius, is_done: false }
    }

    /// The guess after `x`, which has so many eigenvalues above it, and from which Newton would take this step.
    fn next(&mut self, x: f64, above: usize, step: f64) -> f64 {
        self.ends[usize::from(above <= self.place)] = (x, above);
        let [(low, above_low), (high, above_high)] = self.ends;
        // Small eigenvalues are refined past the rounding of the largest, which their vectors need.
        let tolerance = 2.0 * f64::EPSILON * high.abs().max(1e-3 * self.radius);
        let (width, size) = (high - low, step.abs());
        let points_inward = step * (0.5 * (low + high) - x) > 0.0;
        // Steps that do not halve gain less than bisection does.
        let trusts_newton = above_low == above_high + 1 && points_inward && size < width.min(0.5 * self.last_step);
        // The other eigenvalues ahead are over `width` away, so they make a step short by under `order · step² / width`.
        let has_converged = size <= f64::EPSILON * self.radius && self.order as f64 * size * size <= tolerance * width;
        self.is_done = width <= tolerance || (trusts_newton && has_converged);
        self.last_step = if trusts_newton { size } else { width };
        if trusts_newton { x + step } else { 0.5 * (low + high) }
    }
}
