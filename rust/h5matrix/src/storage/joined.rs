//! Parts of several files, read as one sequence of bytes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Cancellation, Medium, Source, SourceProfile};
use crate::error::{Result, error};

/// A file of external storage.
pub(crate) enum RawFile {
    /// It is opened for each read, since there can be more segments than a process may have files open.
    Local(PathBuf),
    InStore(Arc<dyn Source>),
}

impl RawFile {
    pub(crate) fn length(&self) -> Result<u64> {
        match self {
            Self::Local(path) => Ok(Medium::open(path)?.length()),
            Self::InStore(source) => source.size()?.ok_or_else(|| error!(Unsupported, "its length is unknown")),
        }
    }
}

pub(crate) struct Segment {
    pub file: RawFile,
    pub file_length: u64,
    pub offset: u64,
    pub length: u64,
}

/// A segment that reaches past the end of its file reads as zeros there, as in libhdf5's external storage.
pub(crate) struct Joined(pub Vec<Segment>);

impl Joined {
    /// The segments are all local, or all in one store, so the first speaks for the others.
    fn first_in_store(&self) -> Option<&dyn Source> {
        match &self.0.first()?.file {
            RawFile::Local(_) => None,
            RawFile::InStore(source) => Some(&**source),
        }
    }

    fn read(
        &self,
        mut offset: u64,
        mut buffer: &mut [u8],
        read_in_store: impl Fn(&dyn Source, u64, &mut [u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        for segment in &self.0 {
            if offset < segment.length && !buffer.is_empty() {
                let (part, rest) = buffer.split_at_mut((segment.length - offset).min(buffer.len() as u64) as usize);
                let start = segment.offset.saturating_add(offset);
                let present = segment.file_length.saturating_sub(start).min(part.len() as u64) as usize;
                match &segment.file {
                    RawFile::Local(path) => Medium::open(path)
                        .and_then(|file| file.read_at(start, &mut part[..present]))
                        .map_err(|error| io::Error::other(error.in_file(path.display())))?,
                    RawFile::InStore(_) if present == 0 => {}
                    RawFile::InStore(source) => read_in_store(&**source, start, &mut part[..present])?,
                }
                part[present..].fill(0);
                buffer = rest;
            }
            offset = offset.saturating_sub(segment.length);
        }
        if buffer.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl Source for Joined {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.0.iter().fold(0, |total, segment| segment.length.saturating_add(total))))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read(offset, buffer, |source, offset, part| source.read_exact_at(offset, part))
    }

    fn read_cancellable(&self, offset: u64, buffer: &mut [u8], cancellation: &Cancellation) -> io::Result<()> {
        self.read(offset, buffer, |source, offset, part| source.read_cancellable(offset, part, cancellation))
    }

    fn keep_waiting(&self) -> io::Result<()> {
        self.first_in_store().map_or(Ok(()), Source::keep_waiting)
    }

    fn profile(&self) -> SourceProfile {
        self.first_in_store().map_or_else(SourceProfile::local, Source::profile)
    }
}
