//! Files and the objects in them. This layer resolves links and external storage, so that the pipeline need not.

mod attribute;
mod convention;
mod dataset;
mod file;
mod hierarchy;
mod strings;
mod value;
mod virtual_dataset;

pub use attribute::Attribute;
pub use convention::Convention;
pub use dataset::{Dataset, Layout, Slab, SlabAxis, Values, detach_values};
pub(crate) use dataset::{Lookahead, SCALING_ATTRIBUTES, Upcoming, zeroed_array};
pub use file::{File, OpenOptions};
pub use hierarchy::{Entry, Found, Group, Link, LinkTarget, Object, ObjectKind, Walk, absolute, rebased};
pub(crate) use hierarchy::{join, list_names};
pub(crate) use strings::strings;
pub use value::Value;
pub(crate) use value::unpadded;
