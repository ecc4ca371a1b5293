//! What the fuzz targets do with their input. Each panics on a wrong result, and tells whether the input was sound.

mod change;
mod damage;
mod deflate;
mod facts;
mod file;
mod filter;
mod import;
mod packed;
mod recovery;
mod sparse;

use std::path::Path;

pub use file::explore;
use h5matrix::{File, OpenOptions, Result, Writer};

/// This keeps one input to milliseconds.
const MOST_BYTES: u64 = 1 << 20;

/// Takes an input, and tells whether it was sound.
pub type Target = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// The target of this name. `seeds` is the folder that `seeds.py` has filled.
pub fn target(name: &str, seeds: &Path) -> Target {
    match name {
        "file" => Box::new(file::file),
        "change" => change::target(&seeds.join("originals")),
        "recovery" => recovery::target(),
        "filter" => Box::new(filter::filter),
        "deflate" => Box::new(deflate::deflate),
        "sparse" => Box::new(sparse::sparse),
        "packed" => Box::new(packed::packed),
        "import" => Box::new(import::import),
        _ => panic!("there is no target {name}"),
    }
}

fn limits() -> OpenOptions {
    OpenOptions::default().max_chunk_bytes(MOST_BYTES / 16).max_metadata_bytes(MOST_BYTES)
}

fn open(bytes: &[u8]) -> Result<File> {
    File::from_bytes_with("fuzzed.h5", bytes.to_vec(), &limits())
}

/// Gives a failure as `None`, after checking that it names a file.
#[track_caller]
fn named<T>(outcome: Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        assert!(error.file().is_some(), "no file is named in: {error}");
    }
    outcome.ok()
}

/// Writes a file and opens it.
fn written(write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<File> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("written.h5");
    let mut out = Writer::create(&path)?;
    if let Err(error) = write(&mut out) {
        out.abort();
        return Err(error);
    }
    out.commit_without_sync()?;
    File::from_bytes("written.h5", std::fs::read(path)?)
}

fn same(found: f64, expected: f64) -> bool {
    found == expected || found.is_nan() && expected.is_nan()
}
