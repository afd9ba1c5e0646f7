//! Plain Rust for any CPU: two 16-bit pixels a word.

use bytemuck::cast_slice;

use super::{Block, Kernel, LANES, Line, STEPS, STREAMS, vectorized};
use crate::matrix::pieces;

pub const KERNEL: Kernel =
    Kernel { name: "portable", pixels_per_word: 2, offset: 0, multiply, transpose: transpose::<2>, dots };

/// By dot products, which compilers vectorise reliably. Whether they vectorise across lanes changes with their version.
fn multiply(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    for run in pieces(0..a.len(), STEPS) {
        let (a, adds) = (vectors_of(&a[run.clone()]), adds || run.start > 0);
        for (b, block) in b.chunks_exact(b.len() / sums.len()).zip(&mut *sums) {
            let b = vectors_of(&b[run.clone()]);
            for (a, line) in a.iter().zip(block).take(count) {
                for (b, sums) in b.as_chunks::<STREAMS>().0.iter().zip(line.0.as_chunks_mut().0) {
                    let earlier = if adds { *sums } else { [0; STREAMS] };
                    *sums = add_dots::<i16>(earlier, b.each_ref().map(|b| cast_slice(b)), cast_slice(&a[..run.len()]));
                }
            }
        }
    }
}

/// The words of up to `STEPS` steps, vector by vector.
fn vectors_of(panel: &[Line]) -> [[u32; STEPS]; LANES] {
    let mut vectors = [[0; STEPS]; LANES];
    for (step, line) in panel.iter().enumerate() {
        vectors.iter_mut().zip(line.0).for_each(|(vector, word)| vector[step] = word);
    }
    vectors
}

pub fn transpose<const PER_WORD: usize>(vectors: &[u8], stride: usize, panel: &mut [Line]) {
    for (lane, vector) in vectors.chunks(stride).take(LANES).enumerate() {
        for (line, pixels) in panel.iter_mut().zip(vector.as_chunks::<PER_WORD>().0) {
            line.0[lane] = (0..PER_WORD).map(|at| u32::from(pixels[at]) << (32 / PER_WORD * at)).sum();
        }
    }
}

pub fn dots(vectors: [&[u8]; STREAMS], query: &[u8]) -> [u32; STREAMS] {
    vectorized!(add_dots([0; STREAMS], vectors, query))
}

#[inline(always)]
fn add_dots<T: Copy + Into<i32>>(
    mut sums: [u32; STREAMS],
    mut vectors: [&[T]; STREAMS],
    query: &[T],
) -> [u32; STREAMS] {
    vectors.iter_mut().for_each(|vector| *vector = &vector[..query.len()]);
    for (at, &value) in query.iter().enumerate() {
        for (sum, vector) in sums.iter_mut().zip(vectors) {
            *sum = sum.wrapping_add_signed(vector[at].into() * value.into());
        }
    }
    sums
}
