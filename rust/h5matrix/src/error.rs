//! The one error type of the crate.

use std::sync::OnceLock;
use std::{fmt, io};

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system, or the caller's own source or stream, failed.
    Io,
    /// There is no such file.
    FileNotFound,
    /// The file has no HDF5 signature.
    NotHdf5,
    /// The file ends before its content does.
    Truncated,
    /// The file contradicts the format or a checksum.
    Corrupt,
    /// The file uses a filter or another part of the format that is not implemented.
    Unsupported,
    /// There is no object, attribute or member of that name.
    NotFound,
    /// The object is not of the kind asked for, such as a group where a dataset is needed.
    WrongKind,
    /// The elements are not of the type asked for, such as strings where numbers are needed.
    WrongType,
    /// A slice, index or tile lies outside the shape.
    OutOfRange,
    /// A value does not fit the type that it is converted to.
    Conversion,
    /// An argument is invalid, or a call came in the wrong order.
    InvalidArgument,
    /// The name is taken.
    AlreadyExists,
    /// Another writer has the file open, or another program keeps it from being changed or, on Windows, from being read.
    Locked,
    /// A link or source leads outside the folders that may be read.
    Forbidden,
    /// The result or a buffer does not fit in memory, or the file exceeds a documented limit.
    TooLarge,
    /// The progress callback asked to stop.
    Cancelled,
    /// The handle was closed, or its writer has ended.
    Closed,
    /// A commit has overwritten what the open file still shows, or a remote file was replaced.
    /// [`File::refresh`](crate::File::refresh) gives the present state.
    Stale,
}

/// A failure, shown as `file: object: cause`.
///
/// ```text
/// counts.h5: /X/data: chunk 17 at byte 90112: deflate stream is damaged
/// ```
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Debug, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    object: Option<String>,
    cause: String,
    source: Option<io::Error>,
    is_misfit_of_sign: bool,
    is_wrong_usage: bool,
    may_exist: bool,
    /// Whether the process ran short of memory, which tells nothing about the object.
    lacks_memory: bool,
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in [&self.file, &self.object].into_iter().flatten() {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file concerned, as it was named when opened.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The path of the object concerned, inside the file.
    pub fn object(&self) -> Option<&str> {
        self.0.object.as_deref()
    }

    /// The message without the file and the object.
    pub fn reason(&self) -> &str {
        &self.0.cause
    }

    /// An error of your own, for an implementation of the traits in [`engine`](crate::engine).
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            file: None,
            object: None,
            cause: cause.into(),
            source: None,
            is_misfit_of_sign: false,
            is_wrong_usage: false,
            may_exist: false,
            lacks_memory: false,
        }))
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the object, unless one is named already.
    pub fn in_object(mut self, object: impl fmt::Display) -> Self {
        self.0.object.get_or_insert_with(|| object.to_string());
        self
    }

    pub(crate) fn caused_by(mut self, source: io::Error) -> Self {
        self.0.source = Some(source);
        self
    }

    /// Records that a byte or a short did not fit its type only because that has the other signedness.
    pub(crate) fn with_misfit_of_sign(mut self, is_so: bool) -> Self {
        self.0.is_misfit_of_sign = is_so;
        self
    }

    pub(crate) fn is_misfit_of_sign(&self) -> bool {
        self.0.is_misfit_of_sign
    }

    /// An invalid argument that the command reports as wrong usage, and not as a fault in a file.
    pub(crate) fn wrong_usage(cause: impl Into<String>) -> Self {
        let mut error = Self::new(ErrorKind::InvalidArgument, cause);
        error.0.is_wrong_usage = true;
        error
    }

    pub(crate) fn is_wrong_usage(&self) -> bool {
        self.0.is_wrong_usage
    }

    /// Records that what was not found may exist all the same, since the search could not look everywhere.
    pub(crate) fn inconclusive(mut self) -> Self {
        self.0.may_exist = true;
        self
    }

    /// Keeps the error from being taken for a fault of the object, which might then be passed over.
    pub(crate) fn for_lack_of_memory(mut self) -> Self {
        self.0.lacks_memory = true;
        self
    }

    /// Whether a file or an object is known not to exist.
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self.kind(), ErrorKind::FileNotFound | ErrorKind::NotFound) && !self.0.may_exist
    }

    /// Puts a way out after the cause.
    pub(crate) fn advising(mut self, advice: &str) -> Self {
        self.0.cause = format!("{}; {advice}", self.0.cause);
        self
    }

    /// Whether bytes of the file are wrong or missing.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self.kind(), ErrorKind::Corrupt | ErrorKind::Truncated)
    }

    /// Whether the fault lies in what was read, so that a read of less may avoid it.
    pub(crate) fn is_in_content(&self) -> bool {
        !matches!(self.kind(), ErrorKind::Io | ErrorKind::Locked | ErrorKind::Cancelled) && !self.0.lacks_memory
    }

    /// Whether the fault tells something about the object. A file that was replaced may have held a sound one.
    pub(crate) fn is_fault_of_object(&self) -> bool {
        self.is_in_content() && self.kind() != ErrorKind::Stale
    }

    /// Puts a part of the object that is named so far in front of the cause.
    pub(crate) fn about(mut self, part: impl fmt::Display) -> Self {
        self.0.cause = format!("{part}: {}", self.0.cause);
        self
    }

    /// Puts the part of the object in front of the cause. A file and object named so far become part of
    /// the cause, so that a fault in a linked file is also reported against the one that the caller opened.
    pub(crate) fn within(mut self, part: impl fmt::Display) -> Self {
        self.0.cause = format!("{part}: {self}");
        (self.0.file, self.0.object) = (None, None);
        self
    }
}

/// Builds an [`Error`] of the named kind from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`Error`] of the named kind.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::error!($kind, $($message)+))
    };
}

/// Returns an [`Error`] of the named kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            $crate::error::bail!($kind, $($message)+);
        }
    };
}

pub(crate) use {bail, ensure, error};

/// What is damaged counts as absent. A source that fails or was replaced has not said so, and must leave no wrong fact behind.
pub(crate) fn unless_damaged<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.is_fault_of_object() => Ok(T::default()),
        outcome => outcome,
    }
}

/// A failure is not kept, since the next attempt may succeed.
pub(crate) fn get_or_try_init<T>(slot: &OnceLock<T>, init: impl FnOnce() -> Result<T>) -> Result<&T> {
    match slot.get() {
        Some(value) => Ok(value),
        None => init().map(|value| slot.get_or_init(|| value)),
    }
}
