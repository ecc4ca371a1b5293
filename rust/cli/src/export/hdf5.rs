//! A new HDF5 file with the matrix at `/data`.

use std::io::Write;
use std::path::Path;

use h5matrix::{File, Matrix, WriteOptions, Writer};

use super::guard::Guard;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Options for .h5 output")]
pub(super) struct Storage {
    /// Compress with deflate at level N, from 0 to 9
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=9))]
    gzip: Option<u32>,
    /// Shuffle bytes before compressing
    #[arg(long)]
    shuffle: bool,
    /// Compress, in the narrowest type that holds every value exactly, and print that type
    #[arg(long)]
    pack: bool,
    /// Store only the non-zeros, as AnnData does
    #[arg(long)]
    sparse: bool,
}

impl Storage {
    fn options(&self) -> WriteOptions {
        let options = self.gzip.into_iter().fold(WriteOptions::default(), WriteOptions::gzip);
        let options = if self.shuffle { options.shuffle() } else { options };
        let options = if self.pack { options.pack() } else { options };
        if self.sparse { options.sparse() } else { options }
    }
}

pub(super) fn write(matrix: &Matrix, path: &Path, storage: &Storage, guard: &Guard<'_>) -> h5matrix::Result<()> {
    let mut out = Writer::create(path)?;
    if let Err(error) = out.write_matrix("/data", matrix, &storage.options()).and_then(|()| guard.check()) {
        out.abort();
        return Err(error);
    }
    out.commit()
}

/// Says what packing chose, since arithmetic in other programs may overflow in it.
pub(super) fn report(path: &Path, storage: &Storage) -> anyhow::Result<()> {
    if storage.pack {
        let values = File::open(path)?.dataset(if storage.sparse { "/data/data" } else { "/data" })?;
        let (path, datatype) = (values.path(), values.datatype());
        let kind = datatype.number().and_then(|number| number.element_type());
        writeln!(
            std::io::stdout(),
            "{path} is stored as {}",
            kind.map_or(datatype.to_string(), |kind| format!("{kind} ({datatype})"))
        )?;
    }
    Ok(())
}
