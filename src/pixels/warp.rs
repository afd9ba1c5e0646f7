//! Affine resampling of a picture, without aliasing.

use crate::error::{Result, require};
use crate::memory::zeroed;

/// Interleaved bytes, row after row.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub pixels: &'a [u8],
    pub height: usize,
    pub width: usize,
}

/// From an output position `(x, y, 1)` to the source's `x` and `y`. Whole numbers are pixel corners.
pub type Affine = [[f64; 3]; 2];

/// The source pixels within `radius` of `centre` along one axis, with tent weights that sum to 1.
/// Beyond the edge, the edge pixel repeats.
fn taps(centre: f64, radius: f64, length: usize, taps: &mut Vec<(usize, f32)>) {
    taps.clear();
    let centre = (centre - 0.5).clamp(-radius, length as f64 + radius);
    for at in (centre - radius).floor() as i64 + 1..=(centre + radius).floor() as i64 {
        taps.push((at.clamp(0, length as i64 - 1) as usize, (1.0 - (at as f64 - centre).abs() / radius) as f32));
    }
    let total: f32 = taps.iter().map(|tap| tap.1).sum();
    taps.iter_mut().for_each(|tap| tap.1 /= total);
}

/// Linear interpolation, widened when shrinking so that every source pixel counts.
pub fn warp<const CHANNELS: usize>(source: Picture, map: Affine, (height, width): (usize, usize)) -> Result<Vec<u8>> {
    let pixels = source.pixels.as_chunks::<CHANNELS>().0;
    require!(!pixels.is_empty() && pixels.len() == source.height * source.width, "the picture is empty");
    let radii = map.map(|[along_x, along_y, _]| along_x.hypot(along_y).max(1.0));
    let is_sane =
        map.as_flattened().iter().all(|value| value.is_finite()) && radii.iter().all(|&radius| radius <= 64.0);
    require!(is_sane, "the map must be finite, and shrink by a factor of 64 at most");

    let mut out = zeroed::<u8>(height.saturating_mul(width), CHANNELS)?;
    let (mut columns, mut rows) = (Vec::new(), Vec::new());
    for (index, out) in out.as_chunks_mut::<CHANNELS>().0.iter_mut().enumerate() {
        let (x, y) = ((index % width) as f64 + 0.5, (index / width) as f64 + 0.5);
        let centre = map.map(|[along_x, along_y, offset]| along_x * x + along_y * y + offset);
        taps(centre[0], radii[0], source.width, &mut columns);
        taps(centre[1], radii[1], source.height, &mut rows);
        let mut sums = [0.5f32; CHANNELS];
        for &(row, row_weight) in &rows {
            let row = &pixels[row * source.width..][..source.width];
            for &(column, weight) in &columns {
                for (sum, value) in sums.iter_mut().zip(row[column]) {
                    *sum += row_weight * weight * f32::from(value);
                }
            }
        }
        *out = sums.map(|sum| sum as u8);
    }
    Ok(out)
}
