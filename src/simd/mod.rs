//! The micro-kernels of the exact product, and the one place that detects the CPU.
//!
//! Every kernel reads the same layout. A *panel* holds 16 vectors, usually over `STEPS` or fewer steps. One
//! step is a [`Line`]: a 32-bit word from each vector, holding its next two or four pixels.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512_vnni;
#[cfg(target_arch = "x86_64")]
mod avx_vnni;
#[cfg(target_arch = "x86_64")]
pub(crate) mod narrow_floats;
#[cfg(target_arch = "aarch64")]
mod neon_dot;
mod pages;
mod portable;

pub(crate) use pages::{advise_huge_pages, prefetch};

pub const LANES: usize = 16;
/// Panels multiplied at once: 8 × 3 accumulators fill the AVX-512 registers.
pub const GROUP: usize = 3;
/// A group of panels is then 24 KB, and stays in the first-level cache while the others stream past.
pub const STEPS: usize = 128;
/// Distant vectors read side by side. One stream gets little over half of what the memory can deliver.
pub const STREAMS: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [u32; LANES]);

/// The products of two panels' vectors, modulo 2³²: line `i` belongs to vector `i` of the first.
pub type Block = [Line; LANES];

/// Only this module makes a `Kernel`, and only for instructions that the CPU has.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    pub pixels_per_word: usize,
    /// The kernel sums `a · (b − offset)`, for instructions that need one signed operand.
    pub offset: u32,
    multiply: unsafe fn(&[Line], usize, &[Line], &mut [Block], bool),
    transpose: unsafe fn(&[u8], usize, &mut [Line]),
    dots: unsafe fn([&[u8]; STREAMS], &[u8]) -> [u32; STREAMS],
}

impl Kernel {
    /// Multiplies the first `count` vectors of panel `a` with each of the panels in `b`, and adds that to the panel's
    /// block or, unless it `adds`, replaces it. Other lines may change too. Steps that only `b` has are ignored.
    pub fn multiply(&self, a: &[Line], count: usize, b: &[Line], sums: &mut [Block], adds: bool) {
        assert!(!a.is_empty() && count <= LANES);
        assert!((1..=GROUP).contains(&sums.len()) && b.len() >= a.len() * sums.len());
        // SAFETY: the CPU has this kernel's instructions, and the lengths were just checked.
        unsafe { (self.multiply)(a, count, b, sums, adds) }
    }

    /// Makes a panel, of a multiple of 8 steps, from 16 vectors that each start `stride` after the last.
    pub fn transpose(&self, vectors: &[u8], stride: usize, panel: &mut [Line]) {
        assert!(
            panel.len().is_multiple_of(8) && vectors.len() >= (LANES - 1) * stride + panel.len() * self.pixels_per_word
        );
        // SAFETY: the CPU has this kernel's instructions, and the lengths were just checked.
        unsafe { (self.transpose)(vectors, stride, panel) }
    }

    /// The products of a query with vectors as they lie in memory, modulo 2³².
    pub fn dots(&self, vectors: [&[u8]; STREAMS], query: &[u8]) -> [u32; STREAMS] {
        // SAFETY: the CPU has this kernel's instructions.
        unsafe { (self.dots)(vectors, query) }
    }

    /// Whether 48 bits of digits multiply faster on this kernel than a float does on the widest vectors.
    pub fn outruns_floats(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.name == avx2::KERNEL.name {
            return vector_bits() == 256;
        }
        self.pixels_per_word == 4
    }

    /// The kernels that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            (has_avx512() && is_x86_feature_detected!("avx512vnni"), avx512_vnni::KERNEL),
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("avxvnni"), avx_vnni::KERNEL),
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx2"), avx2::KERNEL),
            #[cfg(target_arch = "aarch64")]
            (std::arch::is_aarch64_feature_detected!("dotprod"), neon_dot::KERNEL),
            (true, portable::KERNEL),
        ];
        candidates.into_iter().filter_map(|(present, kernel)| present.then_some(kernel)).collect()
    }

    /// The fastest kernel, or the one that `FACEPCA_KERNEL` names if the CPU can run it.
    pub fn best() -> Self {
        static BEST: LazyLock<Kernel> = LazyLock::new(|| Kernel::named().unwrap_or_else(|| Kernel::available()[0]));
        *BEST
    }

    fn named() -> Option<Self> {
        let name = std::env::var("FACEPCA_KERNEL").ok()?;
        Self::available().into_iter().find(|kernel| kernel.name == name)
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

/// The widest vectors that the CPU has and `FACEPCA_KERNEL` allows.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn vector_bits() -> u32 {
    static BITS: LazyLock<u32> = LazyLock::new(|| match Kernel::named().map(|kernel| kernel.name) {
        Some("portable") => 128,
        None | Some("avx512-vnni") if has_avx512() => 512,
        _ if is_x86_feature_detected!("avx2") => 256,
        _ => 128,
    });
    *BITS
}

/// Evaluates plain loops compiled for the widest vectors that the CPU has.
///
/// Rust neither reorders nor fuses float operations, so every width gives the same bits. What the
/// body calls must be `#[inline(always)]` or trivially small, or it keeps the baseline width.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::simd::with_widest_vectors(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub(crate) fn with_widest_vectors<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        #[target_feature(enable = "avx2")]
        fn avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        if vector_bits() == 512 {
            // SAFETY: the instructions were detected above.
            return unsafe { avx512(body) };
        }
        if vector_bits() == 256 {
            // SAFETY: the instructions were detected above.
            return unsafe { avx2(body) };
        }
    }
    body()
}
