//! Runs a chunk through a list of filters.

use super::Filter;
use crate::error::{Result, bail};

/// The codecs and intermediate buffers of one thread, reused from chunk to chunk.
#[derive(Default)]
pub(crate) struct Workspace {}

/// Undoes `filters`, last first, except those whose bit is set in `skipped`. The result must fill `plain`.
pub(crate) fn decode(filters: &[Filter], _skipped: u32, _stored: &[u8], _plain: &mut [u8], _workspace: &mut Workspace) -> Result<()> {
    bail!(Unsupported, "filters {filters:?}")
}

/// Applies every filter in order and gives the bytes to store.
pub(crate) fn encode(filters: &[Filter], _plain: &[u8], _workspace: &mut Workspace) -> Result<Vec<u8>> {
    bail!(Unsupported, "filters {filters:?}")
}
