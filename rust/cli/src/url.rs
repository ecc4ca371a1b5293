//! Arguments that are URLs. A URL may hold secrets, so none is printed whole.

use std::path::Path;

use clap::error::ContextValue;

use crate::terminal::usage_error;

/// The text, if it starts with a scheme. A single letter would be one of Windows's drives.
pub fn as_url(argument: &Path) -> Option<&str> {
    let text = argument.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    (scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(text)
}

pub fn refuse_as_output(out: &Path) {
    if as_url(out).is_some() {
        usage_error("OUT cannot be a URL; write a local file, and upload that");
    }
}

/// Keeps a complaint about a misplaced argument from quoting a URL.
pub fn hidden_in(mut error: clap::Error) -> clap::Error {
    let is_url = |value: &ContextValue| matches!(value, ContextValue::String(text) if as_url(text.as_ref()).is_some());
    let quoted: Vec<_> = error.context().filter(|(_, value)| is_url(value)).map(|(kind, _)| kind).collect();
    for kind in quoted {
        error.insert(kind, ContextValue::String("<URL>".into()));
    }
    error
}
