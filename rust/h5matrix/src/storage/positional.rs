//! Reads and writes at a position, which do not rely on the file pointer, so that threads can share a file.

use std::{fs::File, io};

#[cfg(unix)]
pub(crate) fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(unix)]
pub(crate) fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

/// Allocating the disk space for a long write at once is cheaper than page by page. A failure only costs speed.
#[cfg(target_os = "linux")]
pub(crate) fn preallocate(file: &File, offset: u64, length: u64) {
    let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), offset, length);
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn preallocate(_: &File, _: u64, _: u64) {}

#[cfg(windows)]
pub(crate) fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    io::Read::read_exact(&mut At { file, offset }, buffer)
}

#[cfg(windows)]
pub(crate) fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    io::Write::write_all(&mut At { file, offset }, bytes)
}

/// Windows has only calls that may transfer fewer bytes than asked. `Read` and `Write` add the loops around them.
#[cfg(windows)]
struct At<'a> {
    file: &'a File,
    offset: u64,
}

#[cfg(windows)]
impl io::Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        std::os::windows::fs::FileExt::seek_read(self.file, buffer, self.offset).inspect(|&n| self.offset += n as u64)
    }
}

#[cfg(windows)]
impl io::Write for At<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        std::os::windows::fs::FileExt::seek_write(self.file, bytes, self.offset).inspect(|&n| self.offset += n as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
