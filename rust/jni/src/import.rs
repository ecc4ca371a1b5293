//! Imports CSV, NumPy and Matrix Market files.

use std::path::PathBuf;

use h5matrix::ImportOptions;
use jni::Env;

use crate::failure::Result;
use crate::options::write_options;
use crate::progress::Listener;
use crate::streams::Channel;
use crate::wire::ImportSetting;

fn options(settings: Vec<ImportSetting>) -> ImportOptions {
    settings.into_iter().fold(ImportOptions::default(), |options, setting| match setting {
        ImportSetting::Format { format } => options.format(format),
        ImportSetting::Append => options.append(),
        ImportSetting::StoredWith { storage } => options.storage(write_options(storage)),
    })
}

pub(crate) fn import_file(
    env: &mut Env,
    input: PathBuf,
    out: PathBuf,
    path: String,
    settings: Vec<ImportSetting>,
    listener: Listener,
) -> Result<()> {
    listener.follow(env, |report| h5matrix::import(input, out, &path, &options(settings).progress(report)))
}

pub(crate) fn import_stream(
    env: &mut Env,
    name: String,
    input: Channel,
    out: PathBuf,
    path: String,
    settings: Vec<ImportSetting>,
    listener: Listener,
) -> Result<()> {
    let input = input.keep(env)?;
    listener.follow(env, |report| h5matrix::import_from(&name, input, out, &path, &options(settings).progress(report)))
}
