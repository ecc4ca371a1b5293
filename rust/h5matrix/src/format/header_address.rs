//! The address of an object header that may not be written yet, so that anything can refer to anything.

use super::Space;
use super::object_header::ObjectHeader;
use crate::error::Result;

/// A header is usually written before anything points to it, and then lies in one block. If its address is needed
/// earlier, a block of fixed size is reserved, which later points to the header's messages.
#[derive(Clone, Copy, Default)]
pub(crate) struct HeaderAddress(Option<u64>);

impl HeaderAddress {
    /// For a header that has its place.
    pub(crate) fn at(address: u64) -> Self {
        Self(Some(address))
    }

    pub(crate) fn get(self) -> Option<u64> {
        self.0
    }

    pub(crate) fn get_or_reserve(&mut self, space: &mut dyn Space) -> Result<u64> {
        match self.0 {
            Some(address) => Ok(address),
            None => Ok(*self.0.insert(space.reserve(ObjectHeader::longest_start(space.sizes()))?)),
        }
    }

    /// Writes the header of a new object.
    pub(crate) fn write(&mut self, space: &mut dyn Space, header: &ObjectHeader) -> Result<()> {
        match self.0 {
            Some(reserved) => header.write_continued(space).and_then(|start| space.fill(reserved, &start)),
            None => header.write(space).map(|address| self.0 = Some(address)),
        }
    }
}
