//! What a caller can say about how a matrix is packed.

/// How a [`PackedArray`](super::PackedArray) is built. It holds the same values whatever is set here.
#[derive(Clone, Debug)]
pub struct PackOptions {
    pub(super) scratch_bytes: u64,
    pub(super) max_block_rows: u64,
    pub(super) threads: usize,
}

impl Default for PackOptions {
    fn default() -> Self {
        Self { scratch_bytes: 64 << 20, max_block_rows: 65_534, threads: 0 }
    }
}

impl PackOptions {
    /// The memory for cells that are read but not yet packed, 64 MiB by default. More gives a wide matrix taller
    /// blocks, and so fewer headers. Each thread needs a few megabytes besides. Sparse storage is read
    /// as entries, and needs no cells.
    pub fn scratch_bytes(self, scratch_bytes: u64) -> Self {
        Self { scratch_bytes, ..self }
    }

    /// The most rows in a block, kept between 1 and 2<sup>24</sup>. The default, 65,534, is the most for which row
    /// numbers take two bytes. Lower blocks follow drifting values more closely. For a matrix that is stored as
    /// CSC, this limits the columns that are packed together instead.
    pub fn max_block_rows(self, rows: u64) -> Self {
        Self { max_block_rows: rows.clamp(1, 1 << 24), ..self }
    }

    /// Uses at most this many threads, the calling one included, for packing and then for the array's own work. The
    /// default, 0, is the limit in the matrix's [`ReadOptions`](crate::ReadOptions), or else the whole rayon pool.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}
