//! The journal, which lists the writes of a commit that is running or was interrupted.
//!
//! It lies just past the end that the superblock states. libhdf5 overwrites or cuts off those bytes whenever it opens
//! the file for writing, so a journal does not outlive another program's changes.

use super::{SIZES, list, record_checksum};
use crate::error::{Result, ensure};
use crate::format::superblock::Superblock;
use crate::format::{Cursor, Encoder};
use crate::storage::Medium;

const SIGNATURE: &[u8; 4] = b"H5MJ";
/// The signature, the checksum and the length of the body.
const PREFIX: u64 = 12;

/// The steps of a commit, in order. Each is on the disk before the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    /// Changes that no reader notices, such as rows beyond a dataset's shape.
    Prepare,
    /// Leads each header that changes to a copy of its messages, by way of a pointer in the scaffold.
    Route,
    /// Makes the commit visible.
    Switch,
    /// Changes the original structures, to which nothing leads at this time.
    Rewrite,
    /// Leads the headers back to the original structures.
    Restore,
    /// Takes back what was prepared only for the scaffold.
    Tidy,
}

impl Step {
    pub(crate) const ALL: [Self; 6] =
        [Self::Prepare, Self::Route, Self::Switch, Self::Rewrite, Self::Restore, Self::Tidy];
}

/// Bytes that the commit overwrites, once or twice. No two overlap.
pub(crate) struct Overwrite {
    pub address: u64,
    pub old: Vec<u8>,
    /// What they become in each step that writes them. All have the length of `old`.
    pub versions: Vec<(Step, Vec<u8>)>,
}

impl Overwrite {
    pub(crate) fn at(&self, step: Step) -> Option<&[u8]> {
        self.versions.iter().find(|(of, _)| *of == step).map(|(_, bytes)| &bytes[..])
    }

    /// The bytes once the commit is over, unless they are written before the switch and then stay.
    pub(super) fn outcome(&self) -> Option<&[u8]> {
        let last = self.versions.iter().max_by_key(|(step, _)| step);
        last.filter(|(step, _)| *step >= Step::Switch).map(|(_, bytes)| &bytes[..])
    }

    fn stored(&self, medium: &Medium, base: u64) -> Result<Vec<u8>> {
        medium.read_vec(base + self.address, self.old.len() as u64)
    }
}

/// Elements that [`Step::Rewrite`] copies from the scaffold to a contiguous dataset.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub from: u64,
    pub to: u64,
    pub length: u64,
}

pub(crate) struct Journal {
    /// Where the journal lies, which is the stated end while the commit runs.
    pub address: u64,
    /// Where the commit's undo record ends, and so the file once the commit is over.
    pub end: u64,
    pub overwrites: Vec<Overwrite>,
    pub transfers: Vec<Transfer>,
}

impl Journal {
    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let mut body = Encoder::new(SIZES);
        body.address(self.end).u32(self.overwrites.len() as u32);
        for Overwrite { address, old, versions } in &self.overwrites {
            body.address(*address).u32(old.len() as u32).put(old).u32(versions.len() as u32);
            versions.iter().for_each(|(step, bytes)| _ = body.u8(*step as u8).put(bytes));
        }
        body.u32(self.transfers.len() as u32);
        for transfer in &self.transfers {
            body.address(transfer.from).address(transfer.to).length(transfer.length);
        }
        let (body, mut out) = (body.finish(), Encoder::new(SIZES));
        ensure!(u32::try_from(body.len()).is_ok(), TooLarge, "the commit overwrites more than 2 GiB");
        Ok(out.put(SIGNATURE).u32(record_checksum(self.address, &body)).u32(body.len() as u32).put(&body).finish())
    }

    /// The journal at the stated end, if there is one. The medium's length must have been measured since the
    /// superblock was read.
    pub(crate) fn read(medium: &Medium, superblock: &Superblock) -> Result<Option<Self>> {
        let (address, room) = (superblock.end - superblock.base, medium.length().saturating_sub(superblock.end));
        if room < PREFIX {
            return Ok(None);
        }
        let prefix = medium.read_vec(superblock.end, PREFIX)?;
        let mut cursor = Cursor::new(&prefix, SIZES, "journal", address);
        let (signature, checksum, length) = (cursor.take(4)?, cursor.u32()?, u64::from(cursor.u32()?));
        if signature != SIGNATURE || length > room - PREFIX {
            return Ok(None);
        }
        let body = medium.read_vec(superblock.end + PREFIX, length)?;
        let is_intact = record_checksum(address, &body) == checksum;
        Ok(is_intact.then(|| Self::decode(&mut Cursor::new(&body, SIZES, "journal", address), address).ok()).flatten())
    }

    /// The [`Journal::end`] of what looks like a journal at `offset`. No two commits to a file have the same, so this
    /// tells cheaply whether a journal is still there.
    pub(super) fn peek(medium: &Medium, offset: u64) -> Result<Option<u64>> {
        let start = medium.read_vec(offset, PREFIX + 8)?;
        let end = Cursor::new(&start[PREFIX as usize..], SIZES, "journal", offset).address()?;
        Ok(start.starts_with(SIGNATURE).then_some(end))
    }

    fn decode(cursor: &mut Cursor<'_>, address: u64) -> Result<Self> {
        let end = cursor.address()?;
        let overwrites = list(cursor, |cursor| {
            let (address, old) = (cursor.address()?, cursor.counted(4)?.to_vec());
            let versions = list(cursor, |cursor| {
                let step = Step::ALL.get(usize::from(cursor.u8()?)).ok_or_else(|| cursor.corrupt("unknown step"))?;
                Ok((*step, cursor.take(old.len())?.to_vec()))
            })?;
            Ok(Overwrite { address, old, versions })
        })?;
        let transfers = list(cursor, |cursor| {
            Ok(Transfer { from: cursor.address()?, to: cursor.address()?, length: cursor.length()? })
        })?;
        let transferred = transfers.iter().fold(0, |sum, transfer| transfer.length.saturating_add(sum));
        let is_inside = (1..=address).contains(&end)
            && transferred <= address - end
            && overwrites.iter().all(|write| write.address.saturating_add(write.old.len() as u64) <= address)
            && transfers.iter().all(|copy| copy.from.max(copy.to).saturating_add(copy.length) <= address);
        cursor.require(is_inside, "it reaches outside the file")?;
        Ok(Self { address, end, overwrites, transfers })
    }

    /// Whether every byte that the commit overwrites holds a value that it knows. If not, another program has changed
    /// the file, and the journal must be ignored.
    pub(crate) fn fits(&self, medium: &Medium, base: u64) -> Result<bool> {
        for write in &self.overwrites {
            let is_known = |(at, byte): (usize, &u8)| {
                write.old[at] == *byte || write.versions.iter().any(|(_, bytes)| bytes[at] == *byte)
            };
            if !write.stored(medium, base)?.iter().enumerate().all(is_known) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the commit is made. A switch of several pages counts as made once any of them is written.
    pub(crate) fn is_switched(&self, medium: &Medium, base: u64) -> Result<bool> {
        self.any_differs(medium, base, |write| write.at(Step::Switch).map(|_| &write.old[..]))
    }

    /// For a commit that is made: whether a header leads to its original structures again, so that all of them are
    /// rewritten.
    pub(crate) fn is_rewritten(&self, medium: &Medium, base: u64) -> Result<bool> {
        self.any_differs(medium, base, |write| write.at(Step::Route))
    }

    fn any_differs(&self, medium: &Medium, base: u64, version: fn(&Overwrite) -> Option<&[u8]>) -> Result<bool> {
        for write in &self.overwrites {
            if let Some(version) = version(write)
                && write.stored(medium, base)? != version
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
