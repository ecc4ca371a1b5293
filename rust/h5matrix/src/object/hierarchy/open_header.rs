//! The header of an open object, which all its handles share.

use std::ops::Deref;
use std::sync::OnceLock;

use crate::error::Result;
use crate::format::Container;
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::object_header::ObjectHeader;
use crate::storage::Held;

/// A header of more messages than this has its attributes sorted when one is first looked up.
const MOST_SEARCHED: usize = 64;
/// About what a message takes besides its data, with its place among the sorted attributes.
const MESSAGE_BYTES: usize = 256;

pub(crate) struct OpenHeader {
    header: Held<ObjectHeader>,
    by_name: OnceLock<Vec<AttributeMessage>>,
}

impl OpenHeader {
    pub(crate) fn new(header: ObjectHeader) -> Result<Self> {
        let bytes = header.messages.iter().map(|message| MESSAGE_BYTES + message.data.len()).sum();
        Ok(Self { header: Held::new(header, bytes)?, by_name: OnceLock::new() })
    }

    /// An old-style header has no index of its attributes, however many it holds.
    pub(crate) fn find_attribute(&self, file: &Container, name: &[u8]) -> Result<Option<AttributeMessage>> {
        if self.messages.len() <= MOST_SEARCHED {
            return Ok(attributes(file, self, Some(name))?.into_iter().next());
        }
        let sorted = match self.by_name.get() {
            Some(sorted) => sorted,
            None => {
                let mut all = attributes(file, self, None)?;
                all.sort_by(|a, b| a.name.cmp(&b.name));
                self.by_name.get_or_init(|| all)
            }
        };
        Ok(sorted
            .get(sorted.partition_point(|attribute| *attribute.name < *name))
            .filter(|found| found.name == name)
            .cloned())
    }
}

impl Deref for OpenHeader {
    type Target = ObjectHeader;

    fn deref(&self) -> &ObjectHeader {
        &self.header
    }
}
