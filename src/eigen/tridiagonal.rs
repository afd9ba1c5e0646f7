//! Leading eigenpairs of a tridiagonal matrix, each at a cost linear in its order.

use std::ops::Range;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{ColRef, Par};

use super::orthogonal::orthonormalize;
use crate::error::{Error, Result};
use crate::matrix::{Matrix, copy_of, view, view_mut, zeros};
use crate::memory::{ensure_available, scratch};
use crate::products::vectors::dot;
use crate::simd::vectorized;
use crate::threads;

/// Eigenvalues bisected side by side, enough to hide the latency of a division.
const BATCH: usize = 32;
/// Stands in for a zero pivot or coupling; the matrix is scaled to about 1.
const TINY: f64 = 1e-100;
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
        let (mut values, radius) = (vec![0.0; places.len()], self.radius());
        let squares: Vec<f64> = std::iter::once(&0.0).chain(&self.beside).map(|e| (e * e).max(TINY * TINY)).collect();
        threads::for_each(values.chunks_mut(BATCH).zip(places.step_by(BATCH)), |(values, first)| {
            match values.len() {
                ..=8 => vectorized!(self.bisect::<8>(&squares, radius, first, values)),
                _ => vectorized!(self.bisect::<BATCH>(&squares, radius, first, values)),
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// Sturm's count: `T − x` has as many negative pivots as eigenvalues below `x`. A zero pivot
    /// gives an infinite one next, which IEEE arithmetic carries through correctly.
    #[inline(always)]
    fn bisect<const N: usize>(&self, squares: &[f64], radius: f64, first: usize, values: &mut [f64]) {
        let (mut low, mut high) = ([-radius; N], [radius; N]);
        // Small eigenvalues are refined past the rounding of the largest, which their vectors need.
        let open = |low: f64, high: f64| high - low > 2.0 * f64::EPSILON * high.abs().max(1e-3 * radius);
        while (0..values.len()).any(|at| open(low[at], high[at])) {
            let middle: [f64; N] = std::array::from_fn(|at| 0.5 * (low[at] + high[at]));
            let (mut pivots, mut below) = ([1.0; N], [0u64; N]);
            for (d, square) in self.diagonal.iter().zip(squares) {
                for at in 0..N {
                    pivots[at] = (d - middle[at]) - square / pivots[at];
                    below[at] += pivots[at].to_bits() >> 63;
                }
            }
            for (at, &below) in std::hint::black_box(&below).iter().enumerate() {
                // A closed interval stays as it is, so a value does not depend on its batch.
                if open(low[at], high[at]) {
                    let above = self.diagonal.len() - below as usize;
                    *if above > first + at { &mut low[at] } else { &mut high[at] } = middle[at];
                }
            }
        }
        values.iter_mut().enumerate().for_each(|(at, value)| *value = 0.5 * (low[at] + high[at]));
    }

    /// The vectors of the leading eigenvalues, `values`.
    pub fn vectors(&self, values: &[f64]) -> Result<Matrix> {
        let (n, rounding) = (self.diagonal.len(), f64::EPSILON * self.radius());
        // Equal eigenvalues would give one vector twice.
        if values.windows(2).all(|pair| pair[0] - pair[1] > rounding) {
            let mut vectors = zeros(n, values.len())?;
            let per_task = 4096usize.div_ceil(n);
            let tasks = vectors.as_mut_slice().chunks_mut(per_task * n).zip(values.chunks(per_task));
            threads::for_each_with(tasks, |buffer: &mut Vec<[f64; 4]>, (vectors, values)| {
                let factors = scratch(buffer, n)?;
                vectors
                    .chunks_mut(n)
                    .zip(values)
                    .for_each(|(vector, &value)| self.twisted_vector(value, factors, vector));
                Ok(())
            })?;
            // Close eigenvalues' vectors lean towards each other. Straightening them costs no accuracy.
            let straightened = match orthonormalize(vectors.as_mut_slice(), n, 0) {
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

    /// Factors `T − value` from both ends, and solves outwards from the row where the two meet
    /// best (Dhillon and Parlett's twisted factorisation).
    fn twisted_vector(&self, value: f64, factors: &mut [[f64; 4]], vector: &mut [f64]) {
        const DOWN_PIVOT: usize = 0;
        const DOWN_RATIO: usize = 1;
        const UP_LOSS: usize = 2;
        const UP_RATIO: usize = 3;
        let n = vector.len();
        let nonzero = |pivot: f64| if pivot.abs() < TINY { TINY } else { pivot };
        let (mut down_loss, mut up_loss) = (0.0, 0.0);
        for (i, j) in (0..n).zip((0..n).rev()) {
            let pivot = nonzero(self.diagonal[i] - value - down_loss);
            (factors[i][DOWN_PIVOT], factors[i][DOWN_RATIO]) = (pivot, self.beside[i] / pivot);
            down_loss = factors[i][DOWN_RATIO] * self.beside[i];
            let coupling = if j > 0 { self.beside[j - 1] } else { 0.0 };
            (factors[j][UP_LOSS], factors[j][UP_RATIO]) =
                (up_loss, coupling / nonzero(self.diagonal[j] - value - up_loss));
            up_loss = factors[j][UP_RATIO] * coupling;
        }
        let mismatch = |row: &[f64; 4]| (row[DOWN_PIVOT] - row[UP_LOSS]).abs().to_bits();
        let twist = (0..n).min_by_key(|&i| mismatch(&factors[i])).unwrap_or(0);
        // Tails are cut off before they become subnormal numbers, which are slow in every later product.
        let mut spread = |rows: &mut dyn Iterator<Item = usize>, ratio: usize| {
            let mut entry = 1.0f64;
            for i in rows {
                entry *= -factors[i][ratio];
                if entry.abs() < 1e-250 {
                    break;
                }
                vector[i] = if entry.abs() < 1e-50 { 0.0 } else { entry };
            }
        };
        spread(&mut (0..twist).rev(), DOWN_RATIO);
        spread(&mut (twist + 1..n), UP_RATIO);
        vector[twist] = 1.0;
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
