//! Memory on Linux, where the machine, a container and the process's own limits can each be the tightest.

use std::fs::read_to_string;

use rustix::process::{Resource, getrlimit};

/// The allocator maps address space in large pieces: glibc takes 128 MiB for a moment to add a heap of 64 MiB.
const MAPPING_MARGIN: u64 = 128 << 20;

pub(super) fn memory() -> Option<u64> {
    let machine = rustix::system::sysinfo();
    let bytes = |units| u128::from(units) * u128::from(machine.mem_unit);
    // In a container these files hold its own limit, under cgroups version 2 and version 1.
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let limits = files.iter().filter_map(|file| read_to_string(file).ok()?.trim().parse().ok());
    (limits.fold(bytes(machine.totalram), u128::min) + bytes(machine.totalswap)).try_into().ok()
}

/// How much more the process can allocate and fill. What it holds already counts, such as a JVM's heap.
pub(super) fn room() -> Option<u64> {
    let status = read_to_string("/proc/self/status").unwrap_or_default();
    let used = |name| field(&status, name).unwrap_or(0);
    let below = |resource, name| Some(getrlimit(resource).current?.saturating_sub(used(name)));
    let mappable = [below(Resource::As, "VmSize:"), below(Resource::Data, "VmData:"), uncommitted()];
    let fillable = super::memory().saturating_sub(used("RssAnon:") + used("VmSwap:"));
    Some(mappable.into_iter().flatten().map(|bytes| bytes.saturating_sub(MAPPING_MARGIN)).fold(fillable, u64::min))
}

/// What the kernel can still promise, if it is set never to overcommit.
fn uncommitted() -> Option<u64> {
    read_to_string("/proc/sys/vm/overcommit_memory").ok().filter(|mode| mode.trim() == "2")?;
    let machine = read_to_string("/proc/meminfo").ok()?;
    Some(field(&machine, "CommitLimit:")?.saturating_sub(field(&machine, "Committed_AS:")?))
}

/// The bytes in a line such as `VmSize:   2048 kB`.
fn field(text: &str, name: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    value.strip_suffix("kB")?.trim().parse::<u64>().ok()?.checked_mul(1024)
}

#[test]
fn memory_that_the_process_has_filled_is_no_room() {
    let filled = std::hint::black_box(vec![1u8; 64 << 20]);
    assert!(room().unwrap() <= super::memory() - filled.len() as u64);
}
