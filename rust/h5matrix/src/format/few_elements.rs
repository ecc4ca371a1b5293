//! Reads a few elements without a request of their own, where that is safe and a request takes long.

use super::Container;
use crate::error::Result;

impl Container {
    /// As [`Medium::read_at`](crate::storage::Medium::read_at). From a slow source that cannot change, a few bytes come
    /// through the page cache: a small dataset often lies beside its header, and one row beside the next.
    pub(crate) fn read_elements(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let (medium, length) = (&self.medium, buffer.len() as u64);
        let range = offset..offset.saturating_add(length);
        if !self.pages_elements(length) || medium.has_prefetched(&range) {
            return medium.read_at(offset, buffer);
        }
        match self.read(offset - self.superblock.base, length, "elements") {
            Ok(bytes) => buffer.copy_from_slice(&bytes),
            // The limits on metadata do not apply to elements.
            Err(error) if error.is_fault_of_object() => medium.read_at(offset, buffer)?,
            Err(error) => return Err(error),
        }
        medium.check(&range)
    }

    /// Whether so many bytes of elements are read through the page cache.
    pub(crate) fn pages_elements(&self, length: u64) -> bool {
        let profile = &self.medium.profile;
        profile.is_slow() && profile.is_pinned && length <= profile.page_bytes / 2
    }
}
