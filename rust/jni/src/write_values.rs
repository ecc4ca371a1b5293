//! Writes datasets and attributes of any type.

use std::sync::Mutex;

use h5matrix::internal::{self, ElementDraft};
use h5matrix::{AttributeValue, Value, ValueWriter};
use jni::Env;
use jni::objects::JByteArray;

use crate::codec::Decoder;
use crate::datatype::GivenType;
use crate::failure::Result;
use crate::handles::Handle;
use crate::labels::set_attribute;
use crate::options::write_options;
use crate::values::GivenValue;
use crate::wire::{AttributeKey, MadeReference, OpenedValueRows, WriteSetting};
use crate::write::{lock, with_writer};

pub(crate) fn start_draft(
    env: &mut Env,
    handle: Handle,
    path: String,
    datatype: GivenType,
    shape: Vec<u64>,
    settings: Vec<WriteSetting>,
) -> Result<i64> {
    let options = write_options(settings);
    let draft = with_writer(env, &handle, |_, writer| ElementDraft::new(writer, &path, &datatype.0, &shape, &options))?;
    handle.derive(env, Mutex::new(draft))
}

pub(crate) fn add_to_draft(env: &mut Env, handle: Handle, draft: Handle, count: u32, values: JByteArray) -> Result<()> {
    let (draft, mut decoder) = (draft.get::<Mutex<ElementDraft>>(env)?, Decoder::receive(env, &values)?);
    let values = (0..count).map(|_| decoder.next()).collect::<Result<Vec<GivenValue>>>()?;
    with_writer(env, &handle, |_, writer| lock(&draft).add(writer, values))
}

pub(crate) fn finish_draft(env: &mut Env, handle: Handle, draft: Handle) -> Result<()> {
    let draft = draft.get::<Mutex<ElementDraft>>(env)?;
    with_writer(env, &handle, |_, writer| lock(&draft).finish(writer))
}

pub(crate) fn write_null(env: &mut Env, handle: Handle, path: String, datatype: GivenType) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.write_null(&path, &datatype.0))
}

pub(crate) fn write_datatype(env: &mut Env, handle: Handle, path: String, datatype: GivenType) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.write_datatype(&path, &datatype.0))
}

/// Without values, the attribute is null.
pub(crate) fn value_attribute(
    env: &mut Env,
    handle: Handle,
    key: AttributeKey,
    GivenType(datatype): GivenType,
    shape: Vec<u64>,
    values: Option<Vec<GivenValue>>,
) -> Result<()> {
    let value =
        values.map_or_else(|| AttributeValue::null(&datatype), |all| AttributeValue::of(&datatype, &shape, all));
    set_attribute(env, &handle, &key, value)
}

pub(crate) fn stream_values(
    env: &mut Env,
    handle: Handle,
    path: String,
    datatype: GivenType,
    rows: Option<u64>,
    row_shape: Vec<u64>,
    settings: Vec<WriteSetting>,
) -> Result<OpenedValueRows> {
    let options = write_options(settings);
    let stream =
        with_writer(env, &handle, |_, writer| writer.stream_values(&path, &datatype.0, rows, &row_shape, &options))?;
    keep(env, &handle, stream)
}

pub(crate) fn extend_values(env: &mut Env, handle: Handle, path: String) -> Result<OpenedValueRows> {
    let stream = with_writer(env, &handle, |_, writer| writer.extend_values(&path))?;
    keep(env, &handle, stream)
}

fn keep(env: &mut Env, writer: &Handle, stream: ValueWriter) -> Result<OpenedValueRows> {
    Ok(OpenedValueRows { datatype: stream.datatype().into(), handle: writer.derive(env, Mutex::new(stream))? })
}

pub(crate) fn append_values(env: &mut Env, handle: Handle, values: Vec<GivenValue>) -> Result<()> {
    let (stream, values) =
        (handle.get::<Mutex<ValueWriter>>(env)?, Vec::from_iter(values.into_iter().map(Value::from)));
    Ok(lock(&stream).append(&values)?)
}

pub(crate) fn value_rows_so_far(env: &mut Env, handle: Handle) -> Result<u64> {
    let stream = handle.get::<Mutex<ValueWriter>>(env)?;
    Ok(lock(&stream).rows())
}

pub(crate) fn reference(env: &mut Env, handle: Handle, path: String) -> Result<MadeReference> {
    let reference = with_writer(env, &handle, |_, writer| writer.reference(&path))?;
    Ok(MadeReference { address: reference.address, maker: internal::maker_of(&reference) })
}
