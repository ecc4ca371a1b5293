//! Fetches ranges of one object through `object_store`.

use std::ops::Range;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Uri};
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{ClientOptions, GetOptions, ObjectStore, RetryConfig};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::fault::Fault;
use crate::options::RemoteOptions;
use crate::reply::Version;
use crate::retries::Retries;
use crate::s3;
use crate::transport::{Part, Transport, without_user};

/// An attempt that brings this much before it breaks off starts the count of retries anew.
const HEADWAY_BYTES: usize = 64 << 10;

pub struct Object {
    store: Box<dyn ObjectStore>,
    path: Path,
    timeout: Duration,
    retries: u32,
}

/// A range that is being fetched, over one or more attempts.
struct Download<'a> {
    offset: u64,
    buffer: &'a mut [u8],
    filled: usize,
    /// Known from the first reply on.
    version: Option<Version>,
}

impl Download<'_> {
    fn rest(&self) -> Range<u64> {
        let end = self.offset + self.buffer.len() as u64;
        self.offset + self.filled as u64..self.version.as_ref().map_or(end, |version| version.length.min(end))
    }
}

fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

impl Object {
    pub fn at_url(url: &Url, options: &RemoteOptions) -> Result<Self, Fault> {
        let mut headers = options.header_map()?;
        add_user(url, &mut headers);
        let mut url = without_user(url.clone());
        url.set_fragment(None);
        // `object_store` would panic over it.
        url.as_str().parse::<Uri>().map_err(|cause| Fault::Invalid(format!("the URL is not valid: {cause}")))?;
        // The whole URL is the store's root. As a path it would be encoded anew, which can break a signature.
        let builder = HttpBuilder::new().with_url(url).with_http_connector(Transport::for_http(headers));
        let store = builder.with_retry(no_retries()).build().map_err(|_| Fault::invalid("the URL is not valid"))?;
        Ok(Self::new(store, Path::default(), options))
    }

    pub fn in_bucket(
        bucket: &str,
        key: &Path,
        settings: &mut s3::Settings,
        options: &RemoteOptions,
    ) -> Result<Self, Fault> {
        let builder = (settings.builder(bucket))
            .with_client_options(ClientOptions::new().with_default_headers(options.header_map()?))
            .with_http_connector(Transport::for_s3(&settings.region))
            .with_retry(no_retries());
        // Its errors quote only switches, such as a word that is neither true nor false.
        let store = builder.build().map_err(|cause| Fault::Invalid(format!("an AWS variable is wrong: {cause}")))?;
        settings.share_credentials_of(&store);
        Ok(Self::new(store, key.clone(), options))
    }

    fn new(store: impl ObjectStore, path: Path, options: &RemoteOptions) -> Self {
        Self { store: Box::new(store), path, timeout: options.timeout, retries: options.retries }
    }

    /// The present version, and up to `length` bytes from its start. A presigned URL would not allow HEAD.
    pub async fn first_bytes(&self, length: usize) -> Result<(Version, Vec<u8>), Fault> {
        let mut bytes = vec![0; length];
        let mut download = Download { offset: 0, buffer: &mut bytes, filled: 0, version: None };
        match self.complete(&mut download).await {
            Err(fault) if fault.status() != Some(416) => return Err(fault),
            // That status means that the file is empty.
            _ => {}
        }
        let Download { filled, version, .. } = download;
        bytes.truncate(filled);
        Ok((version.unwrap_or_default(), bytes))
    }

    /// Fills `buffer` from a range that lies within that version.
    pub async fn read(&self, version: &Version, offset: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        self.complete(&mut Download { offset, buffer, filled: 0, version: Some(version.clone()) }).await
    }

    async fn complete(&self, download: &mut Download<'_>) -> Result<(), Fault> {
        let mut retries = Retries::new(self.retries);
        loop {
            let before = download.filled;
            let fault = match self.attempt(download).await {
                Ok(()) => return Ok(()),
                // The connection failed only after the last byte.
                Err(fault) if fault.may_pass() && download.rest().is_empty() => return Ok(()),
                Err(fault) if download.version.is_some() && matches!(fault.status(), Some(404 | 410 | 412 | 416)) => {
                    Fault::Replaced
                }
                Err(fault) => fault,
            };
            if download.filled - before >= HEADWAY_BYTES {
                retries = Retries::new(self.retries);
            }
            let pause = retries.pause_after(fault.clone())?;
            log::debug!("{fault}; asking again in {pause:.1?}");
            tokio::time::sleep(pause).await;
        }
    }

    async fn attempt(&self, download: &mut Download<'_>) -> Result<(), Fault> {
        let if_match = download.version.as_ref().and_then(Version::strong_tag);
        let mut request = GetOptions { range: Some(download.rest().into()), if_match, ..GetOptions::default() };
        request.extensions.insert(Part(download.rest()));
        let mut reply = self.in_time(self.store.get_opts(&self.path, request)).await??;
        let sent: Version = reply.extensions.remove().ok_or_else(|| Fault::lasting("the reply was not checked"))?;
        // Not every server heeds If-Match.
        if !download.version.get_or_insert_with(|| sent.clone()).agrees_with(&sent) {
            return Err(Fault::Replaced);
        }
        let mut body = reply.into_stream();
        while let Some(bytes) = self.in_time(body.next()).await?.transpose()? {
            let rest = download.rest();
            if bytes.len() as u64 > rest.end - rest.start {
                return Err(Fault::lasting("the server sent more than the range that it stated"));
            }
            download.buffer[download.filled..][..bytes.len()].copy_from_slice(&bytes);
            download.filled += bytes.len();
        }
        if download.rest().is_empty() { Ok(()) } else { Err(Fault::ShortBody) }
    }

    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        tokio::time::timeout(self.timeout, work).await.map_err(|_| Fault::Timeout(self.timeout))
    }
}

/// Turns a URL's user information into Basic authorization, unless the caller gave another.
fn add_user(url: &Url, headers: &mut HeaderMap) {
    let user = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&user).collect::<Vec<_>>());
    if user != ":"
        && let Ok(mut value) = HeaderValue::try_from(format!("Basic {encoded}"))
    {
        value.set_sensitive(true);
        headers.entry(AUTHORIZATION).or_insert(value);
    }
}
