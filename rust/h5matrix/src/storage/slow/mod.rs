//! Hides the latency of a slow source.
//!
//! Ranges are merged and split into [`requests`], each with a buffer of its own. If the source allows it, they run on
//! [`threads`] that do nothing but wait for it, and whoever needs the bytes does the [`waiting`]. Otherwise the calling
//! thread asks for a whole batch in one call. A [`feed`] keeps the requests of a long read ahead of its work.

mod buffers;
mod feed;
mod opening;
mod requests;
mod threads;
mod waiting;

pub(crate) use self::feed::Feed;
pub(super) use self::requests::Fetcher;
pub(crate) use self::requests::{Arrived, Requests};
pub(super) use self::waiting::POLL_TIME;
pub(crate) use self::waiting::{Signal, Watch};

/// The most that a read requests before it is needed. Over 50 ms that is about what a network of 10 Gbit/s delivers.
pub(crate) const WINDOW_BYTES: u64 = 48 << 20;
/// The ranges of this much work are sorted and merged together, since chunks need not be stored in their order.
pub(crate) const GROUP_BYTES: u64 = WINDOW_BYTES / 3;
/// What a source that allows only the calling thread is asked for in one call.
pub(crate) const BATCH_BYTES: u64 = 32 << 20;
/// The longest request to a source that overlaps them. One connection needs about as long for it as for its first byte.
pub(crate) const REQUEST_BYTES: u64 = 1 << 20;
/// What a range counts as at least, which bounds the number of requests in a window.
pub(crate) const LEAST_RANGE_BYTES: u64 = 1 << 10;
