//! Where a remote file is.

use object_store::path::Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::fault::Fault;

/// All that could mean anything in a path but itself or a step into a folder.
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const LONGEST_BUCKET: usize = 255;
const LONGEST_KEY: usize = 1024;

#[derive(Clone)]
pub enum Location {
    Http(Url),
    S3 { bucket: String, key: Path },
}

impl Location {
    /// An error does not quote the text: where that is malformed, nothing tells which part of it is a secret.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "http" | "https" => match Url::parse(text) {
                Ok(url) => Ok(Self::Http(url)),
                Err(cause) => Err(Fault::Invalid(format!("the URL is not valid: {cause}"))),
            },
            "s3" => {
                let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
                let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
                if bucket.trim_matches('.').is_empty()
                    || bucket.len() > LONGEST_BUCKET
                    || !bucket.bytes().all(is_allowed)
                {
                    return Err(Fault::invalid(
                        "the URL must be s3://BUCKET/KEY; credentials and the endpoint come from the environment",
                    ));
                }
                Self::in_bucket(bucket, key)
            }
            _ => Err(Fault::invalid("a URL must start with http://, https:// or s3://")),
        }
    }

    fn in_bucket(bucket: &str, key: &str) -> Result<Self, Fault> {
        // Parsing drops a slash at either end, which would name another object.
        match Path::parse(key) {
            Ok(path) if path.as_ref() == key && (1..=LONGEST_KEY).contains(&key.len()) => {
                Ok(Self::S3 { bucket: bucket.into(), key: path })
            }
            _ => Err(Fault::invalid("an S3 key needs 1 to 1,024 printable bytes, and no part that is empty, . or ..")),
        }
    }

    /// The URL without user information, query and fragment.
    pub fn name(&self) -> String {
        match self {
            Self::Http(url) => format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]),
            // To S3 a query is part of the key, but someone who wrote one may have put a secret in it.
            Self::S3 { bucket, key } => format!("s3://{bucket}/{}", key.as_ref().split('?').next().unwrap_or_default()),
        }
    }

    /// The absolute path on the server or in the bucket, as plain text.
    pub fn path(&self) -> String {
        match self {
            Self::Http(url) => decode(url.path()),
            Self::S3 { key, .. } => format!("/{key}"),
        }
    }

    /// The file at another such path. Only this file itself keeps the query, which may be a signature for it.
    pub fn with_path(&self, path: &str) -> Result<Self, Fault> {
        match self {
            _ if path == self.path() => Ok(self.clone()),
            Self::Http(url) => {
                // The folder keeps the caller's spelling, which may matter to the server.
                let folder = url.path().trim_end_matches(|c| c != '/');
                let (folder, rest) = path.strip_prefix(&decode(folder)).map_or(("", path), |rest| (folder, rest));
                let mut url = url.clone();
                url.set_path(&format!("{folder}{}", utf8_percent_encode(rest, ESCAPED_IN_PATH)));
                url.set_query(None);
                Ok(Self::Http(url))
            }
            Self::S3 { bucket, .. } => Self::in_bucket(bucket, path.strip_prefix('/').unwrap_or(path)),
        }
    }
}

/// An encoded slash stays encoded, since it does not separate folders.
fn decode(path: &str) -> String {
    let parts = path.split('/').map(|part| percent_decode_str(part).decode_utf8_lossy().replace('/', "%2F"));
    parts.collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_neighbour_lies_in_the_folder_as_it_was_spelled() {
        let file = Location::parse("http://127.0.0.1/refs%2fpr/d%61ta+/a%2Fb.h5?query").unwrap();
        assert_eq!(file.path(), "/refs%2Fpr/data+/a%2Fb.h5");
        let name = |path| file.with_path(path).unwrap().name();
        assert_eq!(name("/refs%2Fpr/data+/c/d?.h5"), "http://127.0.0.1/refs%2fpr/d%61ta+/c/d%3F.h5");
        assert_eq!(name("/other/%2F.h5"), "http://127.0.0.1/other/%252F.h5");
    }
}
