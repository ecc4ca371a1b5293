//! Parts of several files, read as one sequence of bytes.

use std::io;
use std::path::PathBuf;

use super::{Medium, Source, SourceProfile};

pub(crate) struct Segment {
    /// The file is opened for each read, since there can be more segments than a process may have files open.
    pub path: PathBuf,
    pub file_length: u64,
    pub offset: u64,
    pub length: u64,
}

/// A segment that reaches past the end of its file reads as zeros there, as in libhdf5's external storage.
pub(crate) struct Joined(pub Vec<Segment>);

impl Source for Joined {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.0.iter().fold(0, |total, segment| segment.length.saturating_add(total))))
    }

    fn read_exact_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        for segment in &self.0 {
            if offset < segment.length && !buffer.is_empty() {
                let (part, rest) = buffer.split_at_mut((segment.length - offset).min(buffer.len() as u64) as usize);
                let start = segment.offset.saturating_add(offset);
                let present = segment.file_length.saturating_sub(start).min(part.len() as u64) as usize;
                Medium::open(&segment.path)
                    .and_then(|file| file.read_at(start, &mut part[..present]))
                    .map_err(|error| io::Error::other(error.in_file(segment.path.display())))?;
                part[present..].fill(0);
                buffer = rest;
            }
            offset = offset.saturating_sub(segment.length);
        }
        if buffer.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn profile(&self) -> SourceProfile {
        SourceProfile::local()
    }
}
