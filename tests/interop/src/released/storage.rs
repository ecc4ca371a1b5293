//! The storage forms of a matrix, and the other objects of a plain file.

use std::fs;
use std::path::Path;

use h5matrix::engine::DatasetWriter;
use h5matrix::h5::*;
use h5matrix::ndarray::{Ix0, Ix1, Ix3, s};
use h5matrix::{ElementType, File, Result, WriteOptions, Writer, internal};

use super::{cells, join};

fn forms() -> Vec<(String, WriteOptions)> {
    use ElementType::*;
    let (plain, chunked) = (WriteOptions::default, || WriteOptions::default().chunks(&[5, 4]));
    let named = [
        ("contiguous", plain()),
        ("chunked", chunked()),
        ("gzip", chunked().shuffle().gzip(4).fletcher32()),
        ("lz4", chunked().lz4()),
        ("zstd", chunked().zstd(3)),
        ("extensible", plain().max_shape(&[None, Some(20)]).gzip(1)),
        ("packed", plain().pack()),
        ("csr", plain().sparse()),
        ("csr_packed", plain().sparse().pack()),
    ];
    let typed = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32]
        .map(|kind| (kind.to_string(), plain().stored_as(kind)));
    named.into_iter().map(|(name, options)| (name.into(), options)).chain(typed).collect()
}

pub fn write(folder: &Path) -> Result<()> {
    let (x, plain, chunked) = (cells(), WriteOptions::default(), WriteOptions::default().chunks(&[6, 10]).gzip(1));
    let mut out = Writer::create(folder.join("forms.h5"))?;
    forms().iter().try_for_each(|(name, options)| out.write(name, &x, options))?;
    out.stream("streamed", None, &[10], &chunked)?.append(&x)?;
    out.stream("declared", Some(12), &[10], &plain)?.append(&x)?;
    out.tiles("tiled", &[12, 10], &chunked)?.write(&[0, 0], &x)?;
    out.commit()?;
    let source = File::open(folder.join("forms.h5"))?;

    let mut out = Writer::create(folder.join("objects.h5"))?;
    out.write("cube", &x.to_shape((12, 2, 5)).unwrap(), &plain)?;
    out.write("scalar", &h5matrix::ndarray::arr0(2.5), &plain)?;
    out.write("flags", &[true, false], &plain)?;
    out.write("no_rows", x.slice(s![..0, ..]), &plain)?;
    out.tiles("holes", &[12, 10], &chunked)?.write(&[6, 0], x.slice(s![6.., ..]))?;
    out.write_strings("names", ["größe", ""], &plain)?;
    out.attribute("cube", "unit", "m")?;
    out.attribute("cube", "long", h5matrix::ndarray::Array1::<u8>::from_elem(66_000, 7))?;
    out.group("a/empty")?;
    out.soft_link("a/link", "/cube")?;
    out.commit()?;

    let mut out = Writer::create(folder.join("added.h5"))?;
    out.write_csc("csc", &source.matrix("csr")?.read_csc::<f64>()?, &plain.clone().sparse())?;
    out.commit()?;
    let mut out = Writer::append(folder.join("added.h5"))?;
    out.copy(&source.object("gzip")?, "group/copied")?;
    out.commit()?;

    for (name, most_rows) in [("h5_calls.h5", 12), ("h5_calls_unlimited.h5", -1)] {
        let mut root = H5Screate(folder.join(name), 12, 10)?;
        H5Dcreate(&mut root, most_rows, 10, "data")?;
        H5WriteHeaders(&mut root)?;
        H5Dwrite(&mut root, x.view())?;
        H5Fclose(root)?;
    }

    // As the Spark connector does, with all of `source` as the only part.
    join(&folder.join("joined.h5"), &fs::read(source.name())?, |out| {
        let tiles = DatasetWriter::for_tiles(out, "data", ElementType::Float64, &[12, 10], &chunked)?;
        internal::adopt(&tiles, &source.dataset("tiled")?, 0)
    })
}

pub fn check(folder: &Path) -> Result<()> {
    let x = cells();
    for (name, count) in [("forms", 21), ("added", 2), ("h5_calls", 1), ("h5_calls_unlimited", 1), ("joined", 1)] {
        let matrices = File::open(folder.join(name).with_extension("h5"))?.matrices();
        assert_eq!(matrices.len(), count, "{name}");
        for (path, matrix) in matrices {
            assert_eq!(matrix?.read::<f64>()?, x, "{name}: {path}");
        }
    }
    let file = File::open(folder.join("objects.h5"))?;
    let (cube, mut holes) = (file.dataset("a/link")?, x.clone());
    holes.slice_mut(s![..6, ..]).fill(0.0);
    assert_eq!(cube.read::<f64, Ix3>()?, x.to_shape((12, 2, 5)).unwrap());
    assert_eq!(cube.attribute("unit")?.read_strings()?, ["m"]);
    assert_eq!(cube.attribute("long")?.read::<u8, Ix1>()?.to_vec(), [7; 66_000]);
    assert_eq!(file.dataset("scalar")?.read::<f64, Ix0>()?[()], 2.5);
    assert_eq!(file.dataset("flags")?.read::<bool, Ix1>()?.to_vec(), [true, false]);
    assert_eq!(file.dataset("no_rows")?.shape(), [0, 10]);
    assert_eq!(file.matrix("holes")?.read::<f64>()?, holes);
    assert_eq!(file.dataset("names")?.read_strings()?, ["größe", ""]);
    assert!(file.group("a/empty")?.links()?.is_empty());
    Ok(())
}
