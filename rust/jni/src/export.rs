//! Exports matrices and tables to Java's streams.

use h5matrix::{ExportOptions, Matrix, Table};
use jni::Env;

use crate::failure::Result;
use crate::handles::Handle;
use crate::progress::Listener;
use crate::streams::Channel;
use crate::wire::ExportSetting;

fn export_options(settings: Vec<ExportSetting>) -> ExportOptions {
    settings.into_iter().fold(ExportOptions::default(), |options, setting| match setting {
        ExportSetting::Format { format } => options.format(format),
        ExportSetting::Names => options.names(),
        ExportSetting::KeepType => options.keep_type(),
        ExportSetting::StoredAs { element_type } => options.stored_as(element_type),
        ExportSetting::Gzip { level } => options.gzip(level),
    })
}

pub(crate) fn export_matrix(
    env: &mut Env,
    handle: Handle,
    stream: Channel,
    settings: Vec<ExportSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let (matrix, sink) = (handle.get::<Matrix>(env)?, stream.keep(env)?);
    listener.watch(env, threads, |reading| matrix.with_options(reading).export(sink, &export_options(settings)))
}

pub(crate) fn export_table(
    env: &mut Env,
    handle: Handle,
    stream: Channel,
    settings: Vec<ExportSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let (table, sink) = (handle.get::<Table>(env)?, stream.keep(env)?);
    listener.watch(env, threads, |reading| table.with_options(reading).export(sink, &export_options(settings)))
}
