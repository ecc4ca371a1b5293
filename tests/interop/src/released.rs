//! Files that a release wrote, in every storage form, must open in all later ones.
//!
//! With `H5MATRIX_RELEASE_FILES=FOLDER`, the files of this version are left there, for `tests/released/VERSION`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use h5matrix::h5::*;
use h5matrix::ndarray::{Array2, Ix0, Ix1, Ix3, s};
use h5matrix::{ElementType, File, Result, WriteOptions, Writer};

/// Mostly zeros, and exact in every type.
fn cells() -> Array2<f64> {
    Array2::from_shape_fn((12, 10), |(row, col)| if (row + 2 * col) % 3 == 0 { (row * 10 + col) as f64 } else { 0.0 })
}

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

fn write_all(folder: &Path) -> Result<()> {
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
    join(&source, &chunked, &folder.join("joined.h5"))
}

/// As the Spark connector does, with all of `source` as the only part.
fn join(source: &File, options: &WriteOptions, path: &Path) -> Result<()> {
    let (head, tail, part) =
        (tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?, fs::read(source.name())?);
    let mut out = h5matrix::internal::create_joined(
        "joined.h5",
        head.reopen()?,
        part.len() as u64,
        tail.reopen()?,
        &env::temp_dir(),
    )?;
    let tiles = h5matrix::engine::DatasetWriter::for_tiles(&mut out, "data", ElementType::Float64, &[12, 10], options)?;
    h5matrix::internal::adopt(&tiles, &source.dataset("tiled")?, 0)?;
    out.commit()?;
    Ok(fs::write(path, [fs::read(head)?, part, fs::read(tail)?].concat())?)
}

fn check_all(folder: &Path) -> Result<()> {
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

#[test]
fn the_files_of_every_release_open() -> Result<()> {
    let releases = Vec::from_iter(fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../released"))?);
    let folders = releases.into_iter().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    assert!(folders.map(|folder| check_all(&folder).unwrap()).count() > 0);
    Ok(())
}

#[test]
fn this_version_writes_the_same_forms() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let folder = env::var_os("H5MATRIX_RELEASE_FILES").map_or(temporary.path().into(), PathBuf::from);
    fs::create_dir_all(&folder)?;
    write_all(&folder).and_then(|()| check_all(&folder))
}
