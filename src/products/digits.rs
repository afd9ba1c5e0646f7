//! Bytes times floats, on the byte kernels: each float is written as a few base-256 digits.

use std::ops::Range;

use super::packing::{Packer, lines};
use super::tile::{Buffers, FLUSH_DEPTH, Tile};
use super::vectors::{TO_LOW_BITS, dot, largest_magnitude};
use super::{Centred, Part};
use crate::error::Result;
use crate::images::{Images, Pixel, with_pixels};
use crate::matrix::{Matrix, pieces};
use crate::memory::{reserved, scratch};
use crate::simd::{GROUP, Kernel, LANES, Line, STEPS, vectorized};
use crate::{threads, watch};

/// Digits are signed, and stored with this added.
const BIAS: u32 = 128;
/// Rows of digits that the kernels multiply at once.
const ROWS: usize = GROUP * LANES;
/// Images in a task. All the digits stream past each block, and its sums should stay in the cache.
const BLOCK: usize = 384;
/// Entries cut at a time, in the first-level cache.
const PIECE: usize = 512;

/// How floats become signed digits.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    /// What the lowest digit is worth.
    pub unit: f64,
    per_unit: f64,
    shift: f64,
}

impl Rounding {
    /// For values up to `largest` in magnitude, and so many digits of so many bits.
    #[inline(always)]
    pub fn new(largest: f64, digits: usize, bits: usize) -> Self {
        let unit = (largest / (127u64 << (digits * bits - 8)) as f64).max(f64::MIN_POSITIVE);
        let biases: u64 = (1..=digits).map(|place| 1 << (bits * place - 1)).sum();
        Self { unit, per_unit: 1.0 / unit, shift: TO_LOW_BITS + biases as f64 }
    }

    /// The rounded value in units, and its digits side by side, each with half its range added.
    #[inline(always)]
    pub fn apply(self, value: f64) -> (f64, u64) {
        let shifted = value * self.per_unit + self.shift;
        (shifted - self.shift, shifted.to_bits())
    }
}

/// The digits of as many vectors as fill a group of panels: the lowest digit of each, then the next, and so on.
#[derive(Default)]
struct Group {
    count: usize,
    /// The panels of each run of depths in turn.
    panels: Vec<Line>,
    /// What each vector's lowest digit is worth.
    units: [f64; LANES],
    /// Each rounded vector's product with the mean, in its unit.
    of_mean: [f64; LANES],
}

/// Adds to `out[(i, j)]` the product of `basis` vector `i`, rounded to `DIGITS` digits of its largest entry,
/// with image `j` less the mean. The images must be bytes. Three digits are as good as `f32`, and six as an `f64` sum.
pub fn product<const DIGITS: usize>(kernel: Kernel, out: &mut Matrix, basis: Images, data: Centred) -> Result<()> {
    if basis.count == 0 {
        return Ok(());
    }
    let shares = pieces(0..basis.count, ROWS / DIGITS);
    let mut groups: Vec<Group> = shares.clone().map(|_| Group::default()).collect();
    threads::for_each_with(groups.iter_mut().zip(shares), |buffers, (group, vectors)| {
        group.cut::<DIGITS>(kernel, basis.slice(vectors), data.mean, buffers)
    })?;

    let (count, run) = (data.images.count, STEPS * kernel.pixels_per_word);
    let per_block = count.div_ceil(count.div_ceil(BLOCK).next_multiple_of(threads::count())).next_multiple_of(4);
    let blocks = pieces(0..count, per_block).zip(out.as_mut_slice().chunks_mut(per_block * basis.count));
    threads::for_each_with(blocks, |(packer, buffers): &mut (Packer, Buffers), (images, features)| {
        for summed in pieces(0..basis.size, FLUSH_DEPTH) {
            let mut tile = Tile::new(kernel, [DIGITS * basis.count, images.len()], BIAS, buffers)?;
            for depths in pieces(summed.clone(), run) {
                let columns = packer.pack(&kernel, &data.by_image(), images.clone(), depths.clone())?;
                tile.add(groups.iter().map(|group| group.panels::<DIGITS>(&kernel, &depths)), columns, false);
                watch::advance(Part::All.work(DIGITS * basis.count, images.len(), depths.len()))?;
            }
            vectorized!(for (column, features) in features.chunks_exact_mut(basis.count).enumerate() {
                let weight = data.weights.map_or(1.0, |weights| weights[images.start + column]);
                let centring = if summed.start == 0 { 1.0 } else { 0.0 };
                for (at, (group, features)) in groups.iter().zip(features.chunks_mut(ROWS / DIGITS)).enumerate() {
                    let sums = [
                        tile.sums(GROUP * at, column),
                        tile.sums(GROUP * at + 1, column),
                        tile.sums(GROUP * at + 2, column),
                    ];
                    let sums = sums.as_flattened();
                    // The first call has a constant length, which makes it a few vector instructions.
                    if features.len() == ROWS / DIGITS {
                        group.join::<DIGITS>(sums, centring, weight, &mut features[..ROWS / DIGITS]);
                    } else {
                        group.join::<DIGITS>(sums, centring, weight, features);
                    }
                }
            });
        }
        Ok(())
    })
}

impl Group {
    fn cut<const DIGITS: usize>(
        &mut self,
        kernel: Kernel,
        vectors: Images,
        mean: Option<&[f64]>,
        (packer, buffer): &mut (Packer, Vec<u8>),
    ) -> Result<()> {
        let (size, rows) = (vectors.size, DIGITS * vectors.count);
        // An odd number of cache lines, so that the rows fall in different cache sets.
        let stride = size.next_multiple_of(128) + 64;
        let digits = scratch(buffer, rows * stride)?;
        self.count = vectors.count;
        with_pixels!(vectors.pixels, values => for (at, vector) in values.chunks_exact(size).enumerate() {
            let mut places = digits.chunks_exact_mut(stride).skip(at).step_by(self.count);
            let places: [_; DIGITS] = std::array::from_fn(|_| places.next().expect("each digit has a row"));
            (self.units[at], self.of_mean[at]) = vectorized!(write_digits(vector, mean, places));
        });
        let (digits, runs) =
            (Centred::from(Images::new(digits, stride)).by_image(), pieces(0..size, STEPS * kernel.pixels_per_word));
        self.panels = reserved(runs.clone().map(|depths| lines(&kernel, rows, depths.len())).sum())?;
        for depths in runs {
            self.panels.extend_from_slice(packer.pack(&kernel, &digits, 0..rows, depths)?);
        }
        Ok(())
    }

    fn panels<const DIGITS: usize>(&self, kernel: &Kernel, depths: &Range<usize>) -> &[Line] {
        let rows = DIGITS * self.count;
        &self.panels[lines(kernel, rows, depths.start)..][..lines(kernel, rows, depths.len())]
    }

    /// Adds one image's products with the vectors to `features`, from its products with their digits.
    /// `centring` is 1 for the one call that is to subtract the mean, and else 0.
    #[inline(always)]
    fn join<const DIGITS: usize>(&self, sums: &[u32], centring: f64, weight: f64, features: &mut [f64]) {
        let count = features.len();
        let mut wholes = [0.0; LANES];
        for place in (0..DIGITS).rev() {
            for at in 0..count {
                wholes[at] = 256.0 * wholes[at] + f64::from(sums[place * count + at] as i32);
            }
        }
        for at in 0..count {
            features[at] += (wholes[at] - centring * self.of_mean[at]) * self.units[at] * weight;
        }
    }
}

/// Returns the unit, and the rounded vector's product with the mean.
#[inline(always)]
fn write_digits<P: Pixel, const DIGITS: usize>(
    vector: &[P],
    mean: Option<&[f64]>,
    mut places: [&mut [u8]; DIGITS],
) -> (f64, f64) {
    let (rounding, mut of_mean) = (Rounding::new(largest_magnitude(vector), DIGITS, 8), 0.0);
    let (mut rounded, mut words) = ([0.0; PIECE], [[0u32; PIECE]; 2]);
    for (values, start) in vector.chunks(PIECE).zip((0..).step_by(PIECE)) {
        let [low, high] = &mut words;
        for (((value, rounded), low), high) in values.iter().zip(&mut rounded).zip(low).zip(high) {
            let bits;
            (*rounded, bits) = rounding.apply(value.wide());
            *low = bits as u32;
            if DIGITS > 4 {
                *high = (bits >> 32) as u32;
            }
        }
        for (place, digits) in places.iter_mut().enumerate() {
            for (digit, word) in digits[start..][..values.len()].iter_mut().zip(&words[place / 4]) {
                *digit = (word >> (8 * (place % 4))) as u8;
            }
        }
        if let Some(mean) = mean {
            of_mean += dot(&rounded[..values.len()], &mean[start..]);
        }
    }
    (rounding.unit, of_mean)
}
