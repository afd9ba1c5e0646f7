//! Block Lanczos with full reorthogonalisation, for a few leading eigenpairs of a large matrix.

use faer::MatRef;

use super::orthogonal::{finish_block, lengths, orthonormalize, project_out};
use super::selection::{Amount, Selection};
use super::{Eigenpairs, dense};
use crate::error::{Error, Result};
use crate::matrix::{Matrix, view, view_mut, zeros};
use crate::memory::zeroed;
use crate::products::float::product;
use crate::products::vectors::largest_magnitude;
use crate::simd::vectorized;
use crate::watch;

pub type Operator<'a> = dyn FnMut(MatRef<f64>) -> Result<Matrix> + 'a;

/// A residual is accepted below this share of its own eigenvalue, plus the matrix's rounding.
const TOLERANCE: f64 = 1e-12;
/// Eigenvalues closer than this, relatively, may look like one to the iteration.
const CLUSTER: f64 = 1e-9;
const MOST_RESTARTS: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Lanczos {
    pub block: usize,
    pub limit: Limit,
}

#[derive(Clone, Copy)]
pub(super) enum Limit {
    /// Past this many basis vectors the dense solver is the cheaper one.
    GiveUpAt(usize),
    /// Shrink the basis to its best vectors when it has this many more than twice the wanted.
    RestartAt(usize),
}

/// The basis size at which the leading `count` pairs of real images have about converged.
fn expected_size(count: usize, block: usize) -> usize {
    2 * count + 9 * block
}

impl Lanczos {
    /// `None` where the dense solver is faster.
    pub fn for_matrix(selection: Selection) -> Option<Self> {
        let order = selection.order;
        // Once the matrix has left the cache, a wider block gets more from each pass over it.
        let block = if order > 3000 { 16 } else { 8 };
        let count = match selection.wanted.amount {
            Amount::Count(count) => count,
            Amount::Fraction(_) => 150,
            Amount::Rank => return None,
        };
        let worthwhile = 3 * expected_size(selection.wanted.skip + count, block) < order;
        worthwhile.then_some(Self { block, limit: Limit::GiveUpAt(order * 9 / 20) })
    }

    /// Each product reads all the data, so the block is wide.
    pub fn for_passes() -> Self {
        Self { block: 32, limit: Limit::RestartAt(600) }
    }

    /// `None` if it gave up, or if it may have missed copies of a repeated eigenvalue.
    pub fn solve(&self, times: &mut Operator, selection: Selection) -> Result<Option<Eigenpairs>> {
        let order = selection.order;
        let mut krylov = Krylov::start(order, self.block.min(order))?;
        let expected = expected_size(selection.fewest(), self.block);
        let mut next_check = expected;
        let mut restarts = 0;
        watch::stage_at("Finding components", 0.0);
        loop {
            let remainder = krylov.step(times)?;
            let size = krylov.size;
            if size < next_check.min(order) {
                watch::stage_at("Finding components", (0.8 * size as f64 / expected as f64).min(0.9));
                continue;
            }
            let (scale, spare) = (krylov.scale, self.spare_for_restart());
            let unscaled = move |values: &[f64]| values.iter().map(|value| value * scale).collect::<Vec<_>>();
            let needed = move |values: &[f64]| selection.needed(&unscaled(values));
            let with_spare = |values: &[f64]| Some(needed(values)? + spare).filter(|&count| count <= values.len());
            let ritz = dense::solve(krylov.projected(), selection.fewest() + spare, with_spare)?;
            let known = needed(&ritz.values);
            let count = known.unwrap_or(ritz.values.len());
            let converged = if size == order { count } else { count_converged(&ritz, count, &remainder)? };
            if converged == count && (known.is_some() || size == order) {
                if size < order && self.may_hide_copies(&ritz.values[..count]) {
                    return Ok(None);
                }
                let vectors = product(krylov.basis(), view(&ritz.vectors).get(.., ..count))?;
                return Ok(Some(Eigenpairs { values: unscaled(&ritz.values[..count]), vectors }));
            }
            // The pairs converge in order, at about two or three basis vectors each.
            next_check = size + (3 * (count - converged)).clamp(size / 10, size / 2).max(self.block);
            match self.limit {
                Limit::GiveUpAt(most) if size >= most => return Ok(None),
                Limit::GiveUpAt(most) => next_check = next_check.min(most),
                Limit::RestartAt(extra) if size >= 2 * count + extra => {
                    restarts += 1;
                    if restarts > MOST_RESTARTS {
                        return Err(Error::NoConvergence);
                    }
                    krylov.restart(&ritz)?;
                    next_check = krylov.size + extra / 2;
                }
                Limit::RestartAt(extra) => next_check = next_check.min(2 * count + extra),
            }
        }
    }

    /// Unwanted Ritz vectors that a restart keeps, because they widen the gap to the rest.
    fn spare_for_restart(&self) -> usize {
        if let Limit::RestartAt(extra) = self.limit { extra / 4 + 1 } else { 0 }
    }

    /// A block finds at most its own width of copies. That matters only if smaller values were
    /// accepted in place of the missing ones.
    fn may_hide_copies(&self, values: &[f64]) -> bool {
        let rounding = 64.0 * f64::EPSILON * largest_magnitude(values);
        let same = |a: f64, b: f64| a - b <= CLUSTER * a.abs() + rounding;
        values
            .windows(self.block)
            .any(|run| same(run[0], run[self.block - 1]) && !same(run[0], values[values.len() - 1]))
    }
}

/// The residual of Ritz vector `y` is `remainder · y`, over the rows of the newest block.
fn count_converged(ritz: &Eigenpairs, count: usize, remainder: &Matrix) -> Result<usize> {
    let newest = view(&ritz.vectors).get(ritz.vectors.nrows() - remainder.ncols().., ..count);
    let residuals = lengths(product(view(remainder), newest)?.as_slice(), remainder.nrows());
    let rounding = f64::EPSILON * ritz.values[0].abs().max(1.0);
    Ok(residuals
        .iter()
        .zip(&ritz.values)
        .take_while(|&(&residual, value)| residual <= TOLERANCE * value.abs() + rounding)
        .count())
}

struct Krylov {
    order: usize,
    /// Columns that have been multiplied by the matrix.
    size: usize,
    /// Columns after those, which are multiplied next.
    pending: usize,
    /// The first column that the next product can have a large part along.
    coupled: usize,
    /// The matrix is divided by this, so that squares of its products neither overflow nor vanish.
    scale: f64,
    columns: Vec<f64>,
    /// The matrix in the basis; its lower triangle.
    projection: Matrix,
}

impl Krylov {
    fn start(order: usize, block: usize) -> Result<Self> {
        let mut columns = zeroed(order, block)?;
        orthonormalize(&mut columns, order, 0)?;
        Ok(Self { order, size: 0, pending: block, coupled: 0, scale: 1.0, columns, projection: zeros(block, block)? })
    }

    fn basis(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.columns[..self.order * self.size], self.order, self.size)
    }

    fn projected(&self) -> MatRef<'_, f64> {
        view(&self.projection).get(..self.size, ..self.size)
    }

    /// Takes the pending block into the basis. Returns what its product has outside the basis.
    fn step(&mut self, times: &mut Operator) -> Result<Matrix> {
        let (order, before) = (self.order, self.size);
        self.size += self.pending;
        let mut remainder = times(self.basis().get(.., before..))?;
        let largest = vectorized!(largest_magnitude(remainder.as_slice()));
        if !largest.is_finite() {
            return Err(Error::NotFinite);
        }
        if before == 0 {
            self.scale = largest.max(f64::MIN_POSITIVE);
        }
        remainder *= 1.0 / self.scale;

        // In exact arithmetic the first projection would be all; the second removes its rounding.
        let near = project_out(self.basis().get(.., self.coupled..), view_mut(&mut remainder))?;
        let mut lengths = lengths(remainder.as_slice(), order);
        let mut coefficients = project_out(self.basis(), view_mut(&mut remainder))?;
        let mut coupled = view_mut(&mut coefficients).get_mut(self.coupled.., ..);
        coupled += view(&near);
        view_mut(&mut self.projection)
            .get_mut(before..self.size, ..self.size)
            .copy_from(view(&coefficients).transpose());

        (self.coupled, self.pending) = (before, self.pending.min(order - self.size));
        self.reserve(self.size + self.pending)?;
        let (basis, rest) = self.columns.split_at_mut(order * self.size);
        let next = &mut rest[..order * self.pending];
        next.copy_from_slice(&remainder.as_slice()[..next.len()]);
        lengths.truncate(self.pending);
        finish_block(MatRef::from_column_major_slice(basis, order, self.size), next, lengths)?;
        Ok(remainder)
    }

    fn reserve(&mut self, size: usize) -> Result<()> {
        if size > self.projection.nrows() {
            let capacity = (size + size / 2).max(256).min(self.order);
            let (mut columns, mut projection) = (zeroed(self.order, capacity)?, zeros(capacity, capacity)?);
            columns[..self.order * self.size].copy_from_slice(&self.columns[..self.order * self.size]);
            view_mut(&mut projection).get_mut(..self.size, ..self.size).copy_from(self.projected());
            (self.columns, self.projection) = (columns, projection);
        }
        Ok(())
    }

    /// Replaces the basis by the Ritz vectors, in which the matrix is diagonal (a thick restart).
    fn restart(&mut self, ritz: &Eigenpairs) -> Result<()> {
        let (order, kept) = (self.order, ritz.values.len());
        let vectors = product(self.basis(), view(&ritz.vectors))?;
        self.columns.copy_within(order * self.size..order * (self.size + self.pending), order * kept);
        self.columns[..order * kept].copy_from_slice(vectors.as_slice());
        self.projection.fill(0.0);
        self.projection.set_partial_diagonal(ritz.values.iter().copied());
        (self.size, self.coupled) = (kept, 0);
        Ok(())
    }
}
