//! The names of the conventions. A file is opened with one, and `matrix::conventions` has their rules.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error};

/// Whose rules make a [`Matrix`](crate::Matrix) of what is stored.
///
/// It parses from its name in any case, such as `netcdf`, `r` or `10x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// A dataset of numbers, as it is stored.
    Plain,
    /// A dataset of records, with a column for each number in them.
    Compound,
    /// A matrix, dataframe or column of AnnData.
    AnnData,
    /// The counts of 10x Genomics, features by barcodes.
    TenX,
    /// A BIOM table, observations by samples.
    Biom,
    /// A dense or sparse array of MATLAB 7.3.
    Matlab,
    /// A netCDF-4 variable, masked and scaled.
    NetCdf,
    /// Integers from R, whose NA is NaN.
    R,
    /// The numeric columns of a pandas frame or series.
    Pandas,
    /// A variable that Octave has saved with `-hdf5`.
    Octave,
    /// A matrix or layer of a Loom file, genes by cells.
    Loom,
    /// The contacts of a cooler, bins by bins and not balanced.
    Cooler,
    /// A matrix of an h5Seurat file.
    Seurat,
    /// A SciPy matrix that h5io has written.
    H5io,
    /// Any other group of CSR or CSC arrays, such as those of alabaster, BPCells and NWB.
    SparseGroup,
    /// Weights that Keras has stored as bfloat16.
    Keras,
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Compound => "compound",
            Self::AnnData => "AnnData",
            Self::TenX => "10x",
            Self::Biom => "BIOM",
            Self::Matlab => "MATLAB",
            Self::NetCdf => "netCDF",
            Self::R => "R",
            Self::Pandas => "pandas",
            Self::Octave => "Octave",
            Self::Loom => "Loom",
            Self::Cooler => "cooler",
            Self::Seurat => "h5Seurat",
            Self::H5io => "h5io",
            Self::SparseGroup => "sparse-group",
            Self::Keras => "Keras",
        })
    }
}

impl Convention {
    const ALL: &[Self] = &[
        Self::Plain,
        Self::Compound,
        Self::AnnData,
        Self::TenX,
        Self::Biom,
        Self::Matlab,
        Self::NetCdf,
        Self::R,
        Self::Pandas,
        Self::Octave,
        Self::Loom,
        Self::Cooler,
        Self::Seurat,
        Self::H5io,
        Self::SparseGroup,
        Self::Keras,
    ];

    /// The name as an option takes it.
    pub(crate) fn option_name(self) -> String {
        self.to_string().to_lowercase()
    }
}

impl FromStr for Convention {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|it| it.option_name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|it| it.option_name())).join(", ");
            error!(InvalidArgument, "there is no convention {name:?}; the conventions are {names}")
        })
    }
}
