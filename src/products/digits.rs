//! Bytes times floats, on the byte kernels: each float is written as a few base-256 digits.

use faer::MatMut;

use super::exact::{self, EDGE, Product};
use super::tiling::Task;
use super::vectors::{TO_LOW_BITS, dot, largest_magnitude};
use super::{Centred, Part};
use crate::error::Result;
use crate::images::Images;
use crate::matrix::{Matrix, pieces};
use crate::memory::{scratch, zeroed};
use crate::simd::{Kernel, LANES, vectorized};
use crate::threads;

/// Digits are signed, and stored with this added.
const BIAS: f64 = 128.0;

/// What turns one vector's digits back into it.
#[derive(Clone, Copy, Default)]
struct Scale {
    unit: f64,
    /// The rounded vector's product with the mean.
    of_mean: f64,
}

/// Sets `out[(i, j)]` to the product of `basis` vector `i`, rounded to `DIGITS` digits of its largest entry,
/// with image `j` less the mean. The images must be bytes. Three digits are as good as `f32`, and six as an `f64` sum.
pub fn product<const DIGITS: usize>(kernel: Kernel, out: &mut Matrix, basis: Images, data: Centred) -> Result<()> {
    if basis.count == 0 {
        return Ok(());
    }
    let (size, count) = (basis.size, DIGITS * basis.count);
    let (mut digits, mut scales) = (zeroed::<u8>(count, size)?, vec![Scale::default(); basis.count]);
    let tasks = digits.chunks_exact_mut(DIGITS * size).zip(&mut scales).enumerate();
    threads::for_each_with(tasks, |buffer: &mut Vec<f64>, (index, (digits, scale))| {
        let vector = scratch(buffer, size)?;
        Centred::from(basis).fetch(index * size, vector);
        *scale = vectorized!(write_digits::<DIGITS>(vector, data.mean, digits));
        Ok(())
    })?;

    let (digits, images) = (Centred::from(Images::new(&digits, size)).by_image(), data.by_image());
    let product = Product::new(kernel, &digits, &images, true)?;
    let blocks = data.images.count.div_ceil(EDGE).next_multiple_of(threads::count());
    let per_block = data.images.count.div_ceil(blocks).next_multiple_of(LANES);
    let blocks = pieces(0..data.images.count, per_block).zip(out.as_mut_slice().chunks_mut(per_block * basis.count));
    threads::for_each_with(blocks, |(buffers, sums): &mut (exact::Scratch, Vec<f64>), (images, features)| {
        let sums = scratch(sums, count * images.len())?;
        sums.fill(0.0);
        let mut all = MatMut::from_column_major_slice_mut(sums, count, images.len());
        for rows in pieces(0..count, count.div_ceil(count.div_ceil(EDGE + EDGE / 2)).next_multiple_of(LANES)) {
            let out = all.as_mut().get_mut(rows.clone(), ..);
            product.add(buffers, Task { out, rows, columns: images.clone(), depths: 0..size, part: Part::All })?;
        }
        for ((image, sums), features) in
            images.zip(sums.chunks_exact(count)).zip(features.chunks_exact_mut(basis.count))
        {
            let weight = data.weights.map_or(1.0, |weights| weights[image]);
            for ((feature, sums), scale) in features.iter_mut().zip(sums.as_chunks::<DIGITS>().0).zip(&scales) {
                let whole = sums.iter().rfold(0.0, |higher, sum| 256.0 * higher + sum);
                *feature = (whole - scale.of_mean) * scale.unit * weight;
            }
        }
        Ok(())
    })
}

/// The lowest digit of every entry comes first. The vector is left rounded, in units of that digit.
#[inline(always)]
fn write_digits<const DIGITS: usize>(vector: &mut [f64], mean: Option<&[f64]>, digits: &mut [u8]) -> Scale {
    let shift = TO_LOW_BITS + (0..DIGITS).map(|place| BIAS * (1u64 << (8 * place)) as f64).sum::<f64>();
    let unit = (largest_magnitude(vector) / (127u64 << (8 * DIGITS - 8)) as f64).max(f64::MIN_POSITIVE);
    let per_unit = 1.0 / unit;
    vector.iter_mut().for_each(|value| *value = *value * per_unit + shift);
    for (place, digits) in digits.chunks_exact_mut(vector.len()).enumerate() {
        for (digit, value) in digits.iter_mut().zip(&*vector) {
            *digit = (value.to_bits() >> (8 * place)) as u8;
        }
    }
    vector.iter_mut().for_each(|value| *value -= shift);
    let mut of_mean = 0.0;
    if let Some(mean) = mean {
        of_mean = dot(vector, mean);
    }
    Scale { unit, of_mean }
}
