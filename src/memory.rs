//! Buffers whose allocation can fail.

use std::path::Path;
use std::sync::LazyLock;

use bytemuck::Zeroable;

use crate::error::{Error, Result};
use crate::simd::advise_huge_pages;
use crate::threads;

/// Fails unless the machine, or the container, has this much memory to spare.
///
/// Linux grants more than it has and kills the process when the pages are touched, so a failed
/// allocation is not warning enough. Small requests skip the look-up.
pub fn ensure_available(bytes: f64) -> Result<()> {
    if bytes < 256e6 {
        return Ok(());
    }
    let Ok(mut system) = sysinfo::System::new() else { return Ok(()) };
    system.refresh_memory();
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let allowed = cgroup_room(Path::new("/sys/fs/cgroup"), &groups).unwrap_or(u64::MAX);
    let available = system.available_memory().min(allowed) + system.free_swap();
    if bytes > available as f64 { Err(Error::OutOfMemory { bytes }) } else { Ok(()) }
}

/// What the tightest control group around this process leaves it. sysinfo's figure counts cached
/// files as used, and would refuse fits that have room. `groups` is the text of `/proc/self/cgroup`.
fn cgroup_room(root: &Path, groups: &str) -> Option<u64> {
    let room = |folder: &Path, limit: &str, used: &str| {
        let limit: u64 = std::fs::read_to_string(folder.join(limit)).ok()?.trim().parse().ok()?;
        // Cached files give way, so only anonymous memory counts as used.
        let statistics = std::fs::read_to_string(folder.join("memory.stat")).ok()?;
        Some(limit.saturating_sub(statistics.lines().find_map(|line| line.strip_prefix(used)?.parse().ok())?))
    };
    let tightest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, limit, used) = match controllers {
            "" => (root.to_owned(), "memory.max", "anon "),
            "memory" => (root.join("memory"), "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        Path::new(group).ancestors().filter_map(|group| room(&root.join(group), limit, used)).min()
    };
    groups.lines().filter_map(tightest).min()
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
    static PER_THREAD: LazyLock<usize> = LazyLock::new(|| (2 * intel_cache_bytes().unwrap_or(0)).max(6 << 20));
    let bytes = (32 << 20) + *PER_THREAD * threads::count();
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { bytes: bytes as f64 })?;
    // Otherwise the optimiser removes an allocation that nothing uses.
    std::hint::black_box(&room);
    Ok(())
}

/// On Intel's processors, faer sizes its buffer by the whole last-level cache.
fn intel_cache_bytes() -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    {
        let cpu = raw_cpuid::CpuId::new();
        let caches =
            cpu.get_vendor_info().filter(|vendor| vendor.as_str() == "GenuineIntel").and(cpu.get_cache_parameters())?;
        caches.map(|cache| cache.associativity() * cache.sets() * cache.coherency_line_size()).max()
    }
    #[cfg(not(target_arch = "x86_64"))]
    None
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

#[cfg(test)]
mod tests {
    use super::cgroup_room;

    #[test]
    fn the_tightest_enclosing_group_counts() {
        let root = std::env::temp_dir().join(format!("facepca-cgroup-{}", std::process::id()));
        let groups = [
            ("slurm/job", "memory.max", "1000", "anon 300"),
            ("slurm/job/step", "memory.max", "max", "anon 100"),
            ("memory", "memory.limit_in_bytes", "900", "total_rss 400"),
        ];
        for (group, file, limit, used) in groups {
            std::fs::create_dir_all(root.join(group)).unwrap();
            std::fs::write(root.join(group).join(file), format!("{limit}\n")).unwrap();
            std::fs::write(root.join(group).join("memory.stat"), format!("file 5000\n{used}\n")).unwrap();
        }
        assert_eq!(cgroup_room(&root, "0::/slurm/job/step\n"), Some(700));
        assert_eq!(cgroup_room(&root, "4:cpu:/a\n3:memory:/docker/unmounted\n"), Some(500));
        assert_eq!(cgroup_room(&root, "0::/elsewhere\n"), None);
        std::fs::remove_dir_all(root).unwrap();
    }
}
