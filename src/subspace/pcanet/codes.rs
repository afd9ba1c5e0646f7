//! Each pixel's code: the signs of the second stage's responses.
//!
//! Single precision settles nearly every sign. Where a response is within its proven rounding of zero,
//! double precision decides, so the codes are those of double precision throughout.

use super::plane::{Bank, LANES, Layout, Plane};
use crate::error::Result;
use crate::memory::{padded_lines, scratch};
use crate::products::vectors::largest_magnitude;
use crate::simd::vectorized;

/// Images are scaled to a range of 1. A smaller response is rounding on a flat patch, not a sign.
const FLAT: f64 = 1e-9;
/// Positions screened together; their sums fit the registers of AVX2.
const RUN: usize = 64;
/// A smaller weight is left out of the screening, and counted as rounding.
const NEGLIGIBLE: f64 = 1e-9;

/// The screening reads *folded* planes: the pixels, and the sum and the difference of their neighbours at each
/// distance to the left and right. A filter that is symmetric or antisymmetric has no weight on half of them.
pub(super) struct Coder {
    layout: Layout,
    bank: Bank,
    /// For each filter: its taps' offsets in the folded planes, and their weights.
    screens: Vec<Vec<(u32, f32)>>,
    /// The most that screening can be wrong, for pixels of magnitude 1.
    rounding: f64,
}

#[derive(Default)]
pub(super) struct Buffers {
    narrow: Vec<f32>,
    folded: Vec<f32>,
    codes: Vec<u8>,
    responses: Vec<f64>,
}

impl Coder {
    pub fn new(filters: &[f64], layout: Layout) -> Self {
        let mut coder = Self { layout, bank: Bank::new(filters, layout), screens: Vec::new(), rounding: 0.0 };
        let (patch, middle) = (layout.patch, layout.patch / 2);
        for filter in filters.chunks_exact(patch * patch) {
            let (mut taps, mut rounding) = (Vec::new(), 0.0);
            for (y, row) in filter.chunks_exact(patch).enumerate() {
                for fold in 0..patch {
                    let (left, right) = (row[middle - fold.div_ceil(2)], row[middle + fold.div_ceil(2)]);
                    let weight = if fold % 2 == 0 { left + right } else { left - right } / 2.0;
                    if weight.abs() < NEGLIGIBLE {
                        rounding += 2.0 * weight.abs();
                    } else {
                        taps.push(((fold * coder.fold_len() + y * coder.stride()) as u32, weight as f32));
                        // Two pixels, each rounded in four steps and then in every addition.
                        rounding += weight.abs() * (patch * patch + 5) as f64 * f64::from(f32::EPSILON);
                    }
                }
            }
            coder.screens.push(taps);
            coder.rounding = coder.rounding.max(rounding);
        }
        coder
    }

    /// From one row of codes, or of a folded plane, to the next: whole cache lines of floats.
    pub fn stride(&self) -> usize {
        self.layout.width.next_multiple_of(16)
    }

    fn len(&self) -> usize {
        (self.layout.height * self.stride()).next_multiple_of(RUN)
    }

    /// An odd number of cache lines, so that the planes fall in different cache sets.
    fn fold_len(&self) -> usize {
        (self.len() + self.layout.patch * self.stride()) | 16
    }

    /// The codes of the plane and, at the same positions, those of its mirror image, whose responses
    /// have the other sign in the bits of `negated`.
    pub fn encode<'a>(&self, plane: &Plane, negated: u8, buffers: &'a mut Buffers) -> Result<[&'a [u8]; 2]> {
        let Layout { height, width, patch } = self.layout;
        let (folded, _) = padded_lines(&mut buffers.folded, self.fold_len(), patch)?;
        let pixels = &plane.rows_from(0)[..height * self.layout.stride()];
        let narrow = scratch(&mut buffers.narrow, pixels.len() + self.stride())?;
        let (plain, rest) = scratch(&mut buffers.codes, 3 * self.len())?.split_at_mut(self.len());
        let (mirrored, unsure) = rest.split_at_mut(self.len());
        vectorized!({
            narrow.iter_mut().zip(pixels).for_each(|(narrow, &pixel)| *narrow = pixel as f32);
            self.fold(narrow, folded);
            self.screen(folded, (2.0 * FLAT + self.rounding * largest_magnitude(pixels)) as f32, plain, unsure);
            mirrored.iter_mut().zip(&*plain).for_each(|(mirrored, plain)| *mirrored = plain ^ negated);
        });
        for (y, row) in unsure.chunks(self.stride()).take(height).enumerate() {
            for (flags, x) in row.as_chunks::<LANES>().0.iter().zip((0..width).step_by(LANES)) {
                if *flags != [0; LANES] && flags.iter().take(width - x).any(|&flag| flag != 0) {
                    let start = y * self.layout.stride() + x;
                    let [own, other] =
                        signs(plane.convolve(&self.bank, start..start + LANES, &mut buffers.responses)?, negated);
                    plain[y * self.stride() + x..][..LANES].copy_from_slice(&own);
                    mirrored[y * self.stride() + x..][..LANES].copy_from_slice(&other);
                }
            }
        }
        Ok([plain, mirrored])
    }

    /// Plane 0 holds the pixels, plane `2d − 1` the differences at distance `d`, and plane `2d` the sums.
    #[inline(always)]
    fn fold(&self, pixels: &[f32], folded: &mut [f32]) {
        let (middle, stride) = (self.layout.patch / 2, self.stride());
        for (fold, out) in folded.chunks_exact_mut(self.fold_len()).enumerate() {
            let sign = if fold == 0 {
                0.0
            } else if fold % 2 == 0 {
                1.0
            } else {
                -1.0
            };
            for (y, out) in out[middle * stride..].chunks_exact_mut(stride).take(self.layout.height).enumerate() {
                let side = |x: usize| pixels[y * self.layout.stride() + x..][..stride].as_chunks::<16>().0;
                let sides = side(middle - fold.div_ceil(2)).iter().zip(side(middle + fold.div_ceil(2)));
                for (out, (left, right)) in out.as_chunks_mut::<16>().0.iter_mut().zip(sides) {
                    *out = std::array::from_fn(|lane| left[lane] + sign * right[lane]);
                }
            }
        }
    }

    #[inline(always)]
    fn screen(&self, folded: &[f32], margin: f32, codes: &mut [u8], unsure: &mut [u8]) {
        let runs = codes.as_chunks_mut::<RUN>().0.iter_mut().zip(unsure.as_chunks_mut::<RUN>().0);
        for (run, (codes, unsure)) in runs.enumerate() {
            let (mut signs, mut least) = ([0u32; RUN], [u32::MAX; RUN]);
            let folded = &folded[run * RUN..];
            for taps in self.screens.iter().rev() {
                let mut sums = [0f32; RUN];
                for &(offset, weight) in taps {
                    for (sum, value) in sums.iter_mut().zip(&folded[offset as usize..offset as usize + RUN]) {
                        *sum += weight * value;
                    }
                }
                for lane in 0..RUN {
                    signs[lane] = 2 * signs[lane] + (!sums[lane].to_bits() >> 31);
                    // Without their signs, floats are ordered as their bits are.
                    least[lane] = least[lane].min(sums[lane].abs().to_bits());
                }
            }
            for lane in 0..RUN {
                (codes[lane], unsure[lane]) = (signs[lane] as u8, u8::from(least[lane] <= margin.to_bits()));
            }
        }
    }
}

/// The codes, and the mirror image's, from each filter's responses at a few positions.
fn signs(responses: &[f64], negated: u8) -> [[u8; LANES]; 2] {
    let (mut above, mut below) = ([0u8; LANES], [0u8; LANES]);
    for (bit, responses) in responses.as_chunks::<LANES>().0.iter().enumerate() {
        for lane in 0..LANES {
            above[lane] |= u8::from(responses[lane] > FLAT) << bit;
            below[lane] |= u8::from(responses[lane] < -FLAT) << bit;
        }
    }
    [above, std::array::from_fn(|lane| above[lane] & !negated | below[lane] & negated)]
}
