//! AVX-VNNI: `vpdpbusd` on 256 bits, for CPUs that have it without AVX-512.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast};

use super::{Block, Kernel, Line, avx2, portable};

pub const KERNEL: Kernel = Kernel {
    name: "avx-vnni",
    pixels_per_word: 4,
    offset: 128,
    multiply,
    transpose: avx2::transpose::<4>,
    dots: portable::dots,
};

#[target_feature(enable = "avx2,avxvnni")]
fn multiply(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    for (b, block) in b.chunks_exact(b.len() / sums.len()).zip(sums) {
        // Up to 12 of the 16 registers accumulate, to cover the instruction's latency.
        tile::<0, 6>(a, b, block, adds);
        if count > 6 {
            tile::<6, 5>(a, b, block, adds);
        }
        if count > 11 {
            tile::<11, 5>(a, b, block, adds);
        }
    }
}

#[target_feature(enable = "avx2,avxvnni")]
fn tile<const FIRST: usize, const ROWS: usize>(a: &[Line], b: &[Line], block: &mut Block, adds: bool) {
    let mut totals: [[__m256i; 2]; ROWS] =
        std::array::from_fn(|row| if adds { cast(block[FIRST + row]) } else { Zeroable::zeroed() });
    let sign = _mm256_set1_epi8(i8::MIN);
    for (a, b) in a.iter().zip(b) {
        let b: [__m256i; 2] = cast(*b);
        let signed = [_mm256_xor_si256(b[0], sign), _mm256_xor_si256(b[1], sign)];
        for (total, &word) in totals.iter_mut().zip(&a.0[FIRST..]) {
            let a = _mm256_set1_epi32(word as i32);
            total[0] = _mm256_dpbusd_avx_epi32(total[0], a, signed[0]);
            total[1] = _mm256_dpbusd_avx_epi32(total[1], a, signed[1]);
        }
    }
    for (line, total) in block[FIRST..].iter_mut().zip(totals) {
        *line = cast(total);
    }
}
