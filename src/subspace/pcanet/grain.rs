//! How much a picture's histograms vary by chance.
//!
//! Histograms of two faces differ mostly as two random samples do. Where codes come in larger
//! patches, as in a blurred picture, the sample is smaller and they differ more. A flat backdrop has
//! one code throughout and adds no difference at all. The grain, `near · (1 − far)⁶`, measures both:
//! `near` is the share of neighbouring pixels with equal codes, and `far` that share at a distance.

use crate::simd::vectorized;

/// The far pixel is this fraction of the longer side away, where a face's codes are unrelated.
const FAR_FRACTION: usize = 8;
/// With this power, adding a flat backdrop to faces leaves their distances over their grain the same.
const FLATNESS_POWER: i32 = 6;

/// Pairs of pixels with equal codes, and all pairs: for neighbours, and for distant pixels.
#[derive(Clone, Default)]
pub(super) struct Agreement([(usize, usize); 2]);

impl Agreement {
    /// `codes` holds `height` rows of `width`, each `stride` after the last.
    pub fn count(&mut self, codes: &[u8], stride: usize, (height, width): (usize, usize)) {
        let lags = [1, (height.max(width) / FAR_FRACTION).max(2)];
        let mut matches = vec![0u16; stride];
        vectorized!(for ((equal, all), lag) in self.0.iter_mut().zip(lags) {
            let (rows, columns) = (height.saturating_sub(lag), width.saturating_sub(lag));
            for (offset, rows, columns) in [(lag, height, columns), (lag * stride, rows, width)] {
                matches.fill(0);
                for y in 0..rows {
                    let pairs = codes[y * stride..].iter().zip(codes.get(y * stride + offset..).unwrap_or_default());
                    matches.iter_mut().zip(pairs).for_each(|(matches, (a, b))| *matches += u16::from(a == b));
                }
                *equal += matches[..columns].iter().map(|&matches| usize::from(matches)).sum::<usize>();
                *all += rows * columns;
            }
        });
    }

    /// From the counts in all of a picture's maps. In 0…1, and 0 for a blank frame.
    pub fn grain(counts: &[Self]) -> f64 {
        let [near, far] = [0, 1].map(|lag| {
            let (equal, all) = counts.iter().map(|own| own.0[lag]).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
            equal as f64 / all.max(1) as f64
        });
        near * (1.0 - far).powi(FLATNESS_POWER)
    }
}
