//! What a commit does to the structures of one object that the file already has.

use std::ops::Range;

use super::Transfer;
use crate::error::Result;
use crate::format::object_header::ObjectHeader;
use crate::format::{Container, Edit, Space};

/// Builds stand-ins for the structures that are edited, and makes a copy of the object's new header point to them.
type StandIn = Box<dyn FnOnce(&mut Scaffold<'_>, &mut ObjectHeader) -> Result<()> + Send + Sync>;

/// Code that changes a structure says here which bytes it overwrites, and the commit finds a safe order for them. An
/// edit may include bytes that stay as they are. No two edits may change the same byte.
#[derive(Default)]
pub(crate) struct Revision {
    /// Writes to bytes that no reader uses before the commit is made, so that it does no harm if they are torn.
    pub unused: Vec<Edit>,
    /// Changes that no reader notices, in any order, provided that each is made whole.
    pub prepared: Vec<Edit>,
    /// Whether one of those makes readers go through new space, so that the stated end must be on the disk first.
    pub leads_to_new_space: bool,
    /// The change itself. The structures need to be valid only before the first and after the last of these.
    pub edits: Vec<Edit>,
    /// The elements that are overwritten by [`Scaffold::transfers`].
    pub transferred: Vec<Range<u64>>,
    /// These show the new state while the edits are made. They are not built if one write can make all edits.
    pub stand_ins: Vec<StandIn>,
    /// As `prepared`, but needed only by the stand-ins, and taken back after them.
    pub detached: Vec<Edit>,
}

/// The temporary space at the end of the file.
pub(crate) struct Scaffold<'a> {
    pub file: &'a Container,
    pub space: &'a mut dyn Space,
    pub transfers: Vec<Transfer>,
}

impl Revision {
    pub(crate) fn stand_in(
        &mut self,
        build: impl FnOnce(&mut Scaffold<'_>, &mut ObjectHeader) -> Result<()> + Send + Sync + 'static,
    ) {
        self.stand_ins.push(Box::new(build));
    }
}
