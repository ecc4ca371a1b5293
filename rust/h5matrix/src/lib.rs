//! Parallel HDF5 reading and writing for matrices.

mod error;
mod filter;
mod storage;

pub use error::{Error, ErrorKind, Result};
pub use filter::Filter;
