//! The superblock extension: an object header with settings of the whole file.

use super::Container;
use super::object_header::{ObjectHeader, flag, kind};
use super::superblock::NodeRanks;
use crate::error::Result;

/// What a writer must know about a file before it adds to it.
pub(crate) struct Settings {
    pub ranks: NodeRanks,
    /// A feature of the file that a writer would have to keep up to date, and that this library cannot.
    pub obstacle: Option<&'static str>,
}

impl Settings {
    pub(crate) fn read(file: &Container) -> Result<Self> {
        const DRIVER: &str = "the settings of a driver that splits it into parts";
        let mut settings =
            Self { ranks: file.superblock.ranks, obstacle: file.superblock.has_driver.then_some(DRIVER) };
        let Some(address) = file.superblock.extension else { return Ok(settings) };
        for message in &ObjectHeader::read(file, address)?.messages {
            let mut cursor = message.cursor(file.sizes(), "superblock extension");
            let obstacle = match message.kind {
                kind::BTREE_RANKS => {
                    cursor.version(0..=0)?;
                    let (chunk_tree, group_tree, symbol_leaf) = (cursor.u16()?, cursor.u16()?, cursor.u16()?);
                    settings.ranks = NodeRanks { symbol_leaf, group_tree, chunk_tree };
                    continue;
                }
                // Once a writer that did not know this message has changed the file, libhdf5 ignores it too.
                kind::FILE_SPACE_INFO if message.flags & flag::WAS_UNKNOWN != 0 => continue,
                kind::FILE_SPACE_INFO => match (cursor.version(0..=1)?, cursor.u8()?, cursor.u8()?) {
                    (1, 1, _) => "paged file space",
                    (0, 1, _) | (1, _, 1..) => "persistent free-space tracking",
                    _ => continue,
                },
                kind::DRIVER_INFO => DRIVER,
                kind::CACHE_IMAGE => "a metadata cache image",
                _ if message.forbids_writing() => "a setting of a later version of the format",
                _ => continue,
            };
            settings.obstacle = Some(obstacle);
        }
        Ok(settings)
    }
}
