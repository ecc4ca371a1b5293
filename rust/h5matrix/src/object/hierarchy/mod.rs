//! The tree of named objects: groups and their links, the paths through them, and the walk over all of them.

mod group;
mod node;
mod open_header;
mod path;
mod walk;

pub use group::{Group, Link, LinkTarget};
pub use node::{Object, ObjectKind};
pub(super) use open_header::OpenHeader;
pub(super) use path::LastGroup;
pub use path::{absolute, rebased};
pub(crate) use path::{join, list_names};
pub use walk::{Entry, Found, Walk};
