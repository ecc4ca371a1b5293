//! References to objects, regions and attributes, in the original encodings and the revised one.

use bytes::Bytes;

use super::datatype::ReferenceFormat;
use super::global_heap::{HeapId, NewGlobalHeap};
use super::selection::Region;
use super::{Container, Encoder, Meter, Sizes, Space, text};
use crate::error::{Result, bail, ensure};

const WHAT: &str = "reference";
const OBJECT: u8 = 2;
const REGION: u8 = 3;
const ATTRIBUTE: u8 = 4;

/// A pointer to an object, or to a region or an attribute of one. [`Object::follow`](crate::Object::follow) opens it,
/// and [`Writer::reference`](crate::Writer::reference) makes one.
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
    pub(crate) maker: Maker,
}

/// The number of the writer that made a reference, and in whose file its address is true. The default is none.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Maker(pub u64);

/// A reference that was written equals the one that is read back.
impl PartialEq for Maker {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Reference {
    pub(crate) fn new(address: u64, maker: Maker) -> Self {
        Self { address, file: None, region: None, attribute: None, maker }
    }

    /// The same reference, to a part of its dataset.
    pub fn with_region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    /// The same reference, to an attribute of its object. Only [`ReferenceFormat::Revised`] can hold it.
    pub fn with_attribute(self, name: &str) -> Self {
        Self { attribute: Some(name.into()), ..self }
    }

    /// The inverse of [`Reference::decode`].
    pub(crate) fn stored(&self, format: ReferenceFormat, sizes: Sizes) -> Result<StoredReference> {
        let (is_revised, mut details) = (format == ReferenceFormat::Revised, Encoder::new(sizes));
        let class = match (&self.region, &self.attribute, format) {
            (Some(_), Some(_), _) => bail!(Conversion, "a reference cannot lead to both a region and an attribute"),
            (None, None, ReferenceFormat::Object | ReferenceFormat::Revised) => OBJECT,
            (Some(_), None, ReferenceFormat::Region | ReferenceFormat::Revised) => REGION,
            (None, Some(_), ReferenceFormat::Revised) => ATTRIBUTE,
            (None, None, _) => bail!(Conversion, "a region reference needs a region"),
            _ => bail!(Conversion, "this format of references cannot hold a region or an attribute"),
        };
        let counted = |details: &mut Encoder, name: &str| {
            let is_valid = (1..=0xFFFF).contains(&name.len()) && !name.contains('\0');
            ensure!(
                is_valid,
                InvalidArgument,
                "a name in a reference must have 1 to 65535 bytes, and none that is zero"
            );
            details.u16(name.len() as u16).put(name.as_bytes());
            Ok(())
        };
        if let Some(file) = &self.file {
            ensure!(is_revised, Conversion, "this format of references cannot lead into another file");
            counted(&mut details, file)?;
        }
        if let Some(region) = &self.region {
            let (rank, mut selection) = (region.checked_rank()?, Encoder::new(sizes));
            region.encode(&mut selection);
            if is_revised {
                details.u32(selection.bytes.len() as u32).u32(rank as u32);
            }
            details.put(&selection.bytes);
        }
        self.attribute.iter().try_for_each(|name| counted(&mut details, name))?;
        let (address, is_external, details) = (self.address, self.file.is_some(), details.finish().into());
        Ok(StoredReference { address, is_external, details, class, width: Sizes::USUAL.address, collection: 0 })
    }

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
        let mut reference = Self::new(stored.address, Maker::default());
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
