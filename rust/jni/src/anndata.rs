//! Writes an AnnData, and adds parts to one. `root` is its path, and `name` the path of a part within it.

use h5matrix::{TableBlock, engine, internal};
use jni::Env;

use crate::failure::Result;
use crate::handles::Handle;
use crate::java::Texts;
use crate::lines::JavaLines;
use crate::options::write_options;
use crate::progress::Listener;
use crate::view::JavaView;
use crate::wire::{self, WriteSetting};
use crate::write::{Place, with_writer, with_writer_and_matrix};
use crate::write_bands::write_arrays;

pub(crate) fn write_ann_data(
    env: &mut Env,
    handle: Handle,
    root: String,
    matrix: Handle,
    settings: Vec<WriteSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let options = write_options(settings);
    with_writer_and_matrix(env, &handle, &matrix, threads, &listener, |writer, matrix| {
        writer.write_anndata(&root, matrix, &options)
    })
}

#[allow(clippy::too_many_arguments, reason = "they are those of the Java method")]
pub(crate) fn create_ann_data(
    env: &mut Env,
    handle: Handle,
    root: String,
    rows: u64,
    cols: u64,
    obs: Option<wire::TableBlock>,
    var: Option<wire::TableBlock>,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (obs, var) = (obs.map(TableBlock::try_from).transpose()?, var.map(TableBlock::try_from).transpose()?);
    with_writer(env, &handle, |_, writer| {
        writer.create_anndata(&root, [rows, cols], obs.as_ref(), var.as_ref(), &write_options(settings)).map(drop)
    })
}

pub(crate) fn check_ann_data(env: &mut Env, handle: Handle, root: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.anndata(&root).map(drop))
}

pub(crate) fn write_array_part(
    env: &mut Env,
    handle: Handle,
    part: wire::Part,
    shape: Vec<i64>,
    values: JavaView,
) -> Result<()> {
    let wire::Part { root, name, settings } = part;
    let (place, view) = (Place::new(env, &handle, format!("{}/{name}", root.trim_end_matches('/')))?, values.get(env)?);
    let shape = place.shape(&shape)?;
    let (array, options) = (place.array(&view, &shape)?, write_options(settings));
    with_writer(env, &handle, |_, writer| {
        internal::add_to_anndata(writer, &root, &name, &shape, |writer, path| {
            engine::write_array(writer, path, &array, &options)
        })
    })
}

pub(crate) fn write_lines_part(
    env: &mut Env,
    handle: Handle,
    part: wire::Part,
    rows: u64,
    cols: u64,
    by_columns: bool,
    lines: JavaLines,
) -> Result<()> {
    let (arrays, options) = (lines.arrays(env)?, write_options(part.settings).sparse());
    with_writer(env, &handle, |env, writer| {
        internal::add_to_anndata(writer, &part.root, &part.name, &[rows, cols], |writer, path| {
            write_arrays(env, writer, path, [rows, cols], by_columns, &arrays, &options)
        })
    })
}

pub(crate) fn write_matrix_part(
    env: &mut Env,
    handle: Handle,
    part: wire::Part,
    matrix: Handle,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let options = write_options(part.settings);
    with_writer_and_matrix(env, &handle, &matrix, threads, &listener, |writer, matrix| {
        writer.anndata(&part.root)?.write_matrix(&part.name, matrix, &options)
    })
}

pub(crate) fn write_table_part(env: &mut Env, handle: Handle, part: wire::Part, table: wire::TableBlock) -> Result<()> {
    let (table, options) = (TableBlock::try_from(table)?, write_options(part.settings));
    with_writer(env, &handle, |_, writer| writer.anndata(&part.root)?.write_table(&part.name, &table, &options))
}

pub(crate) fn write_strings_part(env: &mut Env, handle: Handle, part: wire::Part, strings: Texts) -> Result<()> {
    let (strings, options) = (strings.get(env)?, write_options(part.settings));
    with_writer(env, &handle, |_, writer| writer.anndata(&part.root)?.write_strings(&part.name, &strings, &options))
}

pub(crate) fn write_text_part(env: &mut Env, handle: Handle, part: wire::Part, text: String) -> Result<()> {
    let options = write_options(part.settings);
    with_writer(env, &handle, |_, writer| writer.anndata(&part.root)?.write_text(&part.name, &text, &options))
}

pub(crate) fn mark_part(env: &mut Env, handle: Handle, path: String, shape: Vec<u64>) -> Result<()> {
    with_writer(env, &handle, |_, writer| internal::mark_for_anndata(writer, &path, &shape))
}
