//! The default shape of chunks.

/// Large enough to compress well and keep the index small, and no larger than libhdf5's default chunk cache.
const CHUNK_BYTES: u64 = 1 << 20;
/// Wide rows are split so that a chunk has at least this many, and a tile does not cost whole rows.
const FEWEST_ROWS: u64 = 32;
/// But a row of chunks is what a stream buffers, so it has fewer rows if it would exceed this.
const LARGEST_BAND_BYTES: u64 = 32 << 20;
/// A dataset that is expected to grow has chunks of about this size at least, however little it holds at first.
const SMALLEST_GROWING_BYTES: u64 = 16 << 10;

/// `extents` are the dataset's, with `u64::MAX` where one is not known.
pub(super) fn default_for(extents: &[u64], element_size: usize) -> Vec<u64> {
    let mut shape: Vec<u64> = extents.iter().map(|&extent| extent.max(1)).collect();
    let row_bytes = shape[1..].iter().fold(element_size as u64, |bytes, &extent| bytes.saturating_mul(extent));
    let fewest_rows = (LARGEST_BAND_BYTES / row_bytes).clamp(1, FEWEST_ROWS).min(shape[0]);
    let mut room = CHUNK_BYTES / element_size as u64;
    for (axis, extent) in shape.iter_mut().enumerate().rev() {
        let most = (if axis == 0 { room } else { room / fewest_rows }).max(1);
        // Equal parts leave the least padding in the last chunk.
        *extent = if *extent == u64::MAX { most } else { extent.div_ceil(extent.div_ceil(most)) };
        room /= *extent;
    }
    shape
}

/// As [`default_for`], for a dataset that is expected to get more rows.
pub(super) fn for_growing(shape: &[u64], element_size: usize) -> Vec<u64> {
    let row_bytes = shape[1..].iter().fold(element_size as u64, |bytes, &extent| bytes.saturating_mul(extent.max(1)));
    default_for(&[&[shape[0].max(SMALLEST_GROWING_BYTES / row_bytes)], &shape[1..]].concat(), element_size)
}

#[test]
fn chunks_are_about_a_mebibyte_of_rows() {
    assert_eq!(default_for(&[32768, 1024], 8), [128, 1024]);
    assert_eq!(default_for(&[u64::MAX], 4), [262_144]);
    assert_eq!(default_for(&[10, 3], 8), [10, 3]);
    assert_eq!(default_for(&[10_000, 30_000], 8), [34, 3750]);
    assert_eq!(default_for(&[100, 1 << 24], 8), [1, 131_072]);
    assert_eq!(default_for(&[60_000, 28, 28], 1), [1334, 28, 28]);
}
