//! The superblock, versions 0 to 3, and the search for it past a user block.

use super::other_writer::{MOST_ATTEMPTS, pause};
use super::symbol_table::{self, SymbolTable};
use super::{Cursor, Edit, Encoder, Sizes, checksum};
use crate::error::{ErrorKind, Result, bail, ensure};
use crate::storage::Medium;

pub(crate) const SIGNATURE: &[u8; 8] = b"\x89HDF\r\n\x1a\n";
/// No superblock is shorter, and this much of one tells its length.
const START: usize = 24;
/// In version 3, a writer has opened the file and not closed it.
const WRITER: u32 = 1;
/// In version 3, a writer that lets others read while it writes. Its stated end may run ahead of the file.
const SHARED_WRITER: u32 = 4;

/// The kind of writer that has opened the file and not closed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// It writes in any order.
    Exclusive,
    /// It orders its writes so that others can read.
    Swmr,
}

impl Mark {
    fn of(flags: u32) -> Option<Self> {
        if flags & SHARED_WRITER != 0 { Some(Self::Swmr) } else { (flags & WRITER != 0).then_some(Self::Exclusive) }
    }
}

/// Half the capacity of the nodes of version 1 B-trees, and of symbol table nodes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeRanks {
    pub symbol_leaf: u16,
    pub group_tree: u16,
    pub chunk_tree: u16,
}

impl NodeRanks {
    pub(crate) const USUAL: Self = Self { symbol_leaf: 4, group_tree: 16, chunk_tree: 32 };

    /// A node counts its entries in 16 bits.
    pub(crate) fn are_valid(self) -> bool {
        [self.symbol_leaf, self.group_tree, self.chunk_tree].iter().all(|rank| (1..0x8000).contains(rank))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Superblock {
    pub version: u8,
    pub sizes: Sizes,
    /// The offset of the superblock in the file, to which every address is relative.
    pub base: u64,
    /// The offset at which the file's content ends.
    pub end: u64,
    pub root: u64,
    pub extension: Option<u64>,
    pub flags: u32,
    pub ranks: NodeRanks,
    /// Whether a driver such as `family` or `multi` left its information block.
    pub has_driver: bool,
}

impl Superblock {
    /// The placeholder that a new file has until it is committed.
    pub(super) const UNFINISHED: Self = Self {
        version: 0,
        sizes: Sizes::USUAL,
        base: 0,
        end: 0,
        root: 0,
        extension: None,
        flags: 0,
        ranks: NodeRanks::USUAL,
        has_driver: false,
    };

    pub(crate) fn read(medium: &Medium) -> Result<Self> {
        let (base, start) = find_signature(medium)?;
        let decode = || Self::decode_patiently(medium, base, &start);
        let is_whole = |superblock: &Self| medium.range(0, superblock.end).is_ok();
        // A commit may be moving the end and cutting the file, so a fault counts only if it is seen twice.
        let mut superblock = decode();
        for _ in 0..MOST_ATTEMPTS {
            let end = |outcome: &Result<Self>| outcome.as_ref().ok().map(|superblock| superblock.end);
            if superblock.as_ref().is_ok_and(is_whole)
                || end(&std::mem::replace(&mut superblock, decode())) == end(&superblock)
            {
                break;
            }
        }
        let superblock = superblock?;
        if superblock.mark().is_some() {
            // The stated end is that of the writer's last flush, and the file may be longer or shorter.
            medium.assume_length(superblock.end).or_else(|_| medium.assume_length(base + START as u64))?;
            medium.expect_changes();
        }
        medium.assume_length(superblock.end)?;
        if superblock.flags & SHARED_WRITER == 0 && medium.range(0, superblock.end).is_err() {
            ensure!(
                !superblock.has_driver,
                Unsupported,
                "this is one part of a file split by the family or multi driver"
            );
            bail!(Truncated, "the file is truncated: it has {} of its {} bytes", medium.length(), superblock.end);
        }
        Ok(superblock)
    }

    /// The superblock in the first bytes of a file, if it is sound, has no mark and states the file's `length`.
    pub(super) fn settled_in(first_bytes: &bytes::Bytes, length: u64) -> Option<Self> {
        let held = Medium::memory(first_bytes.clone());
        let superblock = find_signature(&held).and_then(|(base, start)| Self::decode(&held, base, &start)).ok()?;
        (superblock.mark().is_none() && superblock.end == length).then_some(superblock)
    }

    /// The superblock as the file has it now.
    pub(super) fn read_again(&self, medium: &Medium) -> Result<Self> {
        let mut start = [0; START];
        medium.read_at(self.base, &mut start)?;
        Self::decode_patiently(medium, self.base, &start)
    }

    pub(super) fn can_be_marked(&self) -> bool {
        self.version == 3
    }

    pub(super) fn mark(&self) -> Option<Mark> {
        Mark::of(self.flags)
    }

    /// A writer that has marked the file rewrites the superblock at every flush, so a bad checksum is retried.
    fn decode_patiently(medium: &Medium, base: u64, start: &[u8; START]) -> Result<Self> {
        let (version, flags) = (start[8], start[11]);
        let is_changing = version == 3 && Mark::of(flags.into()).is_some() && medium.held().is_none();
        for attempt in 1..if is_changing { MOST_ATTEMPTS } else { 1 } {
            match Self::decode(medium, base, start) {
                Err(error) if error.kind() == ErrorKind::Corrupt => pause(attempt),
                outcome => return outcome,
            }
        }
        Self::decode(medium, base, start)
    }

    fn decode(medium: &Medium, base: u64, start: &[u8; START]) -> Result<Self> {
        let mut cursor = Cursor::new(&start[8..], Sizes::USUAL, "superblock", base);
        let version = cursor.version(0..=3)?;
        cursor.skip(if version < 2 { 4 } else { 0 })?;
        let sizes = Sizes { address: cursor.u8()?.into(), length: cursor.u8()?.into() };
        let is_valid = |width: usize| width.is_power_of_two() && (2..=32).contains(&width);
        cursor.require(
            is_valid(sizes.address) && is_valid(sizes.length),
            "the width of addresses or lengths is invalid",
        )?;

        let bytes = medium.read_vec(base, Self::length(version, sizes)).map_err(|error| error.within("superblock"))?;
        let mut cursor = Cursor::new(&bytes, sizes, "superblock", base);
        let mut ranks = NodeRanks::USUAL;
        let flags = if version < 2 {
            cursor.skip(16)?;
            (ranks.symbol_leaf, ranks.group_tree) = (cursor.u16()?, cursor.u16()?);
            // Old libraries left junk in these flags.
            cursor.skip(4)?;
            if version == 1 {
                ranks.chunk_tree = cursor.u16()?;
                cursor.skip(2)?;
            }
            0
        } else {
            checksum::verify(&bytes, "superblock", base)?;
            cursor.skip(11)?;
            Some(cursor.u8()?.into()).filter(|_| version == 3).unwrap_or(0)
        };
        let (stated_base, extension, stated_end) = (cursor.address()?, cursor.optional_address()?, cursor.address()?);
        let mut has_driver = false;
        if version < 2 {
            has_driver = cursor.optional_address()?.is_some();
            cursor.skip(sizes.length)?;
        }
        let root = cursor.address()?;
        // A user block may have been put in front of a finished file, which moves everything alike.
        let end = stated_end.checked_sub(stated_base).and_then(|length| length.checked_add(base));
        let end = end.ok_or_else(|| cursor.corrupt("the file ends before it begins"))?;
        Ok(Self { version, sizes, base, end, root, extension, flags, ranks, has_driver })
    }

    pub(crate) fn length(version: u8, sizes: Sizes) -> u64 {
        let addresses = 4 * sizes.address;
        (match version {
            0 | 1 => 24 + 4 * usize::from(version) + addresses + symbol_table::entry_size(sizes),
            _ => 12 + addresses + 4,
        }) as u64
    }

    pub(crate) fn stored_bytes(&self, medium: &Medium) -> Result<Vec<u8>> {
        medium.read_vec(self.base, Self::length(self.version, self.sizes))
    }

    /// Where the four addresses start, of which the first is the stated base and the third the end.
    fn addresses_at(&self) -> usize {
        if self.version < 2 { 24 + 4 * usize::from(self.version) } else { 12 }
    }

    /// The offset at which the file ends according to what the superblock states now. The checksum is ignored, since a
    /// commit may be writing it.
    pub(super) fn present_end(&self, medium: &Medium) -> Result<u64> {
        let addresses = medium.read_vec(self.base + self.addresses_at() as u64, 3 * self.sizes.address as u64)?;
        let mut cursor = Cursor::new(&addresses, self.sizes, "superblock", self.base);
        let (stated_base, _, stated_end) = (cursor.address()?, cursor.optional_address()?, cursor.address()?);
        Ok(stated_end.saturating_sub(stated_base).saturating_add(self.base))
    }

    /// The write that makes the file end at the address `end`. `stored` is the superblock as the file has it.
    pub(crate) fn move_end(&self, stored: &[u8], end: u64) -> Result<Edit> {
        let (width, addresses) = (self.sizes.address, self.addresses_at());
        let stated_base = Cursor::new(&stored[addresses..], self.sizes, "superblock", self.base).address()?;
        let stated_end = stated_base.saturating_add(end);
        let fits = stated_end < u64::MAX >> (64 - 8 * width.min(8));
        ensure!(fits, TooLarge, "the file would outgrow its {width}-byte addresses");
        let (at, mut out) = (addresses + 2 * width, Encoder::new(self.sizes));
        out.put(&stored[..at]).address(stated_end);
        if self.version >= 2 {
            out.put(&stored[at + width..][..width]).checksum();
        }
        Ok(Edit { address: at as u64, bytes: out.bytes.split_off(at) })
    }

    /// A version 0 superblock with the usual sizes and ranks, which lies behind a user block of `base` bytes.
    pub(crate) fn encode(base: u64, root: u64, root_table: Option<SymbolTable>, end: u64) -> Vec<u8> {
        let mut out = Encoder::new(Sizes::USUAL);
        out.put(SIGNATURE).zeros(5).put(&[8, 8, 0]);
        out.u16(NodeRanks::USUAL.symbol_leaf).u16(NodeRanks::USUAL.group_tree).u32(0);
        out.address(base).address(None).address(base + end).address(None);
        symbol_table::encode_root_entry(&mut out, root, root_table);
        out.finish()
    }
}

fn find_signature(medium: &Medium) -> Result<(u64, [u8; START])> {
    let mut start = [0; START];
    for base in std::iter::once(0).chain((9..62).map(|power| 1u64 << power)) {
        let available = medium.length().saturating_sub(base).min(START as u64) as usize;
        if available < SIGNATURE.len() {
            break;
        }
        match medium.read_at(base, &mut start[..available]) {
            Err(error) if error.kind() == ErrorKind::Truncated => break,
            // A source without a length may report its end as a failure.
            Err(error) if base > 0 => return Err(error.within(format_args!("no HDF5 signature before byte {base}"))),
            read => read?,
        }
        if start.starts_with(SIGNATURE) {
            ensure!(available == START, Truncated, "the file is truncated: it ends inside the superblock");
            return Ok((base, start));
        }
    }
    bail!(NotHdf5, "this is not an HDF5 file{}", resemblance(medium))
}

/// Recognises the formats that are most often mistaken for HDF5, and gives a hint for the error.
fn resemblance(medium: &Medium) -> &'static str {
    let start = medium.read_vec(0, medium.length().min(24)).unwrap_or_default();
    let known: [(&[u8], &str); 7] = [
        (b"CDF", " (it is classic netCDF; only netCDF-4 is HDF5)"),
        (b"MATLAB 5.0", " (it is an older MAT file; save it with -v7.3)"),
        (b"\x0e\x03\x13\x01", " (it is HDF4)"),
        (b"\x1f\x8b", " (it is compressed with gzip; unpack it first)"),
        (b"version https://git-lfs", " (it is a Git LFS pointer; fetch the real file)"),
        (b"\x89HDF", " (its signature is damaged, as a transfer in text mode would do)"),
        (b"PK\x03\x04", " (it is a zip archive)"),
    ];
    match known.iter().find(|(signature, _)| start.starts_with(signature)) {
        Some((_, hint)) => hint,
        None if medium.length() == 0 => " (it is empty)",
        None => "",
    }
}
