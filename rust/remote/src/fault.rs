//! What can go wrong with a request, in words that are safe to show.
//!
//! The errors of `object_store` and `reqwest` quote URLs with their queries, and a server may echo credentials in a
//! reply. So none of them is passed on, not even as a cause.

use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use h5matrix::ErrorKind;
use http::StatusCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// The caller's URL, options or variables.
    #[error("{0}")]
    Invalid(String),
    #[error("the server answered {status}")]
    Status { status: StatusCode, retry_after: Option<Duration> },
    #[error("{0} to an anonymous request; AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not set")]
    Anonymous(Box<Fault>),
    #[error("the bucket is in the region {0}")]
    OtherRegion(String),
    #[error("the connection failed: {0}")]
    Connection(String),
    #[error("the reply ended early")]
    ShortBody,
    #[error("timed out after {0:?} without a byte from the server")]
    Timeout(Duration),
    /// Anything else that asking again would not change.
    #[error("{0}")]
    Lasting(String),
    #[error("no credentials could be obtained: {0}")]
    Credentials(Box<Fault>),
    #[error("{0} ({1} attempts)")]
    Repeated(Box<Fault>, u32),
    #[error("the file was replaced or deleted while it was open; refresh it, or open it again")]
    Replaced,
    #[error("the request was cancelled")]
    Cancelled,
}

impl Fault {
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(cause.into())
    }

    pub fn lasting(cause: impl Into<String>) -> Self {
        Self::Lasting(cause.into())
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    /// Whether the same request might succeed later.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Status { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 506..=599),
            Self::Connection(_) | Self::ShortBody | Self::Timeout(_) => true,
            Self::Credentials(fault) => fault.may_pass(),
            _ => false,
        }
    }
}

/// The error and all its causes. An `io::Error` skips what it wraps when it is asked for its source.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        if error.is_dns() {
            Self::lasting("the host's name cannot be resolved")
        } else if let Some(cause) = causes(&error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            Self::Lasting(format!("TLS failed: {cause}"))
        } else {
            Self::Connection(causes(&error).last().unwrap_or(&error).to_string())
        }
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        // The transport has checked every reply for a file, so what `object_store` itself objects to is a credential.
        let unusable = || Self::Credentials(Box::new(Self::lasting("a token cannot be read or understood")));
        causes(&error).find_map(|cause| cause.downcast_ref().cloned()).unwrap_or_else(unusable)
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        let last = if let Fault::Repeated(last, _) | Fault::Anonymous(last) = &fault { last } else { &fault };
        let kind = match (last, last.status()) {
            (_, Some(404 | 410)) => io::ErrorKind::NotFound,
            (_, Some(401 | 403)) => io::ErrorKind::PermissionDenied,
            (Fault::Timeout(_), _) => io::ErrorKind::TimedOut,
            (Fault::Replaced, _) => io::ErrorKind::StaleNetworkFileHandle,
            _ => io::ErrorKind::Other,
        };
        Self::new(kind, fault.to_string())
    }
}

impl From<Fault> for h5matrix::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Invalid(cause) => Self::new(ErrorKind::InvalidArgument, cause),
            fault => io::Error::from(fault).into(),
        }
    }
}
