//! Decodes any bytes with one filter, and passes them through those that are also written.

use h5matrix::internal::{decode_one, encode_through};

/// `seeds.py` has the same order.
const FILTERS: [u16; 14] = [1, 2, 3, 4, 5, 6, 307, 32000, 32001, 32004, 32008, 32013, 32015, 32026];

/// The input is a byte that picks the filter, the count of its parameters, the decoded length in two bytes, the
/// parameters in four each, and the stream.
pub fn filter(input: &[u8]) -> bool {
    let Some((&[choice, count, low, high], rest)) = input.split_first_chunk() else { return false };
    let Some((parameters, stream)) = rest.split_at_checked(4 * usize::from(count)) else { return false };
    let parameters = Vec::from_iter(parameters.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    let (id, length) = (FILTERS[usize::from(choice) % FILTERS.len()], u16::from_le_bytes([low, high]).into());

    // Buffers are used again, so a decoder must not leave any of what they held.
    let [first, second] = [0x00, 0xFF].map(|stale| {
        let mut plain = vec![stale; length];
        decode_one(id, &parameters, stream, &mut plain).ok().map(|()| plain)
    });
    assert_eq!(first, second, "filter {id} depends on its buffer");

    let plain = first.as_deref().unwrap_or(stream);
    let settings: &[u32] = match id {
        1 => &[u32::from(low % 10)],
        2 => &[u32::from(low % 17 + 1)],
        32015 => &[u32::from(low % 4)],
        _ => &[],
    };
    if let Ok(stored) = encode_through(&[(id, settings)], plain) {
        let mut back = vec![0; plain.len()];
        decode_one(id, settings, &stored, &mut back).unwrap();
        assert_eq!(back, plain, "filter {id} changes the bytes");
    }
    first.is_some()
}
