//! Other numbers that are really bytes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::Result;
use crate::images::{Images, Pixel, with_pixels};
use crate::memory::zeroed;
use crate::simd::vectorized;
use crate::threads;

/// The pixels as bytes if every one is a whole number from 0 to 255, which opens the exact route.
pub fn as_bytes(images: Images) -> Result<Option<Vec<u8>>> {
    const TASK: usize = 1 << 17;
    #[inline(always)]
    fn convert<P: Pixel>(values: &[P], bytes: &mut [u8]) -> bool {
        let mut all_bytes = true;
        for (value, byte) in values.iter().zip(bytes) {
            // Adding 2⁵² leaves a whole number in the low bits. Unlike a cast, this vectorises.
            *byte = (value.wide() + (1u64 << 52) as f64).to_bits() as u8;
            all_bytes &= f64::from(*byte) == value.wide();
        }
        all_bytes
    }
    with_pixels!(images.pixels, values => {
        if !convert(values, &mut [0; 256]) {
            return Ok(None);
        }
        let (mut bytes, all_bytes) = (zeroed(values.len(), 1)?, AtomicBool::new(true));
        threads::for_each(values.chunks(TASK).zip(bytes.chunks_mut(TASK)), |(values, bytes)| {
            if all_bytes.load(Relaxed) && !vectorized!(convert(values, bytes)) {
                all_bytes.store(false, Relaxed);
            }
            Ok(())
        })?;
        Ok(all_bytes.into_inner().then_some(bytes))
    })
}
