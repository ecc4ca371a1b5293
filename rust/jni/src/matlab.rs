//! Writes the variables of a MATLAB file.

use h5matrix::internal;
use jni::Env;

use crate::failure::Result;
use crate::handles::Handle;
use crate::lines::JavaLines;
use crate::options::write_options;
use crate::progress::Listener;
use crate::view::JavaView;
use crate::wire::WriteSetting;
use crate::write::{Place, with_writer, with_writer_and_matrix};
use crate::write_bands::with_row_source;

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

pub(crate) fn write_matlab_complex(
    env: &mut Env,
    handle: Handle,
    name: String,
    shape: Vec<i64>,
    real: JavaView,
    imaginary: JavaView,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (place, views) = (Place::new(env, &handle, name.clone())?, [real.get(env)?, imaginary.get(env)?]);
    let (shape, options) = (place.shape(&shape)?, write_options(settings));
    let parts = [&place.array(&views[0], &shape)?, &place.array(&views[1], &shape)?];
    with_writer(env, &handle, |_, writer| internal::write_matlab_complex(&mut writer.matlab()?, &name, parts, &options))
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
    let (arrays, options, shape) = (&lines.arrays(env)?, write_options(settings), [rows, cols]);
    with_writer(env, &handle, |env, writer| {
        with_row_source!(env, arrays, shape, by_columns, |order, source| {
            internal::write_matlab_rows(&mut writer.matlab()?, &name, shape, order, &options, source)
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
    with_writer_and_matrix(env, &handle, &matrix, threads, &listener, |writer, matrix| {
        writer.matlab()?.write_matrix(&name, matrix, &write_options(settings))
    })
}

pub(crate) fn write_matlab_text(env: &mut Env, handle: Handle, name: String, text: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.matlab()?.write_text(&name, &text))
}
