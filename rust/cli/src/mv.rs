//! `mv`: gives an object or a link another path in its file.

use std::path::PathBuf;

use h5matrix::internal::absolute;

use crate::rm::change;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix mv in.h5 /data /raw/counts                     # missing groups are made
  h5matrix mv in.h5 /raw/counts /group/                   # into a group, under the same name
  h5matrix mv --replace in.h5 /group/counts /group/more   # in place of another object

No values are copied. Soft links to the old path are not changed. A move that would break an AnnData, netCDF or
MATLAB file is refused. `h5matrix repack` reclaims the space of what was replaced.")]
pub struct Arguments {
    /// Take NEW_PATH from whatever has it
    #[arg(long)]
    replace: bool,
    /// The HDF5 file to change
    file: PathBuf,
    /// The object or link to move
    path: String,
    /// Its new path, or with a / at the end, the group to move it into
    new_path: String,
}

pub fn run(Arguments { replace, file, path, new_path }: &Arguments) -> anyhow::Result<()> {
    let new_path = match absolute(path).rsplit_once('/') {
        Some((_, name)) if new_path.ends_with('/') => format!("{new_path}{name}"),
        _ => new_path.clone(),
    };
    Ok(change(file, &[path.clone(), new_path.clone()], |writer| {
        writer.set_replace(*replace);
        writer.rename(path, &new_path)
    })?)
}
