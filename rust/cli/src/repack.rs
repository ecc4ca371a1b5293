//! `repack`: a whole file again, without its unused space and with other chunks and filters.

use std::io::Write;
use std::path::PathBuf;

use h5matrix::{RepackOptions, Repacked};
use indicatif::HumanBytes;

use crate::input::Input;
use crate::storage::Storage;
use crate::{terminal, url};

#[derive(clap::Args)]
#[command(after_help = "\
A dataset keeps the shuffle, compression and checksum that no option replaces. --chunks is for the datasets of its
rank. Scalars, and datasets under 1 KiB that would only grow, are not compressed.

Examples:
  h5matrix repack in.h5 in.h5                                # reclaim space, without decoding anything
  h5matrix repack in.h5 small.h5 --gzip 4 --shuffle          # compress every dataset
  h5matrix repack in.h5 tiled.h5 --chunks 10x5 --only /data  # change the chunks of one
  h5matrix repack small.h5 plain.h5 --contiguous             # remove filters and chunks")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The HDF5 file to write, which may be FILE. It is replaced only if all goes well
    out: PathBuf,
    #[command(flatten)]
    storage: Storage,
    /// Remove the filters that datasets have, so that they get only those given here
    #[arg(long, help_heading = "Storage")]
    no_filters: bool,
    /// Remove all filters, and the chunks of the datasets that cannot grow
    #[arg(long, help_heading = "Storage", conflicts_with = "Storage")]
    contiguous: bool,
    /// Change only this dataset, or those below this group, and copy the rest as it is; may be repeated
    #[arg(long, value_name = "PATH", help_heading = "Storage")]
    only: Vec<String>,
}

pub fn run(Arguments { input, out, storage, no_filters, contiguous, only }: &Arguments) -> anyhow::Result<()> {
    url::refuse_as_output(out);
    let (file, bar) = (input.open()?, terminal::progress_bar());
    let options = RepackOptions::default().storage(storage.options()).progress(terminal::moving(&bar));
    let options = if *no_filters { options.no_filters() } else { options };
    let options = if *contiguous { options.contiguous() } else { options };
    let options = only.iter().fold(options, |options, path| options.only(path));
    let outcome = h5matrix::repack(&file, out, &options);
    bar.finish_and_clear();
    let Repacked { bytes_before: before, bytes_after: after, .. } = outcome?;
    let (percent, mut stdout) = (100.0 * after as f64 / before as f64, terminal::stdout());
    writeln!(stdout, "before: {before} bytes ({})", HumanBytes(before))?;
    writeln!(stdout, "after:  {after} bytes ({}, {percent:.1}%)", HumanBytes(after))?;
    Ok(stdout.flush()?)
}
