//! Leading eigenpairs of a tridiagonal matrix, each at a cost linear in its order.

use std::ops::Range;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{ColRef, Par};

use super::orthogonal::orthonormalize;
use super::sturm::{self, TINY};
use crate::error::{Error, Result};
use crate::matrix::{Matrix, copy_of, pieces, view, view_mut, zeros};
use crate::memory::{ensure_available, scratch};
use crate::products::vectors::dot;
use crate::simd::vectorized;
use crate::threads;

/// Vectors found side by side.
const LANES: usize = 8;
type Lanes = [f64; LANES];
/// From this order, divide and conquer outlasts the pause that an interruption may take.
const LONG: usize = 1500;

#[derive(Clone)]
pub(super) struct Tridiagonal {
    pub diagonal: Vec<f64>,
    /// Entry `i` joins rows `i` and `i + 1`; the last is zero.
    pub beside: Vec<f64>,
}

impl Tridiagonal {
    /// Gershgorin's bound on the eigenvalues' magnitudes.
    fn radius(&self) -> f64 {
        let above = std::iter::once(&0.0).chain(&self.beside);
        let rows = self.diagonal.iter().zip(&self.beside).zip(above);
        rows.map(|((d, below), above)| d.abs() + below.abs() + above.abs()).fold(0.0, f64::max)
    }

    /// The eigenvalues at these places in descending order.
    pub fn values(&self, places: Range<usize>) -> Result<Vec<f64>> {
        sturm::values(&self.diagonal, &self.beside, self.radius(), places)
    }

    /// The vectors of the leading eigenvalues, `values`.
    pub fn vectors(&self, values: &[f64]) -> Result<Matrix> {
        let (n, rounding) = (self.diagonal.len(), f64::EPSILON * self.radius());
        // Equal eigenvalues would give one vector twice.
        if values.array_windows().all(|[larger, smaller]| larger - smaller > rounding) {
            let mut vectors = zeros(n, values.len())?;
            let per_task = 4096usize.div_ceil(n).next_multiple_of(LANES);
            let tasks = vectors.as_mut_slice().chunks_mut(per_task * n).zip(values.chunks(per_task));
            threads::for_each_with(tasks, |buffer: &mut Vec<[Lanes; 4]>, (vectors, values)| {
                let factors = scratch(buffer, n)?;
                vectorized!(for (vectors, values) in vectors.chunks_mut(LANES * n).zip(values.chunks(LANES)) {
                    self.twisted_vectors(values, factors, vectors);
                });
                Ok(())
            })?;
            let straightened = match self.straighten(values, vectors.as_mut_slice()) {
                Err(Error::NoConvergence) => false,
                outcome => outcome.map(|()| true)?,
            };
            let allowed = (16.0 + 2.0 * (n as f64).sqrt()) * rounding;
            let mut residual = vec![0.0; n];
            let mut pairs = vectors.as_slice().chunks(n).zip(values);
            if straightened
                && pairs.all(|(vector, &value)| vectorized!(self.residual(value, vector, &mut residual)) <= allowed)
            {
                return Ok(vectors);
            }
        }
        let (matrix, count) = (self.clone(), values.len());
        let work = move || matrix.divide_and_conquer(count);
        if n >= LONG { threads::abandonable(work) } else { work() }
    }

    /// Two vectors lean towards each other by at most the sum of their residuals over the gap between their
    /// eigenvalues. So only those of close eigenvalues are made orthogonal, which costs no accuracy.
    fn straighten(&self, values: &[f64], vectors: &mut [f64]) -> Result<()> {
        let n = self.diagonal.len();
        let mut room = vec![0.0; n];
        // The gap beyond which a vector's share of that is within `n` roundings.
        let reach = |(vector, &value): (&[f64], &f64)| {
            vectorized!(self.residual(value, vector, &mut room) / dot(vector, vector).sqrt())
                / (n as f64 * f64::EPSILON)
        };
        let reaches: Vec<f64> = vectors.chunks(n).zip(values).map(reach).collect();
        for block in pieces(0..values.len(), 48) {
            let top = block.clone().map(|j| values[j] + reaches[j]).fold(f64::MIN, f64::max);
            let first = (0..block.start).find(|&i| values[i] - reaches[i] <= top).unwrap_or(block.start);
            orthonormalize(&mut vectors[first * n..block.end * n], n, block.start - first)?;
        }
        Ok(())
    }

    /// Factors `T − value` from both ends, and solves outwards from the row where the two meet
    /// best (Dhillon and Parlett's twisted factorisation).
    #[inline(always)]
    fn twisted_vectors(&self, values: &[f64], factors: &mut [[Lanes; 4]], vectors: &mut [f64]) {
        const DOWN_PIVOT: usize = 0;
        const DOWN_RATIO: usize = 1;
        const UP_LOSS: usize = 2;
        const UP_RATIO: usize = 3;
        let (n, mut shifts) = (factors.len(), [values[0]; LANES]);
        shifts[..values.len()].copy_from_slice(values);
        // One row of a factorisation: its pivots and ratios. `losses` moves on to the next row.
        let eliminate = |diagonal: f64, coupling: f64, losses: &mut Lanes| {
            let (mut pivots, mut ratios) = (shifts, shifts);
            for at in 0..LANES {
                let pivot = diagonal - shifts[at] - losses[at];
                pivots[at] = if pivot.abs() < TINY { TINY } else { pivot };
                ratios[at] = coupling / pivots[at];
                losses[at] = ratios[at] * coupling;
            }
            (pivots, ratios)
        };
        let (mut down_losses, mut up_losses) = ([0.0; LANES], [0.0; LANES]);
        for (i, j) in (0..n).zip((0..n).rev()) {
            (factors[i][DOWN_PIVOT], factors[i][DOWN_RATIO]) =
                eliminate(self.diagonal[i], self.beside[i], &mut down_losses);
            factors[j][UP_LOSS] = up_losses;
            factors[j][UP_RATIO] =
                eliminate(self.diagonal[j], if j > 0 { self.beside[j - 1] } else { 0.0 }, &mut up_losses).1;
        }
        let (mut least, mut twists) = ([f64::INFINITY; LANES], [0; LANES]);
        for (i, row) in factors.iter().enumerate() {
            for at in 0..LANES {
                let mismatch = (row[DOWN_PIVOT][at] - row[UP_LOSS][at]).abs();
                (least[at], twists[at]) = if mismatch < least[at] { (mismatch, i) } else { (least[at], twists[at]) };
            }
        }
        for (at, (vector, twist)) in vectors.chunks_exact_mut(n).zip(std::hint::black_box(twists)).enumerate() {
            let rows = vector.iter_mut().zip(&*factors);
            spread(rows.take(twist).rev().map(|(entry, row)| (entry, row[DOWN_RATIO][at])));
            spread(vector.iter_mut().zip(&*factors).skip(twist + 1).map(|(entry, row)| (entry, row[UP_RATIO][at])));
            vector[twist] = 1.0;
        }
    }

    #[inline(always)]
    fn residual(&self, value: f64, vector: &[f64], out: &mut [f64]) -> f64 {
        out.iter_mut().zip(&self.diagonal).zip(vector).for_each(|((out, d), x)| *out = (d - value) * x);
        out.iter_mut().zip(&self.beside).zip(&vector[1..]).for_each(|((out, e), x)| *out += e * x);
        out[1..].iter_mut().zip(&self.beside).zip(vector).for_each(|((out, e), x)| *out += e * x);
        dot(out, out).sqrt()
    }

    /// faer's solver finds all the vectors, at cubic cost, but copes with any cluster.
    fn divide_and_conquer(&self, count: usize) -> Result<Matrix> {
        let n = self.diagonal.len();
        let room = evd::self_adjoint_evd_scratch::<f64>(n, ComputeEigenvectors::Yes, Par::Seq, Default::default());
        let bytes = room.size_bytes() as f64;
        ensure_available(bytes)?;
        let mut memory = MemBuffer::try_new(room).map_err(|_| Error::OutOfMemory { bytes })?;
        let (mut ascending, mut all) = (vec![0.0; n], zeros(n, n)?);
        // faer judges convergence against the diagonal, and fails where that is zero or tiny. A shift
        // lifts the diagonal and leaves the vectors as they are.
        let shift = 2.0 * self.radius().max(1.0);
        let diagonal: Vec<f64> = self.diagonal.iter().map(|entry| entry + shift).collect();
        let solved = evd::tridiagonal_self_adjoint_evd(
            ColRef::from_slice(&diagonal).as_diagonal(),
            ColRef::from_slice(&self.beside).as_diagonal(),
            DiagMut::from_slice_mut(&mut ascending),
            Some(view_mut(&mut all)),
            Par::Seq,
            MemStack::new(&mut memory),
            Default::default(),
        );
        if solved.is_err() || !view(&all).is_all_finite() {
            return Err(Error::NoConvergence);
        }
        copy_of(view(&all).reverse_cols().get(.., ..count))
    }
}

/// Sets each entry to minus its ratio times the one before, starting from 1.
#[inline(always)]
fn spread<'a>(entries: impl Iterator<Item = (&'a mut f64, f64)>) {
    let mut value = 1.0f64;
    for (entry, ratio) in entries {
        value *= -ratio;
        // Tails are cut off before they become subnormal numbers, which are slow in every later product.
        if value.abs() < 1e-250 {
            break;
        }
        *entry = if value.abs() < 1e-50 { 0.0 } else { value };
    }
}
