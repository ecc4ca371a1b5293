//! What the fuzz targets do with their input. Each panics on a wrong result, and tells whether the input was sound.

mod file;
mod filter;
mod import;
mod packed;
mod sparse;

pub use file::{explore, file};
pub use filter::filter;
pub use import::import;
pub use packed::packed;
pub use sparse::sparse;

use h5matrix::{File, Result, Writer};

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
