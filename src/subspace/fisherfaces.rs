//! Fisherfaces: the directions with the largest ratio of between-class to shrunk within-class scatter.
//!
//! They are also those with the largest share `θ` of between-class scatter in the shrunk *total* scatter, which is
//! exact for bytes. One Cholesky factor of it, or of the Gram matrix, leaves an eigenproblem among the people alone.

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::projection::combine;
use crate::eigen::{self, Amount, Eigenpairs, Spectrum, Wanted, fewest_reaching, fix_signs};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Source};
use crate::matrix::{Matrix, strips, update_columns, view, view_mut, zeros};
use crate::moments::{self, ClassMeans, Lines, Sums};
use crate::products::float::{Precision, add_scaled, product};
use crate::products::{Part, triangular};
use crate::{threads, watch};

/// A share that is this near to 0 or to 1 is rounding.
const ROUNDING: f64 = 1e-12;

/// The mean, and the directions with their ratios of between-class to shrunk within-class variance.
/// Each direction is scaled so that the latter (divisor N − 1) is 1 along it. One whose ratio is 0 is zeros.
///
/// `shrinkage` is the ridge over the mean within-class variance in the images' span.
pub fn fit(source: &dyn Source, classes: &[usize], amount: Amount, shrinkage: f64) -> Result<(Vec<f64>, Spectrum)> {
    let Extent { count, size, .. } = source.extent();
    let means = ClassMeans::new(source, classes)?;
    let people = means.counts.len();
    require!(people >= 2, "Fisherfaces learns what tells people apart, so it needs at least 2 people, got 1 class");
    Wanted::from(amount)
        .check(size.min(people - 1), &format!("the smaller of {people} people less one and {size} pixels"))?;
    require!(
        means.scatter_within > 1e-290,
        "Fisherfaces learns how one person's pictures vary, so it needs 2 different pictures of someone"
    );
    let (mean, ridge) = (moments::mean(source)?, shrinkage * means.scatter_within / size.min(count - 1) as f64);
    let singular = || {
        Error::Invalid(format!(
            "the within-class scatter is singular with shrinkage={shrinkage}: raise that, or lower pca_components"
        ))
    };

    // The between-class scatter is `B Bᵀ`, where `B` is the images times one column of weights for each contrast.
    let (contrasts, is_dual) = (contrasts(&means.counts)?, count <= size);
    let (mut factor, mut whitened) = if is_dual {
        (moments::gram(source, &mean, None, Precision::Double)?, contrasts.select_rows(classes))
    } else {
        let mut sums = means.means;
        update_columns(&mut sums, |class, sum| {
            sum.iter_mut().zip(&mean).for_each(|(own, mean)| *own = (*own - mean) * means.counts[class] as f64)
        })?;
        let scatter = Sums::accumulate(source, &[Lines::pixels(size)], Precision::Double)?.finish(0, 1.0)?;
        (scatter, product(view(&sums), view(&contrasts))?)
    };
    watch::stage_at("Finding components", 0.0);
    (0..factor.nrows()).for_each(|at| factor[(at, at)] += ridge);
    triangular::cholesky(view_mut(&mut factor)).map_err(|error| match error {
        Error::NotFinite => singular(),
        other => other,
    })?;
    in_blocks(view_mut(&mut whitened), |block| triangular::solve(view(&factor), block))?;

    // Through the Gram matrix these eigenvalues are θ − 1, which keeps the digits of a θ near 1.
    let mut among = zeros(people - 1, people - 1)?;
    let sign = if is_dual { -ridge } else { 1.0 };
    add_scaled(view_mut(&mut among), sign, view(&whitened).transpose(), view(&whitened), Part::Lower)?;
    let Eigenpairs { values, vectors } = eigen::largest(view(&among), size.min(people - 1))?;
    let split = |&value: &f64| if is_dual { (1.0 + value, -value) } else { (value, 1.0 - value) };
    let shares: Vec<(f64, f64)> = values.iter().map(split).collect();
    if shares[0].1 <= ROUNDING {
        return Err(singular());
    }
    let rank = shares.iter().take_while(|(between, _)| *between > ROUNDING).count();
    require!(rank > 0, "everybody has the same mean image, so nothing tells them apart");
    let mut ratios: Vec<f64> = shares[..rank].iter().map(|(between, within)| between / within).collect();
    let total = ratios.iter().sum();
    let kept = match amount {
        Amount::Count(count) => count,
        Amount::Fraction(fraction) => fewest_reaching(&ratios, fraction, total).unwrap_or(rank),
        Amount::Rank => rank,
    };
    ratios.resize(kept, 0.0);

    let mut vectors = product(view(&whitened), view(&vectors).get(.., ..kept))?;
    update_columns(&mut vectors, |at, vector| {
        let scale = if at < rank { ((count - 1) as f64 / (shares[at].0 * shares[at].1)).sqrt() } else { 0.0 };
        vector.iter_mut().for_each(|value| *value *= scale);
    })?;
    // Read backwards, the transposed factor is a lower triangle too.
    let upper = view(&factor).transpose().reverse_rows_and_cols();
    in_blocks(view_mut(&mut vectors), |block| triangular::solve(upper, block.reverse_rows_mut()))?;
    if is_dual {
        let loadings = std::mem::replace(&mut vectors, zeros(size, kept)?);
        combine(source, (&mean, None), loadings.as_slice(), Precision::Double, view_mut(&mut vectors))?;
    }
    fix_signs(&mut vectors)?;
    Ok((mean, Spectrum { values: ratios, vectors, total }))
}

/// A weight for each class in each of its contrasts. Given to each image, they are orthonormal and sum to zero.
fn contrasts(counts: &[usize]) -> Result<Matrix> {
    let (mut weights, mut before) = (zeros(counts.len(), counts.len() - 1)?, counts[0] as f64);
    // Helmert's: each class against all those before it.
    for (at, &own) in counts[1..].iter().enumerate() {
        let own = own as f64;
        let scale = (before * own / (before + own)).sqrt();
        weights.view_mut((0, at), (at + 1, 1)).fill(-scale / before);
        weights[(at + 1, at)] = scale / own;
        before += own;
    }
    Ok(weights)
}

fn in_blocks(mut vectors: MatMut<f64>, solve: impl Fn(MatMut<f64>) -> Result<()> + Sync) -> Result<()> {
    threads::for_each(strips(vectors.rb_mut().transpose_mut(), 48), |(_, rows)| solve(rows.transpose_mut()))
}
