//! The filters that chunks pass through, one file each, and their chain.

mod chain;

pub(crate) use chain::{Workspace, decode, encode};

/// One step of a dataset's filter pipeline, as the file records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub(crate) id: u16,
    /// The name in the file, which may be empty.
    pub(crate) stored_name: String,
    /// Whether a writer may skip the filter for a chunk.
    pub(crate) optional: bool,
    pub(crate) parameters: Vec<u32>,
}

impl Filter {
    /// The number under which the filter is registered with The HDF Group.
    pub fn id(&self) -> u16 {
        self.id
    }

    /// The usual name of the filter, or else the one in the file.
    pub fn name(&self) -> &str {
        &self.stored_name
    }

    /// The filter's own settings, such as the level of deflate.
    pub fn parameters(&self) -> &[u32] {
        &self.parameters
    }

    /// Whether a writer may skip the filter for a chunk.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    pub(crate) fn deflate(level: u32) -> Self {
        Self { id: 1, stored_name: "deflate".into(), optional: true, parameters: vec![level] }
    }

    pub(crate) fn shuffle(element_size: u32) -> Self {
        Self { id: 2, stored_name: "shuffle".into(), optional: true, parameters: vec![element_size] }
    }

    pub(crate) fn fletcher32() -> Self {
        Self { id: 3, stored_name: "fletcher32".into(), optional: false, parameters: Vec::new() }
    }
}
