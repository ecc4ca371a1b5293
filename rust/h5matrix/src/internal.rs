//! What this project's own JNI layer and command need beyond the API. It may change in any release.
//!
//! A read fills a [`Destination`] through [`Matrix::read_to`](crate::Matrix::read_to) or a [`RowCursor`]. A write
//! takes a [`InputArray`] of an [`Origin`] through `Writer::write_block`, or through the [`Slot`] that
//! `Writer::start_rows` or `Writer::start_tiles` gives. The H5 calls have `H5RootObject::for_target` and
//! `H5RootObject::write_values`, and `File::spooled` opens a stream.

pub use crate::element::RoundingWatch;
pub use crate::filter::{decode_one, encode_one};
pub use crate::matrix::RowCursor;
pub use crate::matrix::sparse::Lines;
pub use crate::pipeline::parallel::share_out;
pub use crate::pipeline::{Destination, InputArray, Order, Origin, OriginPort, Port};
pub use crate::storage::Replacement;
pub use crate::storage::capacity::check_disk;
pub use crate::storage::memory::{Scratch, zeroed};
pub use crate::writer::{Band, Sequential, SequentialTarget, Slot};
