//! Plain Rust for any CPU: two 16-bit pixels a word.

use bytemuck::cast_ref;

use super::{Block, Kernel, LANES, Line, STREAMS, vectorized};

pub const KERNEL: Kernel =
    Kernel { name: "portable", pixels_per_word: 2, offset: 0, multiply, transpose: transpose::<2>, dots };

fn multiply(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    for (b, block) in b.chunks_exact(b.len() / sums.len()).zip(sums) {
        for (i, line) in block.iter_mut().enumerate().take(count) {
            let mut totals = if adds { line.0 } else { [0; LANES] };
            for (a, b) in a.iter().zip(b) {
                let (a, b) = (cast_ref::<_, [[i16; 2]; LANES]>(a)[i], cast_ref::<_, [[i16; 2]; LANES]>(b));
                for (total, b) in totals.iter_mut().zip(b) {
                    let pair = i32::from(a[0]) * i32::from(b[0]) + i32::from(a[1]) * i32::from(b[1]);
                    *total = total.wrapping_add_signed(pair);
                }
            }
            line.0 = totals;
        }
    }
}

pub fn transpose<const PER_WORD: usize>(vectors: &[u8], stride: usize, panel: &mut [Line]) {
    for (lane, vector) in vectors.chunks(stride).take(LANES).enumerate() {
        for (line, pixels) in panel.iter_mut().zip(vector.as_chunks::<PER_WORD>().0) {
            line.0[lane] = (0..PER_WORD).map(|at| u32::from(pixels[at]) << (32 / PER_WORD * at)).sum();
        }
    }
}

pub fn dots(mut vectors: [&[u8]; STREAMS], query: &[u8]) -> [u32; STREAMS] {
    vectorized!({
        let mut sums = [0u32; STREAMS];
        vectors.iter_mut().for_each(|vector| *vector = &vector[..query.len()]);
        for (at, &value) in query.iter().enumerate() {
            for (sum, vector) in sums.iter_mut().zip(vectors) {
                *sum = sum.wrapping_add(u32::from(vector[at]) * u32::from(value));
            }
        }
        sums
    })
}
