//! NEON with the dot-product extension: `udot` on four bytes a word.

use std::arch::aarch64::uint32x4_t;
use std::arch::asm;

use bytemuck::cast;

use super::{Block, Kernel, Line, portable};

pub const KERNEL: Kernel = Kernel {
    name: "neon-dot",
    pixels_per_word: 4,
    offset: 0,
    multiply,
    transpose: portable::transpose::<4>,
    dots: portable::dots,
};

/// A line in four registers.
type Quads = [uint32x4_t; 4];

#[target_feature(enable = "neon,dotprod")]
fn multiply(a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
    for (b, block) in b.chunks_exact(b.len() / sums.len()).zip(sums) {
        for (quarter, lines) in block.as_chunks_mut::<4>().0.iter_mut().enumerate().take(count.div_ceil(4)) {
            let mut totals: [Quads; 4] = if adds { cast(*lines) } else { cast([Line([0; 16]); 4]) };
            for (a, b) in a.iter().zip(b) {
                let a = cast(a.0.as_chunks::<4>().0[quarter]);
                for (at, b) in cast::<_, Quads>(*b).into_iter().enumerate() {
                    totals[0][at] = dot_lane::<0>(totals[0][at], b, a);
                    totals[1][at] = dot_lane::<1>(totals[1][at], b, a);
                    totals[2][at] = dot_lane::<2>(totals[2][at], b, a);
                    totals[3][at] = dot_lane::<3>(totals[3][at], b, a);
                }
            }
            *lines = cast(totals);
        }
    }
}

/// Adds the dot product of each word of `b` with word `LANE` of `a`. The intrinsic is not stable.
#[target_feature(enable = "neon,dotprod")]
#[inline]
fn dot_lane<const LANE: usize>(mut total: uint32x4_t, b: uint32x4_t, a: uint32x4_t) -> uint32x4_t {
    // SAFETY: the instruction touches these registers only, and the caller has the extension.
    unsafe {
        asm!(
            "udot {total:v}.4s, {b:v}.16b, {a:v}.4b[{lane}]",
            total = inout(vreg) total,
            b = in(vreg) b,
            a = in(vreg) a,
            lane = const LANE,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    total
}
