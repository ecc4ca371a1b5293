//! A new HDF5 file with the matrix at `/data`.

use std::path::Path;

use h5matrix::{Matrix, WriteOptions, Writer};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Options for .h5 output")]
pub(super) struct Storage {
    /// Compress with deflate at level N, from 0 to 9
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=9))]
    gzip: Option<u32>,
    /// Shuffle bytes before compressing
    #[arg(long)]
    shuffle: bool,
}

impl Storage {
    fn options(&self) -> WriteOptions {
        let options = self.gzip.into_iter().fold(WriteOptions::default(), WriteOptions::gzip);
        if self.shuffle { options.shuffle() } else { options }
    }
}

pub(super) fn write(matrix: &Matrix, path: &Path, storage: &Storage) -> h5matrix::Result<()> {
    let mut out = Writer::create(path)?;
    match fill(&mut out, matrix, storage) {
        Ok(()) => out.commit(),
        Err(error) => {
            out.abort();
            Err(error)
        }
    }
}

fn fill(out: &mut Writer, matrix: &Matrix, storage: &Storage) -> h5matrix::Result<()> {
    let shape = [matrix.rows(), matrix.cols()];
    if shape.contains(&0) {
        return out.tiles::<f64>("/data", &shape, &storage.options()).map(drop);
    }
    let mut rows = out.stream_exact("/data", &shape, &storage.options())?;
    super::for_blocks(matrix, |block| rows.append(block))
}
