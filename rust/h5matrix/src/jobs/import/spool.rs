//! A temporary file without a name, for values that come in another order than they are written in.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::storage::temporary_file;

pub(super) struct Spool {
    pub file: File,
    pub length: u64,
}

impl Spool {
    pub(super) fn beside(out: &Path) -> Result<Self> {
        let folder = out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let file = temporary_file(folder).map_err(in_spool)?;
        Ok(Self { file, length: 0 })
    }

    /// Nothing may have been read yet.
    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len() as u64;
        self.file.write_all(bytes).map_err(in_spool)
    }
}

pub(super) fn in_spool(error: io::Error) -> Error {
    Error::from(error).within("the temporary file")
}
