//! The dense solver: nalgebra for small matrices, faer for the rest.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::{householder, qr};
use faer::{ColRef, MatRef};
use faer::{Conj, Par};

use super::Eigenpairs;
use crate::error::{Error, Result};
use crate::matrix::{Matrix, copy_of, ensure_available, mirror, view, view_mut, zeros};
use crate::products::kernels::vectorized;
use crate::products::vectors::largest_magnitude;
use crate::threads;

/// nalgebra's unblocked solver is the faster up to here.
const SMALL: usize = 48;
/// From here a solve outlasts the pause that an interruption may take.
const LONG: usize = 1200;

/// The leading eigenpairs; `needed` says how many, given all the values in descending order.
pub(super) fn solve(lower: MatRef<f64>, needed: impl Fn(&[f64]) -> usize + Send + 'static) -> Result<Eigenpairs> {
    let order = lower.nrows();
    let mut matrix = zeros(order, order)?;
    view_mut(&mut matrix).copy_from_triangular_lower(lower);
    // Both libraries square the entries. Dividing by a power of two loses nothing.
    let largest = vectorized!(largest_magnitude(matrix.as_slice()));
    if !largest.is_finite() {
        return Err(Error::NotFinite);
    }
    let scale = 2f64.powi(largest.max(f64::MIN_POSITIVE).log2().floor().min(1023.0) as i32);
    matrix *= 1.0 / scale;

    let work = move || {
        let keep = |ascending: &[f64]| {
            let mut values: Vec<f64> = ascending.iter().rev().map(|value| value * scale).collect();
            values.truncate(needed(&values));
            values
        };
        match (order <= SMALL).then(|| with_nalgebra(&matrix, keep)).flatten() {
            Some(pairs) => Ok(pairs),
            None => with_faer(matrix, keep),
        }
    };
    if order >= LONG { threads::abandonable(work) } else { work() }
}

/// `None` if the result fails its check, as it can on rank-deficient input.
fn with_nalgebra(lower: &Matrix, keep: impl Fn(&[f64]) -> Vec<f64>) -> Option<Eigenpairs> {
    let order = lower.nrows();
    let mut full = lower.clone();
    mirror(view_mut(&mut full));
    let solved = full.clone().try_symmetric_eigen(f64::EPSILON, 30 * order)?;
    let residual = (solved.recompose() - &full).norm();
    (residual <= 8.0 * f64::EPSILON * (order as f64).sqrt() * full.norm()).then(|| {
        let mut ranking: Vec<usize> = (0..order).collect();
        ranking.sort_by(|&a, &b| solved.eigenvalues[a].total_cmp(&solved.eigenvalues[b]));
        let values = keep(solved.eigenvalues.select_rows(&ranking).as_slice());
        ranking.reverse();
        Eigenpairs { vectors: solved.eigenvectors.select_columns(&ranking[..values.len()]), values }
    })
}

/// faer's three stages, called one by one so that only the kept vectors are transformed back.
fn with_faer(mut matrix: Matrix, keep: impl Fn(&[f64]) -> Vec<f64>) -> Result<Eigenpairs> {
    let n = matrix.nrows();
    let room = evd::self_adjoint_evd_scratch::<f64>(n, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    let bytes = room.size_bytes() as f64;
    ensure_available(bytes)?;
    let mut memory = MemBuffer::try_new(room).map_err(|_| Error::OutOfMemory { bytes })?;
    let stack = MemStack::new(&mut memory);

    let mut reflectors = zeros(qr::no_pivoting::factor::recommended_block_size::<f64>(n, n), n - 1)?;
    evd::tridiag::tridiag_in_place(
        view_mut(&mut matrix),
        view_mut(&mut reflectors),
        Par::Seq,
        stack,
        Default::default(),
    );

    let beside: Vec<f64> = (0..n).map(|i| matrix.get((i + 1, i)).copied().unwrap_or(0.0)).collect();
    let (mut ascending, mut all) = (vec![0.0; n], zeros(n, n)?);
    evd::tridiagonal_self_adjoint_evd(
        view(&matrix).diagonal(),
        ColRef::from_slice(&beside).as_diagonal(),
        DiagMut::from_slice_mut(&mut ascending),
        Some(view_mut(&mut all)),
        Par::Seq,
        stack,
        Default::default(),
    )
    .map_err(|_| Error::NoConvergence)?;

    let values = keep(&ascending);
    let mut vectors = copy_of(view(&all).reverse_cols().get(.., ..values.len()))?;
    householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
        view(&matrix).get(1.., ..n - 1),
        view(&reflectors),
        Conj::No,
        view_mut(&mut vectors).get_mut(1.., ..),
        Par::Seq,
        stack,
    );
    if !vectorized!(largest_magnitude(vectors.as_slice())).is_finite() {
        return Err(Error::NoConvergence);
    }
    Ok(Eigenpairs { values, vectors })
}
