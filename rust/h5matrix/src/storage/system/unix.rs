//! Files and paths on Unix.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Opens a file that several threads are going to read through [`read_exact_at`].
pub(crate) fn open_for_reading(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub(crate) fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub(crate) fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub(crate) fn set_length(file: &File, length: u64) -> io::Result<()> {
    file.set_len(length)
}

/// Copies a file from its start, while other threads may be reading it at a position.
pub(crate) fn copy_all(mut file: &File, to: &mut (impl Write + ?Sized)) -> io::Result<()> {
    file.rewind()?;
    io::copy(&mut io::BufReader::with_capacity(1 << 20, file), to).map(drop)
}

/// Small reads ask often, and seeking takes a fraction of the time of asking for the metadata.
pub(crate) fn length(mut file: &File, may_seek: bool) -> io::Result<u64> {
    if may_seek { file.seek(io::SeekFrom::End(0)) } else { Ok(file.metadata()?.len()) }
}

/// Allocating the disk space for a long write at once is cheaper than page by page. A failure only costs speed.
#[cfg(target_os = "linux")]
pub(crate) fn preallocate(file: &File, offset: u64, length: u64) {
    let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), offset, length);
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn preallocate(_: &File, _: u64, _: u64) {}

pub(crate) fn free_bytes(folder: &Path) -> Option<u64> {
    // Some file systems in user space report no size at all.
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bfree.saturating_mul(disk.f_frsize))
}

/// What tells a file from all others that are open.
pub(crate) fn file_id(file: &File) -> io::Result<impl Eq + Hash + use<>> {
    file.metadata().map(id_in)
}

fn id_in(metadata: fs::Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Whether `path` names the open file. Every commit asks, so the path is not opened for it.
pub(crate) fn is_named(file: &File, path: &Path) -> io::Result<bool> {
    Ok(id_in(fs::metadata(path)?) == id_in(file.metadata()?))
}

/// Whether both paths lead to one file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!([one, other].map(|path| fs::metadata(path).map(id_in)), [Ok(one), Ok(other)] if one == other)
}

pub(crate) fn is_regular(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.is_file())
}

/// Here it is a file's type that makes it a device, and never its name.
pub(crate) fn names_a_device(_: &Path) -> bool {
    false
}

/// Gives `file`, which is called `path`, the permissions of the file that it is going to replace.
pub(crate) fn copy_permissions(replaced: &Path, file: &File, _path: &Path) -> io::Result<()> {
    fs::metadata(replaced).map_or(Ok(()), |replaced| file.set_permissions(replaced.permissions()))
}

/// Renames a file, unless the name is taken.
pub(crate) fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = tempfile::TempPath::try_from_path(from)?;
    from.disable_cleanup(true);
    Ok(from.persist_noclobber(to)?)
}

/// A file can be replaced whoever has it open.
pub(crate) fn is_held_in_place(_: &Path) -> bool {
    false
}

pub(crate) fn is_in_use(_: &io::Error, _: &Path) -> bool {
    false
}

/// Locks are advisory, so they fail no other call.
pub(crate) fn violation(_: &io::Error) -> Option<&'static str> {
    None
}

/// A name belongs to the folder, and not to the file.
pub(crate) fn sync_renamed(_: &File) {}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// The path that the bytes spell. They need not be UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    std::ffi::OsStr::from_bytes(bytes).into()
}

/// The path that a name from a file in `folder` stands for. Any path may be looked up.
pub(crate) fn resolve_stored_name(folder: &Path, name: &[u8], _allowed: &[PathBuf]) -> Result<PathBuf, &'static str> {
    Ok(folder.join(path_from_bytes(name)))
}
