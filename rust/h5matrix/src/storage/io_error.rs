//! What the errors of the operating system, and of a caller's source or stream, mean.

use std::io;

use super::system;
use crate::error::{Error, ErrorKind};

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match (error.kind(), system::violation(&error)) {
            (_, Some(cause)) => Self::new(ErrorKind::Locked, cause),
            (io::ErrorKind::NotFound, _) => Self::new(ErrorKind::FileNotFound, "no such file or folder"),
            (io::ErrorKind::UnexpectedEof, _) => Self::new(ErrorKind::Truncated, "the file ends early (truncated?)"),
            (io::ErrorKind::StaleNetworkFileHandle, _) if error.raw_os_error().is_none() => {
                Self::new(ErrorKind::Stale, error.to_string())
            }
            _ => Self::new(ErrorKind::Io, error.to_string()),
        }
        .caused_by(error)
    }
}
