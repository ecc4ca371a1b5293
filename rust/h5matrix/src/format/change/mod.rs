//! Changing a file in place. The journal and the undo record are this library's own structures. Nothing in HDF5 points
//! to them, so other programs take them for unused bytes.
//!
//! While a commit runs, the file ends like this. Afterwards it ends with the undo record.
//!
//! ```text
//! old content | new content | undo record | scaffold | journal
//!                                                    ^ the end that the superblock states
//! ```

mod header;
mod journal;
mod past;
mod revision;
mod snapshot;
mod undo_record;
mod unfinished;

use std::ops::Range;
use std::time::Duration;

pub(crate) use journal::{Journal, Overwrite, Step, Transfer};
pub(super) use past::overwritten;
pub(crate) use revision::{Revision, Scaffold};
pub(super) use snapshot::Snapshot;
pub(crate) use snapshot::State;
pub(crate) use undo_record::{MovedChunk, UndoRecord};

use super::{Cursor, Sizes};
use crate::error::Result;

/// A write that stays within one such page happens whole or not at all, even if the process is killed.
pub(crate) const PAGE: u64 = 4096;

pub(crate) fn is_in_one_page(base: u64, addresses: Range<u64>) -> bool {
    (base + addresses.start) % PAGE + (addresses.end - addresses.start) <= PAGE
}

/// A commit makes the file longer at least this long before it overwrites anything. So a reader that has seen the
/// length unchanged need not look again for as long.
pub(crate) const NOTICE: Duration = Duration::from_micros(20);

/// Takes a fault in what was read for the absence of what was looked for. The file may have been cut in the meantime.
fn unless_cut<T: Default>(outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| if error.is_damage() { Ok(T::default()) } else { Err(error) })
}

/// Decodes a count and that many items.
fn list<T>(cursor: &mut Cursor<'_>, item: impl Fn(&mut Cursor<'_>) -> Result<T>) -> Result<Vec<T>> {
    (0..cursor.u32()?).map(|_| item(cursor)).collect()
}

/// The checksum covers the structure's address, so that a file which is stored inside another is not mistaken for it.
pub fn record_checksum(address: u64, body: &[u8]) -> u32 {
    super::lookup3(body) ^ super::lookup3(&address.to_le_bytes())
}

/// Both structures have 8-byte addresses and lengths, whatever the file has.
const SIZES: Sizes = Sizes::USUAL;
