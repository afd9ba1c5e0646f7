//! AVX-512 VNNI: `vpdpbusd` on four bytes a word. It takes one operand signed, hence the offset.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{Block, Kernel, LANES, Line, STREAMS, avx2, portable};

pub const KERNEL: Kernel = Kernel { name: "avx512-vnni", pixels_per_word: 4, offset: 128, multiply, transpose, dots };

#[target_feature(enable = "avx512f,avx512vnni")]
fn multiply(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    match sums.len() {
        1 if count > 8 => tile::<0, 16, 1>(a, b, sums, adds),
        1 => tile::<0, 8, 1>(a, b, sums, adds),
        2 => tiles::<2>(a, count, b, sums, adds),
        _ => tiles::<3>(a, count, b, sums, adds),
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn tiles<const PANELS: usize>(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    match count {
        ..=4 => tile::<0, 4, PANELS>(a, b, sums, adds),
        _ => tile::<0, 8, PANELS>(a, b, sums, adds),
    }
    match count {
        ..=8 => {}
        9..=12 => tile::<8, 4, PANELS>(a, b, sums, adds),
        _ => tile::<8, 8, PANELS>(a, b, sums, adds),
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
#[inline(never)]
fn tile<const FIRST: usize, const ROWS: usize, const PANELS: usize>(
    a: &[Line],
    b: &[Line],
    sums: &mut [Block],
    adds: bool,
) {
    let mut panels = [a; PANELS];
    for (at, panel) in panels.iter_mut().enumerate() {
        *panel = &b[at * (b.len() / PANELS)..][..a.len()];
    }
    let sums = &mut sums[..PANELS];
    // Starting from zero lets the products begin while the old sums are still on their way.
    let mut totals = [[_mm512_setzero_si512(); PANELS]; ROWS];
    let sign = _mm512_set1_epi8(i8::MIN);
    for (step, a) in a.iter().enumerate() {
        let mut signed = [sign; PANELS];
        for panel in 0..PANELS {
            signed[panel] = _mm512_xor_si512(cast(panels[panel][step]), sign);
        }
        for (row, totals) in totals.iter_mut().enumerate() {
            let a = _mm512_set1_epi32(a.0[FIRST + row] as i32);
            for panel in 0..PANELS {
                totals[panel] = _mm512_dpbusd_epi32(totals[panel], a, signed[panel]);
            }
        }
    }
    for (row, totals) in totals.iter().enumerate() {
        for panel in 0..PANELS {
            let line = &mut sums[panel][FIRST + row];
            *line = cast(if adds { _mm512_add_epi32(cast(*line), totals[panel]) } else { totals[panel] });
        }
    }
}

#[target_feature(enable = "avx512f")]
fn transpose(vectors: &[u8], stride: usize, panel: &mut [Line]) {
    let (squares, rest) = panel.as_chunks_mut::<LANES>();
    for (at, lines) in squares.iter_mut().enumerate() {
        let mut rows = [_mm512_setzero_si512(); LANES];
        for (lane, row) in rows.iter_mut().enumerate() {
            *row = pod_read_unaligned(&vectors[lane * stride + 64 * at..][..64]);
        }
        *lines = cast(transposed(rows));
    }
    avx2::transpose::<4>(&vectors[64 * squares.len()..], stride, rest);
}

/// Transposes 16 × 16 words by four perfect shuffles of the upper rows with the lower.
#[target_feature(enable = "avx512f")]
#[inline]
fn transposed(mut rows: [__m512i; LANES]) -> [__m512i; LANES] {
    let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    for _ in 0..4 {
        let before = rows;
        for at in 0..LANES / 2 {
            rows[2 * at] = _mm512_permutex2var_epi32(before[at], low, before[at + LANES / 2]);
            rows[2 * at + 1] = _mm512_permutex2var_epi32(before[at], high, before[at + LANES / 2]);
        }
    }
    rows
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn dots(vectors: [&[u8]; STREAMS], query: &[u8]) -> [u32; STREAMS] {
    let (lines, rest) = query.as_chunks::<64>();
    let (sign, mut totals, mut taken) =
        (_mm512_set1_epi8(i8::MIN), [_mm512_setzero_si512(); STREAMS], _mm512_setzero_si512());
    for (at, line) in lines.iter().enumerate() {
        taken = _mm512_dpbusd_epi32(taken, cast(*line), sign);
        for (total, vector) in totals.iter_mut().zip(vectors) {
            let signed = _mm512_xor_si512(pod_read_unaligned(&vector[64 * at..][..64]), sign);
            *total = _mm512_dpbusd_epi32(*total, cast(*line), signed);
        }
    }
    let mut sums = portable::dots(vectors.map(|vector| &vector[64 * lines.len()..]), rest);
    for (sum, total) in sums.iter_mut().zip(totals) {
        *sum = sum.wrapping_add_signed(_mm512_reduce_add_epi32(_mm512_sub_epi32(total, taken)));
    }
    sums
}
