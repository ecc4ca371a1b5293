//! References to objects, regions and attributes, in the original encodings and the revised one.

use super::datatype::ReferenceFormat;
use super::global_heap::HeapId;
use super::selection::Region;
use super::{Container, Cursor, text};
use crate::error::Result;

const WHAT: &str = "reference";
const OBJECT: u8 = 2;
const REGION: u8 = 3;
const ATTRIBUTE: u8 = 4;

/// A pointer to an object, or to a region or an attribute of one. [`File::follow`](crate::File::follow) opens it.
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
    fn to(address: Option<u64>) -> Option<Self> {
        address.filter(|&address| address != 0).map(|address| Self {
            address,
            file: None,
            region: None,
            attribute: None,
        })
    }

    /// `None` is a reference that points nowhere.
    pub(crate) fn decode(file: &Container, format: ReferenceFormat, element: &[u8]) -> Result<Option<Self>> {
        let mut cursor = file.cursor(element, WHAT, 0);
        match format {
            ReferenceFormat::Object => Ok(Self::to(cursor.optional_address()?)),
            ReferenceFormat::Region => {
                let Some(id) = HeapId::decode(&mut cursor)? else { return Ok(None) };
                let block = id.read(file)?;
                let mut cursor = file.cursor(&block, WHAT, id.collection);
                let Some(reference) = Self::to(cursor.optional_address()?) else { return Ok(None) };
                Ok(Some(Self { region: Some(Region::decode(&mut cursor)?), ..reference }))
            }
            ReferenceFormat::Revised => match (cursor.u8()?, cursor.u8()? & 1 != 0) {
                (OBJECT, false) => Self::decode_block(&mut cursor, OBJECT, false),
                (class @ OBJECT..=ATTRIBUTE, is_external) => {
                    cursor.skip(4)?;
                    let Some(id) = HeapId::decode(&mut cursor)? else { return Ok(None) };
                    Self::decode_block(&mut file.cursor(&id.read(file)?, WHAT, id.collection), class, is_external)
                }
                (0, _) => Ok(None),
                (other, _) => Err(cursor.unsupported(format_args!("reference type {other}"))),
            },
        }
    }

    fn decode_block(cursor: &mut Cursor<'_>, class: u8, is_external: bool) -> Result<Option<Self>> {
        let token_size = cursor.u8()?;
        let Some(mut reference) = Self::to(cursor.optional(token_size.into())?) else { return Ok(None) };
        if is_external {
            reference.file = Some(text(cursor.counted(2)?));
        }
        if class == REGION {
            cursor.skip(8)?;
            reference.region = Some(Region::decode(cursor)?);
        } else if class == ATTRIBUTE {
            reference.attribute = Some(text(cursor.counted(2)?));
        }
        Ok(Some(reference))
    }
}
