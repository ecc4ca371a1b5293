//! What a writer adds around its numbers: attributes, strings, groups, links and copies.

use h5matrix::AttributeValue;
use jni::Env;
use jni::objects::{JByteArray, JLongArray};

use crate::failure::Result;
use crate::handles::Handle;
use crate::java::{Texts, longs, text};
use crate::objects::Node;
use crate::view::element_kind;
use crate::write::{Options, change};

pub(crate) fn number_attribute(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    name: JByteArray,
    shape: JLongArray,
    kind: i32,
    bytes: JByteArray,
) -> Result<()> {
    let (kind, shape, bytes) = (element_kind(kind.into())?, longs(env, &shape)?, env.convert_byte_array(&bytes)?);
    let (name, value) = (text(env, &name)?, AttributeValue::from_bytes(kind, bytemuck::cast_slice(&shape), bytes));
    change(env, &handle, &path, |writer, path| writer.attribute(path, &name, value))
}

pub(crate) fn string_attribute(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    name: JByteArray,
    shape: JLongArray,
    strings: Texts,
) -> Result<()> {
    let value = AttributeValue::from_strings(bytemuck::cast_slice(&longs(env, &shape)?), strings.get(env)?);
    let name = text(env, &name)?;
    change(env, &handle, &path, |writer, path| writer.attribute(path, &name, value))
}

pub(crate) fn write_strings(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    strings: Texts,
    options: Options,
) -> Result<()> {
    let (strings, options) = (strings.get(env)?, options.get(env)?);
    change(env, &handle, &path, |writer, path| writer.write_strings(path, strings, &options))
}

pub(crate) fn group(env: &mut Env, handle: Handle, path: JByteArray) -> Result<()> {
    change(env, &handle, &path, |writer, path| writer.group(path))
}

pub(crate) fn soft_link(env: &mut Env, handle: Handle, path: JByteArray, target: JByteArray) -> Result<()> {
    let target = text(env, &target)?;
    change(env, &handle, &path, |writer, path| writer.soft_link(path, &target))
}

pub(crate) fn copy(env: &mut Env, handle: Handle, source: Handle, path: JByteArray) -> Result<()> {
    let source = source.get::<Node>(env)?;
    change(env, &handle, &path, |writer, path| writer.copy(source.object(), path))
}
