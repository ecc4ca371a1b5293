//! The link message: one name in a group, and what it leads to.

use bytes::Bytes;

use super::{Cursor, Encoder, Sizes, until_zero, width_for};
use crate::error::Result;

const EXTERNAL: u8 = 64;

#[derive(Clone, Debug)]
pub(crate) struct Link {
    /// Usually UTF-8, but old files have names in other encodings.
    pub name: Bytes,
    pub target: Target,
    /// Its place in the order of creation, in a group that tracks that.
    pub order: Option<u64>,
    /// Whether the name is declared to be UTF-8 rather than ASCII.
    pub is_utf8: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Hard(u64),
    Soft(Bytes),
    External { file: Bytes, path: Bytes },
    User { class: u8, data: Bytes },
}

impl Target {
    /// Where a hard link leads.
    pub(crate) fn address(&self) -> Option<u64> {
        if let Self::Hard(address) = self { Some(*address) } else { None }
    }
}

impl Link {
    pub(crate) fn new(name: Bytes, target: Target) -> Self {
        Self { name, target, order: None, is_utf8: false }
    }

    /// Whether an old-style group can hold it.
    pub(crate) fn fits_symbol_table(&self) -> bool {
        matches!(self.target, Target::Hard(_) | Target::Soft(_))
    }

    /// An estimate of its memory in a list. An invalid byte in its name becomes three in UTF-8.
    pub(crate) fn weight(&self) -> usize {
        let target = match &self.target {
            Target::Hard(_) => 0,
            Target::Soft(bytes) | Target::User { data: bytes, .. } => bytes.len(),
            Target::External { file, path } => file.len() + path.len(),
        };
        2 * size_of::<Self>() + 4 * (self.name.len() + target)
    }

    /// `cursor` must run over `message`.
    pub(crate) fn decode(message: &Bytes, cursor: &mut Cursor<'_>) -> Result<Self> {
        cursor.version(1..=1)?;
        let flags = cursor.u8()?;
        let class = if flags & 0x08 != 0 { cursor.u8()? } else { 0 };
        let order = (flags & 0x04 != 0).then(|| cursor.uint(8)).transpose()?;
        let is_utf8 = flags & 0x10 != 0 && cursor.u8()? == 1;
        let name = message.slice_ref(until_zero(cursor.counted(1 << (flags & 3))?));
        cursor.require(!name.is_empty(), "it has no name")?;
        let target = match class {
            0 => Target::Hard(cursor.address()?),
            1 => Target::Soft(message.slice_ref(until_zero(cursor.counted(2)?))),
            EXTERNAL => {
                cursor.skip(3)?;
                Target::External {
                    file: message.slice_ref(cursor.c_string()?),
                    path: message.slice_ref(cursor.c_string()?),
                }
            }
            class => Target::User { class, data: message.slice_ref(cursor.counted(2)?) },
        };
        Ok(Self { name, target, order, is_utf8 })
    }

    /// The target of a soft, external or user-defined link must be shorter than 64 KiB.
    pub(crate) fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let (class, data) = match &self.target {
            Target::Hard(address) => (0, Encoder::new(sizes).address(*address).finish()),
            Target::Soft(path) => (1, path.to_vec()),
            Target::External { file, path } => (EXTERNAL, [&[0], &file[..], &[0], path, &[0]].concat()),
            Target::User { class, data } => (*class, data.to_vec()),
        };
        let width = width_for(self.name.len() as u64).next_power_of_two();
        let present = u8::from(self.order.is_some()) << 2 | u8::from(class != 0) << 3 | u8::from(self.is_utf8) << 4;
        let mut out = Encoder::new(sizes);
        out.put(&[1, width.ilog2() as u8 | present]).uint(class.into(), usize::from(class != 0));
        if let Some(order) = self.order {
            out.uint(order, 8);
        }
        out.uint(1, self.is_utf8.into()).uint(self.name.len() as u64, width).put(&self.name);
        out.uint(data.len() as u64, if class == 0 { 0 } else { 2 }).put(&data).finish()
    }
}
