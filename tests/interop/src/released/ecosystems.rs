//! Files for AnnData, MATLAB and netCDF.

use std::path::Path;

use h5matrix::ndarray::{Array1, Ix1, s};
use h5matrix::{Column, Convention, File, Matrix, Result, TableBlock, WriteOptions, Writer};

use super::tables::frame;
use super::{cells, names};

/// Marks a missing value of the netCDF variable. No cell has it.
const FILL: f64 = -1.0;

fn times() -> Array1<f64> {
    Array1::range(0.0, 12.0, 1.0)
}

pub fn write(folder: &Path) -> Result<()> {
    let (x, plain) = (cells(), WriteOptions::default());
    let csr = File::open(folder.join("forms.h5"))?.matrix("csr")?.read_csr::<f64>()?;
    let var = TableBlock::new([("length", Column::from(vec![7u32; 10]))])?.with_index("_index", names("c", 10))?;

    let mut out = Writer::create(folder.join("cells.h5ad"))?;
    let mut data = out.create_anndata("/", [12, 10], Some(&frame(0..12)?), Some(&var), &plain)?;
    data.write_csr("X", &csr, &plain)?;
    data.write_text("uns/title", "cells", &plain)?;
    out.checkpoint_without_sync()?;
    out.anndata("/")?.write("layers/dense", &x, &plain)?;
    out.add_column("var", "is_kept", &vec![true; 10].into(), &plain)?;
    out.commit_without_sync()?;

    let mut out = Writer::create(folder.join("variables.mat"))?;
    let mut variables = out.matlab()?;
    variables.write("dense", &x, &plain.clone().gzip(1))?;
    variables.write_csr("sparse", &csr, &plain)?;
    variables.write("flags", &x.mapv(|cell| cell > 0.0), &plain)?;
    variables.write("empty", x.slice(s![..0, ..]), &plain)?;
    variables.write_complex("z", &[1.0], &[-2.0], &plain)?;
    variables.write_text("title", "cells")?;
    out.commit_without_sync()?;

    let mut out = Writer::create(folder.join("records.nc"))?;
    let mut netcdf = out.netcdf()?;
    netcdf.dimension("time", None)?;
    netcdf.dimension("place", Some(10))?;
    netcdf.write("time", &["time"], times().slice(s![..7]), &plain.clone().chunks(&[5]))?;
    netcdf.write_strings("place", &["place"], names("c", 10), &plain)?;
    netcdf.write("data", &["time", "place"], x.slice(s![..7, ..]), &plain.chunks(&[5, 10]).gzip(1).fill_value(FILL))?;
    netcdf.attribute("data", "units", "K")?;
    out.checkpoint_without_sync()?;
    out.extend("time")?.append(times().slice(s![7..]))?;
    out.extend("data")?.append(x.slice(s![7.., ..]))?;
    out.commit_without_sync()
}

fn has_cells(file: &File, path: &str, convention: Convention) -> Result<Matrix> {
    let matrix = file.matrix(path)?;
    assert_eq!((matrix.convention(), matrix.read::<f64>()?), (convention, cells()), "{}: {path}", file.name());
    Ok(matrix)
}

pub fn check(folder: &Path) -> Result<()> {
    let file = File::open(folder.join("cells.h5ad"))?;
    for path in ["*", "layers/dense"] {
        let matrix = has_cells(&file, path, Convention::AnnData)?;
        assert_eq!(matrix.row_table()?.unwrap().read()?, frame(0..12)?);
        assert_eq!(matrix.col_names()?, Some(names("c", 10)));
        assert_eq!(matrix.col_annotation_names()?, ["length", "is_kept"]);
    }
    assert_eq!(file.dataset("uns/title")?.read_strings()?, ["cells"]);

    let file = File::open(folder.join("variables.mat"))?;
    assert!(!has_cells(&file, "dense", Convention::Matlab)?.is_sparse());
    assert!(has_cells(&file, "sparse", Convention::Matlab)?.is_sparse());
    assert_eq!(file.matrix("flags")?.read::<bool>()?, cells().mapv(|cell| cell > 0.0));
    assert_eq!(file.matrix("empty")?.read::<f64>()?.dim(), (0, 10));

    let file = File::open(folder.join("records.nc"))?;
    assert_eq!(has_cells(&file, "data", Convention::NetCdf)?.col_names()?, Some(names("c", 10)));
    let variable = file.variable("data")?;
    let dimensions = Vec::from_iter(variable.dimensions().into_iter().map(|it| (it.name, it.length, it.is_unlimited)));
    assert_eq!(dimensions, [("time".into(), 12, true), ("place".into(), 10, false)]);
    assert_eq!(variable.coordinates("time")?.unwrap().read::<f64, Ix1>()?, times());
    assert_eq!(variable.dataset().attribute("_FillValue")?.read::<f64, Ix1>()?[0], FILL);
    Ok(())
}
