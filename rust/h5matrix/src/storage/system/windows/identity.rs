//! Tells files apart.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ID_INFO, FileIdInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
    GetFinalPathNameByHandleW, VOLUME_NAME_NT,
};

use super::outcome;

/// In UTF-16 units, with the zero at its end.
const LONGEST_PATH: usize = 1 << 15;

/// What tells a file from all others that are open.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileId {
    Numbered { volume: u64, number: u128 },
    Named(Vec<u16>),
}

pub(crate) fn file_id(file: &File) -> io::Result<FileId> {
    // Only the long number is unique on ReFS, FAT has only the short one, and some network drives have neither.
    let numbered = long_number(file).ok().filter(is_given).or_else(|| short_number(file).ok().filter(is_given));
    numbered.map_or_else(|| name(file), Ok)
}

/// A file system that has no unique number of some length gives all zeros or all ones for it.
fn is_given(id: &FileId) -> bool {
    !matches!(id, FileId::Numbered { number, .. } if [0, u64::MAX.into(), u128::MAX].contains(number))
}

/// Without access to the content, opening conflicts with no other program.
fn open_for_metadata(path: &Path) -> io::Result<File> {
    File::options().access_mode(0).open(path)
}

/// Whether `path` names the open file.
pub(crate) fn is_named(file: &File, path: &Path) -> io::Result<bool> {
    Ok(match (file_id(&open_for_metadata(path)?)?, file_id(file)?) {
        // Wine forgets the volume of a file that is renamed while it is open.
        (FileId::Numbered { number: named, .. }, FileId::Numbered { volume: 0, number }) => named == number,
        (named, open) => named == open,
    })
}

/// Whether both paths lead to one file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    open_for_metadata(one).and_then(|one| is_named(&one, other)).unwrap_or(false)
}

fn long_number(file: &File) -> io::Result<FileId> {
    let (mut id, size) = (FILE_ID_INFO::default(), size_of::<FILE_ID_INFO>() as u32);
    // SAFETY: the handle is open, and the pointer is to the structure that this class fills, of this size.
    outcome(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileIdInfo, (&raw mut id).cast(), size) })?;
    Ok(FileId::Numbered { volume: id.VolumeSerialNumber, number: u128::from_le_bytes(id.FileId.Identifier) })
}

fn short_number(file: &File) -> io::Result<FileId> {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the result has a place.
    outcome(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) })?;
    let number = u128::from(facts.nFileIndexHigh) << 32 | u128::from(facts.nFileIndexLow);
    Ok(FileId::Numbered { volume: facts.dwVolumeSerialNumber.into(), number })
}

fn name(file: &File) -> io::Result<FileId> {
    let (handle, mut name) = (file.as_raw_handle(), vec![0; LONGEST_PATH]);
    // SAFETY: the handle is open, and the buffer has this length.
    let length = unsafe { GetFinalPathNameByHandleW(handle, name.as_mut_ptr(), LONGEST_PATH as u32, VOLUME_NAME_NT) };
    outcome((length > 0).into())?;
    name.truncate(length as usize);
    Ok(FileId::Named(name))
}

#[test]
fn each_way_tells_two_files_apart() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name| File::options().create(true).append(true).open(folder.path().join(name)).unwrap();
    let (one, again, other) = (open("one"), open("one"), open("other"));
    for id in [long_number, short_number, name] {
        assert_eq!(id(&one).unwrap(), id(&again).unwrap());
        assert_ne!(id(&one).unwrap(), id(&other).unwrap());
    }
}

#[test]
fn the_numbers_that_stand_for_none_are_not_used() {
    let numbers = [0, u64::MAX.into(), u128::MAX, 5];
    assert_eq!(numbers.map(|number| is_given(&FileId::Numbered { volume: 1, number })), [false, false, false, true]);
}
