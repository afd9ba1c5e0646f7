//! 2DPCA-L1 (Li, Pang and Yuan, 2010): one direction after another, each with the largest sum of the absolute
//! projections of the images' rows, by Kwak's iteration. A direction becomes the sum of the rows, each with the sign
//! of its projection, until no sign changes.
//!
//! A row's sign cannot change before the direction has moved as far as the row's cosine with it. So each step looks
//! only at the rows that are due, and gives what a step over all of them would.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use nalgebra::DVector;

use crate::eigen::orthogonal::orthonormalize;
use crate::eigen::{self, Amount, Spectrum, Wanted, fewest_reaching, fix_signs};
use crate::error::{Result, require};
use crate::images::{Images, Pixel, with_pixels};
use crate::matrix::{Matrix, mirror, pieces, view, view_mut};
use crate::memory::zeroed;
use crate::moments::{Lines, Sums};
use crate::products::float::Precision;
use crate::products::vectors::{LANES, Lanes, dot};
use crate::simd::vectorized;
use crate::{threads, watch};

type Vector = DVector<f64>;

/// Pixels that are worth a task of their own, and the most tasks.
const CHUNK_SIZE: usize = 1 << 18;
const MOST_SHARES: usize = 16;
/// Rows whose due distances are compared at once.
const BATCH: usize = 32;

/// The rows of a run of images, which one thread works on.
struct Share<'a> {
    images: Images<'a>,
    /// For each row: the length of the direction's path at which its sign may change.
    due: Vec<f64>,
    is_negative: Vec<bool>,
    /// One over its length, without its parts along the earlier directions.
    reach: Vec<f64>,
    squares: Vec<f64>,
    /// What the last step added to the signed sum.
    change: Vector,
}

/// The mean image, and the directions with the variances along them (divisor N). `rows` says how wide the images are.
pub fn fit(images: Images, rows: Lines, amount: Amount) -> Result<(Vec<f64>, Spectrum)> {
    require!(images.count >= 2, "a fit needs at least 2 images, got {} sample(s)", images.count);
    Wanted::from(amount).check(rows.width, "the length of that side of the images")?;
    let sums = Sums::accumulate(&images, &[rows], Precision::Double)?;
    let spectrum = directions(images, &sums.mean(), sums.finish(0, images.count as f64)?, amount)?;
    Ok((sums.mean(), spectrum))
}

/// Each direction starts from the principal one of what the earlier ones leave.
fn directions(images: Images, mean: &[f64], mut scatter: Matrix, amount: Amount) -> Result<Spectrum> {
    let (width, total) = (scatter.nrows(), scatter.trace());
    let first = eigen::principal(view(&scatter), Amount::Count(1).into(), width)?.values[0];
    mirror(view_mut(&mut scatter));
    let mut shares = Share::all(images, width)?;
    let (mut values, mut basis) = (Vec::new(), Matrix::zeros(width, 0));
    let most = if let Amount::Count(count) = amount { count } else { width };
    while values.len() < most {
        let start = eigen::largest(view(&scatter), 1)?;
        if start.values[0] <= first * f64::EPSILON * width.max(64) as f64 {
            break;
        }
        watch::stage_at("Finding components", values.len() as f64 / most as f64);
        let direction = climb(&mut shares, mean, &basis, start.vectors.column(0).into())?;
        // The scatter of the rows without their parts along it.
        let along = &scatter * &direction;
        values.push(along.dot(&direction));
        let half = along - &direction * (values[values.len() - 1] / 2.0);
        scatter.ger(-1.0, &half, &direction, 1.0);
        scatter.ger(-1.0, &direction, &half, 1.0);
        basis.extend([direction]);
        if matches!(amount, Amount::Fraction(fraction) if fewest_reaching(&values, fraction, total).is_some()) {
            break;
        }
    }
    if let Amount::Count(count) = amount {
        basis.resize_horizontally_mut(count, 0.0);
        orthonormalize(basis.as_mut_slice(), width, values.len())?;
        values.resize(count, 0.0);
    }
    fix_signs(&mut basis)?;
    Ok(Spectrum { values, vectors: basis, total })
}

/// The fixed point that `start` leads to, at right angles to the `earlier` directions.
fn climb(shares: &mut [Share], mean: &[f64], earlier: &Matrix, start: Vector) -> Result<Vector> {
    let remainder = |vector: &Vector| vector - earlier * earlier.tr_mul(vector);
    // Twice, because the first subtraction leaves its own rounding along them.
    let across = |vector: &Vector| remainder(&remainder(vector));
    let mut direction = across(&start).normalize();
    let last = earlier.as_slice().rchunks(direction.len()).next();
    threads::for_each(&mut *shares, |share| {
        with_pixels!(share.images.pixels, pixels => vectorized!(share.begin(pixels, mean, direction.as_slice(), last)));
        Ok(())
    })?;
    let (mut sum, mut path, mut objective) = (Vector::zeros(start.len()), 0.0, 0.0);
    loop {
        shares.iter().for_each(|share| sum += &share.change);
        let next = across(&sum);
        // Each change of a sign raises it, so this also ends a cycle that rounding would make.
        if next.norm() <= objective {
            return Ok(direction);
        }
        objective = next.norm();
        let next = next / objective;
        path += next.metric_distance(&direction);
        direction = next;
        threads::for_each(&mut *shares, |share| {
            with_pixels!(share.images.pixels, pixels => vectorized!(share.step(pixels, mean, direction.as_slice(), path)));
            Ok(())
        })?;
    }
}

impl<'a> Share<'a> {
    fn all(images: Images<'a>, width: usize) -> Result<Vec<Self>> {
        let shares = (images.count * images.size / CHUNK_SIZE).clamp(1, MOST_SHARES);
        let share = |run| {
            let images = images.slice(run);
            let rows = images.count * images.size / width;
            let (mut due, change) = (zeroed(rows.next_multiple_of(BATCH), 1)?, Vector::zeros(width));
            due[rows..].fill(f64::INFINITY);
            let (is_negative, reach, squares) = (zeroed(rows, 1)?, zeroed(rows, 1)?, zeroed(rows, 1)?);
            Ok(Self { images, due, is_negative, reach, squares, change })
        };
        pieces(0..images.count, images.count.div_ceil(shares)).map(share).collect()
    }

    /// Signs every row for a new direction. `last` is the direction that was found before it.
    #[inline(always)]
    fn begin<P: Pixel>(&mut self, pixels: &[P], mean: &[f64], direction: &[f64], last: Option<&[f64]>) {
        let (width, last) = (direction.len(), last.map(padded));
        let (direction, mut row, mut sum) = (padded(direction), padded(direction), padded(&vec![0.0; width]));
        let rows = pixels.chunks_exact(width).zip(mean.chunks_exact(width).cycle());
        for (((pixels, mean), square), along) in rows.zip(&mut self.squares).zip(&mut self.due) {
            let [now, before] = centre(pixels, mean, &mut row, [&direction, last.as_ref().unwrap_or(&direction)]);
            // A difference that has cancelled must not make the row seem shorter than it is.
            *square = if last.is_some() {
                (1.0 + 1e-12) * *square - before * before
            } else {
                dot::<f64, f64>(cast_slice(&row), cast_slice(&row))
            };
            *along = now;
            add_multiple(&mut sum, if *along < 0.0 { -1.0 } else { 1.0 }, &row);
        }
        self.change.copy_from_slice(&cast_slice(&sum)[..width]);
        for (((due, square), reach), is_negative) in
            self.due.iter_mut().zip(&self.squares).zip(&mut self.reach).zip(&mut self.is_negative)
        {
            *reach = 1.0 / (square.abs() + f64::MIN_POSITIVE).sqrt();
            (*is_negative, *due) = (*due < 0.0, due.abs() * *reach);
        }
    }

    /// Signs the rows that are due, now that the direction has come this far.
    #[inline(always)]
    fn step<P: Pixel>(&mut self, pixels: &[P], mean: &[f64], direction: &[f64], path: f64) {
        let (width, mut row, direction) = (direction.len(), padded(direction), padded(direction));
        let height = mean.len() / width;
        let mut sum = vec![Lanes::zeroed(); row.len()];
        for (batch, due) in self.due.as_chunks_mut::<BATCH>().0.iter_mut().enumerate() {
            let mut are_due = 0u32;
            for (at, &due) in due.iter().enumerate() {
                are_due |= u32::from(due <= path) << at;
            }
            while are_due != 0 {
                let at = are_due.trailing_zeros() as usize;
                are_due &= are_due - 1;
                let index = batch * BATCH + at;
                let [along] =
                    centre(&pixels[index * width..][..width], &mean[index % height * width..], &mut row, [&direction]);
                due[at] = path + along.abs() * self.reach[index];
                if std::mem::replace(&mut self.is_negative[index], along < 0.0) != (along < 0.0) {
                    add_multiple(&mut sum, if along < 0.0 { -2.0 } else { 2.0 }, &row);
                }
            }
        }
        self.change.copy_from_slice(&cast_slice(&sum)[..width]);
    }
}

/// With zeros up to whole vector registers, which spares the short sums their tails.
fn padded(vector: &[f64]) -> Vec<Lanes> {
    let mut values = vec![Lanes::zeroed(); vector.len().div_ceil(LANES)];
    cast_slice_mut(&mut values)[..vector.len()].copy_from_slice(vector);
    values
}

/// Centres a row, and returns its products with some directions.
#[inline(always)]
fn centre<P: Pixel, const N: usize>(pixels: &[P], mean: &[f64], row: &mut [Lanes], onto: [&[Lanes]; N]) -> [f64; N] {
    let ((whole, rest), (means, last_means)) = (pixels.as_chunks::<LANES>(), mean[..pixels.len()].as_chunks::<LANES>());
    let (onto, mut sums) = (onto.map(|direction| &direction[..row.len()]), [Lanes::zeroed(); N]);
    for (index, Lanes(out)) in row.iter_mut().enumerate() {
        *out = match whole.get(index) {
            Some(pixels) => std::array::from_fn(|at| pixels[at].wide() - means[index][at]),
            None => std::array::from_fn(|at| rest.get(at).map_or(0.0, |pixel| pixel.wide() - last_means[at])),
        };
        for (sums, direction) in sums.iter_mut().zip(onto) {
            *sums = Lanes(std::array::from_fn(|at| sums.0[at] + out[at] * direction[index].0[at]));
        }
    }
    std::hint::black_box(sums).map(|sums| sums.total())
}

#[inline(always)]
fn add_multiple(sum: &mut [Lanes], factor: f64, row: &[Lanes]) {
    for (sum, values) in sum.iter_mut().zip(row) {
        *sum = Lanes(std::array::from_fn(|at| sum.0[at] + factor * values.0[at]));
        // Otherwise the optimiser vectorises across the registers, which doubles the time of a fit.
        std::hint::black_box(());
    }
}
