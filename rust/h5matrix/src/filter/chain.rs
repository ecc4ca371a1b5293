//! Runs a chunk through a list of filters.

use std::mem;

use super::{
    BITSHUFFLE, BLOSC, BLOSC2, BZIP2, DEFLATE, FLETCHER32, Filter, LZ4, LZF, NBIT, SCALE_OFFSET, SHUFFLE, SZIP, ZFP,
    ZSTD,
};
use super::{bitshuffle, blosc, bzip2, deflate, fletcher32, lz4, lzf, nbit, scale_offset, shuffle, szip, zfp, zstd};
use crate::error::{Error, Result, ensure, error};
use crate::storage::memory::{Scratch, zeroed};

/// Room for the headers of one filter, which dominate in a tiny chunk.
const HEADER_ROOM: usize = 1024;

/// The codecs and intermediate buffers of one thread, reused from chunk to chunk.
#[derive(Default)]
pub(crate) struct Workspace {
    buffers: [Scratch; 2],
    codecs: Codecs,
}

/// What one filter may use while it runs.
#[derive(Default)]
pub(super) struct Codecs {
    pub(super) deflate: deflate::Codec,
    pub(super) zstd: zstd::Codec,
    /// Data that is decompressed and still shuffled.
    pub(super) shuffled: Scratch,
    /// Data halfway through a bit-unshuffle.
    pub(super) planes: Scratch,
    pub(super) blosc: blosc::Buffers,
}

/// Undoes `filters`, last first, except those whose bit is set in `skipped`. The result must fill `plain`.
pub(crate) fn decode(
    filters: &[Filter],
    skipped: u32,
    stored: &[u8],
    plain: &mut [u8],
    workspace: &mut Workspace,
) -> Result<()> {
    let is_applied = |index: usize| index >= u32::BITS as usize || skipped >> index & 1 == 0;
    let applied = |end: usize| (0..end).filter(move |&index| is_applied(index));
    let Workspace { buffers: [current, spare], codecs } = workspace;
    let (mut current, mut spare) = (current, spare);
    let (mut is_stored, mut length) = (true, stored.len());

    for index in applied(filters.len()).rev() {
        let filter = &filters[index];
        let input = if is_stored { &stored[..length] } else { &current.bytes()[..length] };
        if filter.id == FLETCHER32 {
            length = fletcher32::verify(input)?;
        } else if applied(index).next().is_none() {
            return check_length(codecs.decode(filter, input, plain)?, plain.len());
        } else {
            let room = room_after(applied(index).map(|earlier| &filters[earlier]), plain.len());
            length = codecs.decode(filter, input, spare.take(room)?)?;
            mem::swap(&mut current, &mut spare);
            is_stored = false;
        }
    }
    check_length(length, plain.len())?;
    plain.copy_from_slice(if is_stored { &stored[..length] } else { &current.bytes()[..length] });
    Ok(())
}

/// The most that `filters` make of a chunk. Growth is allowed for once rather than compounded: no real compressor
/// comes near doubling its input, and a long list of them must not buy a huge buffer.
fn room_after<'a>(filters: impl Iterator<Item = &'a Filter>, plain_length: usize) -> usize {
    let (mut growth, mut headers) = (0, 0usize);
    for filter in filters {
        match filter.id {
            SHUFFLE => {}
            FLETCHER32 => headers = headers.saturating_add(fletcher32::LENGTH),
            _ => (growth, headers) = (plain_length, headers.saturating_add(HEADER_ROOM)),
        }
    }
    plain_length.saturating_add(growth).saturating_add(headers)
}

fn check_length(found: usize, expected: usize) -> Result<()> {
    ensure!(found == expected, Corrupt, "holds {found} bytes instead of {expected}");
    Ok(())
}

/// Refuses a filter that this library does not have.
pub(crate) fn check_known(filters: &[Filter]) -> Result<()> {
    let only_decodes = |filter: &Filter| {
        matches!(filter.id, SZIP | NBIT | SCALE_OFFSET | BZIP2 | LZF | BLOSC | BLOSC2 | BITSHUFFLE | ZFP)
    };
    let unknown = filters.iter().find(|filter| !filter.can_encode() && !only_decodes(filter));
    unknown.map_or(Ok(()), |filter| Err(refusal(filter, "is not supported")))
}

/// Refuses filters under which a dataset cannot be given new chunks.
pub(crate) fn check_changeable(filters: &[Filter]) -> Result<()> {
    // libhdf5 would store such a chunk again at the same length, and keep our mask, which says that it is plain.
    if let Some(filter) = filters.iter().find(|filter| filter.id == ZFP && zfp::keeps_length(filter.parameters())) {
        return Err(refusal(filter, "has a rate that saves no space, so libhdf5 would damage the new chunks"));
    }
    check_known(filters)
}

/// The mask of the filters that are skipped in the chunks that this library writes.
///
/// If one cannot be encoded, no compressor runs. libhdf5 keeps a chunk's mask if it stores the chunk again at the same
/// length, and two compressed streams often have the same length by chance.
pub(crate) fn skipped_in_writing(filters: &[Filter]) -> u32 {
    if filters.iter().all(Filter::can_encode) {
        return 0;
    }
    let is_skipped = |filter: &Filter| !filter.is_shuffle() && filter.id != FLETCHER32;
    filters.iter().zip(0..u32::BITS).fold(0, |mask, (filter, bit)| mask | u32::from(is_skipped(filter)) << bit)
}

/// Applies every filter in order and gives the bytes to store.
pub(crate) fn encode(filters: &[Filter], plain: &[u8], workspace: &mut Workspace) -> Result<Vec<u8>> {
    let Some((last, earlier)) = filters.split_last() else {
        let mut stored = zeroed(plain.len() as u64)?;
        stored.copy_from_slice(plain);
        return Ok(stored);
    };
    let Workspace { buffers: [current, spare], codecs } = workspace;
    let (mut current, mut spare) = (current, spare);
    let (mut input, mut planes) = (plain, 1);
    for filter in earlier {
        let length = codecs.encode(filter, planes, input, spare.take(encoded_bound(filter, input.len()))?)?;
        planes = if filter.id == SHUFFLE { shuffle::element_size(filter.parameters())? } else { 1 };
        mem::swap(&mut current, &mut spare);
        input = &current.bytes()[..length];
    }
    let mut stored = zeroed(encoded_bound(last, input.len()) as u64)?;
    let length = codecs.encode(last, planes, input, &mut stored)?;
    stored.truncate(length);
    stored.shrink_to_fit();
    Ok(stored)
}

fn encoded_bound(filter: &Filter, length: usize) -> usize {
    match filter.id {
        DEFLATE => deflate::bound(length),
        FLETCHER32 => length + fletcher32::LENGTH,
        LZ4 => lz4::bound(length),
        ZSTD => zstd::bound(length),
        _ => length,
    }
}

impl Codecs {
    fn decode(&mut self, filter: &Filter, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let parameters = filter.parameters();
        match filter.id {
            DEFLATE => self.deflate.decode(input, output),
            SHUFFLE => shuffle::decode(parameters, input, output),
            SZIP => szip::decode(parameters, input, output, &mut self.shuffled),
            NBIT => nbit::decode(parameters, input, output),
            SCALE_OFFSET => scale_offset::decode(parameters, input, output),
            BZIP2 => bzip2::decode(input, output),
            LZF => lzf::decode(input, output),
            BLOSC => blosc::decode_chunk(input, output, self),
            BLOSC2 => blosc::decode_frame(parameters, input, output, self),
            LZ4 => lz4::decode(input, output),
            BITSHUFFLE => bitshuffle::decode(parameters, input, output, self),
            ZFP => zfp::decode(parameters, input, output),
            ZSTD => self.zstd.decode(input, output),
            _ => Err(refusal(filter, "is not supported")),
        }
    }

    fn encode(&mut self, filter: &Filter, planes: usize, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let parameters = filter.parameters();
        match filter.id {
            DEFLATE => self.deflate.encode(parameters, planes, input, output),
            SHUFFLE => shuffle::encode(parameters, input, output),
            FLETCHER32 => Ok(fletcher32::encode(input, output)),
            LZ4 => lz4::encode(input, output),
            BITSHUFFLE if filter.is_shuffle() => bitshuffle::encode(parameters, input, output),
            ZSTD => self.zstd.encode(parameters, input, output),
            _ => Err(refusal(filter, "cannot be written")),
        }
    }
}

fn refusal(filter: &Filter, reason: &str) -> Error {
    match filter.name() {
        "" => error!(Unsupported, "filter {} {reason}", filter.id),
        name => error!(Unsupported, "filter {} ({}) {reason}", filter.id, name.escape_debug()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::filter::testing::{decoded, encoded, fault, filter, noise, readings};

    #[test]
    fn every_order_and_repetition_is_undone() {
        let choices = [Filter::deflate(4), Filter::shuffle(8), Filter::fletcher32(), Filter::lz4(), Filter::zstd(1)];
        let mut workspace = Workspace::default();
        for plain in [readings(3001), noise(3001), noise(1)] {
            for order in 0..choices.len().pow(3) {
                let picks = [0, 1, 2].map(|place| order / choices.len().pow(place) % choices.len());
                let filters = picks.map(|pick| choices[pick].clone());
                let stored = encode(&filters, &plain, &mut workspace).unwrap();
                let mut result = vec![0xAA; plain.len()];
                decode(&filters, 0, &stored, &mut result, &mut workspace).unwrap();
                assert_eq!(result, plain, "{filters:?}");
            }
        }
    }

    #[test]
    fn skipped_filters_are_left_out() {
        let filters = [Filter::shuffle(4), Filter::deflate(1), Filter::fletcher32()];
        let plain = readings(400);
        for skipped in 0..8 {
            let applied: Vec<_> = (0..3).filter(|i| skipped >> i & 1 == 0).map(|i| filters[i].clone()).collect();
            let mut result = vec![0; 400];
            decode(&filters, skipped, &encoded(&applied, &plain), &mut result, &mut Workspace::default()).unwrap();
            assert_eq!(result, plain);
        }
    }

    #[test]
    fn a_result_of_another_length_is_refused() {
        assert_eq!(fault(&[], &[1, 2, 3], 4), "holds 3 bytes instead of 4");
        assert_eq!(fault(&[], &[1, 2, 3], 2), "holds 3 bytes instead of 2");
        let filters = [Filter::shuffle(2), Filter::deflate(1)];
        let stored = encoded(&filters, &readings(100));
        assert_eq!(fault(&filters, &stored, 102), "holds 100 bytes instead of 102");
        assert_eq!(fault(&filters, &stored, 98), "deflate stream holds more than the chunk does");
    }

    #[test]
    fn an_unknown_filter_is_refused_only_where_it_was_applied() {
        let error = decoded(&[filter(32024, &[])], &[1], 1).unwrap_err();
        assert_eq!((error.kind(), error.reason()), (ErrorKind::Unsupported, "filter 32024 (sz3) is not supported"));
        assert_eq!(fault(&[filter(400, &[])], &[1], 1), "filter 400 is not supported");
        let named = [Filter { stored_name: "my\ncodec".into(), ..filter(400, &[]) }];
        assert_eq!(fault(&named, &[1], 1), "filter 400 (my\\ncodec) is not supported");

        let mut plain = [0];
        decode(&named, 1, &[7], &mut plain, &mut Workspace::default()).unwrap();
        assert_eq!(plain, [7]);
    }

    #[test]
    fn a_long_list_of_compressors_gets_a_small_buffer() {
        assert_eq!(room_after([Filter::shuffle(8), Filter::fletcher32()].iter(), 1000), 1004);
        assert!(room_after(vec![Filter::deflate(1); 32].iter(), 1 << 20) < 3 << 20);
    }
}
