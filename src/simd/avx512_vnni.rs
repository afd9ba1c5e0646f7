//! AVX-512 VNNI: `vpdpbusd` on four bytes a word. It takes one operand signed, hence the offset.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Block, Kernel, Line, avx2};

pub const KERNEL: Kernel =
    Kernel { name: "avx512-vnni", pixels_per_word: 4, offset: 128, multiply, transpose: avx2::transpose::<4> };

#[target_feature(enable = "avx512f,avx512vnni")]
fn multiply(a: &[Line], b: &[Line], sums: &mut [Block]) {
    match sums.len() {
        1 => tile::<0, 16, 1>(a, b, sums),
        2 => {
            tile::<0, 8, 2>(a, b, sums);
            tile::<8, 8, 2>(a, b, sums);
        }
        _ => {
            tile::<0, 8, 3>(a, b, sums);
            tile::<8, 8, 3>(a, b, sums);
        }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
#[inline(never)]
fn tile<const FIRST: usize, const ROWS: usize, const PANELS: usize>(a: &[Line], b: &[Line], sums: &mut [Block]) {
    let panels: [&[Line]; PANELS] = std::array::from_fn(|panel| &b[panel * a.len()..][..a.len()]);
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
            *line = cast(_mm512_add_epi32(cast(*line), totals[panel]));
        }
    }
}
