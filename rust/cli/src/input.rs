//! The file that a command reads.

use std::path::PathBuf;

use h5matrix::{File, OpenOptions};

#[derive(clap::Args)]
pub struct Input {
    /// The HDF5 file to read
    pub file: PathBuf,
    /// Follow external links, external storage and virtual sources into FOLDER too, not only within the file's own
    #[arg(long, value_name = "FOLDER")]
    allow_folder: Vec<PathBuf>,
}

impl Input {
    pub fn open(&self) -> h5matrix::Result<File> {
        File::open_with(&self.file, &self.allow_folder.iter().fold(OpenOptions::default(), OpenOptions::allow_folder))
    }
}
