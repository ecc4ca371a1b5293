//! What groups, datasets and committed types have in common.

use std::fmt;
use std::sync::Arc;

use super::{Group, OpenHeader};
use crate::error::{Error, Result, error};
use crate::format::datatype::Datatype;
use crate::format::object_header::{ObjectHeader, kind};
use crate::format::reference::Reference;
use crate::format::{Container, Cost};
use crate::object::virtual_dataset::Nesting;
use crate::object::{Dataset, File};
use crate::storage::Held;

/// A group, dataset or committed type. [`Group`] and [`Dataset`] dereference to it.
#[derive(Clone)]
pub struct Object {
    pub(crate) file: File,
    pub(in crate::object) path: Arc<Held<String>>,
    pub(crate) header: Arc<OpenHeader>,
}

/// What an [`Object`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ObjectKind {
    /// A set of named links.
    Group,
    /// An array of elements.
    Dataset,
    /// A type with a place of its own, which datasets and attributes can share.
    Datatype,
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Group => "group",
            Self::Dataset => "dataset",
            Self::Datatype => "datatype",
        })
    }
}

fn kind_of(header: &ObjectHeader) -> Option<ObjectKind> {
    let has = |kind| header.find(kind).is_some();
    match () {
        () if has(kind::SYMBOL_TABLE) || has(kind::LINK_INFO) => Some(ObjectKind::Group),
        () if has(kind::DATATYPE) && has(kind::DATASPACE) => Some(ObjectKind::Dataset),
        () => has(kind::DATATYPE).then_some(ObjectKind::Datatype),
    }
}

impl Object {
    pub(crate) fn at(file: &File, address: u64, path: String) -> Result<Self> {
        let header = ObjectHeader::read(file.container(), address).and_then(|header| match kind_of(&header) {
            Some(_) => OpenHeader::new(header).map(Arc::new),
            None => {
                Err(error!(Corrupt, "object header at byte {address}: it is neither a group, a dataset nor a type"))
            }
        });
        let header = header.map_err(|error| error.in_object(&path).in_file(file.name()))?;
        Self::reached_by(path, file.clone(), header)
    }

    pub(super) fn reached_by(path: String, file: File, header: Arc<OpenHeader>) -> Result<Self> {
        let bytes = path.len();
        let path = Held::new(path, bytes).map_err(|error| error.in_file(file.name()))?;
        Ok(Self { file, path: path.into(), header })
    }

    /// The file that holds the object. After an external link, that is the linked one.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// The path by which the object was reached.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What the object is.
    pub fn kind(&self) -> ObjectKind {
        kind_of(&self.header).unwrap_or(ObjectKind::Group)
    }

    /// Where the object is in its file. Two paths lead to the same object if this is equal.
    pub fn address(&self) -> u64 {
        self.header.address
    }

    /// The number of hard links to the object. For a committed type, its users count too.
    pub fn link_count(&self) -> u32 {
        self.header.link_count
    }

    /// The object as a group.
    pub fn into_group(self) -> Result<Group> {
        self.expect(ObjectKind::Group).map(|()| Group(self))
    }

    /// The object as a dataset.
    pub fn into_dataset(self) -> Result<Dataset> {
        self.into_source(Nesting::default())
    }

    pub(in crate::object) fn into_source(self, nesting: Nesting) -> Result<Dataset> {
        self.expect(ObjectKind::Dataset)?;
        Dataset::open(self, nesting)
    }

    /// The type that a committed type stands for.
    pub fn into_datatype(self) -> Result<Datatype> {
        self.expect(ObjectKind::Datatype)?;
        Ok(self.header.datatype(self.container()).map_err(|error| self.blame(error))?.committed(Some(self.address())))
    }

    fn expect(&self, wanted: ObjectKind) -> Result<()> {
        let members = || match self.kind() {
            ObjectKind::Group => format!("; {}", Group(self.clone()).describe_members()),
            _ => String::new(),
        };
        if self.kind() == wanted {
            return Ok(());
        }
        Err(self.blame(error!(WrongKind, "this is a {}, not a {wanted}{}", self.kind(), members())))
    }

    /// The target of a reference that was read from this object or one of its attributes. Its path is the first that
    /// a walk finds, or `#` and its address if no link leads to it.
    pub fn follow(&self, reference: &Reference) -> Result<Self> {
        self.file.follow_address(reference.file.as_deref(), reference.address)
    }

    pub(crate) fn container(&self) -> &Container {
        self.file.container()
    }

    /// Refuses a pass over more bytes than the file can account for, or the other files that hold one of `datasets`.
    pub(crate) fn check_pass_through<'a>(&self, bytes: u64, datasets: impl FnOnce() -> Vec<&'a Dataset>) -> Result<()> {
        let check =
            |outside| self.container().meter("the pass").with_outside_data(outside).charge(Cost::Streamed, bytes);
        let largest = |most: u64, dataset: &Dataset| dataset.size_elsewhere().map(|size| size.max(most));
        // Measuring the other files opens them, so this file alone is tried first.
        let checked = check(0).or_else(|_| datasets().into_iter().try_fold(0, largest).and_then(check));
        checked.map_err(|error| self.blame(error))
    }

    /// Names this object and its file in an error.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_object(self.path()).in_file(self.file.name())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} in {:?}", self.kind(), self.path(), self.file.name())
    }
}
