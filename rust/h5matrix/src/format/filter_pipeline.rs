//! The filter pipeline message.

use super::{Cursor, Encoder, Sizes, text, until_zero};
use crate::error::Result;
use crate::filter::Filter;

/// A chunk's mask has one bit for each filter.
const MAX_FILTERS: u8 = 32;

pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Vec<Filter>> {
    let (version, count) = (cursor.version(1..=2)?, cursor.u8()?);
    cursor.require(count <= MAX_FILTERS, "it has more than 32 filters")?;
    cursor.skip(if version == 1 { 6 } else { 0 })?;
    (0..count)
        .map(|_| {
            let id = cursor.u16()?;
            let name_length = if version == 1 || id >= 256 { cursor.u16()? } else { 0 };
            let (flags, parameter_count) = (cursor.u16()?, cursor.u16()?);
            let stored_name = text(until_zero(cursor.take(name_length.into())?));
            let parameters = (0..parameter_count).map(|_| cursor.u32()).collect::<Result<_>>()?;
            cursor.skip(if version == 1 && parameter_count % 2 == 1 { 4 } else { 0 })?;
            Ok(Filter { id, stored_name, optional: flags & 1 != 0, parameters })
        })
        .collect()
}

pub(crate) fn encode(filters: &[Filter]) -> Vec<u8> {
    let mut out = Encoder::new(Sizes::USUAL);
    out.put(&[1, filters.len() as u8]).zeros(6);
    for filter in filters {
        let name =
            if filter.stored_name.is_empty() { Vec::new() } else { [filter.stored_name.as_bytes(), &[0]].concat() };
        out.u16(filter.id).u16(name.len().next_multiple_of(8) as u16);
        out.u16(filter.optional.into()).u16(filter.parameters.len() as u16).padded(&name);
        out.padded(&filter.parameters.iter().flat_map(|parameter| parameter.to_le_bytes()).collect::<Vec<_>>());
    }
    out.finish()
}
