//! AVX2: `vpmaddwd` on two 16-bit pixels a word. The byte instruction, `vpmaddubsw`, saturates.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast, cast_mut, pod_read_unaligned};

use super::{Block, Kernel, Line, portable};

pub const KERNEL: Kernel =
    Kernel { name: "avx2", pixels_per_word: 2, offset: 0, multiply, transpose: transpose::<2>, dots: portable::dots };

/// Four vectors against a panel: 8 accumulators, which leaves registers for the products.
const ROWS: usize = 4;

#[target_feature(enable = "avx2")]
fn multiply(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    for (b, block) in b.chunks_exact(b.len() / sums.len()).zip(sums) {
        for (quarter, lines) in block.as_chunks_mut::<ROWS>().0.iter_mut().enumerate().take(count.div_ceil(ROWS)) {
            let mut totals: [[__m256i; 2]; ROWS] = if adds { cast(*lines) } else { Zeroable::zeroed() };
            for (a, b) in a.iter().zip(b) {
                let b: [__m256i; 2] = cast(*b);
                for (total, &word) in totals.iter_mut().zip(&a.0.as_chunks::<ROWS>().0[quarter]) {
                    let a = _mm256_set1_epi32(word as i32);
                    total[0] = _mm256_add_epi32(total[0], _mm256_madd_epi16(a, b[0]));
                    total[1] = _mm256_add_epi32(total[1], _mm256_madd_epi16(a, b[1]));
                }
            }
            *lines = cast(totals);
        }
    }
}

#[target_feature(enable = "avx2")]
pub fn transpose<const PER_WORD: usize>(vectors: &[u8], stride: usize, panel: &mut [Line]) {
    for (eighth, lines) in panel.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        for half in 0..2 {
            let mut rows = [_mm256_setzero_si256(); 8];
            for (lane, row) in rows.iter_mut().enumerate() {
                let pixels = &vectors[(8 * half + lane) * stride + 8 * PER_WORD * eighth..][..8 * PER_WORD];
                *row = match PER_WORD {
                    2 => _mm256_cvtepu8_epi16(pod_read_unaligned(pixels)),
                    _ => pod_read_unaligned(pixels),
                };
            }
            for (line, words) in lines.iter_mut().zip(transposed(rows)) {
                cast_mut::<_, [__m256i; 2]>(line)[half] = words;
            }
        }
    }
}

/// Transposes 8 × 8 words by interleaving words, then pairs, then halves.
#[target_feature(enable = "avx2")]
#[inline]
fn transposed(rows: [__m256i; 8]) -> [__m256i; 8] {
    let quads = |r: &[__m256i]| {
        let (low01, high01) = (_mm256_unpacklo_epi32(r[0], r[1]), _mm256_unpackhi_epi32(r[0], r[1]));
        let (low23, high23) = (_mm256_unpacklo_epi32(r[2], r[3]), _mm256_unpackhi_epi32(r[2], r[3]));
        [
            _mm256_unpacklo_epi64(low01, low23),
            _mm256_unpackhi_epi64(low01, low23),
            _mm256_unpacklo_epi64(high01, high23),
            _mm256_unpackhi_epi64(high01, high23),
        ]
    };
    let (top, bottom) = (quads(&rows[..4]), quads(&rows[4..]));
    let mut columns = rows;
    for at in 0..4 {
        columns[at] = _mm256_permute2x128_si256::<0x20>(top[at], bottom[at]);
        columns[at + 4] = _mm256_permute2x128_si256::<0x31>(top[at], bottom[at]);
    }
    columns
}
