//! Writes the variables of a MATLAB file.

use h5matrix::engine::{Order, Rows};
use h5matrix::{Matrix, internal};
use jni::Env;

use crate::failure::Result;
use crate::handles::Handle;
use crate::lines::{JavaLines, with_value_type};
use crate::options::write_options;
use crate::progress::Listener;
use crate::view::JavaView;
use crate::wire::WriteSetting;
use crate::write::{Place, with_writer};
use crate::write_bands::give_bands;

pub(crate) fn start_matlab(env: &mut Env, handle: Handle) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.matlab().map(drop))
}

pub(crate) fn write_matlab_array(
    env: &mut Env,
    handle: Handle,
    name: String,
    shape: Vec<i64>,
    values: JavaView,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (place, view, options) = (Place::new(env, &handle, name.clone())?, values.get(env)?, write_options(settings));
    let array = place.array(&view, &place.shape(&shape)?)?;
    with_writer(env, &handle, |_, writer| internal::write_matlab_array(&mut writer.matlab()?, &name, &array, &options))
}

#[allow(clippy::too_many_arguments, reason = "they are those of the Java method")]
pub(crate) fn write_matlab_lines(
    env: &mut Env,
    handle: Handle,
    name: String,
    rows: u64,
    cols: u64,
    by_columns: bool,
    lines: JavaLines,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (arrays, options, shape) = (lines.arrays(env)?, write_options(settings), [rows, cols]);
    let (order, by_lines) = if by_columns { (Order::Columns, [cols, rows]) } else { (Order::Rows, shape) };
    with_writer(env, &handle, |env, writer| {
        let file = &mut writer.matlab()?;
        with_value_type!(arrays.has_floats, T => {
            let source = &mut |take: &mut dyn FnMut(Rows<'_, T>) -> _| give_bands(env, &arrays, by_lines, take);
            internal::write_matlab_rows(file, &name, shape, order, &options, source)
        })
    })
}

pub(crate) fn write_matlab_matrix(
    env: &mut Env,
    handle: Handle,
    name: String,
    matrix: Handle,
    settings: Vec<WriteSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let (matrix, options) = (matrix.get::<Matrix>(env)?, write_options(settings));
    with_writer(env, &handle, |env, writer| {
        listener.watch(env, threads, |reading| {
            writer.matlab()?.write_matrix(&name, &matrix.with_options(reading), &options)
        })
    })
}

pub(crate) fn write_matlab_text(env: &mut Env, handle: Handle, name: String, text: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.matlab()?.write_text(&name, &text))
}
