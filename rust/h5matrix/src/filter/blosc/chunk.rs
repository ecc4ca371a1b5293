//! What Blosc calls a chunk: a header, the offsets of blocks, and the blocks, each filtered and then compressed whole
//! or in one stream for each byte of an element. Blosc 2 extends the header.

use super::steps::Steps;
use super::streams::{Dictionary, Streams};
use super::{FIRST_FORMAT, Tools};
use crate::error::{Result, ensure};
use crate::filter::cursor::Cursor;
use crate::filter::lz77::extend_pattern;
use crate::filter::{damaged, ends_early};

const LATEST_FORMAT: u8 = 6;
/// The alpha releases of Blosc 2 left the last of the six filters undefined.
const ALPHA_FORMAT: u8 = 3;

const BYTE_SHUFFLED: u8 = 0x01;
const COPIED: u8 = 0x02;
const BIT_SHUFFLED: u8 = 0x04;
const DELTA: u8 = 0x08;
const NEVER_SPLIT: u8 = 0x10;
const EXTENDED: u8 = BYTE_SHUFFLED | BIT_SHUFFLED;

// These are in the last byte of an extended header.
const HAS_DICTIONARY: u8 = 0x01;
/// Marks a chunk in memory whose blocks are still on disk.
const LAZY: u8 = 0x08;
/// Marks a chunk that holds timings in place of its data.
const INSTRUMENTED: u8 = 0x80;

const ZEROS: u8 = 1;
const NANS: u8 = 2;
const ONE_VALUE: u8 = 3;
const UNINITIALISED: u8 = 4;

pub(super) struct Chunk<'a> {
    name: &'static str,
    /// The decoded length.
    pub(super) length: usize,
    content: Content<'a>,
}

enum Content<'a> {
    Repeated(&'a [u8]),
    Copied(&'a [u8]),
    Blocks(Blocks<'a>),
}

struct Blocks<'a> {
    stored: &'a [u8],
    offsets: &'a [[u8; 4]],
    block_length: usize,
    /// The streams in a block of full length. A shorter one has a single stream.
    parts: usize,
    streams: Streams,
    steps: Steps,
}

impl<'a> Chunk<'a> {
    /// Reads the chunk at the start of `input`. A header has no room for an `element_size` above 255, so the frame's
    /// is needed too.
    pub(super) fn parse(name: &'static str, input: &'a [u8], element_size: usize) -> Result<Self> {
        let mut header = Cursor::new(name, input);
        let [version, _codec_version, flags, size] = header.array()?;
        let is_known = (FIRST_FORMAT..=LATEST_FORMAT).contains(&version);
        ensure!(is_known, Unsupported, "{name} format version {version} is not supported");
        let (length, block_length, stored_length) = (header.little_u32()?, header.little_u32()?, header.little_u32()?);
        let stored = Cursor::new(name, input).take(stored_length)?;
        let mut body = Cursor::new(name, stored);
        body.take(input.len() - header.rest().len())?;
        let (is_first, size) = (version == FIRST_FORMAT, usize::from(size));
        if size == 0 || block_length == 0 || is_first && flags & DELTA != 0 {
            return Err(damaged(name));
        }

        let is_extended = !is_first && flags & EXTENDED == EXTENDED;
        let extension = if is_extended { body.array()? } else { [0; 16] };
        let [.., block_flags, more_flags] = extension;
        ensure!(block_flags == 0, Unsupported, "{name} blocks of variable length are not supported");
        if more_flags & (LAZY | INSTRUMENTED) != 0 {
            return Err(damaged(name));
        }
        match more_flags >> 4 {
            0 if flags & COPIED != 0 => return Ok(Self { name, length, content: Content::Copied(body.take(length)?) }),
            0 => {}
            ONE_VALUE => return Ok(Self { name, length, content: Content::Repeated(body.rest()) }),
            kind => return Self::special(name, kind, size, length),
        }

        let steps = if is_extended {
            let count = if version == ALPHA_FORMAT { 5 } else { 6 };
            Steps::listed(&extension[..count], &extension[8..], size, element_size)?
        } else {
            Steps::flagged(flags & BYTE_SHUFFLED != 0, flags & BIT_SHUFFLED != 0, flags & DELTA != 0, size, is_first)
        };
        let block_length = if is_first { block_length } else { block_length.min(length.max(1)) };
        // Chunks from before the flag rely on the other two conditions.
        let splits = flags & NEVER_SPLIT == 0 && (!is_first || size <= 16 && block_length / size >= 128);
        let offsets = body.take(length.div_ceil(block_length).saturating_mul(4))?.as_chunks().0;
        let mut streams =
            Streams { name, codec: flags >> 5, plug_in: extension[6], has_runs: !is_first, dictionary: None };
        if more_flags & HAS_DICTIONARY != 0 {
            let dictionary_length = body.little_u32()?;
            // Writers keep it to a twentieth of the chunk, and a longer one would cost more than the chunk does.
            if dictionary_length > length {
                return Err(damaged(name));
            }
            streams.dictionary = Some(Dictionary::new(streams.codec, body.take(dictionary_length)?)?);
        }
        let parts = if splits { size } else { 1 };
        let content = Content::Blocks(Blocks { stored, offsets, block_length, parts, streams, steps });
        Ok(Self { name, length, content })
    }

    /// A chunk that stores nothing but its `kind`.
    pub(super) fn special(name: &'static str, kind: u8, element_size: usize, length: usize) -> Result<Self> {
        let value: &[u8] = match (kind, element_size) {
            (ZEROS | UNINITIALISED, _) => &[0],
            (NANS, 4) => &[0, 0, 0xC0, 0x7F],
            (NANS, 8) => &[0, 0, 0, 0, 0, 0, 0xF8, 0x7F],
            _ => return Err(damaged(name)),
        };
        Ok(Self { name, length, content: Content::Repeated(value) })
    }

    /// Whether it can be decoded in blocks of this length.
    pub(super) fn has_blocks_of(&self, length: usize) -> bool {
        !matches!(&self.content, Content::Blocks(blocks) if blocks.block_length != length)
    }

    /// Whether the other blocks are stored as their differences from the first.
    pub(super) fn needs_first_block(&self) -> bool {
        matches!(&self.content, Content::Blocks(blocks) if blocks.steps.has_delta())
    }

    /// `output` is as long as the chunk.
    pub(super) fn decode(&mut self, output: &mut [u8], tools: &mut Tools) -> Result<()> {
        let block_length = if let Content::Blocks(blocks) = &self.content { blocks.block_length } else { self.length };
        let mut blocks = output.chunks_mut(block_length.max(1));
        let Some(first) = blocks.next() else { return Ok(()) };
        self.decode_block(0, &[], first, tools)?;
        blocks.zip(1..).try_for_each(|(block, index)| self.decode_block(index, first, block, tools))
    }

    /// Decodes one of the chunk's blocks. `first` is empty for the first block, and else that block if it is needed.
    pub(super) fn decode_block(
        &mut self,
        index: usize,
        first: &[u8],
        block: &mut [u8],
        tools: &mut Tools,
    ) -> Result<()> {
        match &mut self.content {
            Content::Repeated([]) => return Err(damaged(self.name)),
            Content::Repeated(value) if !block.len().is_multiple_of(value.len()) => return Err(damaged(self.name)),
            Content::Repeated(value) => {
                block[..value.len()].copy_from_slice(value);
                extend_pattern(block, value.len());
            }
            Content::Copied(bytes) => block.copy_from_slice(&bytes[index * block.len()..][..block.len()]),
            Content::Blocks(Blocks { stored, offsets, block_length, parts, streams, steps }) => {
                let offset = u32::from_le_bytes(offsets[index]) as usize;
                let stored = stored.get(offset..).ok_or_else(|| ends_early(self.name))?;
                let parts = if block.len() == *block_length { *parts } else { 1 };
                let Tools { decoders, shuffled, planes } = tools;
                steps.undo(first, block, shuffled, planes, |filtered| {
                    streams.decode(stored, parts, filtered, decoders)
                })?;
            }
        }
        Ok(())
    }
}
