//! Affine resampling of a picture, without aliasing.

use crate::error::{Result, require};
use crate::memory::zeroed;
use crate::products::vectors::TO_LOW_BITS;
use crate::simd::vectorized;

/// Interleaved bytes, row after row.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub pixels: &'a [u8],
    pub height: usize,
    pub width: usize,
}

/// From an output position `(x, y, 1)` to the source's `x` and `y`. Whole numbers are pixel corners.
pub type Affine = [[f64; 3]; 2];

/// Output pixels whose taps are worked out together, so that this vectorises.
const RUN: usize = 16;

/// One axis of the source, as a run of output pixels sees it.
struct Taps {
    /// Tap after tap: the places, times the axis's stride, and their tent weights, which sum to 1.
    places: Vec<[u32; RUN]>,
    weights: Vec<[f32; RUN]>,
    radius: f64,
    length: usize,
    stride: u32,
}

impl Taps {
    fn new(radius: f64, length: usize, stride: usize) -> Self {
        let count = (2.0 * radius).ceil() as usize;
        Self { places: vec![[0; RUN]; count], weights: vec![[0.0; RUN]; count], radius, length, stride: stride as u32 }
    }

    /// Beyond the edge, the edge pixel repeats.
    #[inline(always)]
    fn aim(&mut self, first_centre: f64, step: f64) {
        let (mut firsts, mut offsets, mut totals) = ([0i32; RUN], [0f32; RUN], [0f32; RUN]);
        for at in 0..RUN {
            let centre =
                (first_centre + at as f64 * step - 0.5).max(-self.radius).min(self.length as f64 + self.radius);
            let first = (centre - self.radius).floor() + 1.0;
            // Half as much again leaves room for a negative number.
            (firsts[at], offsets[at]) = ((first + 1.5 * TO_LOW_BITS).to_bits() as i32, (first - centre) as f32);
        }
        let (per_radius, last) = (1.0 / self.radius as f32, self.length as i32 - 1);
        for (tap, (places, weights)) in self.places.iter_mut().zip(&mut self.weights).enumerate() {
            for at in 0..RUN {
                places[at] = (firsts[at] + tap as i32).max(0).min(last) as u32 * self.stride;
                weights[at] = (1.0 - (offsets[at] + tap as f32).abs() * per_radius).max(0.0);
                totals[at] += weights[at];
            }
        }
        for weights in &mut self.weights {
            weights.iter_mut().zip(totals).for_each(|(weight, total)| *weight /= total);
        }
    }
}

/// Linear interpolation, widened when shrinking so that every source pixel counts.
pub fn warp<const CHANNELS: usize>(source: Picture, map: Affine, (height, width): (usize, usize)) -> Result<Vec<u8>> {
    let (pixels, count) = (source.pixels.as_chunks::<CHANNELS>().0, source.height * source.width);
    require!(pixels.len() == count && (1..1 << 30).contains(&count), "the picture is empty, or too large");
    let radii = map.map(|[along_x, along_y, _]| along_x.hypot(along_y).max(1.0));
    let is_sane =
        map.as_flattened().iter().all(|value| value.is_finite()) && radii.iter().all(|&radius| radius <= 64.0);
    require!(is_sane, "the map must be finite, and shrink by a factor of 64 at most");

    // A word a pixel, so that one gather fetches all channels for a run.
    let mut words = zeroed::<u32>(count, 1)?;
    let mut out = zeroed::<u8>(height.saturating_mul(width), CHANNELS)?;
    let (mut columns, mut rows) =
        (Taps::new(radii[0], source.width, 1), Taps::new(radii[1], source.height, source.width));
    vectorized!({
        for (word, pixel) in words.iter_mut().zip(pixels) {
            *word = pixel.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        }
        for (y, line) in out.as_chunks_mut::<CHANNELS>().0.chunks_mut(width.max(1)).enumerate() {
            for (run, out) in line.chunks_mut(RUN).enumerate() {
                for (taps, [along_x, along_y, offset]) in [&mut columns, &mut rows].into_iter().zip(map) {
                    taps.aim(along_x * ((run * RUN) as f64 + 0.5) + along_y * (y as f64 + 0.5) + offset, along_x);
                }
                let sums = weighted_sums::<CHANNELS>(&words, &columns, &rows);
                for (at, out) in out.iter_mut().enumerate() {
                    *out = std::array::from_fn(|channel| sums[channel][at]);
                }
            }
        }
    });
    Ok(out)
}

#[inline(always)]
fn weighted_sums<const CHANNELS: usize>(words: &[u32], columns: &Taps, rows: &Taps) -> [[u8; RUN]; CHANNELS] {
    let (mut sums, last) = ([[0f32; RUN]; CHANNELS], words.len() - 1);
    for (row, row_weights) in rows.places.iter().zip(&rows.weights) {
        for (column, weights) in columns.places.iter().zip(&columns.weights) {
            let mut fetched = [0u32; RUN];
            for at in 0..RUN {
                // The bound is never reached. It spares the check that would keep this from vectorising.
                fetched[at] = words[((row[at] + column[at]) as usize).min(last)];
            }
            for (channel, sums) in sums.iter_mut().enumerate() {
                for at in 0..RUN {
                    sums[at] += row_weights[at] * weights[at] * (fetched[at] >> (8 * channel) & 255) as i32 as f32;
                }
            }
        }
    }
    let mut bytes = [[0u8; RUN]; CHANNELS];
    for (bytes, sums) in bytes.iter_mut().zip(&sums) {
        for at in 0..RUN {
            bytes[at] = (f64::from(sums[at]) + TO_LOW_BITS).to_bits() as u8;
        }
    }
    bytes
}
