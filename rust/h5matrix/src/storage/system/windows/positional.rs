//! Reads and writes at a position.
//!
//! Calls on a synchronous handle take turns, and move its file pointer. So a file that is only read gets an overlapped
//! handle, on which each thread waits for its own read.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::Path;
use std::ptr::null;
use std::thread;
use std::time::Instant;

use windows_sys::Win32::Foundation::{
    ERROR_HANDLE_EOF, ERROR_IO_PENDING, ERROR_USER_MAPPED_FILE, STATUS_PENDING, TRUE,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_OVERLAPPED, GetFileSizeEx, ReadFile};
use windows_sys::Win32::System::IO::{GetOverlappedResult, OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};
use windows_sys::Win32::System::Threading::CreateEventW;

use super::{has_code, outcome};
use crate::storage::system::{PATIENCE, PAUSE};

/// A call's length has 32 bits, and the system may have to pin its whole buffer in memory.
const MOST_BYTES: usize = 16 << 20;

thread_local! {
    /// The event on which this thread waits, while it is not in use.
    static EVENT: Cell<Option<OwnedHandle>> = const { Cell::new(None) };
}

/// Opens a file that several threads are going to read through [`read_exact_at`]. The standard library's own reads
/// must not be used on it: they abort the process if they cannot tell that they have ended.
pub(crate) fn open_for_reading(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(FILE_FLAG_OVERLAPPED).open(path)
}

/// The handle may be of either kind.
pub(crate) fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    At { file, offset }.read_exact(buffer)
}

pub(crate) fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    At { file, offset }.write_all(bytes)
}

/// Copies a file from its start. Reads by other threads move the file pointer, so that is not used.
pub(crate) fn copy_all(file: &File, to: &mut (impl Write + ?Sized)) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(1 << 20, At { file, offset: 0 }), to).map(drop)
}

pub(crate) fn length(file: &File, _may_seek: bool) -> io::Result<u64> {
    let mut length = 0;
    // SAFETY: the handle is open, and the result has a place.
    outcome(unsafe { GetFileSizeEx(file.as_raw_handle(), &mut length) }).map(|()| length as u64)
}

/// Bytes cannot be cut off while a program has them mapped into memory, and every commit in place cuts off its journal.
pub(crate) fn set_length(file: &File, length: u64) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match file.set_len(length) {
            Err(error) if has_code(&error, ERROR_USER_MAPPED_FILE) && start.elapsed() < PATIENCE => {
                thread::sleep(PAUSE)
            }
            ended => return ended,
        }
    }
}

pub(crate) fn preallocate(_: &File, _: u64, _: u64) {}

/// Windows has only calls that may transfer fewer bytes than asked. `Read` and `Write` add the loops around them.
struct At<'a> {
    file: &'a File,
    offset: u64,
}

impl At<'_> {
    /// Some offsets that would be negative have meanings of their own, such as the end of the file.
    fn checked_offset(&self) -> io::Result<u64> {
        i64::try_from(self.offset).map(|_| self.offset).map_err(|_| io::ErrorKind::InvalidInput.into())
    }
}

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = self.checked_offset()?;
        // A thread that is ending has no event any more, and cannot keep one.
        let event = EVENT.try_with(Cell::take).ok().flatten().map_or_else(new_event, Ok)?;
        let read = read_and_wait(self.file, offset, buffer, &event);
        let _ = EVENT.try_with(|kept| kept.set(Some(event)));
        match read {
            Err(error) if has_code(&error, ERROR_HANDLE_EOF) => Ok(0),
            read => read.inspect(|&count| self.offset += count as u64),
        }
    }
}

impl Write for At<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(MOST_BYTES)];
        self.file.seek_write(part, self.checked_offset()?).inspect(|&count| self.offset += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn new_event() -> io::Result<OwnedHandle> {
    // SAFETY: the attributes and the name may be null. The result is null, or a handle that nothing else owns.
    let event = unsafe { HandleOrNull::from_raw_handle(CreateEventW(null(), TRUE, 0, null())) };
    event.try_into().map_err(|_| io::Error::last_os_error())
}

fn read_and_wait(file: &File, offset: u64, buffer: &mut [u8], event: &OwnedHandle) -> io::Result<usize> {
    let (file, length, mut count) = (file.as_raw_handle(), buffer.len().min(MOST_BYTES) as u32, 0);
    let position = OVERLAPPED_0_0 { Offset: offset as u32, OffsetHigh: (offset >> 32) as u32 };
    let mut request = OVERLAPPED {
        Anonymous: OVERLAPPED_0 { Anonymous: position },
        hEvent: event.as_raw_handle(),
        ..Default::default()
    };
    let request = &raw mut request;
    // SAFETY: both handles are open, and the buffer has this length. The system may write to it and to the request
    // while the read is pending, and the loop below does not let this function return before that is over.
    match outcome(unsafe { ReadFile(file, buffer.as_mut_ptr(), length, &mut count, request) }) {
        Err(error) if has_code(&error, ERROR_IO_PENDING) => {}
        ended => return ended.map(|()| count as usize),
    }
    loop {
        // A wait can end early, so only a result that is fetched after the read has ended is its own.
        // SAFETY: the request is alive. The read is volatile because the system writes the status.
        let has_ended = unsafe { (&raw const (*request).Internal).read_volatile() } as i32 != STATUS_PENDING;
        // SAFETY: these are the handle and the request of the read. No other read uses its event.
        let result = outcome(unsafe { GetOverlappedResult(file, request, &mut count, TRUE) });
        if has_ended {
            return result.map(|()| count as usize);
        }
    }
}
