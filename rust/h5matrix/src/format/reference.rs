//! References to objects, regions and attributes, in the original encodings and the revised one.

use bytes::Bytes;

use super::datatype::ReferenceFormat;
use super::global_heap::{HeapId, NewGlobalHeap};
use super::selection::Region;
use super::{Container, Meter, Space, text};
use crate::error::Result;

const WHAT: &str = "reference";
const OBJECT: u8 = 2;
const REGION: u8 = 3;
const ATTRIBUTE: u8 = 4;

/// A pointer to an object, or to a region or an attribute of one. [`Object::follow`](crate::Object::follow) opens it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The [address](crate::Object::address) of the object.
    pub address: u64,
    /// The file that holds the object, where that is another one.
    pub file: Option<String>,
    /// The part of a dataset that is meant.
    pub region: Option<Region>,
    /// The name of the attribute that is meant.
    pub attribute: Option<String>,
}

impl Reference {
    /// `None` is a reference that points nowhere.
    pub(crate) fn decode(
        file: &Container,
        format: ReferenceFormat,
        element: &[u8],
        meter: &Meter,
    ) -> Result<Option<Self>> {
        let Some(stored) = StoredReference::decode(file, format, element)? else { return Ok(None) };
        meter.allocate(Region::WEIGHT_PER_BYTE * stored.details.len())?;
        let mut cursor = file.cursor(&stored.details, WHAT, stored.collection);
        let mut reference = Self { address: stored.address, file: None, region: None, attribute: None };
        if stored.is_external {
            reference.file = Some(text(cursor.counted(2)?));
        }
        if stored.class == REGION {
            cursor.skip(if format == ReferenceFormat::Revised { 8 } else { 0 })?;
            reference.region = Some(Region::decode(&mut cursor)?);
        } else if stored.class == ATTRIBUTE {
            reference.attribute = Some(text(cursor.counted(2)?));
        }
        Ok(Some(reference))
    }
}

impl ReferenceFormat {
    /// The size of a stored reference, not counting the address in it.
    pub(crate) fn size_without_address(self) -> usize {
        match self {
            Self::Object => 0,
            Self::Region => 4,
            Self::Revised => 10,
        }
    }
}

/// A reference of which only the address is decoded.
pub(crate) struct StoredReference {
    pub address: u64,
    pub is_external: bool,
    /// What follows the address: the other file's name, and the region or the attribute's name.
    pub details: Bytes,
    class: u8,
    /// The bytes of the address, which for another file's may differ from this one's.
    width: usize,
    /// Where the details are, for errors.
    collection: u64,
}

impl StoredReference {
    /// `None` is a reference that points nowhere.
    pub(crate) fn decode(file: &Container, format: ReferenceFormat, element: &[u8]) -> Result<Option<Self>> {
        let (mut cursor, is_revised) = (file.cursor(element, WHAT, 0), format == ReferenceFormat::Revised);
        let (class, is_external) = match format {
            ReferenceFormat::Object => (OBJECT, false),
            ReferenceFormat::Region => (REGION, false),
            ReferenceFormat::Revised => (cursor.u8()?, cursor.u8()? & 1 != 0),
        };
        let (mut block, mut collection) = (None, 0);
        match class {
            0 => return Ok(None),
            OBJECT if !is_external => {}
            OBJECT..=ATTRIBUTE => {
                cursor.skip(if is_revised { 4 } else { 0 })?;
                let Some(id) = HeapId::decode(&mut cursor)? else { return Ok(None) };
                (block, collection) = (Some(id.read(file)?), id.collection);
            }
            other => return Err(cursor.unsupported(format_args!("reference type {other}"))),
        }
        let mut cursor = block.as_ref().map_or(cursor, |block| file.cursor(block, WHAT, collection));
        let width = if is_revised { cursor.u8()?.into() } else { file.sizes().address };
        let address = cursor.optional(width)?.filter(|&address| address != 0);
        let details = block.as_ref().map_or_else(Bytes::new, |block| block.slice(cursor.position()..));
        Ok(address.map(|address| Self { address, is_external, details, class, width, collection }))
    }

    /// Gives the element, and adds to the heap what does not fit there.
    pub(crate) fn encode(
        &self,
        format: ReferenceFormat,
        heap: &mut NewGlobalHeap,
        space: &mut dyn Space,
    ) -> Result<Vec<u8>> {
        let (mut element, mut block, is_revised) =
            (space.encoder(), space.encoder(), format == ReferenceFormat::Revised);
        let width = if self.is_external { self.width } else { space.sizes().address };
        if is_revised {
            element.put(&[self.class, self.is_external.into()]);
            block.u8(width as u8);
        }
        block.uint(self.address, width).put(&self.details);
        if self.class == OBJECT && !self.is_external {
            return Ok(element.put(&block.bytes).finish());
        }
        element.uint(block.bytes.len() as u64, if is_revised { 4 } else { 0 });
        Ok(heap.add(space, &block.bytes)?.encode(&mut element).finish())
    }
}
