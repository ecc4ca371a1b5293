//! A new HDF5 file with the matrix at `/data`, or as AnnData, MATLAB or netCDF keep one.

use std::io::Write;
use std::path::Path;

use h5matrix::{File, Matrix, WriteOptions, Writer};

use super::format::{Container, Format};
use super::guard::Guard;
use crate::storage::Storage;

#[derive(clap::Args, Default, PartialEq)]
pub(super) struct Layout {
    #[command(flatten)]
    pub storage: Storage,
    /// Compress, in the narrowest type that holds every value exactly, and print that type (only .h5)
    ///
    /// Other programs see that type: netCDF4 masks 65535 in uint16, and R's rhdf5 reads uint8 as raw bytes.
    #[arg(long, help_heading = "Storage")]
    pack: bool,
    /// Store only the non-zeros (.h5, .h5ad and .mat)
    #[arg(long, help_heading = "Storage")]
    sparse: bool,
}

impl Layout {
    /// Why these options do not suit the format, if they do not. `takes_gzip` says whether a flat format is compressed.
    pub(super) fn objection(&self, format: Format, takes_gzip: bool) -> Option<&'static str> {
        let storage = Storage { gzip: self.storage.gzip.filter(|_| takes_gzip), ..Storage::default() };
        match format {
            Format::Flat(_) if *self != Self { storage, ..Self::default() } => Some(
                "the options for storage do not apply to .csv, .tsv, .npy and .mtx; to compress one, add .gz to OUT",
            ),
            Format::Hdf5(container) if self.pack && container != Container::Plain => {
                Some("--pack needs an OUT that ends in .h5; use --gzip and --type")
            }
            Format::Hdf5(Container::NetCdf) if self.sparse => Some("--sparse does not apply to .nc"),
            _ => None,
        }
    }

    pub(super) fn options(&self) -> WriteOptions {
        let options = self.storage.options();
        let options = if self.pack { options.pack() } else { options };
        if self.sparse { options.sparse() } else { options }
    }
}

pub(super) fn write(
    matrix: &Matrix,
    mut out: Writer,
    container: Container,
    options: &WriteOptions,
    guard: &Guard<'_>,
) -> h5matrix::Result<()> {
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
pub(super) fn report(path: &Path, layout: &Layout) -> anyhow::Result<()> {
    if layout.pack {
        let values = File::open(path)?.dataset(if layout.sparse { "/data/data" } else { "/data" })?;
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
