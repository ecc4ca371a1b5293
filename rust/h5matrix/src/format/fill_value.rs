//! The two fill value messages: what storage that was never written reads as.

use super::object_header::{Message, ObjectHeader, kind};
use super::{Container, Encoder, Sizes};
use crate::error::{Result, ensure};

const NEVER_WRITTEN: u8 = 1;
/// The times at which libhdf5 allocates contiguous storage and chunks, unless it is told otherwise.
const LATE: u8 = 2;
const INCREMENTAL: u8 = 3;

/// The bytes of one element, or `None` for zeros.
pub(crate) fn read(
    file: &Container,
    header: &ObjectHeader,
    element_size: usize,
    is_virtual: bool,
) -> Result<Option<Vec<u8>>> {
    let current = header.decode(file, kind::FILL_VALUE, "fill value message", |cursor| {
        let (write_time, is_defined) = if cursor.version(1..=3)? < 3 {
            cursor.skip(1)?;
            (cursor.u8()?, cursor.u8()? != 0)
        } else {
            let flags = cursor.u8()?;
            (flags >> 2 & 3, flags & 0x20 != 0)
        };
        // With "never", libhdf5 does not apply the value when reading either, except between virtual sources.
        let length = if is_defined && (is_virtual || write_time != NEVER_WRITTEN) { cursor.u32()? as i32 } else { 0 };
        cursor.take(length.max(0) as usize).map(<[u8]>::to_vec)
    })?;
    let value = match current {
        Some(value) => value,
        None => header
            .decode(file, kind::OLD_FILL_VALUE, "old fill value message", |cursor| {
                cursor.counted(4).map(<[u8]>::to_vec)
            })?
            .unwrap_or_default(),
    };
    if value.iter().all(|&byte| byte == 0) {
        return Ok(None);
    }
    ensure!(
        value.len() == element_size,
        Corrupt,
        "the fill value has {} bytes, and an element {element_size}",
        value.len()
    );
    Ok(Some(value))
}

/// Rebuilds a message of either kind with its value, if it has one, passed through `change`.
pub(crate) fn with_value(message: &Message, change: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut cursor = message.cursor(Sizes::USUAL, "fill value message");
    let is_defined = message.kind == kind::OLD_FILL_VALUE
        || if cursor.version(1..=3)? < 3 { cursor.take(3)?[2] != 0 } else { cursor.u8()? & 0x20 != 0 };
    let settings = &message.data[..cursor.position()];
    let length @ 1.. = (if is_defined { cursor.u32()? as i32 } else { 0 }) else { return Ok(message.data.to_vec()) };
    let value = change(cursor.take(length as usize)?)?;
    Ok(Encoder::new(Sizes::USUAL).put(settings).u32(value.len() as u32).put(&value).finish())
}

/// Gives a dataset whose layout has changed the time of allocation that goes with the new one.
pub(crate) fn reset_allocation(header: &mut ObjectHeader, is_chunked: bool) {
    let mut data = header.find(kind::FILL_VALUE).map(|message| message.data.to_vec()).unwrap_or_default();
    // In every version, the time is in the lowest two bits of the second byte.
    if let Some(settings) = data.get_mut(1) {
        *settings = *settings & !3 | if is_chunked { INCREMENTAL } else { LATE };
        header.set(kind::FILL_VALUE, data);
    }
}

/// A message for `value`, or for zeros, with the times of allocation and filling that libhdf5 would choose.
pub(super) fn encode(value: Option<&[u8]>, is_chunked: bool) -> Vec<u8> {
    let (on_allocation, if_set) = (0, 2);
    let [allocation, filling] = if is_chunked { [INCREMENTAL, on_allocation] } else { [LATE, if_set] };
    let value = value.unwrap_or_default();
    Encoder::new(Sizes::USUAL).put(&[2, allocation, filling, 1]).u32(value.len() as u32).put(value).finish()
}
