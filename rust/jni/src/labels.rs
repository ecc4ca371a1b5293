//! Changes all that is not an array of numbers: attributes, strings, groups, names and copies.

use h5matrix::{AttributeValue, ElementType, internal};
use jni::Env;
use jni::objects::JByteArray;

use crate::failure::Result;
use crate::handles::Handle;
use crate::java::Texts;
use crate::objects::Node;
use crate::options::write_options;
use crate::wire::{AttributeKey, WriteSetting};
use crate::write::with_writer;

pub(crate) fn set_attribute(env: &mut Env, handle: &Handle, key: &AttributeKey, value: AttributeValue) -> Result<()> {
    with_writer(env, handle, |_, writer| match key.is_netcdf {
        true => writer.netcdf()?.attribute(&key.path, &key.name, value),
        false => writer.attribute(&key.path, &key.name, value),
    })
}

pub(crate) fn number_attribute(
    env: &mut Env,
    handle: Handle,
    key: AttributeKey,
    shape: Vec<u64>,
    kind: ElementType,
    numbers: JByteArray,
) -> Result<()> {
    let value = internal::attribute_of_bytes(kind, &shape, env.convert_byte_array(&numbers)?);
    set_attribute(env, &handle, &key, value)
}

pub(crate) fn string_attribute(
    env: &mut Env,
    handle: Handle,
    key: AttributeKey,
    shape: Vec<u64>,
    strings: Texts,
) -> Result<()> {
    let value = internal::attribute_of_strings(&shape, strings.get(env)?);
    set_attribute(env, &handle, &key, value)
}

pub(crate) fn write_strings(
    env: &mut Env,
    handle: Handle,
    path: String,
    strings: Texts,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let strings = strings.get(env)?;
    with_writer(env, &handle, |_, writer| writer.write_strings(&path, strings, &write_options(settings)))
}

pub(crate) fn group(env: &mut Env, handle: Handle, path: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.group(&path))
}

pub(crate) fn soft_link(env: &mut Env, handle: Handle, path: String, target: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.soft_link(&path, &target))
}

pub(crate) fn external_link(env: &mut Env, handle: Handle, path: String, file: String, target: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.external_link(&path, &file, &target))
}

pub(crate) fn make_scale(env: &mut Env, handle: Handle, path: String, name: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.make_scale(&path, &name))
}

pub(crate) fn attach_scale(env: &mut Env, handle: Handle, path: String, axis: u32, scale: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.attach_scale(&path, axis as usize, &scale))
}

pub(crate) fn set_user_block(env: &mut Env, handle: Handle, content: JByteArray) -> Result<()> {
    let content = env.convert_byte_array(&content)?;
    with_writer(env, &handle, |_, writer| writer.set_user_block(&content))
}

pub(crate) fn set_track_order(env: &mut Env, handle: Handle, track: bool) -> Result<()> {
    with_writer(env, &handle, |_, writer| {
        writer.set_track_order(track);
        Result::Ok(())
    })
}

pub(crate) fn copy(env: &mut Env, handle: Handle, source: Handle, path: String) -> Result<()> {
    let source = source.get::<Node>(env)?;
    with_writer(env, &handle, |_, writer| writer.copy(source.object(), &path))
}

pub(crate) fn hard_link(env: &mut Env, handle: Handle, path: String, target: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.hard_link(&path, &target))
}

pub(crate) fn contains(env: &mut Env, handle: Handle, path: String) -> Result<bool> {
    with_writer(env, &handle, |_, writer| writer.contains(&path))
}

pub(crate) fn rename(env: &mut Env, handle: Handle, path: String, new_path: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.rename(&path, &new_path))
}

pub(crate) fn delete(env: &mut Env, handle: Handle, path: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.delete(&path))
}

pub(crate) fn delete_attribute(env: &mut Env, handle: Handle, path: String, name: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.delete_attribute(&path, &name))
}
