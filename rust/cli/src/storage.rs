//! The options that say how datasets are stored.

use clap::value_parser;
use h5matrix::WriteOptions;

#[derive(clap::Args, Default, PartialEq)]
pub struct Storage {
    /// Compress with deflate, which every HDF5 reader has, at level N from 0 to 9
    #[arg(long, value_name = "N", help_heading = "Storage", value_parser = value_parser!(u32).range(0..=9))]
    pub gzip: Option<u32>,
    /// Compress with Zstandard at level N from 1 to 22; libhdf5 needs a plug-in to read it
    #[arg(long, value_name = "N", help_heading = "Storage", value_parser = value_parser!(i32).range(1..=22))]
    #[arg(conflicts_with = "gzip")]
    pub zstd: Option<i32>,
    /// Compress with LZ4, which is the fastest; libhdf5 needs a plug-in to read it
    #[arg(long, help_heading = "Storage", conflicts_with_all = ["gzip", "zstd"])]
    pub lz4: bool,
    /// Shuffle bytes before compressing, which often makes numbers smaller
    #[arg(long, help_heading = "Storage")]
    pub shuffle: bool,
    /// Add a checksum to each chunk
    #[arg(long, help_heading = "Storage")]
    pub fletcher32: bool,
    /// The shape of a chunk, such as 1000x50 or 1000,50
    #[arg(long, value_name = "SHAPE", help_heading = "Storage", value_parser = chunk_shape)]
    pub chunks: Option<Box<[u64]>>,
}

impl Storage {
    pub fn options(&self) -> WriteOptions {
        let options = self.gzip.into_iter().fold(WriteOptions::default(), WriteOptions::gzip);
        let options = self.zstd.into_iter().fold(options, WriteOptions::zstd);
        let options = if self.lz4 { options.lz4() } else { options };
        let options = if self.shuffle { options.shuffle() } else { options };
        let options = if self.fletcher32 { options.fletcher32() } else { options };
        self.chunks.as_deref().into_iter().fold(options, WriteOptions::chunks)
    }
}

fn chunk_shape(text: &str) -> Result<Box<[u64]>, &'static str> {
    let extents = text.split(['x', ',']).map(|extent| extent.trim().parse().ok().filter(|&extent| extent > 0));
    extents.collect::<Option<_>>().ok_or("give a positive number for each axis, as in 1000x50")
}
