//! Imports CSV, NumPy and Matrix Market files.

use std::path::PathBuf;

use h5matrix::ImportOptions;
use h5matrix::internal::{Caller, import_options_for};
use jni::Env;

use crate::failure::Result;
use crate::options::write_options;
use crate::progress::Listener;
use crate::streams::Channel;
use crate::wire::ImportSetting;

fn options(settings: Vec<ImportSetting>) -> ImportOptions {
    // Half of a surrogate pair is refused later, as any mark beyond ASCII is.
    let letter = |mark| char::from_u32(mark).unwrap_or(char::REPLACEMENT_CHARACTER);
    settings.into_iter().fold(import_options_for(Caller::Java), |options, setting| match setting {
        ImportSetting::Format { format } => options.format(format),
        ImportSetting::Append => options.append(),
        ImportSetting::StoredWith { storage } => options.storage(write_options(storage)),
        ImportSetting::TextEncoding { label } => options.encoding(&label),
        ImportSetting::Delimiter { mark } => options.delimiter(letter(mark)),
        ImportSetting::Decimal { mark } => options.decimal(letter(mark)),
        ImportSetting::Thousands { mark } => options.thousands(letter(mark)),
        ImportSetting::Missing { texts } => options.missing(&texts),
        ImportSetting::SkipLines { count } => options.skip_lines(count),
        ImportSetting::Header { is_there } => options.has_header(is_there),
        ImportSetting::RowNames { are_there } => options.row_names(are_there),
        ImportSetting::KeepEmpty { keeps } => options.keep_empty(keeps),
        ImportSetting::PadRows => options.pad_rows(),
        ImportSetting::AsTable => options.table(),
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
