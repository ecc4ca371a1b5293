//! What a caller can say about shuffled batches.

/// How [`Matrix::row_batches`](crate::Matrix::row_batches) and [`Matrix::csr_batches`](crate::Matrix::csr_batches)
/// shuffle and divide the rows.
#[derive(Clone, Debug)]
pub struct BatchOptions {
    pub(super) batch_size: u64,
    pub(super) seed: u64,
    pub(super) memory_bytes: u64,
}

impl Default for BatchOptions {
    fn default() -> Self {
        Self { batch_size: 64, seed: 0, memory_bytes: 256 << 20 }
    }
}

impl BatchOptions {
    /// Gives every batch but the last this many rows, and at least one. The default is 64.
    #[must_use]
    pub fn batch_size(self, rows: u64) -> Self {
        Self { batch_size: rows.max(1), ..self }
    }

    /// Chooses the order, which is the same on every machine and for any number of threads. The default is 0. Give
    /// each epoch a seed of its own.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The memory for the rows that are being shuffled, those that are read ahead, and the buffers for decoding. The
    /// default is 256 MiB. More memory mixes more chunks in each batch.
    #[must_use]
    pub fn memory_bytes(self, memory_bytes: u64) -> Self {
        Self { memory_bytes, ..self }
    }
}
