//! Principal component pursuit (Candès, Li, Ma and Wright, 2011): `M = L + S` with the least `‖L‖* + λ‖S‖₁`,
//! by the inexact augmented Lagrangian method (Lin, Chen and Ma, 2010).
//!
//! With multipliers `Y` and a penalty `μ`, `L` is `X = M − S + Y/μ` with its singular values shrunk by `1/μ`.
//! All that a round needs follows from `X` and its Gram matrix, so each round is one pass over `X` alone.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef};

use crate::eigen;
use crate::error::{Error, Result, require};
use crate::images::{Images, Pixel, with_pixels};
use crate::matrix::{Matrix, pieces, strips, view, view_mut, zeros};
use crate::memory::{ensure_available, scratch, zeroed};
use crate::products::float::{Precision, add_product, product, serial};
use crate::products::vectors::largest_magnitude;
use crate::products::{Centred, Part};
use crate::simd::{prefetch, vectorized};
use crate::{threads, watch};

/// The first penalty, over the largest singular value, and its growth in a round. Both are Lin's.
const FIRST_PENALTY: f64 = 1.25;
const GROWTH: f64 = 1.5;
/// The pursuit ends when `‖M − L − S‖` is this share of `‖M‖`. A Gram matrix resolves little less.
const TOLERANCE: f64 = 1e-7;
/// The residual is at most `2λ√(ND)/μ`, so half as many rounds reach the tolerance at any size.
const MOST_ROUNDS: usize = 200;
/// Pixels in a strip. With some dozens of images, it and the next stay in the second-level cache.
const STRIP: usize = 96;
const MOST_SHARES: usize = 16;

/// One image a column.
pub struct Separated {
    pub low_rank: Matrix,
    pub sparse: Matrix,
    pub rounds: usize,
}

/// A run of pixels of all the images, which one thread works on.
struct Share {
    pixels: Range<usize>,
    /// `X`, strip after strip.
    state: Vec<f64>,
    gram: Matrix,
    residual_square: f64,
}

/// Shrinking the singular values of `X` multiplies it by these, one after the other.
struct Shrinkage(Vec<Matrix>);

/// `weight` is λ. It is quickest with no more images than pixels; the problem is the same for the transpose.
pub fn separate(images: Images, weight: f64) -> Result<Separated> {
    let (count, size) = (images.count, images.size);
    require!(count >= 1 && weight > 0.0, "pursuit needs images and a positive weight");
    ensure_available(8.0 * count as f64 * (3.0 * size as f64 + 4.0 * count as f64))?;
    let (mut gram, operand) = (zeros(count, count)?, Centred::from(images).by_image());
    watch::stage_at("Separating", 0.0);
    add_product(Precision::Double, view_mut(&mut gram), &operand, &operand, Part::Lower)?;
    let (norm, spectral) = (gram.trace().sqrt(), eigen::principal(view(&gram), eigen::Amount::Count(1).into(), 1)?);
    let spectral = spectral.values[0].sqrt();

    // The first multipliers are the largest multiple of `M` that is feasible in the dual problem, and `S` is 0.
    let peak = with_pixels!(images.pixels, pixels => vectorized!(largest_magnitude(pixels)));
    let mut threshold = spectral / FIRST_PENALTY;
    let start = 1.0 + threshold / spectral.max(peak / weight);
    let mut shares = Share::all(images, start)?;
    gram *= start * start;

    for round in 1..=MOST_ROUNDS {
        let shrinkage = Shrinkage::new(view(&gram), threshold)?;
        // Until then the rounds are alike, so the pace of the penalty is that of the work.
        watch::stage_at("Separating", (round as f64 * GROWTH.ln() / -TOLERANCE.ln()).min(1.0));
        threshold /= GROWTH;
        threads::for_each_with(&mut shares, |buffers, share| {
            share.advance(images, &shrinkage, weight * threshold, buffers)
        })?;
        gram.fill(0.0);
        shares.iter().for_each(|share| gram += &share.gram);
        if shares.iter().map(|share| share.residual_square).sum::<f64>().sqrt() <= TOLERANCE * norm {
            let shrinkage = Shrinkage::new(view(&gram), threshold)?;
            let [low_rank, sparse] = finish(&shares, images, &shrinkage, weight * threshold / GROWTH)?;
            return Ok(Separated { low_rank, sparse, rounds: round + 1 });
        }
    }
    Err(Error::NoConvergence)
}

impl Shrinkage {
    fn new(gram: MatRef<f64>, threshold: f64) -> Result<Self> {
        let eigen::Eigenpairs { values, vectors } = eigen::above(gram, threshold * threshold)?;
        let mut back = vectors.transpose();
        for (mut row, value) in back.row_iter_mut().zip(values) {
            row *= 1.0 - threshold / value.sqrt().max(threshold);
        }
        let is_thin = 2 * vectors.ncols() <= vectors.nrows();
        Ok(Self(if is_thin { vec![vectors, back] } else { vec![product(view(&vectors), view(&back))?] }))
    }

    /// `L`, for one strip of `X`.
    fn apply<'a>(&self, strip: &[f64], [out, between]: &'a mut [Vec<f64>; 2]) -> Result<&'a [f64]> {
        let height = strip.len() / self.0[0].nrows();
        let times = |values: &[f64], factor: &Matrix, out: &mut [f64]| {
            let values = MatRef::from_column_major_slice(values, height, factor.nrows());
            let out = MatMut::from_column_major_slice_mut(out, height, factor.ncols());
            serial(out, Accum::Replace, values, view(factor), 1.0, Part::All);
        };
        let out = scratch(out, strip.len())?;
        if let [first, second] = &self.0[..] {
            let between = scratch(between, height * first.ncols())?;
            times(strip, first, between);
            times(between, second, out);
        } else {
            times(strip, &self.0[0], out);
        }
        Ok(out)
    }
}

impl Share {
    /// With `X` as this multiple of `M`. Each share has a Gram matrix of its own, which is no larger than its pixels.
    fn all(images: Images, multiple: f64) -> Result<Vec<Self>> {
        let (count, size) = (images.count, images.size);
        let length = size.div_ceil((size / count).clamp(2, MOST_SHARES)).next_multiple_of(STRIP);
        let blank = |pixels: Range<usize>| {
            Ok(Self { state: Vec::new(), gram: zeros(count, count)?, pixels, residual_square: 0.0 })
        };
        let mut shares = pieces(0..size, length).map(blank).collect::<Result<Vec<_>>>()?;
        let weights = vec![multiple; count];
        let data = Centred::from(images).weighted(Some(&weights));
        threads::for_each(&mut shares, |share| {
            share.state = zeroed(share.pixels.len(), count)?;
            for (pixels, strip) in pieces(share.pixels.clone(), STRIP).zip(share.state.chunks_mut(STRIP * count)) {
                for (image, run) in strip.chunks_exact_mut(pixels.len()).enumerate() {
                    data.fetch(image * size + pixels.start, run);
                }
            }
            Ok(())
        })?;
        Ok(shares)
    }

    /// One round. `limit` is the next `λ/μ`.
    fn advance(
        &mut self,
        images: Images,
        shrinkage: &Shrinkage,
        limit: f64,
        buffers: &mut [Vec<f64>; 2],
    ) -> Result<()> {
        self.gram.fill(0.0);
        let mut squares = [0.0; STRIP];
        let mut strips = self.state.chunks_mut(STRIP * images.count).peekable();
        for pixels in pieces(self.pixels.clone(), STRIP) {
            let Some(strip) = strips.next() else { break };
            // The next strip arrives, a run at a time, while this one is updated.
            let mut next = strips.peek().map_or(&[][..], |next| next).chunks(STRIP);
            with_pixels!(images.pixels, all => all.chunks_exact(images.size).for_each(|image| prefetch(&image[pixels.clone()])));
            let (low_rank, height) = (shrinkage.apply(strip, buffers)?, pixels.len());
            with_pixels!(images.pixels, all => vectorized!({
                let runs = strip.chunks_exact_mut(height).zip(low_rank.chunks_exact(height));
                for ((state, low_rank), image) in runs.zip(all.chunks_exact(images.size)) {
                    prefetch(next.next().unwrap_or_default());
                    let entries = state.iter_mut().zip(low_rank).zip(&image[pixels.clone()]).zip(&mut squares);
                    for (((state, &low_rank), pixel), square) in entries {
                        let residual = left_over(pixel.wide(), *state, low_rank, limit);
                        *square += residual * residual;
                        *state = low_rank + residual + (*state - low_rank) * (1.0 / GROWTH);
                    }
                }
            }));
            let strip = MatRef::from_column_major_slice(strip, height, images.count);
            serial(view_mut(&mut self.gram), Accum::Add, strip.transpose(), strip, 1.0, Part::Lower);
            watch::checkpoint()?;
        }
        self.residual_square = squares.iter().sum();
        Ok(())
    }
}

/// `S`: what is beyond the limit in `M − L + Y/μ`. The new `Y/μ` is `X − L`, at the grown penalty.
#[inline(always)]
fn outlier(pixel: f64, state: f64, low_rank: f64, limit: f64) -> f64 {
    let excess = pixel - low_rank + (state - low_rank) * (1.0 / GROWTH);
    // Unlike `clamp`, these comparisons vectorise.
    let below = if excess < limit { excess } else { limit };
    excess - if below > -limit { below } else { -limit }
}

/// `M − L − S`.
#[inline(always)]
fn left_over(pixel: f64, state: f64, low_rank: f64, limit: f64) -> f64 {
    pixel - low_rank - outlier(pixel, state, low_rank, limit)
}

/// The last round, which writes `L` and `S` out.
fn finish(shares: &[Share], images: Images, shrinkage: &Shrinkage, limit: f64) -> Result<[Matrix; 2]> {
    let mut parts = [zeros(images.size, images.count)?, zeros(images.size, images.count)?];
    let [low_rank, sparse] = parts.each_mut().map(|part| strips(view_mut(part), STRIP));
    let states: Vec<_> = shares.iter().flat_map(|share| share.state.chunks(STRIP * images.count)).collect();
    let tasks = states.into_iter().zip(low_rank).zip(sparse);
    threads::for_each_with(tasks, |buffers, ((strip, (pixels, mut low_rank_out)), (_, sparse))| {
        let (low_rank, height) = (shrinkage.apply(strip, buffers)?, pixels.len());
        low_rank_out.copy_from(MatRef::from_column_major_slice(low_rank, height, images.count));
        let runs = strip.chunks_exact(height).zip(low_rank.chunks_exact(height));
        for (image, (column, (state, low_rank))) in sparse.col_iter_mut().zip(runs).enumerate() {
            let out = crate::matrix::contiguous(column);
            Centred::from(images).fetch(image * images.size + pixels.start, out);
            vectorized!(for ((out, &state), &low_rank) in out.iter_mut().zip(state).zip(low_rank) {
                *out = outlier(*out, state, low_rank, limit);
            });
        }
        Ok(())
    })?;
    Ok(parts)
}
