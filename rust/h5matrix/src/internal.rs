//! What this project's own JNI layer, command and tests need beyond the API. It may change in any release.

pub use crate::element::RoundingWatch;
use crate::engine::DatasetWriter;
use crate::error::Result;
pub use crate::filter::{decode_one, encode_one};
use crate::object::Dataset;
pub use crate::object::detach_values;
pub use crate::pipeline::parallel::share_out;
pub use crate::storage::capacity::check_disk;
pub use crate::storage::memory::zeroed;
pub use crate::storage::{Replacement, path_from_bytes};
pub use crate::writer::SequentialTarget;

/// Gives a dataset of tiles the chunks of a like one, whose file lies `offset` bytes into the gap of the joined file.
pub fn adopt(tiles: &DatasetWriter, part: &Dataset, offset: u64) -> Result<()> {
    tiles.0.adopt(part, offset)
}
