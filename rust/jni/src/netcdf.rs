//! Reads netCDF variables by the names of their dimensions, and writes netCDF files.

use h5matrix::{ElementType, File, NetCdfVariable, internal};
use jni::Env;

use crate::codec::Reply;
use crate::datasets::slab_axis;
use crate::failure::Result;
use crate::handles::Handle;
use crate::java::{Texts, signed};
use crate::objects::Node;
use crate::options::write_options;
use crate::progress::Listener;
use crate::read::hand_over;
use crate::view::JavaView;
use crate::wire::{self, OpenedMatrix, OpenedObject, OpenedVariable, WriteSetting};
use crate::write::{Place, start, with_writer, with_writer_and_matrix};

fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

/// The dimensions come along, to save calls.
fn opened(env: &mut Env, parent: &Handle, variable: NetCdfVariable) -> Result<OpenedVariable> {
    let mut dimensions = Vec::new();
    for dimension in variable.dimensions() {
        let (length, is_unlimited) = (signed(dimension.length, variable.dataset())?, dimension.is_unlimited);
        dimensions.push(wire::NetCdfDimension { name: dimension.name, length, is_unlimited });
    }
    Ok(OpenedVariable { dimensions, handle: parent.derive(env, variable)? })
}

pub(crate) fn open_variable(env: &mut Env, handle: Handle, path: String) -> Result<OpenedVariable> {
    let variable = handle.get::<File>(env)?.variable(&path)?;
    opened(env, &handle, variable)
}

pub(crate) fn variable_dataset(env: &mut Env, handle: Handle) -> Result<Reply<OpenedObject>> {
    Node::of_dataset(handle.get::<NetCdfVariable>(env)?.dataset().clone())?.hand_over(env, &handle)
}

pub(crate) fn coordinates(env: &mut Env, handle: Handle, dimension: String) -> Result<Option<OpenedVariable>> {
    let coordinates = handle.get::<NetCdfVariable>(env)?.coordinates(&dimension)?;
    coordinates.map(|variable| opened(env, &handle, variable)).transpose()
}

pub(crate) fn select_part(
    env: &mut Env,
    handle: Handle,
    dimension: String,
    part: wire::SlabAxis,
) -> Result<OpenedVariable> {
    let selected = handle.get::<NetCdfVariable>(env)?.select(&dimension, slab_axis(part))?;
    opened(env, &handle, selected)
}

pub(crate) fn variable_matrix(env: &mut Env, handle: Handle, rows: Vec<String>) -> Result<OpenedMatrix> {
    let matrix = handle.get::<NetCdfVariable>(env)?.matrix(&borrowed(&rows))?;
    hand_over(env, &handle, matrix)
}

pub(crate) fn variable_strings(env: &mut Env, handle: Handle) -> Result<Reply<Vec<String>>> {
    let variable = handle.get::<NetCdfVariable>(env)?;
    Reply::from(variable.read_strings()?).about(variable.dataset())
}

pub(crate) fn start_netcdf(env: &mut Env, handle: Handle) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.netcdf().map(drop))
}

pub(crate) fn netcdf_group(env: &mut Env, handle: Handle, path: String) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.netcdf()?.group(&path))
}

pub(crate) fn define_dimension(env: &mut Env, handle: Handle, path: String, length: Option<u64>) -> Result<()> {
    with_writer(env, &handle, |_, writer| writer.netcdf()?.dimension(&path, length))
}

pub(crate) fn write_variable(
    env: &mut Env,
    handle: Handle,
    path: String,
    dimensions: Vec<String>,
    values: JavaView,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (place, view, options) = (Place::new(env, &handle, path.clone())?, values.get(env)?, write_options(settings));
    with_writer(env, &handle, |_, writer| {
        let (netcdf, dimensions) = (&mut writer.netcdf()?, &borrowed(&dimensions));
        let array = place.array(&view, &internal::variable_shape(netcdf, &path, dimensions, view.shape)?)?;
        internal::write_variable(netcdf, &path, dimensions, &array, &options)
    })
}

pub(crate) fn write_variable_strings(
    env: &mut Env,
    handle: Handle,
    path: String,
    dimensions: Vec<String>,
    strings: Texts,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (strings, options) = (strings.get(env)?, write_options(settings));
    with_writer(env, &handle, |_, writer| {
        writer.netcdf()?.write_strings(&path, &borrowed(&dimensions), strings, &options)
    })
}

pub(crate) fn write_variable_matrix(
    env: &mut Env,
    handle: Handle,
    path: String,
    matrix: Handle,
    settings: Vec<WriteSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    with_writer_and_matrix(env, &handle, &matrix, threads, &listener, |writer, matrix| {
        writer.netcdf()?.write_matrix(&path, matrix, &write_options(settings))
    })
}

/// With a shape it takes tiles, and otherwise rows.
pub(crate) fn start_variable(
    env: &mut Env,
    handle: Handle,
    path: String,
    dimensions: Vec<String>,
    kind: ElementType,
    shape: Option<Vec<i64>>,
    settings: Vec<WriteSetting>,
) -> Result<i64> {
    start(env, &handle, path.clone(), |writer, place| {
        let (shape, options) = (shape.map(|shape| place.shape(&shape)).transpose()?, write_options(settings));
        internal::start_variable(&mut writer.netcdf()?, &path, &borrowed(&dimensions), kind, shape.as_deref(), &options)
    })
}
