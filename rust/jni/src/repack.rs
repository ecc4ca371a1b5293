//! Writes a file again.

use std::path::PathBuf;

use h5matrix::{File, RepackOptions};
use jni::Env;

use crate::failure::Result;
use crate::handles::Handle;
use crate::options::write_options;
use crate::progress::Listener;
use crate::wire::{RepackSetting, Repacked};

pub(crate) fn repack(
    env: &mut Env,
    handle: Handle,
    out: PathBuf,
    settings: Vec<RepackSetting>,
    listener: Listener,
) -> Result<Repacked> {
    let options = settings.into_iter().fold(RepackOptions::default(), |options, setting| match setting {
        RepackSetting::StoredWith { storage } => options.storage(write_options(storage)),
        RepackSetting::NoFilters => options.no_filters(),
        RepackSetting::Contiguous => options.contiguous(),
        RepackSetting::Only { path } => options.only(&path),
    });
    let file = handle.get::<File>(env)?;
    let sizes = listener.follow(env, |report| h5matrix::repack(&file, out, &options.progress(report)))?;
    Ok(Repacked { bytes_before: sizes.bytes_before, bytes_after: sizes.bytes_after })
}
