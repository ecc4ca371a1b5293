//! Writes a whole file again, without its unused space and with other chunks and filters.

mod options;
mod policy;

use std::fs;
use std::path::Path;

pub use self::options::RepackOptions;
use self::policy::Policy;
use crate::error::{Error, Result, error};
use crate::object::{Dataset, File};
use crate::storage::is_same_file;
use crate::writer::{CopyOptions, Writer};

/// The sizes of a file before and after [`repack`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repacked {
    /// The length of the file that was read.
    pub bytes_before: u64,
    /// The length of the file that was written.
    pub bytes_after: u64,
}

/// Writes all of `file` to `out`, without the space that nothing uses. The options change chunks and filters, and all
/// else stays as [`Writer::copy`] keeps it. What they cannot be applied to is left as it is, with a warning through the
/// `log` crate.
///
/// `out` is replaced in one step, and stays as it was after a failure. It may be the path of `file`, whose latest commit
/// is then taken. This is refused while a writer has `out` open.
///
/// ```
/// use h5matrix::{File, RepackOptions, WriteOptions, repack};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/data", &vec![0.5; 10_000], &Default::default())?;
/// # out.commit()?;
/// let options = RepackOptions::default().storage(WriteOptions::default().shuffle().gzip(4));
/// let sizes = repack(&File::open(&path)?, &path, &options)?;
/// assert!(sizes.bytes_after < sizes.bytes_before / 10);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn repack(file: &File, out: impl AsRef<Path>, options: &RepackOptions) -> Result<Repacked> {
    let out = out.as_ref();
    let mut writer = Writer::create(out)?;
    match copy(file.clone(), &mut writer, out, options) {
        Ok(bytes_before) => {
            // A file that is replaced may hold the only other copy of the data, so its successor must be on the disk.
            writer.finish(out.exists())?;
            let written = fs::metadata(out).map_err(|error| Error::from(error).in_file(out.display()))?;
            Ok(Repacked { bytes_before, bytes_after: written.len() })
        }
        Err(error) => {
            writer.abort();
            Err(error)
        }
    }
}

/// Gives the length of the file that was read.
fn copy(mut file: File, writer: &mut Writer, out: &Path, options: &RepackOptions) -> Result<u64> {
    // Only now are other writers locked out, and what they have committed since the file was opened must not be lost.
    if file.local_path().is_some_and(|path| is_same_file(path, out)) {
        file.refresh()?;
        if file.is_marked_for_writing() {
            let advice = "if its writer has ended, repack it to another name";
            return Err(error!(Locked, "the file is marked as open for writing; {advice}").in_file(out.display()));
        }
    }
    let policy = Policy::new(&file, options).map_err(|error| error.in_file(file.name()))?;
    let storage = |dataset: &Dataset| policy.storage_of(dataset);
    let copying = CopyOptions {
        reading: options.reading.clone().threads(options.storage.threads),
        storage: if policy.changes_anything() { Some(&storage) } else { None },
        destination: fs::canonicalize(out).or_else(|_| std::path::absolute(out))?,
    };
    writer.copy_file(&file, &copying)?;
    let length = file.container().medium.length();
    copying.reading.report(length, length).map_err(|error| error.in_file(file.name()))?;
    policy.warn(file.name());
    Ok(length)
}
