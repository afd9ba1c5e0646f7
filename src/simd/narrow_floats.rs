//! faer's float kernels for AVX2, on a CPU where faer itself would choose those for AVX-512.

use std::any::TypeId;
use std::ptr::null;

use faer::{MatMut, MatRef};
use private_gemm_x86::{Accum, DType, DstKind, IType, InstrSet, gemm};

use super::{has_avx512, vector_bits};

/// Whether a product of this shape is to go to [`multiply`]. faer has other code for vectors and tiny matrices.
pub fn applies(rows: usize, columns: usize, depth: usize) -> bool {
    vector_bits() < 512 && has_avx512() && rows.min(columns).min(depth) > 1 && rows * columns * depth > 1 << 12
}

/// `out = factor · a · b`, or `+=`: all of it, or its lower triangle.
pub fn multiply<T: Copy + 'static>(out: MatMut<T>, adds: bool, a: MatRef<T>, b: MatRef<T>, factor: T, lower: bool) {
    assert!(has_avx512() && out.shape() == (a.nrows(), b.ncols()) && a.ncols() == b.nrows());
    let is = |id| TypeId::of::<T>() == id;
    assert!(is(TypeId::of::<f32>()) || is(TypeId::of::<f64>()));
    let kind = if is(TypeId::of::<f32>()) { DType::F32 } else { DType::F64 };
    let (part, accumulate) =
        (if lower { DstKind::Lower } else { DstKind::Full }, if adds { Accum::Add } else { Accum::Replace });
    // SAFETY: AVX-512 implies AVX2 and FMA, the type and shapes were checked, and each pointer comes with its own view's strides.
    #[rustfmt::skip]
    unsafe {
        gemm(
            kind, IType::U64, InstrSet::Avx256, out.nrows(), out.ncols(), a.ncols(),
            out.as_ptr_mut().cast(), out.row_stride(), out.col_stride(), null(), null(), part, accumulate,
            a.as_ptr().cast(), a.row_stride(), a.col_stride(), false, null(), 0,
            b.as_ptr().cast(), b.row_stride(), b.col_stride(), false,
            (&raw const factor).cast(), 1,
        )
    };
}
