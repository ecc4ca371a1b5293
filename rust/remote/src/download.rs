//! A remote file of any format, read from start to end.

use std::io::{self, Cursor, Read};

use h5matrix::{Error, Result, Source};

use crate::location::Location;
use crate::options::RemoteOptions;
use crate::source::RemoteSource;

/// Long enough that the wait for a reply is a small part of its time.
const REQUEST_BYTES: u64 = 16 << 20;

/// The bytes of one version of a file, which the command imports.
pub struct Download {
    /// The URL without its secrets.
    pub name: String,
    /// The file's length in bytes.
    pub length: u64,
    source: RemoteSource,
    fetched: u64,
    part: Cursor<Vec<u8>>,
}

impl Download {
    /// Finds the file.
    pub fn start(url: &str, options: &RemoteOptions) -> Result<Self> {
        let location = Location::parse(url)?;
        let name = location.name();
        let source = RemoteSource::open(location, options).map_err(|fault| Error::from(fault).in_file(&name))?;
        Ok(Self { name, length: source.size()?.unwrap_or(0), source, fetched: 0, part: Cursor::default() })
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 && self.fetched < self.length {
            let (mut part, length) = (std::mem::take(&mut self.part).into_inner(), self.length - self.fetched);
            part.resize(length.min(REQUEST_BYTES) as usize, 0);
            self.source.read_exact_at(self.fetched, &mut part)?;
            (self.fetched, self.part) = (self.fetched + part.len() as u64, Cursor::new(part));
        }
        self.part.read(buffer)
    }
}
