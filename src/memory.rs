//! Buffers whose allocation can fail.

use bytemuck::Zeroable;

use crate::error::{Error, Result};
use crate::simd::advise_huge_pages;
use crate::threads;

/// Fails unless the machine, or the container, has this much memory to spare.
///
/// Linux grants more than it has and kills the process when the pages are touched, so a failed
/// allocation is not warning enough. Small requests skip the look-up.
pub fn ensure_available(bytes: f64) -> Result<()> {
    if bytes < 256e6 || !sysinfo::IS_SUPPORTED_SYSTEM {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let available = system.available_memory().min(container.unwrap_or(u64::MAX)) + system.free_swap();
    if bytes > available as f64 { Err(Error::OutOfMemory { bytes }) } else { Ok(()) }
}

pub fn zeroed<T: Zeroable>(rows: usize, columns: usize) -> Result<Vec<T>> {
    let bytes = rows as f64 * columns as f64 * size_of::<T>() as f64;
    ensure_available(bytes)?;
    let values = rows.checked_mul(columns).and_then(|len| bytemuck::allocation::try_zeroed_vec(len).ok());
    let mut values = values.ok_or(Error::OutOfMemory { bytes })?;
    if bytes >= 1e6 {
        ensure_headroom()?;
    }
    advise_huge_pages(&mut values);
    touch_ends(&mut values);
    Ok(values)
}

/// Sums read a page before they write it. A fresh page then faults twice, and the second fault
/// interrupts every other thread. Writing first avoids that at the ends, which huge pages miss.
fn touch_ends<T: Zeroable>(values: &mut [T]) {
    let (page, end) = (4096usize.div_ceil(size_of::<T>()), (2 << 20) / size_of::<T>());
    let (head, rest) = values.split_at_mut(end.min(values.len()));
    let tail = rest.len().saturating_sub(end);
    for value in head.iter_mut().step_by(page).chain(rest[tail..].iter_mut().step_by(page)) {
        // Otherwise the optimiser knows that the memory is zero already.
        *std::hint::black_box(value) = T::zeroed();
    }
}

/// Small allocations, and faer's buffer on each thread, abort the process if they fail. So a large
/// one counts as failed unless it leaves room for those.
pub(crate) fn ensure_headroom() -> Result<()> {
    let bytes = (32 + 6 * threads::count()) << 20;
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { bytes: bytes as f64 })?;
    // Otherwise the optimiser removes an allocation that nothing uses.
    std::hint::black_box(&room);
    Ok(())
}

/// The first `len` items of a reusable buffer, with whatever they held before.
pub(crate) fn scratch<T: Zeroable>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        *buffer = zeroed(len, 1)?;
    }
    Ok(&mut buffer[..len])
}

/// Room in a reusable buffer for `count` aligned lines of `len`, and the stride between them: an
/// odd number of cache lines, so that they fall in different cache sets.
pub(crate) fn padded_lines<T: Zeroable>(buffer: &mut Vec<T>, len: usize, count: usize) -> Result<(&mut [T], usize)> {
    let per_line = 64 / size_of::<T>();
    let stride = (len.div_ceil(per_line) | 1) * per_line;
    let room = scratch(buffer, stride * count + per_line)?;
    let aligned = room.as_ptr().align_offset(64).min(per_line);
    Ok((&mut room[aligned..][..stride * count], stride))
}
