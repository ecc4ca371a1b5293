//! The bytes of an input, from start to end and without their gzip.

use std::fs::File;
use std::io::{self, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::progress::Progress;
use crate::error::{Error, Result, ensure, error};
use crate::storage::memory::reserve;

const GZIP_SIGNATURE: [u8; 2] = [0x1F, 0x8B];
const GZIP_BUFFER_BYTES: usize = 128 << 10;
/// What is read between two reports of progress.
const STEP_BYTES: usize = 4 << 20;
/// The most memory that is set aside before the bytes for it have come.
const TRUSTED_BYTES: usize = 32 << 20;
/// A few bytes of gzip can hold a line that never ends.
const LONGEST_BLOCK: usize = 256 << 20;

pub(super) struct Input<'a> {
    name: &'a str,
    reader: Box<dyn Read + 'a>,
    is_gzip: bool,
    /// The file that has these very bytes, if there is one.
    file: Option<&'a File>,
    progress: &'a Progress,
    /// Bytes that were read, and are not consumed from `start` on.
    held: Vec<u8>,
    start: usize,
    /// How many bytes `reader` has given.
    fetched: u64,
    /// A terminal would wait for more if it were asked again.
    has_ended: bool,
}

struct Counted<'a>(&'a mut dyn Read, &'a Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.count_read(count))
    }
}

impl<'a> Input<'a> {
    /// `file` is the regular file behind `bytes`, if there is one.
    pub(super) fn new(
        name: &'a str,
        bytes: &'a mut dyn Read,
        file: Option<&'a File>,
        progress: &'a Progress,
    ) -> Result<Self> {
        let (mut bytes, mut signature) = (Counted(bytes, progress), Vec::new());
        bytes.by_ref().take(2).read_to_end(&mut signature).map_err(|error| Error::from(error).in_file(name))?;
        let is_gzip = signature == GZIP_SIGNATURE;
        let bytes = io::Cursor::new(signature).chain(bytes);
        let reader: Box<dyn Read> = match is_gzip {
            true => Box::new(MultiGzDecoder::new(BufReader::with_capacity(GZIP_BUFFER_BYTES, bytes))),
            false => Box::new(bytes),
        };
        let file = file.filter(|_| !is_gzip);
        Ok(Self { name, reader, is_gzip, file, progress, held: Vec::new(), start: 0, fetched: 0, has_ended: false })
    }

    pub(super) fn name(&self) -> &'a str {
        self.name
    }

    pub(super) fn progress(&self) -> &'a Progress {
        self.progress
    }

    /// The file in which the remaining bytes can be read in any order, and where they start.
    pub(super) fn rest_in_file(&self) -> Option<(&'a File, u64)> {
        self.file.map(|file| (file, self.fetched - (self.held.len() - self.start) as u64))
    }

    /// Turns the remaining bytes from `encoding` into UTF-8.
    pub(super) fn decode(&mut self, encoding: &'static Encoding) {
        let held = io::Cursor::new(self.held.split_off(self.start));
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let rest = rest.take(if self.has_ended { 0 } else { u64::MAX });
        self.reader = Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(held.chain(rest)));
        (self.file, self.has_ended) = (None, false);
    }

    /// The next `count` bytes, or fewer at the end. They are not consumed.
    pub(super) fn peek(&mut self, count: usize) -> Result<&[u8]> {
        if self.held.len() - self.start < count {
            let mut held = std::mem::take(&mut self.held);
            held.drain(..std::mem::take(&mut self.start));
            let missing = count - held.len();
            self.fetch(&mut held, missing)?;
            self.held = held;
        }
        Ok(&self.held[self.start..self.held.len().min(self.start + count)])
    }

    /// Consumes bytes that were peeked at.
    pub(super) fn skip(&mut self, count: usize) {
        self.start = self.held.len().min(self.start + count);
    }

    /// Appends the next `count` bytes, or fewer at the end, and tells how many.
    pub(super) fn read_more(&mut self, buffer: &mut Vec<u8>, count: usize) -> Result<usize> {
        let held = (self.held.len() - self.start).min(count);
        reserve(buffer, count.min(TRUSTED_BYTES).max(held) as u64)?;
        buffer.extend_from_slice(&self.held[self.start..][..held]);
        self.start += held;
        Ok(held + self.fetch(buffer, count - held)?)
    }

    /// About `size` bytes of whole records, or `None` at the end and after an error. `end` gives the length of the
    /// complete records at the start of some bytes, if there are any. The last block is whatever is left.
    pub(super) fn block(
        &mut self,
        size: usize,
        mut end: impl FnMut(&[u8]) -> Option<usize>,
    ) -> Result<Option<Vec<u8>>> {
        let (mut block, mut more) = (Vec::new(), size.max(1));
        let mut read = || {
            while self.read_more(&mut block, more)? == more {
                if let Some(length @ 1..) = end(&block) {
                    self.held.splice(..std::mem::take(&mut self.start), block.drain(length..));
                    break;
                }
                ensure!(block.len() < LONGEST_BLOCK, TooLarge, "a line is longer than {} MiB", LONGEST_BLOCK >> 20);
                more = block.len().min(LONGEST_BLOCK - block.len());
            }
            Ok(())
        };
        read().inspect_err(|_| (self.start, self.has_ended) = (self.held.len(), true))?;
        Ok((!block.is_empty()).then_some(block))
    }

    fn fetch(&mut self, buffer: &mut Vec<u8>, count: usize) -> Result<usize> {
        let mut done = 0;
        while done < count && !self.has_ended {
            let step = STEP_BYTES.min(count - done);
            reserve(buffer, step as u64)?;
            let read = self.reader.by_ref().take(step as u64).read_to_end(buffer).map_err(|error| self.fault(error))?;
            (done, self.fetched, self.has_ended) = (done + read, self.fetched + read as u64, read < step);
            self.progress.report_reading()?;
        }
        Ok(done)
    }

    fn fault(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::UnexpectedEof if self.is_gzip => {
                error!(Truncated, "the gzip stream ends early (truncated?)")
            }
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData if self.is_gzip => {
                error!(Corrupt, "the gzip stream is damaged: {error}")
            }
            _ => error.into(),
        }
    }
}
