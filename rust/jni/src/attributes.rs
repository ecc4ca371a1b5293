//! Reads the attributes of a group, dataset or committed type.

use h5matrix::ndarray::IxDyn;
use h5matrix::{Attribute, Element, Value};
use jni::Env;

use crate::codec::{Encode, Reply};
use crate::failure::Result;
use crate::handles::Handle;
use crate::objects::{Node, check_shape};
use crate::wire::AttributeDescription;

pub(crate) fn attribute_names(env: &mut Env, handle: Handle) -> Result<Reply<Vec<String>>> {
    let node = handle.get::<Node>(env)?;
    Reply::from_iter(node.object().attributes()?.into_iter().map(|(name, _)| name)).about(node.object())
}

pub(crate) fn attribute(
    env: &mut Env,
    handle: Handle,
    name: String,
    is_required: bool,
) -> Result<Reply<Option<AttributeDescription>>> {
    let node = handle.get::<Node>(env)?;
    let owner = node.object();
    let found = if is_required { Some(owner.attribute(&name)?) } else { owner.find_attribute(&name)? };
    found.iter().try_for_each(|attribute| check_shape(owner, attribute.shape()))?;
    let describe = |attribute: Attribute| AttributeDescription {
        shape: attribute.shape().to_vec(),
        is_null: attribute.is_null(),
        datatype: attribute.datatype().into(),
    };
    Reply::from(found.map(describe)).about(owner)
}

pub(crate) fn attribute_doubles(env: &mut Env, handle: Handle, name: String) -> Result<Reply<Vec<f64>>> {
    read(env, &handle, &name, numbers)
}

pub(crate) fn attribute_longs(env: &mut Env, handle: Handle, name: String) -> Result<Reply<Vec<i64>>> {
    read(env, &handle, &name, numbers)
}

pub(crate) fn attribute_strings(env: &mut Env, handle: Handle, name: String) -> Result<Reply<Vec<String>>> {
    read(env, &handle, &name, Attribute::read_strings)
}

pub(crate) fn attribute_values(
    env: &mut Env,
    handle: Handle,
    name: String,
    is_exact: bool,
) -> Result<Reply<Vec<Value>>> {
    read(env, &handle, &name, if is_exact { Attribute::read_exact_values } else { Attribute::read_values })
}

fn read<T: Encode>(
    env: &mut Env,
    handle: &Handle,
    name: &str,
    elements: impl FnOnce(&Attribute) -> h5matrix::Result<Vec<T>>,
) -> Result<Reply<Vec<T>>> {
    let node = handle.get::<Node>(env)?;
    Reply::from(elements(&node.object().attribute(name)?)?).about(node.object())
}

fn numbers<T: Element>(attribute: &Attribute) -> h5matrix::Result<Vec<T>> {
    Ok(attribute.read::<T, IxDyn>()?.into_raw_vec_and_offset().0)
}
