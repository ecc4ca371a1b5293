//! Makes pieces of the output on all threads, and writes them in order.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::error::Result;
use crate::pipeline::parallel::{Spares, in_order};

/// The cells in a piece, which then has about a megabyte of text at most.
pub(super) const PIECE_CELLS: usize = 32 << 10;
/// The longest text of a number, with its delimiter.
pub(super) const CELL_BYTES: usize = 25;
/// How far the threads may run ahead of the sink.
const WINDOW_BYTES: u64 = 16 << 20;

type Fill<'a> = Box<dyn FnOnce(&mut Vec<u8>) -> Result<()> + Send + 'a>;

/// A part of the output that has yet to be made.
pub(super) struct Piece<'a> {
    bytes: usize,
    fill: Fill<'a>,
}

impl<'a> Piece<'a> {
    /// `fill` appends about `bytes` at most.
    pub(super) fn new(bytes: usize, fill: impl FnOnce(&mut Vec<u8>) -> Result<()> + Send + 'a) -> Self {
        Self { bytes, fill: Box::new(fill) }
    }
}

pub(super) struct Output<'a> {
    sink: &'a mut dyn Write,
    /// Each piece becomes a gzip member of its own, so that the threads can compress them.
    gzip: Option<u32>,
    threads: usize,
    is_empty: bool,
}

impl<'a> Output<'a> {
    pub(super) fn new(sink: &'a mut dyn Write, gzip: Option<u32>, threads: usize) -> Self {
        Self { sink, gzip, threads, is_empty: true }
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let piece = Piece::new(bytes.len(), |out| Ok(out.write_all(bytes)?));
        self.write(&mut [Ok(piece)].into_iter())
    }

    /// Nothing is taken from `pieces` after its first error.
    pub(super) fn write(&mut self, pieces: &mut dyn Iterator<Item = Result<Piece<'_>>>) -> Result<()> {
        let (spares, gzip, mut has_failed) = (&Spares::<Vec<u8>>::default(), self.gzip, false);
        let pieces = std::iter::from_fn(|| {
            let piece = if has_failed { None } else { pieces.next() }?;
            has_failed = piece.is_err();
            Some(piece)
        });
        let tasks = pieces.map(|piece| {
            let bytes = piece.as_ref().map_or(0, |piece| piece.bytes as u64);
            (bytes, move || {
                let mut plain = spares.take();
                plain.clear();
                (piece?.fill)(&mut plain)?;
                let Some(level) = gzip else { return Ok(plain) };
                let mut compressed = spares.take();
                compressed.clear();
                let mut member = GzEncoder::new(compressed, Compression::new(level));
                member.write_all(&plain)?;
                spares.put_back(plain);
                Ok(member.finish()?)
            })
        });
        in_order(self.threads, WINDOW_BYTES, tasks, |bytes| {
            self.is_empty = false;
            self.sink.write_all(&bytes)?;
            spares.put_back(bytes);
            Ok(())
        })
    }

    pub(super) fn finish(mut self) -> Result<()> {
        // An empty file is not gzip.
        if self.is_empty {
            self.put(&[])?;
        }
        Ok(self.sink.flush()?)
    }
}

/// The parts of each item, or its error.
pub(super) fn parts_of<T, P: IntoIterator>(
    items: impl Iterator<Item = Result<T>>,
    mut parts: impl FnMut(T) -> P,
) -> impl Iterator<Item = Result<P::Item>> {
    items.flat_map(move |item| {
        let (parts, error) = item.map_or_else(|error| (None, Some(error)), |item| (Some(parts(item)), None));
        parts.into_iter().flatten().map(Ok).chain(error.map(Err))
    })
}

/// Cuts `0..count` into ranges of at most `most`.
pub(super) fn ranges(count: usize, most: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..count).step_by(most).map(move |start| start..count.min(start + most))
}
