//! `import`: a CSV, NumPy or Matrix Market file into a new or an existing HDF5 file.

mod csv;

use std::io;
use std::path::PathBuf;

use h5matrix::{ElementType, ImportFormat, ImportOptions, WriteOptions, internal};

use crate::choices::{ELEMENT_TYPES, one_of};
use crate::remote::Remote;
use crate::storage::Storage;
use crate::{terminal, url};

const FORMATS: [(&str, ImportFormat); 4] = [
    ("csv", ImportFormat::Csv),
    ("tsv", ImportFormat::Tsv),
    ("npy", ImportFormat::Npy),
    ("mtx", ImportFormat::MatrixMarket),
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix import in.csv out.h5 /train/X                   # with its header and its row names
  h5matrix import in.csv.gz out.h5 /train/X --append       # more rows
  h5matrix import in.npy out.h5 /weights --gzip 4          # in the array's own type and rank
  h5matrix import in.mtx out.h5 /counts --type float32     # coordinates become a sparse group
  h5matrix import - out.h5 /piped --format tsv < in.tsv    # from standard input")]
pub struct Arguments {
    /// A .csv, .tsv, .npy or .mtx (Matrix Market) file, which may be gzipped; a URL; or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The HDF5 file to create or add to. It stays as it was if the import fails
    out: PathBuf,
    /// Where the matrix goes in OUT; missing groups are made
    path: String,
    /// The format of IN [default: by its first bytes or its ending, and csv without an ending]
    #[arg(long, value_parser = one_of(&FORMATS))]
    format: Option<ImportFormat>,
    /// The element type [default: that of a .npy or .mtx, and float64 for text]
    #[arg(long = "type", value_name = "TYPE", value_parser = one_of(&ELEMENT_TYPES))]
    element_type: Option<ElementType>,
    /// Add the rows to the matrix at PATH, which keeps its type and storage; create it if there is none
    #[arg(long)]
    append: bool,
    /// Take PATH from whatever has it
    #[arg(long, conflicts_with = "append")]
    replace: bool,
    #[command(flatten)]
    csv: csv::Csv,
    #[command(flatten)]
    storage: Storage,
    /// Store only the non-zeros, as a CSR group
    #[arg(long, help_heading = "Storage")]
    sparse: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Arguments {
    fn options(&self) -> ImportOptions {
        let storage = self.element_type.into_iter().fold(self.storage.options(), WriteOptions::stored_as);
        let storage = if self.sparse { storage.sparse() } else { storage };
        let storage = if self.replace { storage.replace() } else { storage };
        let options = internal::import_options_for(internal::Caller::Command).storage(storage);
        let options = self.format.into_iter().fold(options, ImportOptions::format);
        let options = self.csv.apply(options);
        if self.append { options.append() } else { options }
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    url::refuse_as_output(&arguments.out);
    if arguments.out.as_os_str() == "-" {
        terminal::usage_error("OUT cannot be standard output, since an HDF5 file is not written from start to end");
    }
    match import(arguments) {
        Err(error) if error.downcast_ref().is_some_and(internal::is_wrong_usage) => terminal::usage_error(error),
        outcome => outcome,
    }
}

fn import(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { input, out, path, remote, .. } = arguments;
    let bar = terminal::progress_bar();
    let (options, moving) = (arguments.options(), terminal::moving(&bar));
    if let Some(url) = url::as_url(input) {
        let (name, length, bytes) = remote.download(url)?;
        h5matrix::import_from(&name, bytes, out, path, &options.progress(move |done, _| moving(done, length)))?;
    } else if input.as_os_str() == "-" {
        // The length of a pipe is not known, so there is no bar.
        h5matrix::import_from("standard input", io::stdin().lock(), out, path, &options)?;
    } else {
        h5matrix::import(input, out, path, &options.progress(moving))?;
    }
    Ok(())
}
