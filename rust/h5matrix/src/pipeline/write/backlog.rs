//! Rows of streams that are compressed in the background, while the caller prepares the next ones.
//!
//! All streams of a file share one window, and whatever else needs an address empties it first. So the file has the
//! same bytes as if each batch had been written at once.

use std::sync::{Arc, Mutex};

use super::chunks::{EncodedChunks, EncodingSpace, Groups};
use super::gather::Gatherer;
use super::{Borrowed, ChunkEncoder, Encoding, Output, Strided};
use crate::element::Identity;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::format::Description;
use crate::format::chunk_index::Chunk;
use crate::pipeline::Order;
use crate::pipeline::parallel::{Spares, Window, lock};

/// What has become of the chunks of one dataset.
#[derive(Default)]
pub(crate) struct Written {
    pub chunks: Vec<Chunk>,
    /// The first failure in the background that has not been reported.
    pub failure: Option<Error>,
}

/// Whole rows in the stored type, which start at an edge of the chunks.
pub(crate) struct RowBatch {
    pub first_row: u64,
    pub shape: Vec<u64>,
    pub elements: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// The window, with the limit of threads that it was made for.
    window: Mutex<Option<(usize, Window<'static, Finished>)>>,
    spaces: Arc<Spares<(Gatherer, EncodingSpace)>>,
}

struct Finished {
    encoded: Result<EncodedChunks>,
    written: Arc<Mutex<Written>>,
}

/// All that the tasks of one array need.
struct Encodable {
    shape: Vec<u64>,
    elements: Vec<u8>,
    element: Identity,
    filters: Vec<Filter>,
    encoding: Encoding,
}

impl Encodable {
    fn with<T>(&self, work: impl FnOnce(&ChunkEncoder<'_>, &Strided<'_>, Borrowed<'_>) -> T) -> T {
        let origin = Borrowed::of_bytes(&self.elements, self.element.0);
        let encoder = ChunkEncoder { filters: &self.filters, transform: &self.element, encoding: self.encoding };
        work(&encoder, &Strided::new(&origin, &self.shape, Order::Rows), origin)
    }
}

impl Output {
    /// Gives the tasks that encode the wanted chunks of an array, each with its size. The array is in the stored type
    /// and in row order, and its `corner` lies on the chunk grid.
    pub(crate) fn encoding_tasks<W: Fn(u64) -> bool + Send + Sync + 'static>(
        &self,
        (dataset, chunk_shape): (&Description, &[u64]),
        (corner, shape, elements): (&[u64], Vec<u64>, Vec<u8>),
        encoding: Encoding,
        is_wanted: W,
    ) -> impl Iterator<Item = (u64, impl FnOnce() -> Result<EncodedChunks> + Send + use<W>)> + use<W> {
        let (element, filters) = (Identity(dataset.datatype.size()), dataset.filters.to_vec());
        let encodable = Encodable { shape, elements, element, filters, encoding };
        let groups =
            encodable.with(|encoder, array, _| Groups::new(&dataset.space.shape, chunk_shape, corner, array, encoder));
        let (count, bytes) = (groups.count, groups.bytes);
        let shared = Arc::new((encodable, groups, is_wanted, Arc::clone(&self.backlog.spaces)));
        (0..count).map(move |number| {
            let shared = Arc::clone(&shared);
            (bytes, move || {
                let ((encodable, groups, is_wanted, spaces), mut encoded) = (&*shared, EncodedChunks::default());
                encodable.with(|encoder, array, mut port| {
                    spaces.with(|space| {
                        encoder.encode_some((groups, number), is_wanted, array, &mut port, space, &mut encoded)
                    })
                })?;
                Ok(encoded)
            })
        })
    }

    /// Starts to write a batch of a dataset that has chunks of `chunk_shape`, and returns when no more than about
    /// `room` bytes are in flight. The outcome goes to `written`, at the latest in [`Output::catch_up`].
    pub(crate) fn write_behind(
        &self,
        (dataset, chunk_shape): (&Description, &[u64]),
        batch: RowBatch,
        (encoding, room): (Encoding, u64),
        written: &Arc<Mutex<Written>>,
    ) {
        let mut corner = vec![0; batch.shape.len()];
        corner[0] = batch.first_row;
        let rows = (&corner[..], batch.shape, batch.elements);
        let tasks = self.encoding_tasks((dataset, chunk_shape), rows, encoding, |_| true);

        let mut current = lock(&self.backlog.window);
        if let Some((_, window)) = current.take_if(|(threads, _)| *threads != encoding.threads) {
            self.place_all(window);
        }
        let (_, window) = current.get_or_insert_with(|| (encoding.threads, Window::new(encoding.threads, room)));
        for (bytes, encode) in tasks {
            while !window.has_room(bytes)
                && let Some(finished) = window.pop()
            {
                self.place(finished);
            }
            let written = Arc::clone(written);
            window.push(bytes, move || Finished { encoded: encode(), written });
        }
    }

    /// Writes all that [`Output::write_behind`] has started.
    pub(crate) fn catch_up(&self) {
        // The lock is held throughout, so that another thread does not take the backlog for written too early.
        let mut current = lock(&self.backlog.window);
        if let Some((_, window)) = current.take() {
            self.place_all(window);
        }
    }

    fn place_all(&self, mut window: Window<'static, Finished>) {
        std::iter::from_fn(|| window.pop()).for_each(|finished| self.place(finished));
    }

    fn place(&self, Finished { encoded, written }: Finished) {
        let written = &mut *lock(&written);
        if written.failure.is_none() {
            let write = |mut encoded: EncodedChunks| {
                let start = self.allocate_at_once(encoded.length(), 1)?;
                encoded.write_at(self, start, &mut written.chunks)
            };
            written.failure = encoded.and_then(write).err();
        }
    }
}
