//! Writes files.

mod addition;
mod attribute_value;
mod blueprint;
mod chunk_shape;
mod copy;
mod dataset_writers;
mod draft;
mod headers;
mod labels;
mod link_counts;
mod matrices;
mod options;
mod pack;
mod scales;
mod sequential;
mod session;
mod slot;
mod sparse_group;
mod splice;
mod tree;

pub use attribute_value::AttributeValue;
pub use dataset_writers::{RowWriter, TileWriter};
pub use matrices::Band;
pub use options::WriteOptions;
pub use sequential::{Sequential, SequentialTarget};
pub use session::Writer;
pub use slot::Slot;
