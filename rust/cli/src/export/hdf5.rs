//! A new HDF5 file with the matrix at `/data`, or as AnnData, MATLAB or netCDF keep one.

use std::io::Write;
use std::path::Path;

use h5matrix::{File, Matrix, WriteOptions, Writer};

use super::format::{Container, Format};
use super::guard::Guard;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Options for .h5, .h5ad, .mat and .nc")]
pub(super) struct Storage {
    /// Compress with deflate at level N, from 0 to 9
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=9))]
    gzip: Option<u32>,
    /// Shuffle bytes before compressing
    #[arg(long)]
    shuffle: bool,
    /// Compress, in the narrowest type that holds every value exactly, and print that type (only .h5)
    #[arg(long)]
    pack: bool,
    /// Store only the non-zeros (not .nc)
    #[arg(long)]
    sparse: bool,
}

impl Storage {
    /// Why these options do not suit the format, if they do not.
    pub(super) fn objection(&self, format: Format) -> Option<&'static str> {
        match format {
            Format::Flat(_) if *self != Self::default() => {
                Some("--gzip, --shuffle, --pack and --sparse do not apply to .npy, .csv and .mtx")
            }
            Format::Hdf5(container) if self.pack && container != Container::Plain => {
                Some("--pack needs an OUT that ends in .h5; use --gzip and --type")
            }
            Format::Hdf5(Container::NetCdf) if self.sparse => Some("--sparse does not apply to .nc"),
            _ => None,
        }
    }

    pub(super) fn options(&self) -> WriteOptions {
        let options = self.gzip.into_iter().fold(WriteOptions::default(), WriteOptions::gzip);
        let options = if self.shuffle { options.shuffle() } else { options };
        let options = if self.pack { options.pack() } else { options };
        if self.sparse { options.sparse() } else { options }
    }
}

pub(super) fn write(
    matrix: &Matrix,
    path: &Path,
    container: Container,
    options: &WriteOptions,
    guard: &Guard<'_>,
) -> h5matrix::Result<()> {
    let mut out = Writer::create(path)?;
    let written = match container {
        Container::Plain => out.write_matrix("/data", matrix, options),
        Container::AnnData => out.write_anndata("/", matrix, options),
        Container::Matlab => out.matlab().and_then(|mut file| file.write_matrix("data", matrix, options)),
        Container::NetCdf => out.netcdf().and_then(|mut file| file.write_matrix("data", matrix, options)),
    };
    if let Err(error) = written.and_then(|()| guard.check()) {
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
