//! How much memory and disk space there is, so that what cannot fit is refused before it is begun.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(all(unix, not(target_os = "linux")), path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::Path;
use std::sync::LazyLock;

use super::system::free_bytes;
use crate::error::{Result, ensure};

/// The system is asked for its free memory each time that a count of small allocations passes a multiple of this.
pub(crate) const STEP: u64 = 16 << 20;

/// Whether a count that grows by `bytes` passes a multiple of [`STEP`].
#[inline]
pub(crate) fn passes_step(before: u64, bytes: u64) -> bool {
    before.saturating_add(bytes) / STEP > before / STEP
}

/// The most that one count of small allocations may reach. They cannot fail without aborting the process.
pub(crate) fn most_in_small_allocations() -> u64 {
    memory() / 2
}

/// The most memory that this process could ever fill, swap included. A system that overcommits grants allocations
/// beyond that, and kills the process when it uses them.
pub(crate) fn memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| system::memory().unwrap_or(u64::MAX));
    *BYTES
}

/// Fails if the system says that the process cannot have `bytes` more of memory.
#[cold]
pub(crate) fn check_room(bytes: u64) -> Result<()> {
    let room = system::room().unwrap_or(u64::MAX);
    ensure!(bytes <= room, TooLarge, "cannot allocate {bytes} bytes of memory, since only {room} are left");
    Ok(())
}

/// Refuses a file at `path` that is going to take more `bytes` than its file system has free.
pub fn check_disk(path: &Path, bytes: u64) -> Result<()> {
    let free = std::path::absolute(path)?.parent().and_then(free_bytes).unwrap_or(u64::MAX);
    ensure!(bytes <= free, TooLarge, "the file needs {bytes} bytes or more, and its disk has {free} free");
    Ok(())
}

#[test]
fn the_system_tells_how_much_memory_there_is() {
    assert!((64 << 20..1 << 50).contains(&memory()), "{}", memory());
    check_room(1 << 20).unwrap();
    assert!(check_room(memory() + 1).is_err());
}

#[test]
fn the_system_tells_how_much_disk_space_there_is() {
    let path = std::env::temp_dir().join("file.h5");
    check_disk(&path, 1).unwrap();
    assert!(check_disk(&path, 1 << 62).is_err());
}
