//! Files that a release wrote, in every form, must open in all later ones.
//!
//! With `H5MATRIX_RELEASE_FILES=FOLDER`, the files of this version are left there, for `tests/released/VERSION`. Each
//! module writes some forms and checks them. What it checks is recorded for good, so a new form gets a new module.

mod changed;
mod content;
mod ecosystems;
mod jobs;
mod killed;
mod storage;
mod tables;

use std::path::{Path, PathBuf};
use std::{env, fs};

use h5matrix::ndarray::Array2;
use h5matrix::{File, Result, Writer, internal};
use tempfile::NamedTempFile;

type Version = [u32; 3];
type Step = fn(&Path) -> Result<()>;

/// The first release that has each set of forms, what writes them into a folder, and what checks them there.
const FORMS: [(Version, Step, Step); 6] = [
    ([0, 1, 0], storage::write, storage::check),
    ([0, 2, 0], changed::write, changed::check),
    ([0, 2, 0], killed::write, killed::check),
    ([0, 2, 0], tables::write, tables::check),
    ([0, 2, 0], ecosystems::write, ecosystems::check),
    ([0, 2, 0], jobs::write, jobs::check),
];

/// Mostly zeros, and exact in every type.
fn cells() -> Array2<f64> {
    Array2::from_shape_fn((12, 10), |(row, col)| if (row + 2 * col) % 3 == 0 { (row * 10 + col) as f64 } else { 0.0 })
}

fn names(start: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{start}{number}")).collect()
}

/// Makes one file around `parts`, whose chunks `adopt` gives to its datasets.
fn join(path: &Path, parts: &[u8], adopt: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    let (head, tail, gap) = (NamedTempFile::new()?, NamedTempFile::new()?, parts.len() as u64);
    let mut out = internal::create_joined("joined", head.reopen()?, gap, tail.reopen()?, &env::temp_dir())?;
    adopt(&mut out)?;
    out.commit()?;
    Ok(fs::write(path, [&fs::read(head)?, parts, &fs::read(tail)?].concat())?)
}

fn check(folder: &Path, version: &str) -> Result<()> {
    let version = Vec::from_iter(version.split('.').map(|number| number.parse::<u32>().unwrap()));
    FORMS.iter().filter(|(first, ..)| first[..] <= version[..]).try_for_each(|(.., check)| check(folder))?;
    // The states in that one have been read as files, and would be slow to read as values.
    let mut paths =
        fs::read_dir(folder)?.map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(killed::NAME));
    paths.try_for_each(|path| content::of(&File::open(path)?).map(drop))
}

#[test]
fn the_files_of_every_release_open() -> Result<()> {
    let releases = Vec::from_iter(fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../released"))?);
    let folders = Vec::from_iter(releases.into_iter().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()));
    assert!(!folders.is_empty());
    folders.iter().try_for_each(|folder| check(folder, folder.file_name().unwrap().to_str().unwrap()))
}

#[test]
fn this_version_writes_the_same_forms() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let folder = env::var_os("H5MATRIX_RELEASE_FILES").map_or(temporary.path().into(), PathBuf::from);
    fs::create_dir_all(&folder)?;
    assert_eq!(fs::read_dir(&folder)?.count(), 0, "the files of a release are never written again");
    FORMS.iter().try_for_each(|(_, write, _)| write(&folder))?;
    check(&folder, env!("CARGO_PKG_VERSION"))
}
