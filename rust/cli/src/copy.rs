//! `copy`: an object and everything below it, into a new or an existing file.

use std::path::PathBuf;

use anyhow::ensure;
use h5matrix::Writer;
use h5matrix::internal;

use crate::input::Input;
use crate::url;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix copy in.h5 /data out.h5 /data          # create out.h5, or add to it
  h5matrix copy -p in.h5 /group out.h5 /old/run   # a whole group, below one that is made
  h5matrix copy in.h5 / whole.h5 /                # a whole file")]
pub struct Arguments {
    /// Make the groups above NEW_PATH that are missing
    #[arg(short, long)]
    parents: bool,
    /// Take NEW_PATH from whatever has it
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    input: Input,
    /// The dataset, group or committed type to copy
    path: String,
    /// The HDF5 file to create or add to, which may be FILE
    out: PathBuf,
    /// The path of the copy; with / for both paths, the whole file is copied
    new_path: String,
}

pub fn run(Arguments { parents, replace, input, path, out, new_path }: &Arguments) -> anyhow::Result<()> {
    url::refuse_as_output(out);
    let source = input.open()?.object(path)?;
    // An empty file, such as mktemp leaves, has nothing to keep.
    let is_new = out.metadata().map_or(true, |metadata| metadata.len() == 0);
    let mut writer = if is_new { Writer::create(out)? } else { Writer::append(out)? };
    ensure!(
        *parents || internal::has_parent(&mut writer, new_path)?,
        "{}: {new_path}: the group above it does not exist; -p makes it",
        out.display()
    );
    writer.set_replace(*replace);
    writer.copy(&source, new_path)?;
    Ok(writer.commit()?)
}
