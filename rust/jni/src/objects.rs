//! Finds groups, datasets and committed types, and describes them to Java.

use h5matrix::{Dataset, Datatype, File, Filter, Found, Group, Link, LinkTarget, Object, ObjectKind, internal};
use jni::Env;

use crate::codec::{Reply, unlisted};
use crate::failure::{Result, invalid};
use crate::handles::Handle;
use crate::java::signed;
use crate::wire::{self, DatasetDescription, Entry, Header, OpenedObject};

/// The native object behind an `io.h5matrix.H5Object`.
pub(crate) enum Node {
    Group(Group),
    Dataset(Dataset),
    Datatype(Object, Datatype),
}

impl Node {
    /// Fails unless the object is of that kind.
    fn open_as(kind: ObjectKind, object: Object) -> h5matrix::Result<Self> {
        match kind {
            ObjectKind::Group => object.into_group().map(Self::Group),
            ObjectKind::Dataset => Self::of_dataset(object.into_dataset()?),
            ObjectKind::Datatype => object.clone().into_datatype().map(|datatype| Self::Datatype(object, datatype)),
            _ => unlisted(),
        }
    }

    fn open(object: Object) -> h5matrix::Result<Self> {
        Self::open_as(object.kind(), object)
    }

    pub(crate) fn of_dataset(dataset: Dataset) -> h5matrix::Result<Self> {
        check_shape(&dataset, dataset.shape()).map(|()| Self::Dataset(dataset))
    }

    pub(crate) fn object(&self) -> &Object {
        match self {
            Self::Group(group) => group,
            Self::Dataset(dataset) => dataset,
            Self::Datatype(object, _) => object,
        }
    }

    fn group(&self) -> Result<&Group> {
        if let Self::Group(group) = self { Ok(group) } else { Err(invalid("the handle is not a group's")) }
    }

    pub(crate) fn dataset(&self) -> Result<&Dataset> {
        if let Self::Dataset(dataset) = self { Ok(dataset) } else { Err(invalid("the handle is not a dataset's")) }
    }

    /// Gives the node a handle that lasts until `parent`'s file is closed, and describes it.
    pub(crate) fn register(self, env: &mut Env, parent: &Handle) -> Result<OpenedObject> {
        let object = self.object();
        let header = Header {
            file: object.file().name().to_owned(),
            path: object.path().to_owned(),
            address: object.address(),
            link_count: object.link_count().into(),
        };
        Ok(match &self {
            Self::Group(_) => OpenedObject::Group { header, handle: parent.derive(env, self)? },
            Self::Dataset(dataset) => {
                OpenedObject::Dataset { header, description: dataset.into(), handle: parent.derive(env, self)? }
            }
            Self::Datatype(_, datatype) => {
                OpenedObject::Datatype { header, datatype: datatype.into(), handle: parent.derive(env, self)? }
            }
        })
    }

    pub(crate) fn hand_over(self, env: &mut Env, parent: &Handle) -> Result<Reply<OpenedObject>> {
        let object = self.object().clone();
        Reply::from(self.register(env, parent)?).about(&object)
    }
}

/// Refuses an extent that exceeds a Java `long`.
pub(crate) fn check_shape(owner: &Object, shape: &[u64]) -> h5matrix::Result<()> {
    shape.iter().try_for_each(|&extent| signed(extent, owner).map(drop))
}

pub(crate) fn root(env: &mut Env, handle: Handle) -> Result<Reply<OpenedObject>> {
    Node::Group(handle.get::<File>(env)?.root()).hand_over(env, &handle)
}

pub(crate) fn open_object(
    env: &mut Env,
    handle: Handle,
    path: String,
    required_kind: Option<ObjectKind>,
) -> Result<Reply<OpenedObject>> {
    let object = handle.get::<Node>(env)?.group()?.object(&path)?;
    Node::open_as(required_kind.unwrap_or(object.kind()), object)?.hand_over(env, &handle)
}

/// Follows a reference that was read from the handle's object.
pub(crate) fn follow(env: &mut Env, handle: Handle, file: Option<String>, address: i64) -> Result<Reply<OpenedObject>> {
    let target = internal::follow_address(handle.get::<Node>(env)?.object(), file.as_deref(), address.cast_unsigned())?;
    Node::open(target)?.hand_over(env, &handle)
}

pub(crate) fn links(env: &mut Env, handle: Handle) -> Result<Reply<Vec<wire::Link>>> {
    let node = handle.get::<Node>(env)?;
    let link = |Link { name, target, .. }| wire::Link { name, target: target.into() };
    Reply::from_iter(node.group()?.links()?.into_iter().map(link)).about(node.object())
}

pub(crate) fn walk(env: &mut Env, handle: Handle) -> Result<Reply<Vec<Entry>>> {
    let node = handle.get::<Node>(env)?;
    let entries =
        node.group()?.walk().map(|entry| describe_entry(env, &handle, node.object().file(), entry.path, entry.found));
    entries.collect::<Result<Reply<_>>>()?.about(node.object())
}

fn describe_entry(env: &mut Env, parent: &Handle, file: &File, path: String, found: Found) -> Result<Entry> {
    // A list that ends early would pass for the whole.
    let unless_cut_off = |error| if internal::is_cut_off_by(file, &error) { Err(error) } else { Ok(error.into()) };
    let (object, first_path) = match found {
        Found::Object(object) => (object, None),
        Found::Again { object, first_path, .. } => (object, Some(first_path)),
        Found::Link(target) => return Ok(Entry::Link { path, target: target.into() }),
        Found::Unreadable(error) => return Ok(Entry::Unreadable { path, error: unless_cut_off(error)? }),
        Found::Unlistable(error) => return Ok(Entry::Unlistable { path, error: unless_cut_off(error)? }),
        _ => unlisted(),
    };
    Ok(match (Node::open(object), first_path) {
        (Ok(node), None) => Entry::Found { path, object: node.register(env, parent)? },
        (Ok(node), Some(first_path)) => Entry::Again { path, first_path, object: node.register(env, parent)? },
        (Err(error), _) => Entry::Unreadable { path, error: unless_cut_off(error)? },
    })
}

impl From<&Dataset> for DatasetDescription {
    fn from(dataset: &Dataset) -> Self {
        let filter = |filter: &Filter| wire::Filter {
            id: filter.id().into(),
            name: filter.name().to_owned(),
            parameters: filter.parameters().iter().map(|&value| value.into()).collect(),
            is_optional: filter.is_optional(),
        };
        Self {
            shape: dataset.shape().to_vec(),
            is_null: dataset.is_null(),
            element_count: dataset.element_count(),
            datatype: dataset.datatype().into(),
            // For Java, a limit that exceeds a `long` is no limit.
            max_shape: dataset.max_shape().iter().map(|&most| most?.try_into().ok()).collect(),
            layout: dataset.layout(),
            chunk_shape: dataset.chunk_shape().map(<[_]>::to_vec),
            filters: dataset.filters().iter().map(filter).collect(),
        }
    }
}

impl From<LinkTarget> for wire::LinkTarget {
    fn from(target: LinkTarget) -> Self {
        match target {
            LinkTarget::Hard(address) => Self::Hard { address },
            LinkTarget::Soft(path) => Self::Soft { path },
            LinkTarget::External { file, path, .. } => Self::External { file, path },
            LinkTarget::User(class) => Self::User { link_class: class.into() },
            _ => unlisted(),
        }
    }
}

impl From<h5matrix::Error> for wire::Error {
    fn from(error: h5matrix::Error) -> Self {
        Self { kind: error.kind(), message: error.to_string() }
    }
}
