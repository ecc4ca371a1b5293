//! Keeps a wrong address of elements from destroying the way to every object of the file.

use std::ops::Range;

use super::free_space::FreeSpace;
use super::headers::Revised;
use crate::error::{Result, bail};
use crate::format::Edit;
use crate::writer::tree::Tree;

/// Refuses a commit that would overwrite or free the superblock, or one of the headers that the writer has read. Those
/// are the root's, and the ones on the way to what changes. Finding all others would take a walk through the whole file.
pub(super) fn spare_headers(superblock: Range<u64>, tree: &Tree, objects: &[Revised], free: &FreeSpace) -> Result<()> {
    let headers = tree.nodes.iter().filter_map(|node| node.header()).filter(|header| tree.is_committed(header));
    let blocks = headers.flat_map(|header| header.blocks()).map(|(start, length)| start..start + length);
    let mut spared = Vec::from_iter(blocks.chain([superblock]));
    spared.sort_by_key(|block| block.end);
    let overwritten = objects.iter().flat_map(|Revised { revision, .. }| {
        revision.unused.iter().chain(&revision.edits).map(Edit::range).chain(revision.transferred.iter().cloned())
    });
    for range in overwritten.chain(free.touched()).filter(|range| !range.is_empty()) {
        let next = spared.get(spared.partition_point(|block| block.end <= range.start));
        if let Some(header) = next.filter(|block| block.start < range.end) {
            bail!(
                Corrupt,
                "an address is wrong: what is stored at byte {} overlaps the header at byte {}",
                range.start,
                header.start
            );
        }
    }
    Ok(())
}
