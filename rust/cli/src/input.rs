//! The file that a command reads.

use std::path::{Path, PathBuf};

use h5matrix::{Convention, File, OpenOptions};

use crate::remote::Remote;
use crate::url::as_url;

#[derive(clap::Args)]
pub struct Input {
    /// The HDF5 file to read: a path, or an http, https or s3 URL
    file: PathBuf,
    /// Follow external links, external storage and virtual sources into FOLDER too, not only within the file's own
    #[arg(long, value_name = "FOLDER")]
    allow_folder: Vec<PathBuf>,
    /// Read a virtual dataset's fill value where a source's file or dataset does not exist, with a warning
    #[arg(long)]
    fill_missing_sources: bool,
    /// How deeply types may nest, up to 64 [default: 32]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_type_depth: Option<u32>,
    /// The most axes of a dataset, an attribute or an array type [default: 32]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_rank: Option<u32>,
    /// The largest filtered chunk, decoded [default: 4 GiB]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_chunk_bytes: Option<u64>,
    /// How many times the file's size one read may inflate to [default: 100000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_expansion: Option<u64>,
    /// The largest piece of metadata [default: 1 GiB]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_metadata_bytes: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

/// For the commands that interpret matrices and tables.
#[derive(clap::Args)]
pub struct Naming {
    /// Read by this ecosystem's rules where the file does not say who wrote it: r (NA in integers), netcdf (masked and
    /// scaled), matlab or octave (axes reversed)
    #[arg(long, value_name = "NAME")]
    convention: Option<Convention>,
}

impl Input {
    pub fn open(&self) -> h5matrix::Result<File> {
        self.open_other(&self.file)
    }

    pub fn open_as(&self, naming: &Naming) -> h5matrix::Result<File> {
        self.open_with(&self.file, naming.convention.into_iter().fold(OpenOptions::default(), OpenOptions::convention))
    }

    /// Opens any file with the options that were given for this one.
    pub fn open_other(&self, file: &Path) -> h5matrix::Result<File> {
        self.open_with(file, OpenOptions::default())
    }

    fn open_with(&self, file: &Path, options: OpenOptions) -> h5matrix::Result<File> {
        let options = if self.fill_missing_sources { options.fill_missing_sources() } else { options };
        let options = self.allow_folder.iter().fold(options, OpenOptions::allow_folder);
        let options = self.max_type_depth.into_iter().fold(options, OpenOptions::max_type_depth);
        let options = self.max_rank.into_iter().fold(options, OpenOptions::max_rank);
        let options = self.max_chunk_bytes.into_iter().fold(options, OpenOptions::max_chunk_bytes);
        let options = self.max_expansion.into_iter().fold(options, OpenOptions::max_expansion);
        let options = self.max_metadata_bytes.into_iter().fold(options, OpenOptions::max_metadata_bytes);
        match as_url(file) {
            Some(url) => self.remote.open(url, &options),
            None => File::open_with(file, &options),
        }
    }
}
