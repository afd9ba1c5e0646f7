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

/// The matrix times some vectors, one after another, which rounding may move by this share of their lengths.
pub type Operator<'a> = dyn FnMut(&[f64], f64) -> Result<Matrix> + 'a;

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
        let block = if order > 3000 { 12 } else { 8 };
        let count = match selection.wanted.amount {
            Amount::Count(count) => count,
            Amount::Fraction(_) => 150,
            Amount::Rank => return None,
        };
        let worthwhile = 3 * expected_size(selection.wanted.skip + count, block) < order;
        worthwhile.then_some(Self { block, limit: Limit::GiveUpAt(order * 9 / 20) })
    }

    pub fn for_passes(block: usize) -> Self {
        Self { block, limit: Limit::RestartAt(600) }
    }

    /// `None` if it gave up, or if it may have missed copies of a repeated eigenvalue.
    pub fn solve(&self, times: &mut Operator, selection: Selection) -> Result<Option<Eigenpairs>> {
        let order = selection.order;
        let mut krylov = Krylov::start(order, self.block.min(order))?;
        let expected = expected_size(selection.fewest(), self.block);
        // Pages that are never used cost nothing, and growing copies all the others.
        krylov.reserve(expected.min(order))?;
        // A pass costs far more than a look at the residuals, which may allow it more rounding.
        let is_passing = matches!(self.limit, Limit::RestartAt(_));
        let mut next_check = if is_passing { selection.fewest() + 2 * self.block } else { expected };
        let (mut restarts, mut rounding) = (0, f64::EPSILON);
        watch::stage_at("Finding components", 0.0);
        loop {
            krylov.step(&mut |vectors| times(vectors, rounding))?;
            let size = krylov.size;
            watch::stage_at("Finding components", (0.8 * size as f64 / expected as f64).min(0.9));
            if size < next_check.min(order) {
                continue;
            }
            let (scale, spare) = (krylov.scale, self.spare_for_restart(size, selection.fewest()));
            let unscaled = move |values: &[f64]| values.iter().map(|value| value * scale).collect::<Vec<_>>();
            let needed = move |values: &[f64]| selection.needed(&unscaled(values));
            let with_spare = |values: &[f64]| Some(needed(values)? + spare).filter(|&count| count <= values.len());
            let ritz = dense::solve(krylov.projected(), selection.fewest() + spare, with_spare)?;
            let known = needed(&ritz.values);
            let count = known.unwrap_or(ritz.values.len());
            let residuals = krylov.residuals(view(&ritz.vectors).get(.., ..count))?;
            let converged = count_converged(&ritz.values, &residuals);
            if known.is_some() && is_passing {
                rounding = allowed_rounding(&ritz, count, krylov.coupled, selection.mean_value() / scale);
            }
            if converged == count && (known.is_some() || size == order) {
                if size < order && self.may_hide_copies(&ritz.values[..count]) {
                    return Ok(None);
                }
                let vectors = product(krylov.basis(), view(&ritz.vectors).get(.., ..count))?;
                return Ok(Some(Eigenpairs { values: unscaled(&ritz.values[..count]), vectors }));
            }
            match self.limit {
                Limit::GiveUpAt(most) if size >= most => return Ok(None),
                // The pairs converge in order, at about two or three basis vectors each.
                Limit::GiveUpAt(most) => {
                    next_check = most.min(size + (3 * (count - converged)).clamp(size / 10, size / 2).max(self.block));
                }
                Limit::RestartAt(extra) if size >= 2 * count + extra && spare > 0 => {
                    restarts += 1;
                    if restarts > MOST_RESTARTS {
                        return Err(Error::NoConvergence);
                    }
                    krylov.restart(&ritz)?;
                    next_check = krylov.size;
                }
                Limit::RestartAt(_) => next_check = size + size / 32,
            }
        }
    }

    /// Unwanted Ritz vectors that a restart keeps, because they widen the gap to the rest.
    fn spare_for_restart(&self, size: usize, fewest: usize) -> usize {
        match self.limit {
            Limit::RestartAt(extra) if size >= 2 * fewest + extra => extra / 4 + 1,
            _ => 0,
        }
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

fn allowed_residual(value: f64, largest: f64) -> f64 {
    TOLERANCE * value.abs() + f64::EPSILON * largest.abs().max(1.0)
}

fn count_converged(values: &[f64], residuals: &[f64]) -> usize {
    residuals
        .iter()
        .zip(values)
        .take_while(|&(&residual, &value)| residual <= allowed_residual(value, values[0]))
        .count()
}

/// A product's error reaches a pair only through that pair's part in its block. Those parts shrink from block to
/// block, so the later products may be rougher (Simoncini and Szyld, 2003). The last block starts at row `newest`.
fn allowed_rounding(Eigenpairs { values, vectors }: &Eigenpairs, count: usize, newest: usize, mean_value: f64) -> f64 {
    let allowed = |at: usize| {
        // Rounding errors point every way, so the matrix acts on them as its mean eigenvalue does.
        let gain = (mean_value * values[at].abs()).sqrt();
        allowed_residual(values[at], values[0]) / (gain * view(vectors).get(newest.., at).norm_l2())
    };
    (0..count).map(allowed).fold(1.0, f64::min)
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
    /// The matrix in the basis and the pending block; its lower triangle.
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

    /// What the products of these combinations of the basis have along the pending block, which is all they have outside.
    fn outside(&self, combinations: MatRef<f64>) -> Result<Matrix> {
        let coupling = view(&self.projection).get(self.size..self.size + self.pending, self.coupled..self.size);
        product(coupling, combinations.get(self.coupled.., ..))
    }

    fn residuals(&self, ritz_vectors: MatRef<f64>) -> Result<Vec<f64>> {
        Ok(self.outside(ritz_vectors)?.column_iter().map(|column| column.norm()).collect())
    }

    /// Takes the pending block into the basis. Each product fills its own columns of the projection, and no row.
    fn step(&mut self, times: &mut dyn FnMut(&[f64]) -> Result<Matrix>) -> Result<()> {
        let (order, before) = (self.order, self.size);
        self.size += self.pending;
        let mut remainder = times(&self.columns[order * before..order * self.size])?;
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
        let again = project_out(self.basis(), view_mut(&mut remainder))?;
        let own = view(&near).get(before - self.coupled.., ..) + view(&again).get(before.., ..);
        view_mut(&mut self.projection).get_mut(before..self.size, before..self.size).copy_from(own);

        (self.coupled, self.pending) = (before, self.pending.min(order - self.size));
        self.reserve(self.size + self.pending)?;
        let (basis, rest) = self.columns.split_at_mut(order * self.size);
        let next = &mut rest[..order * self.pending];
        next.copy_from_slice(&remainder.as_slice()[..next.len()]);
        lengths.truncate(self.pending);
        finish_block(MatRef::from_column_major_slice(basis, order, self.size), next, lengths)?;
        let coupling =
            product(MatRef::from_column_major_slice(next, order, self.pending).transpose(), view(&remainder))?;
        let place = (self.size..self.size + self.pending, before..self.size);
        view_mut(&mut self.projection).get_mut(place.0, place.1).copy_from(view(&coupling));
        Ok(())
    }

    fn reserve(&mut self, size: usize) -> Result<()> {
        if size > self.projection.nrows() {
            let capacity = (size + size / 2).max(256).min(self.order);
            let (mut columns, mut projection) = (zeroed(self.order, capacity)?, zeros(capacity, capacity)?);
            columns[..self.columns.len()].copy_from_slice(&self.columns);
            projection.view_mut((0, 0), self.projection.shape()).copy_from(&self.projection);
            (self.columns, self.projection) = (columns, projection);
        }
        Ok(())
    }

    /// Replaces the basis by the Ritz vectors, in which the matrix is diagonal (a thick restart).
    fn restart(&mut self, ritz: &Eigenpairs) -> Result<()> {
        let (order, kept) = (self.order, ritz.values.len());
        let (vectors, coupling) = (product(self.basis(), view(&ritz.vectors))?, self.outside(view(&ritz.vectors))?);
        self.columns.copy_within(order * self.size..order * (self.size + self.pending), order * kept);
        self.columns[..order * kept].copy_from_slice(vectors.as_slice());
        self.projection.fill(0.0);
        self.projection.set_partial_diagonal(ritz.values.iter().copied());
        self.projection.view_mut((kept, 0), coupling.shape()).copy_from(&coupling);
        (self.size, self.coupled) = (kept, 0);
        Ok(())
    }
}
