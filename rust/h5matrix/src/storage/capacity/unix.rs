//! Memory on macOS and other Unix systems.

/// macOS adds swap files as it needs them, up to 100 of 1 GiB each.
const MOST_SWAP: u64 = 100 << 30;

pub(super) fn memory() -> Option<u64> {
    // SAFETY: sysconf takes no pointer, and gives -1 for what it does not know.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    ask(libc::_SC_PHYS_PAGES)?.checked_mul(ask(libc::_SC_PAGESIZE)?)?.checked_add(MOST_SWAP)
}

/// macOS does not refuse a small allocation while swap can grow, so the total is the only bound.
pub(super) fn room() -> Option<u64> {
    Some(super::memory())
}
