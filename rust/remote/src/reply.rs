//! Judges the head of a reply, before any of its body is read.

use std::ops::Range;
use std::time::Duration;

use chrono::{DateTime, Utc};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, ETAG, LAST_MODIFIED, RETRY_AFTER};
use http::{HeaderMap, StatusCode, header::AsHeaderName};

use crate::fault::Fault;

/// S3 repeats whatever an upload stated as its encoding, so a value that is not one of these says nothing.
const COMPRESSIONS: [&str; 5] = ["gzip", "deflate", "br", "zstd", "compress"];

/// What tells one state of a file from another.
#[derive(Clone, Default)]
pub struct Version {
    pub length: u64,
    tag: Option<String>,
    modified: Option<String>,
}

impl Version {
    /// The value for `If-Match`, which never matches a weak tag.
    pub fn strong_tag(&self) -> Option<String> {
        self.tag.clone().filter(|tag| tag.starts_with('"'))
    }

    /// Compares whatever both replies tell. Strong tags settle it without the time.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let agree = |one: &Option<String>, other: &Option<String>| {
            let both = one.as_ref().zip(other.as_ref());
            both.is_none_or(|(one, other)| one.trim_start_matches("W/") == other.trim_start_matches("W/"))
        };
        let are_strong = self.strong_tag().is_some() && other.strong_tag().is_some();
        self.length == other.length
            && agree(&self.tag, &other.tag)
            && (are_strong || agree(&self.modified, &other.modified))
    }
}

pub fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Whether a name can be put into a host name and a signature as a region.
pub fn is_region(name: &str) -> bool {
    (1..64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

pub fn check_status(status: StatusCode, headers: &HeaderMap) -> Result<(), Fault> {
    match status.is_success() {
        true => Ok(()),
        false => Err(Fault::Status { status, retry_after: text(headers, RETRY_AFTER).and_then(time_until) }),
    }
}

fn time_until(moment: &str) -> Option<Duration> {
    let until_date = || (DateTime::parse_from_rfc2822(moment).ok()?.to_utc() - Utc::now()).to_std().ok();
    moment.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// The file's version, if the body will be its bytes from the start of `asked`. The body may stop short.
pub fn check_part(status: StatusCode, headers: &HeaderMap, asked: &Range<u64>) -> Result<Version, Fault> {
    check_status(status, headers)?;
    let encodings = headers.get_all(CONTENT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    for encoding in encodings.flat_map(|list| list.split(',')).map(|name| name.trim().to_ascii_lowercase()) {
        if COMPRESSIONS.contains(&encoding.trim_start_matches("x-")) {
            return Err(Fault::Lasting(format!(
                "the server compresses its replies ({encoding}), so parts of the file cannot be read; download it first"
            )));
        }
    }
    let length = if status == StatusCode::PARTIAL_CONTENT {
        match text(headers, CONTENT_RANGE).and_then(content_range) {
            Some((sent, length)) if sent.start == asked.start && sent.end <= asked.end.min(length) => length,
            _ => {
                return Err(Fault::lasting(
                    "the server's Content-Range lacks the range asked for, or the file's length",
                ));
            }
        }
    } else {
        match text(headers, CONTENT_LENGTH).and_then(|length| length.parse().ok()) {
            // No range fits an empty file, and some servers say so in this way.
            Some(0) => return Err(Fault::Status { status: StatusCode::RANGE_NOT_SATISFIABLE, retry_after: None }),
            Some(length) if status == StatusCode::OK && asked.start == 0 && length <= asked.end => length,
            _ => return Err(Fault::lasting("the server ignores Range requests; download the file first")),
        }
    };
    let owned = |name| text(headers, name).map(String::from);
    Ok(Version { length, tag: owned(ETAG), modified: owned(LAST_MODIFIED) })
}

/// Parses `bytes FIRST-LAST/LENGTH`.
fn content_range(text: &str) -> Option<(Range<u64>, u64)> {
    let (range, length) = text.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let range = first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?;
    (!range.is_empty()).then_some((range, length.parse().ok()?))
}
