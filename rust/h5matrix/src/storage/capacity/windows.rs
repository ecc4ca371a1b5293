//! Memory on Windows, which never grants more than its commit limit: the physical memory plus the page files.

use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

fn status() -> Option<MEMORYSTATUSEX> {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the pointer is to a whole structure, whose length field is set as the call requires.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status)
}

/// A page file that Windows manages can grow to three times the physical memory.
pub(super) fn memory() -> Option<u64> {
    status().map(|status| status.ullTotalPageFile.max(status.ullTotalPhys.saturating_mul(4)))
}

/// Windows enlarges the page file before this runs out, if it can.
pub(super) fn room() -> Option<u64> {
    status().map(|status| status.ullAvailPageFile)
}
