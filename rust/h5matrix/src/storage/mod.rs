//! Reading and writing at a position, caches, allocation, and every other call that depends on the operating system.

mod block_cache;
mod cancellation;
pub(crate) mod capacity;
mod chunk_cache;
mod disk;
mod fetch;
mod file_name;
mod identity;
mod joined;
mod lock;
mod medium;
pub(crate) mod memory;
pub(crate) mod mutex;
mod page_cache;
mod positional;
mod profile;
mod replacement;
pub(crate) mod slow;
mod source;

pub(crate) use block_cache::BlockCache;
pub use cancellation::Cancellation;
pub use chunk_cache::set_chunk_cache_bytes;
pub(crate) use chunk_cache::{CachedChunk, ChunkKey, DatasetUse, FileChunks, Visit, chunk_cache_bytes};
pub(crate) use disk::{Disk, SystemDisk};
pub(crate) use fetch::Fetched;
pub use file_name::path_from_bytes;
pub(crate) use identity::Identity;
pub(crate) use joined::{Joined, RawFile, Segment};
pub(crate) use lock::Lock;
pub(crate) use medium::{Length, Medium, Overlay, Stamp};
pub(crate) use page_cache::PageCache;
pub(crate) use positional::{preallocate, read_exact_at};
pub use profile::SourceProfile;
pub use replacement::Replacement;
pub use source::Source;
