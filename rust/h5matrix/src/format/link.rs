//! The link message: one name in a group, and what it leads to.

use bytes::Bytes;

use super::{Cursor, until_zero};
use crate::error::Result;

const EXTERNAL: u8 = 64;

#[derive(Clone, Debug)]
pub(crate) struct Link {
    /// Usually UTF-8, but old files have names in other encodings.
    pub name: Bytes,
    pub target: Target,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Hard(u64),
    Soft(Bytes),
    External { file: Bytes, path: Bytes },
    User { class: u8 },
}

impl Link {
    /// `cursor` must run over `message`.
    pub(crate) fn decode(message: &Bytes, cursor: &mut Cursor<'_>) -> Result<Self> {
        cursor.version(1..=1)?;
        let flags = cursor.u8()?;
        let class = if flags & 0x08 != 0 { cursor.u8()? } else { 0 };
        let (creation_order, character_set) = (flags & 0x04 != 0, flags & 0x10 != 0);
        cursor.skip(8 * usize::from(creation_order) + usize::from(character_set))?;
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
            class => Target::User { class },
        };
        Ok(Self { name, target })
    }
}
