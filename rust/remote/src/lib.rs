//! Opens HDF5 files at `http`, `https` and `s3` URLs for [`h5matrix`], and fetches only the ranges that are read.
//!
//! ```no_run
//! let file = h5matrix_remote::open("s3://bucket/counts.h5ad")?;
//! let rows = file.matrix("/X")?.slice(0..100, ..)?.read_csr::<f32>()?;
//! # Ok::<(), h5matrix::Error>(())
//! ```
//!
//! The calls block, and may be made on any thread, also within a Tokio runtime: requests run on a runtime of this
//! crate's own. A file is pinned to the version that was opened. If it is replaced, reads fail with
//! [`ErrorKind::Stale`](h5matrix::ErrorKind::Stale) until it is [refreshed](File::refresh).

mod download;
mod fault;
mod location;
mod network;
mod object;
mod options;
mod reply;
mod retries;
mod s3;
mod source;
mod transport;

/// What the command uses beyond the API. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::download::Download;
}

use h5matrix::{Error, File, OpenOptions, Result};

use crate::location::Location;
pub use crate::options::RemoteOptions;
use crate::source::RemoteSource;

/// Opens the file at an `http`, `https` or `s3` URL. Its name in messages has neither user information nor a query.
///
/// In `s3://bucket/key` the key is taken literally, as the AWS command line takes it. Credentials, region and endpoint
/// come from the [environment](RemoteOptions::aws_variables), and without credentials access is anonymous.
pub fn open(url: &str) -> Result<File> {
    open_with(url, &RemoteOptions::default(), &OpenOptions::default())
}

/// As [`open`], with options for the requests and for the file.
pub fn open_with(url: &str, remote: &RemoteOptions, options: &OpenOptions) -> Result<File> {
    let location = Location::parse(url)?;
    let name = location.name();
    let source = RemoteSource::open(location, remote).map_err(|fault| Error::from(fault).in_file(&name))?;
    File::from_source_with(&name, source, options)
}
