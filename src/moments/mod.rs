//! Means and second moments of images: accumulate, merge, finish.

mod classes;
mod gram;
mod mean;
mod sums;

pub use classes::ClassMeans;
pub use gram::gram;
pub use mean::{mean, squared_lengths, standardizing_weights};
pub use sums::{Lines, Sums};

use crate::error::{Error, Result};

fn ensure_finite(mut values: impl Iterator<Item = f64>) -> Result<()> {
    if values.all(f64::is_finite) { Ok(()) } else { Err(Error::NotFinite) }
}

/// Rounds once. The detour through `i64` gives the same bits several times sooner.
#[inline(always)]
fn rounded(value: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(value: i128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| wide(value), |value| value as f64)
}

#[cfg(test)]
mod tests;
