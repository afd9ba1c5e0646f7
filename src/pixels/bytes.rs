//! Other numbers that are really bytes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::Result;
use crate::images::{Images, Pixel, with_pixels};
use crate::memory::zeroed;
use crate::products::vectors::TO_LOW_BITS;
use crate::simd::vectorized;
use crate::threads;

/// The bytes `b` for which each pixel is `(b − zero) / divisor`, if there are such, which opens the exact route.
/// Whole numbers must match exactly, and quotients to within the rounding of the pixels' type.
pub fn as_bytes(images: Images, divisor: f64, zero: f64) -> Result<Option<Vec<u8>>> {
    const TASK: usize = 1 << 17;
    #[inline(always)]
    fn convert<P: Pixel>(values: &[P], bytes: &mut [u8], divisor: f64, zero: f64) -> bool {
        let epsilon = if size_of::<P>() == 4 { f64::from(f32::EPSILON) } else { f64::EPSILON };
        let (rounding, mut all_bytes) = (if divisor == 1.0 { 0.0 } else { 2.0 * epsilon }, true);
        for (value, byte) in values.iter().zip(bytes) {
            let level = value.wide() * divisor + zero;
            *byte = (level + TO_LOW_BITS).to_bits() as u8;
            all_bytes &= (f64::from(*byte) - level).abs() <= rounding * (f64::from(*byte) + zero);
        }
        all_bytes
    }
    with_pixels!(images.pixels, values => {
        if !convert(values, &mut [0; 256], divisor, zero) {
            return Ok(None);
        }
        let (mut bytes, all_bytes) = (zeroed(values.len(), 1)?, AtomicBool::new(true));
        threads::for_each(values.chunks(TASK).zip(bytes.chunks_mut(TASK)), |(values, bytes)| {
            if all_bytes.load(Relaxed) && !vectorized!(convert(values, bytes, divisor, zero)) {
                all_bytes.store(false, Relaxed);
            }
            Ok(())
        })?;
        Ok(all_bytes.into_inner().then_some(bytes))
    })
}
