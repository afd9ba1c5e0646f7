//! Probabilistic PCA (Tipping and Bishop, 1999): a Gaussian with the components' variances along them,
//! and one noise variance in all other directions.

use std::f64::consts::{LN_2, PI, TAU};

use crate::images::{Images, Pixel, with_pixels};

/// Each image's log-density, from its `features` and its distance from the subspace.
pub fn log_densities(features: Images, distances: &[f64], variances: &[f64], noise: f64, size: usize) -> Vec<f64> {
    let variances: Vec<f64> = variances.iter().map(|variance| variance.max(noise)).collect();
    let outside = size.saturating_sub(variances.len());
    let (noise_weight, noise_log) = if outside > 0 { (1.0 / noise, outside as f64 * noise.ln()) } else { (0.0, 0.0) };
    let constant = size as f64 * TAU.ln() + variances.iter().map(|variance| variance.ln()).sum::<f64>() + noise_log;
    with_pixels!(features.pixels, values => values.chunks_exact(features.size).zip(distances).map(|(row, distance)| {
        let inside: f64 = row.iter().zip(&variances).map(|(value, variance)| value.wide().powi(2) / variance).sum();
        -0.5 * (constant + inside + distance * distance * noise_weight)
    }).collect())
}

/// The number of components with the greatest evidence (Minka, 2000, equation 30), from all the variances,
/// descending. Each rank's sums extend the last one's, so the whole takes quadratic time.
pub fn likeliest_rank(variances: &[f64], samples: usize) -> usize {
    let (size, n) = (variances.len(), samples as f64);
    // log Γ(i / 2), by Γ(x + 1) = x Γ(x).
    let mut log_gamma = vec![0.0, PI.sqrt().ln(), 0.0];
    (3..=size).for_each(|i| log_gamma.push(log_gamma[i - 2] + ((i - 2) as f64 / 2.0).ln()));

    let (mut prior, mut log_kept, mut log_gaps, mut best) = (0.0, 0.0, 0.0, (f64::NEG_INFINITY, 1));
    for rank in (1..size).take_while(|&rank| variances[rank - 1] > 0.0) {
        let (kept, rest) = variances.split_at(rank);
        let (last, remaining) = (kept[rank - 1], rest.len() as f64);
        let noise = rest.iter().sum::<f64>() / remaining;
        if noise == 0.0 {
            return rank;
        }
        prior += log_gamma[size - rank + 1] - PI.ln() * (remaining + 1.0) / 2.0 - LN_2;
        log_kept += last.ln();
        log_gaps += rest.iter().map(|later| (last - later).ln()).sum::<f64>();
        log_gaps += kept[..rank - 1].iter().map(|earlier| (1.0 / last - 1.0 / earlier).ln()).sum::<f64>();
        let against_noise: f64 = kept.iter().map(|variance| (1.0 / noise - 1.0 / variance).ln()).sum();
        let parameters = (size * rank - rank * (rank + 1) / 2) as f64;
        let log_hessian = log_gaps + remaining * against_noise + parameters * n.ln();
        let likelihood = -n / 2.0 * (log_kept + remaining * noise.ln());
        let evidence = prior + likelihood + TAU.ln() * (parameters + rank as f64) / 2.0
            - (log_hessian + rank as f64 * n.ln()) / 2.0;
        if evidence > best.0 {
            best = (evidence, rank);
        }
    }
    best.1
}
