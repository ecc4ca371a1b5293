//! What importing and repacking write.

use std::path::Path;

use h5matrix::{DiffOptions, File, ImportOptions, RepackOptions, Result, WriteOptions, diff, import_from, repack};

use super::{cells, names};

pub fn write(folder: &Path) -> Result<()> {
    let (x, path) = (cells(), folder.join("imported.h5"));
    let line = |row: usize| format!("r{row},{}\n", x.row(row).map(f64::to_string).to_vec().join(","));
    let text = format!("id,{}\n{}", names("c", 10).join(","), String::from_iter((0..12).map(line)));
    for (name, storage) in [("dense", WriteOptions::default()), ("sparse", WriteOptions::default().sparse())] {
        import_from("in.csv", text.as_bytes(), &path, name, &ImportOptions::default().storage(storage.gzip(1)))?;
    }
    let options = RepackOptions::default().storage(WriteOptions::default().chunks(&[4, 5]).shuffle().gzip(4));
    repack(&File::open(folder.join("records.nc"))?, folder.join("repacked.nc"), &options).map(drop)
}

pub fn check(folder: &Path) -> Result<()> {
    let file = File::open(folder.join("imported.h5"))?;
    for name in ["dense", "sparse"] {
        let matrix = file.matrix(name)?;
        assert_eq!((matrix.read::<f64>()?, matrix.is_sparse()), (cells(), name == "sparse"));
        assert_eq!((matrix.row_names()?, matrix.col_names()?), (Some(names("r", 12)), Some(names("c", 10))));
    }
    let (original, repacked) = (File::open(folder.join("records.nc"))?, File::open(folder.join("repacked.nc"))?);
    assert_eq!(diff(&original.root(), &repacked.root(), &DiffOptions::default())?, []);
    assert_eq!(repacked.dataset("data")?.chunk_shape(), Some(&[4, 5][..]));
    Ok(())
}
