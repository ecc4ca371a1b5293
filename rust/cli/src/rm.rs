//! `rm`: deletes objects and links, all or none.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use h5matrix::Writer;

use crate::terminal::{complain, usage_error};
use crate::url::as_url;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix rm in.h5 /data          # a dataset, or a link but not its target
  h5matrix rm in.h5 /group         # a group with all that is in it
  h5matrix rm cells.h5ad /X        # anndata still loads the rest

The file does not get smaller: `h5matrix repack` reclaims the space. What an AnnData, netCDF or MATLAB file
cannot do without is refused, and then nothing is deleted.")]
pub struct Arguments {
    /// The HDF5 file to change
    file: PathBuf,
    /// What to delete, in this order
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
}

pub fn run(Arguments { file, paths }: &Arguments) -> anyhow::Result<()> {
    change(file, paths, |writer| paths.iter().try_for_each(|path| writer.delete(path)))?;
    if io::stderr().is_terminal() {
        complain("the file keeps its size; `h5matrix repack` reclaims the space");
    }
    Ok(())
}

/// Commits what `work` does to the objects at `paths`, in a file that must exist.
pub fn change(
    file: &Path,
    paths: &[String],
    work: impl FnOnce(&mut Writer) -> h5matrix::Result<()>,
) -> h5matrix::Result<()> {
    if as_url(file).is_some() {
        usage_error("FILE cannot be a URL; change a local copy, and upload that");
    }
    if paths.iter().any(|path| path == "*") {
        usage_error("'*' is only for reading; give the object's own path, which `h5matrix info` shows");
    }
    let mut writer = Writer::append(file)?;
    if let Err(error) = work(&mut writer) {
        writer.abort();
        return Err(error);
    }
    writer.commit()
}
