//! The global heap block of a virtual dataset: which part of which source goes where.

use bytes::Bytes;

use super::global_heap::HeapId;
use super::selection::Region;
use super::{Container, Cursor, Encoder, Meter, Sizes, checksum, text};
use crate::error::Result;

const WHAT: &str = "virtual dataset mappings";
const FILE_AS_EARLIER: u8 = 1;
const DATASET_AS_EARLIER: u8 = 2;
const SAME_FILE: u8 = 4;

#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    /// `.` is the virtual dataset's own file. A file's name need not be UTF-8.
    pub file: Bytes,
    pub dataset: String,
    pub from: Region,
    pub to: Region,
}

impl Mapping {
    /// An estimate of the memory that a clone takes.
    pub(crate) fn weight(&self) -> usize {
        2 * size_of::<Self>() + self.file.len() + self.dataset.len() + self.from.weight() + self.to.weight()
    }
}

pub(crate) fn read(file: &Container, id: HeapId, meter: &Meter) -> Result<Vec<Mapping>> {
    let block = id.read(file)?;
    meter.allocate(Region::WEIGHT_PER_BYTE * block.len())?;
    checksum::verify(&block, WHAT, id.collection)?;
    let mut cursor = file.cursor(&block, WHAT, id.collection);
    let version = cursor.version(0..=1)?;
    let mut mappings: Vec<Mapping> = Vec::new();
    for _ in 0..cursor.length()? {
        let flags = if version == 1 { cursor.u8()? } else { 0 };
        let earlier = |cursor: &mut Cursor<'_>| {
            let earlier = usize::try_from(cursor.length()?).ok().and_then(|index| mappings.get(index));
            earlier.ok_or_else(|| cursor.corrupt("a name refers to a later mapping"))
        };
        let file = match () {
            () if flags & SAME_FILE != 0 => ".".into(),
            () if flags & FILE_AS_EARLIER != 0 => earlier(&mut cursor)?.file.clone(),
            () => Bytes::copy_from_slice(cursor.c_string()?),
        };
        let dataset = if flags & DATASET_AS_EARLIER != 0 {
            earlier(&mut cursor)?.dataset.clone()
        } else {
            text(cursor.c_string()?)
        };
        meter.allocate(file.len() + dataset.len())?;
        mappings.push(Mapping { file, dataset, from: Region::decode(&mut cursor)?, to: Region::decode(&mut cursor)? });
    }
    Ok(mappings)
}

pub(crate) fn encode(sizes: Sizes, mappings: &[Mapping]) -> Vec<u8> {
    let mut out = Encoder::new(sizes);
    out.u8(0).length(mappings.len() as u64);
    for mapping in mappings {
        out.put(&mapping.file).u8(0).put(mapping.dataset.as_bytes()).u8(0);
        mapping.from.encode(&mut out);
        mapping.to.encode(&mut out);
    }
    out.checksum().finish()
}
