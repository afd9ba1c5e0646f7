//! Sums over single images: the mean image, and each image's length and spread.

use super::ensure_finite;
use crate::error::Result;
use crate::images::{Images, Pixel, Source, with_pixels};
use crate::matrix::pieces;
use crate::memory::{scratch, zeroed};
use crate::products::Centred;
use crate::products::vectors::{dot, largest_magnitude, sum_pairs};
use crate::simd::vectorized;
use crate::threads;

/// Bytes that are worth a task of their own.
const CHUNK_SIZE: usize = 1 << 20;

/// Adds up the images with `add(images, sums)`, a few fixed shares in parallel.
fn add_in_shares<P: Pixel>(pixels: &[P], total: &mut [f64], add: impl Fn(&[P], &mut [f64]) + Sync) -> Result<()> {
    let size = total.len();
    let count = pixels.len() / size;
    let shares = (size_of_val(pixels) / CHUNK_SIZE).min(count / 16).clamp(1, 8);
    let mut sums = zeroed::<f64>(shares, size)?;
    let tasks = pixels.chunks(count.div_ceil(shares).max(1) * size).zip(sums.chunks_mut(size));
    threads::for_each(tasks, |(pixels, sums)| {
        // In slices, because a mapped file can take long to read.
        pixels.chunks((64 * CHUNK_SIZE).next_multiple_of(size)).try_for_each(|pixels| {
            add(pixels, sums);
            crate::watch::checkpoint()
        })
    })?;
    for share in sums.chunks(size) {
        total.iter_mut().zip(share).for_each(|(total, sum)| *total += sum);
    }
    Ok(())
}

/// Adds each pixel's exact sum over the images to `total`.
pub(super) fn add_byte_sums(bytes: &[u8], total: &mut [f64]) -> Result<()> {
    const STRIP: usize = 1 << 14;
    let size = total.len();
    add_in_shares(bytes, total, |bytes, sums| {
        vectorized!({
            let mut narrow = [0u16; STRIP];
            // A u16 holds the sum of 257 bytes.
            for images in bytes.chunks(256 * size) {
                for strip in pieces(0..size, STRIP) {
                    for image in images.chunks_exact(size) {
                        for (sum, &pixel) in narrow.iter_mut().zip(&image[strip.clone()]) {
                            *sum += u16::from(pixel);
                        }
                    }
                    for (sum, narrow) in sums[strip].iter_mut().zip(&mut narrow) {
                        *sum += f64::from(std::mem::take(narrow));
                    }
                }
            }
        })
    })
}

/// The mean image. Floats are summed as differences from the first image, so a constant pixel is
/// exact and a large offset costs no digits.
pub fn mean(source: &dyn Source) -> Result<Vec<f64>> {
    let extent = source.extent();
    let (mut total, mut origin) = (zeroed::<f64>(extent.size, 1)?, zeroed::<f64>(extent.size, 1)?);
    source.scan(&mut |range, images: Images| {
        if let Some(bytes) = images.bytes().filter(|_| extent.holds_bytes) {
            return add_byte_sums(bytes, &mut total);
        }
        if range.start == 0 {
            Centred::from(images).fetch(0, &mut origin);
        }
        with_pixels!(images.pixels, pixels => add_in_shares(pixels, &mut total, |pixels, sums| {
            vectorized!(for image in pixels.chunks_exact(extent.size) {
                for ((sum, pixel), origin) in sums.iter_mut().zip(image).zip(&origin) {
                    *sum += pixel.wide() - origin;
                }
            })
        }))
    })?;
    total.iter_mut().zip(&origin).for_each(|(total, origin)| *total = origin + *total / extent.count as f64);
    ensure_finite(total.iter().copied())?;
    Ok(total)
}

/// One over each centred image's standard deviation across its pixels (divisor D − 1).
///
/// An image that differs from the mean by a constant has no spread to divide by, and gets weight 1.
pub fn standardizing_weights(source: &dyn Source, mean: &[f64]) -> Result<Vec<f64>> {
    let extent = source.extent();
    let size = extent.size;
    let mean_scale = vectorized!(largest_magnitude(mean));
    let mut weights = zeroed::<f64>(extent.count, 1)?;
    source.scan(&mut |range, images| {
        let per_task = (CHUNK_SIZE / 8).div_ceil(size);
        let tasks = weights[range].chunks_mut(per_task).enumerate();
        threads::for_each_with(tasks, |buffer: &mut Vec<f64>, (task, weights)| {
            let centred = scratch(buffer, size)?;
            for (weight, image) in weights.iter_mut().zip(task * per_task..) {
                Centred::new(images, mean).fetch(image * size, centred);
                let level = vectorized!(sum_pairs(centred, centred, |value, _| value)) / size as f64;
                let squares = vectorized!(sum_pairs(centred, centred, |value, _| (value - level) * (value - level)));
                ensure_finite([squares].into_iter())?;
                let deviation = (squares / (size.max(2) - 1) as f64).sqrt();
                let rounding = 16.0 * f64::EPSILON * (mean_scale + level.abs());
                *weight = if deviation > rounding { 1.0 / deviation } else { 1.0 };
            }
            Ok(())
        })
    })?;
    Ok(weights)
}

pub fn squared_lengths(data: Centred) -> Result<Vec<f64>> {
    let size = data.images.size;
    let mut squares = zeroed::<f64>(data.images.count, 1)?;
    let per_task = (CHUNK_SIZE / 8).div_ceil(size);
    threads::for_each_with(squares.chunks_mut(per_task).enumerate(), |buffer: &mut Vec<f64>, (task, squares)| {
        let image = scratch(buffer, size)?;
        for (square, index) in squares.iter_mut().zip(task * per_task..) {
            data.fetch(index * size, image);
            *square = vectorized!(dot(image, image));
        }
        Ok(())
    })?;
    ensure_finite(squares.iter().copied())?;
    Ok(squares)
}
