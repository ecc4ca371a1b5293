//! What a file's own ecosystem says: which matrices it holds, and the names of their rows and columns.

use h5matrix::{Annotation, File, Matrix};
use jni::Env;
use jni::objects::JByteArray;

use crate::failure::Result;
use crate::handles::Handle;
use crate::java::text;
use crate::message::Message;

pub(crate) fn matrices<'l>(env: &mut Env<'l>, handle: Handle) -> Result<JByteArray<'l>> {
    let file = handle.get::<File>(env)?;
    Message::default().list(&file.matrices(), |message, (path, _)| message.text(path)).send(env, &file.root())
}

pub(crate) fn convention<'l>(env: &mut Env<'l>, handle: Handle) -> Result<JByteArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    Message::default().variant(matrix.convention()).send(env, matrix.object())
}

pub(crate) fn names<'l>(env: &mut Env<'l>, handle: Handle, of_columns: bool) -> Result<JByteArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    let names = if of_columns { matrix.col_names() } else { matrix.row_names() }?;
    Message::default().optional(names.as_deref(), Message::texts).send(env, matrix.object())
}

pub(crate) fn annotation_names<'l>(env: &mut Env<'l>, handle: Handle, of_columns: bool) -> Result<JByteArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    let names = if of_columns { matrix.col_annotation_names() } else { matrix.row_annotation_names() }?;
    Message::default().texts(&names).send(env, matrix.object())
}

pub(crate) fn annotation<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    name: JByteArray,
    of_columns: bool,
) -> Result<JByteArray<'l>> {
    let (matrix, name, mut message) = (handle.get::<Matrix>(env)?, text(env, &name)?, Message::default());
    match if of_columns { matrix.col_annotation(&name) } else { matrix.row_annotation(&name) }? {
        Annotation::Floats(values) => message.choice(0).list(&values, |message, &value| message.double(value)),
        Annotation::Integers(values) => {
            message.choice(1).list(&values, |message, value| message.long(value.unwrap_or(0) as u64)).missing(&values)
        }
        Annotation::Booleans(values) => {
            message.choice(2).list(&values, |message, value| message.flag(*value == Some(true))).missing(&values)
        }
        Annotation::Strings(values) => {
            message.choice(3).list(&values, |message, value| message.text(value.as_deref().unwrap_or("")));
            message.missing(&values)
        }
        Annotation::Categories { codes, labels, is_ordered, .. } => {
            message.choice(4).list(&codes, |message, &code| message.int(code)).texts(&labels).flag(is_ordered)
        }
        _ => message.unknown(),
    };
    message.send(env, matrix.object())
}

impl Message {
    /// The bytes of a `java.util.BitSet`.
    fn missing<T>(&mut self, values: &[Option<T>]) -> &mut Self {
        let byte = |eight: &[Option<T>]| eight.iter().rfold(0, |byte, value| byte << 1 | u8::from(value.is_none()));
        self.bytes(&values.chunks(8).map(byte).collect::<Vec<_>>())
    }
}
