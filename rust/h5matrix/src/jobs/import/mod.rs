//! Imports CSV, NumPy and Matrix Market files.
//!
//! Each format reads an [`Input`] once, from start to end, and gives what it finds to a [`Target`]. The writer commits
//! only after the last byte, so a bad file changes nothing.

mod array;
mod caller;
mod csv;
mod digits;
mod format;
mod input;
mod matrix_market;
mod npy;
mod options;
mod progress;
mod rounding;
mod spool;
mod target;

use std::fs;
use std::io::Read;
use std::path::Path;

pub use self::caller::Caller;
pub use self::format::ImportFormat;
use self::input::Input;
pub use self::options::ImportOptions;
use self::progress::Progress;
use self::target::Target;
use crate::error::{Error, Result};
use crate::storage::is_regular;
use crate::writer::Writer;

/// Imports a CSV, TSV, `.npy` or Matrix Market file, which may be gzipped, as `path` in the HDF5 file `out`.
///
/// It creates `out` or adds to it, and makes the groups above `path`. Matrix Market's coordinates become a CSR group,
/// and all else a dataset. Either can be given more rows later. If the import fails, `out` stays as it was.
///
/// ```
/// use h5matrix::{File, ImportOptions, WriteOptions};
/// # let folder = tempfile::tempdir()?;
/// # let (input, out) = (folder.path().join("counts.mtx"), folder.path().join("counts.h5"));
/// std::fs::write(&input, "%%MatrixMarket matrix coordinate integer general\n2 3 1\n2 3 7\n")?;
/// h5matrix::import(&input, &out, "/X", &ImportOptions::default().storage(WriteOptions::default().gzip(4)))?;
/// h5matrix::import(&input, &out, "/X", &ImportOptions::default().append())?;
/// assert_eq!(File::open(&out)?.matrix("/X")?.read::<i64>()?[[3, 2]], 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn import(input: impl AsRef<Path>, out: impl AsRef<Path>, path: &str, options: &ImportOptions) -> Result<()> {
    import_file(input.as_ref(), out.as_ref(), path, options)
}

/// As [`import`], from a stream that errors call `name`. The ending of that name tells the format, as a file's does.
/// The stream is read to its end, on the calling thread.
pub fn import_from(
    name: &str,
    mut input: impl Read,
    out: impl AsRef<Path>,
    path: &str,
    options: &ImportOptions,
) -> Result<()> {
    import_stream(name, &mut input, out.as_ref(), path, options)
}

fn import_file(input: &Path, out: &Path, path: &str, options: &ImportOptions) -> Result<()> {
    let name = input.display().to_string();
    let blame = |error| Error::from(error).in_file(&name);
    let file = fs::File::open(input).map_err(blame)?;
    if !is_regular(&file).map_err(blame)? {
        return import_stream(&name, &mut &file, out, path, options);
    }
    let progress = Progress::new(options, file.metadata().map_err(blame)?.len());
    run(Input::new(&name, &mut &file, Some(&file), &progress)?, out, path, options)
}

fn import_stream(name: &str, input: &mut dyn Read, out: &Path, path: &str, options: &ImportOptions) -> Result<()> {
    run(Input::new(name, input, None, &Progress::new(options, 0))?, out, path, options)
}

fn run(mut input: Input<'_>, out: &Path, path: &str, options: &ImportOptions) -> Result<()> {
    let format = format::of(&mut input, options.format, options.caller).map_err(|error| error.in_file(input.name()))?;
    if !matches!(format, ImportFormat::Csv | ImportFormat::Tsv) && options.csv != Default::default() {
        return Err(Error::wrong_usage("the options for CSV and TSV do not apply to its format").in_file(input.name()));
    }
    let mut writer = Writer::open(out)?;
    let filled = Target::open(&mut writer, out, path, options).and_then(|mut target| {
        match format {
            ImportFormat::Csv => csv::import(&mut input, &mut target, &options.csv, false),
            ImportFormat::Tsv => csv::import(&mut input, &mut target, &options.csv, true),
            ImportFormat::Npy => npy::import(&mut input, &mut target),
            ImportFormat::MatrixMarket => matrix_market::import(&mut input, &mut target),
        }?;
        target.finish()?;
        input.progress().finish()
    });
    match filled {
        Ok(()) => writer.commit(),
        Err(error) => {
            writer.abort();
            Err(error.in_file(input.name()))
        }
    }
}
