//! Sums along vectors, in a fixed order that vectorises. Call them inside `vectorized!`.

use bytemuck::{Pod, Zeroable};

use crate::images::Pixel;
use crate::simd::STREAMS;

/// Adding 2⁵² rounds a number that is not negative, and leaves it in the low bits. Unlike a cast, this vectorises.
pub const TO_LOW_BITS: f64 = (1u64 << 52) as f64;

/// Four AVX-512 registers of running sums cover the latency of an addition.
const WIDTH: usize = 32;

pub const LANES: usize = 8;

/// One AVX-512 register of values, on a cache line of its own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn total(&self) -> f64 {
        let Self(s) = self;
        ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
    }
}

/// The sum of `term(a[i], b[i])`.
#[inline(always)]
pub fn sum_pairs<A: Pixel, B: Pixel>(a: &[A], b: &[B], term: impl Fn(f64, f64) -> f64) -> f64 {
    #[inline(always)]
    fn add<'a, A: Pixel, B: Pixel, const N: usize>(
        sums: &mut [f64; N],
        (a, b): (&'a [A], &'a [B]),
        term: &impl Fn(f64, f64) -> f64,
    ) -> (&'a [A], &'a [B]) {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<N>(), b.as_chunks::<N>());
        for (a, b) in a.iter().zip(b) {
            for lane in 0..N {
                sums[lane] += term(a[lane].wide(), b[lane].wide());
            }
        }
        (a_rest, b_rest)
    }
    let (mut wide, mut narrow, mut last) = ([0.0; WIDTH], [0.0; 8], [0.0]);
    let rest = add(&mut wide, (a, &b[..a.len()]), &term);
    for lane in 0..8 {
        narrow[lane] = (wide[lane] + wide[lane + 8]) + (wide[lane + 16] + wide[lane + 24]);
    }
    let rest = add(&mut narrow, rest, &term);
    add(&mut last, rest, &term);
    // Hidden from the optimiser, which otherwise shapes the loops above after this narrow sum.
    Lanes(std::hint::black_box(narrow)).total() + last[0]
}

#[inline(always)]
pub fn dot<A: Pixel, B: Pixel>(a: &[A], b: &[B]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// The product of `other` with each of the vectors, which lie one after another. Several share each load of it.
#[inline(always)]
pub fn fill_dots<P: Pixel>(vectors: &[P], other: &[f64], out: &mut [f64]) {
    let (size, (lines, rest), apart) = (other.len(), other.as_chunks::<8>(), out.len().div_ceil(STREAMS));
    for first in 0..apart {
        let (mut places, mut streams, mut sums) = ([0; STREAMS], [&[][..]; STREAMS], [[0.0; 8]; STREAMS]);
        for stream in 0..STREAMS {
            // Streams that run past the end take the last vector again.
            places[stream] = (first + stream * apart).min(out.len() - 1);
            streams[stream] = &vectors[places[stream] * size..].as_chunks::<8>().0[..lines.len()];
        }
        for (at, line) in lines.iter().enumerate() {
            for stream in 0..STREAMS {
                for lane in 0..8 {
                    sums[stream][lane] += streams[stream][at][lane].wide() * line[lane];
                }
            }
        }
        for (place, sums) in places.into_iter().zip(std::hint::black_box(sums)) {
            out[place] = sums.iter().sum::<f64>() + dot(rest, &vectors[(place + 1) * size - rest.len()..]);
        }
    }
}

/// The largest magnitude, which is NaN if any value is.
#[inline(always)]
pub fn largest_magnitude<P: Pixel>(values: &[P]) -> f64 {
    // Without their signs, floats are ordered as their bits are, and integer maxima vectorise.
    f64::from_bits(values.iter().fold(0, |largest, value| largest.max(value.wide().abs().to_bits())))
}

/// The smallest of some values, none of which is NaN.
#[inline(always)]
pub fn smallest(values: &[f64]) -> f64 {
    // With the other bits of negative floats flipped, all are ordered as signed integers are.
    let flipped = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let least = values.iter().fold(i64::MAX, |least, value| least.min(flipped(value.to_bits() as i64)));
    f64::from_bits(flipped(least) as u64)
}

#[inline(always)]
pub fn all_finite<P: Pixel>(values: &[P]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.wide().is_finite())
}
