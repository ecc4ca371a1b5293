//! What is chosen for a file as a whole: its user block, and whether it tracks the order of creation.

use super::tree::{Body, ROOT};
use super::{FIRST_DATA_ADDRESS, Writer};
use crate::error::{Result, ensure};
use crate::format::superblock::SIGNATURE;
use crate::pipeline::Output;

const SMALLEST_USER_BLOCK: usize = 512;

impl Writer {
    /// Starts a new file with bytes that HDF5 leaves to other programs, such as the header of a MAT file. They are
    /// padded with zeros to a power of two, at least 512. Call this once, before anything is written.
    pub fn set_user_block(&mut self, content: &[u8]) -> Result<()> {
        self.change("/", |writer, output| {
            let is_first = writer.has_written_nothing(output) && writer.tree.is_empty();
            ensure!(is_first, InvalidArgument, "only a new file can get a user block, before anything else is written");
            // Readers take the first signature at any of these offsets for the start of the file.
            let offsets = std::iter::once(0).chain((0..usize::BITS - 10).map(|step| SMALLEST_USER_BLOCK << step));
            let hides = offsets.filter_map(|offset| content.get(offset..)).any(|rest| rest.starts_with(SIGNATURE));
            ensure!(!hides, InvalidArgument, "the user block holds the signature of an HDF5 file");
            Ok(())
        })?;
        self.shared.empty_output(content.len().next_power_of_two().max(SMALLEST_USER_BLOCK) as u64)?;
        self.change("/", |_, output| output.write_user_block(0, content))
            .or_else(|error| self.shared.empty_output(0).and(Err(error)))
    }

    /// Says whether the objects that are made from now on track the order in which their members and attributes are
    /// created, as h5py's `track_order` does. Until a new file's first commit, that holds for its root too. The groups
    /// within such a group always track it.
    pub fn set_track_order(&mut self, track: bool) {
        self.tree.tracks_order = track;
        if let Body::Group { is_ordered } = &mut self.tree.nodes[ROOT].body {
            *is_ordered |= track;
        }
    }

    /// Whether the file is new, and has no bytes yet.
    pub(super) fn has_written_nothing(&self, output: &Output) -> bool {
        self.tree.file.is_none() && output.end() == FIRST_DATA_ADDRESS && output.base == 0
    }
}
