//! MAT files, which `tests/judge_matlab.py` has three readers load.

use std::fs;
use std::path::Path;

use h5matrix::ndarray::{Array, Array2, Array3, arr0, array};
use h5matrix::{ElementType, ErrorKind, File, Result, WriteOptions, Writer};

use crate::python;

fn write_variables(path: &Path, source: &File) -> Result<()> {
    let (mut out, plain) = (Writer::create(path)?, &WriteOptions::default());
    let (mut mat, packed) = (out.matlab()?, &WriteOptions::default().shuffle().gzip(4).fletcher32());
    let grid = array![[0i32, 1, 2], [3, 4, 5]];
    macro_rules! write_as {
        ($($name:literal $type:ty),*) => {$(mat.write($name, &grid.mapv(|value| value as $type), plain)?;)*};
    }
    write_as!("float64" f64, "float32" f32, "int8" i8, "int16" i16, "int64" i64);
    write_as!("uint8" u8, "uint16" u16, "uint32" u32, "uint64" u64);
    mat.write("/int32", &grid, packed)?;
    mat.write("logical", &grid.mapv(|value| value % 2 == 1), plain)?;
    mat.write("made_logical", &(&grid % 2), &plain.clone().stored_as(ElementType::Bool))?;
    mat.write("made_single", &grid, &plain.clone().stored_as(ElementType::Float32))?;
    mat.write("scalar", &arr0(2.5), packed)?;
    mat.write("vector", &[1, 2, 3], &plain.clone().chunks(&[2]))?;
    let cube = Array::range(0.0, 24.0, 1.0).into_shape_with_order((2, 3, 4)).unwrap();
    mat.write("cube", &cube, &packed.clone().chunks(&[1, 2, 3]))?;
    mat.write("flat_cube", grid.view().into_shape_with_order((2, 3, 1)).unwrap(), plain)?;
    mat.write("empty", &Array2::<f32>::zeros((0, 3)), packed)?;
    mat.write("empty_cube", &Array3::<i16>::zeros((2, 0, 4)), plain)?;
    mat.write("empty_logical", &Array2::from_elem((0, 0), false), plain)?;
    mat.write_complex("complex", &cube, &-&cube, &packed.clone().chunks(&[2, 2, 3]))?;
    mat.write_complex("complex_single", &grid, &(&grid + 1), &plain.clone().stored_as(ElementType::Float32))?;
    mat.write_complex("complex_scalar", &arr0(1.0), &arr0(-2.0), plain)?;
    mat.write_text("text", "Größe: 5 µm")?;
    mat.write_text("beyond_bmp", "a\u{1F600}b")?;
    mat.write_text("no_text", "")?;

    let (dense, holes) = (source.matrix("dense")?, source.matrix("holes")?);
    mat.write_matrix("streamed", &dense, packed)?;
    mat.write_matrix("streamed_logical", &source.matrix("flags")?, plain)?;
    mat.write_matrix("no_rows", &dense.slice(0..0, ..)?, plain)?;
    mat.write_matrix("streamed_sparse", &holes, packed)?;
    mat.write_csr("from_csr", &holes.read_csr::<f32>()?, plain)?;
    mat.write_csc("from_csc", &holes.read_csc::<f64>()?, packed)?;
    mat.write("from_dense", &holes.read::<f64>()?, &plain.clone().sparse())?;
    mat.write("sparse_logical", &holes.read::<f64>()?.mapv(|value| value != 0.0), &plain.clone().sparse())?;
    mat.write("sparse_zeros", &Array2::<f64>::zeros((3, 2)), &plain.clone().sparse())?;
    mat.write_matrix("sparse_no_rows", &holes.slice(0..0, ..)?, packed)?;
    mat.write_csr("sparse_no_cols", &holes.slice(.., 0..0)?.read_csr::<f64>()?, packed)?;
    mat.write("sparse_false", &Array2::from_elem((3, 2), false), &plain.clone().sparse())?;
    mat.write_csr("replaced", &holes.read_csr::<f64>()?, plain)?;
    out.commit_without_sync()?;

    let mut out = Writer::open(path)?;
    out.matlab()?.write("replaced", &[1.0], &plain.clone().replace())?;
    out.checkpoint_without_sync()?;
    out.matlab()?.write("added", &[7u8], plain)?;
    out.commit_without_sync()
}

#[test]
fn other_readers_load_every_kind_of_variable() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, path, again] = ["source.h5", "out.mat", "again.mat"].map(|name| folder.path().join(name));
    let (mut out, plain) = (Writer::create(&source)?, WriteOptions::default());
    out.write("dense", &Array2::<i16>::from_shape_fn((30, 20), |(row, col)| (20 * row + col) as i16 % 7), &plain)?;
    out.write("flags", &array![[false, true, false], [true, false, true]], &plain)?;
    out.write("holes", &array![[0.0f32, 1.5, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0], [-2.0, 3.0, 0.0, 0.0]], &plain.sparse())?;
    out.commit_without_sync()?;
    let source = File::open(&source)?;
    write_variables(&path, &source)?;
    python::run("judge_matlab.py", &path);

    write_variables(&again, &source)?;
    assert!(fs::read(&path)? == fs::read(&again)?, "the same calls give the same bytes");
    let file = File::open(&path)?;
    assert_eq!(file.matrix("streamed")?.read::<i16>()?, source.matrix("dense")?.read::<i16>()?);
    assert_eq!(file.matrix("from_csr")?.read_csr::<f32>()?, source.matrix("holes")?.read_csr()?);
    assert_eq!(file.matrix("sparse_logical")?.element_type(), ElementType::Bool);
    assert_eq!(file.dataset("cube")?.chunk_shape(), Some(&[3, 2, 1][..]));
    Ok(())
}

#[test]
fn files_of_other_writers_gain_variables() -> Result<()> {
    let (folder, plain) = (tempfile::tempdir()?, WriteOptions::default());
    for writer in ["hdf5storage.mat", "matio.mat"] {
        let path = folder.path().join(writer);
        python::run("judge_matlab.py", &path);
        // matio may be missing.
        if path.exists() {
            let mut out = Writer::open(&path)?;
            let mut mat = out.matlab()?;
            mat.write("replaced", &array![[0.0, 2.0]], &plain.clone().sparse().replace())?;
            mat.write("added", &[7u8], &plain.clone().gzip(1))?;
            mat.write_text("text", "new")?;
            out.commit_without_sync()?;
            python::run("judge_matlab.py", &path);
        }
    }
    Ok(())
}

#[test]
fn what_matlab_would_not_take_is_refused_and_adds_nothing() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, plain) = (folder.path().join("out.mat"), WriteOptions::default);
    let mut out = Writer::create(&path)?;
    let mut mat = out.matlab()?;
    for name in ["", "1a", "_a", "a b", "a/b", "é", "#refs#", "end", "for", &"a".repeat(64)] {
        assert_eq!(mat.write(name, &[1.0], &plain()).unwrap_err().kind(), ErrorKind::InvalidArgument, "{name}");
    }
    let sparse_single = plain().sparse().stored_as(ElementType::Float32);
    for options in [plain().lz4(), plain().zstd(3), plain().pack(), plain().max_shape(&[None]), sparse_single] {
        let error = mat.write("a", &[1.0], &options).unwrap_err();
        assert!(error.to_string().contains("out.mat: /a: ") && error.kind() == ErrorKind::InvalidArgument, "{error}");
    }
    for options in [plain(), plain().sparse()] {
        let error = mat.write("a", &[0, 2], &options.stored_as(ElementType::Bool)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Conversion);
    }
    assert!(mat.write("a", &Array3::<f64>::ones((2, 2, 2)), &plain().sparse()).is_err());
    let complex = [
        mat.write_complex("a", &[1.0][..], &[1.0, 2.0][..], &plain()),
        mat.write_complex("a", &[true], &[false], &plain()),
        mat.write_complex("a", &[1.0], &[1.0], &plain().sparse()),
    ];
    complex.into_iter().for_each(|outcome| assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument));
    let too_wide = mat.write_complex("a", &[1], &[300], &plain().stored_as(ElementType::Int8));
    assert_eq!(too_wide.unwrap_err().kind(), ErrorKind::Conversion);
    mat.write(&"a".repeat(63), &[1.0], &plain())?;
    assert_eq!(mat.write_text(&"a".repeat(63), "taken").unwrap_err().kind(), ErrorKind::AlreadyExists);
    out.commit_without_sync()?;
    assert_eq!(File::open(&path)?.root().links()?.len(), 1);

    let mut out = Writer::create(&path)?;
    out.write("plain", &[1.0], &plain())?;
    assert!(out.matlab().unwrap_err().to_string().contains("lacks MATLAB's header"));
    out.commit_without_sync()?;
    assert!(Writer::open(&path)?.matlab().is_err());
    Ok(())
}
