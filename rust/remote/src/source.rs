//! One version of a remote file, as the library reads it.

use std::io;

use futures_util::future::{AbortHandle, Abortable};
use h5matrix::{Cancellation, Source, SourceProfile};

use crate::fault::Fault;
use crate::location::Location;
use crate::network::wait_for;
use crate::object::Object;
use crate::options::RemoteOptions;
use crate::reply::Version;
use crate::s3;

/// The request that finds the length and the version also brings the first page of metadata.
const FIRST_BYTES: usize = 64 << 10;

pub struct RemoteSource {
    location: Location,
    options: RemoteOptions,
    /// Kept for the files beside this one, which then need not find the region and the credentials again.
    s3: Option<s3::Settings>,
    object: Object,
    version: Version,
    first_bytes: Vec<u8>,
}

impl RemoteSource {
    pub fn open(location: Location, options: &RemoteOptions) -> Result<Self, Fault> {
        if options.timeout.is_zero() {
            return Err(Fault::invalid("the timeout must be longer than zero"));
        }
        match Self::open_with(location.clone(), options, None) {
            Err(Fault::OtherRegion(region)) => {
                let mut settings = s3::Settings::new(options)?;
                settings.region = region;
                Self::open_with(location, options, Some(settings))
            }
            outcome => outcome,
        }
    }

    fn open_with(location: Location, options: &RemoteOptions, s3: Option<s3::Settings>) -> Result<Self, Fault> {
        let (object, s3) = match &location {
            Location::Http(url) => (Object::at_url(url, options)?, None),
            Location::S3 { bucket, key } => {
                let mut settings = s3.map_or_else(|| s3::Settings::new(options), Ok)?;
                (Object::in_bucket(bucket, key, &mut settings, options)?, Some(settings))
            }
        };
        let (version, first_bytes) =
            wait_for(object.first_bytes(FIRST_BYTES)).map_err(|fault| match fault.status() {
                Some(403) if s3.as_ref().is_some_and(|settings| settings.is_anonymous) => {
                    Fault::Anonymous(fault.into())
                }
                _ => fault,
            })?;
        Ok(Self { location, options: options.clone(), s3, object, version, first_bytes })
    }
}

impl Source for RemoteSource {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.version.length))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_cancellable(offset, buffer, &Cancellation::default())
    }

    fn read_cancellable(&self, offset: u64, buffer: &mut [u8], cancellation: &Cancellation) -> io::Result<()> {
        if offset.checked_add(buffer.len() as u64).is_none_or(|end| end > self.version.length) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let known = usize::try_from(offset).ok().and_then(|start| self.first_bytes.get(start..)).unwrap_or_default();
        let (start, rest) = buffer.split_at_mut(known.len().min(buffer.len()));
        start.copy_from_slice(&known[..start.len()]);
        if rest.is_empty() {
            return Ok(());
        }
        let (handle, registration) = AbortHandle::new_pair();
        cancellation.on_cancel(move || handle.abort());
        let read = Abortable::new(self.object.read(&self.version, offset + start.len() as u64, rest), registration);
        Ok(wait_for(async { read.await.unwrap_or(Err(Fault::Cancelled)) })?)
    }

    fn profile(&self) -> SourceProfile {
        SourceProfile::remote().pinned(true)
    }

    fn path_in_store(&self) -> Option<String> {
        Some(self.location.path())
    }

    fn open_in_store(&self, path: &str) -> io::Result<Box<dyn Source>> {
        Ok(Box::new(Self::open_with(self.location.with_path(path)?, &self.options, self.s3.clone())?))
    }
}
