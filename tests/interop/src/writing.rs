//! We write seeded shapes, types and storage in every way there is; libhdf5, old and new, judges the files.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use h5matrix::ndarray::{Array1, Array2, ArrayD, Axis, Slice, array};
use h5matrix::{Element, ElementType, ErrorKind, WriteOptions, Writer};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde_json::json;

use crate::libhdf5::Libhdf5;
use crate::random::{Random, wide};

fn write_one<T: Element>(random: &mut Random, libhdf5: &mut Libhdf5, out: &mut Writer, path: &str, cast: fn(f64) -> T) {
    let shape = random.shape();
    let mut values = random.layout(&shape, cast(1.0));
    values.assign(&random.values(&shape).mapv(cast));
    let (mut options, mut storage) = (WriteOptions::default().threads(random.between(0, 4)), json!({}));
    if random.chance(0.6) && !values.is_empty() && !shape.is_empty() {
        if random.chance(0.7) {
            let chunks = random.chunks(&shape);
            (options, storage["chunks"]) = (options.chunks(&wide(&chunks)), json!(chunks));
        }
        if random.chance(0.6) {
            (options, storage["compression_opts"]) = (options.gzip(1), json!(1));
        }
        if random.chance(0.4) {
            (options, storage["shuffle"]) = (options.shuffle(), json!(true));
        }
        if random.chance(0.3) {
            (options, storage["fletcher32"]) = (options.fletcher32(), json!(true));
        }
    }

    match random.between(0, if shape.is_empty() { 1 } else { 3 }) {
        0 => out.write(path, &values, &options).unwrap(),
        1 => write_tiles(random, out, path, &mut values, &options, cast(0.0)),
        way => {
            let declared = (way == 3).then_some(shape[0] as u64);
            let mut rows = out.stream(path, declared, &wide(&shape[1..]), &options).unwrap();
            while rows.rows() < shape[0] as u64 {
                let start = rows.rows() as usize;
                let most = if random.chance(0.2) { shape[0] } else { shape[0] / 20 + 1 };
                let end = shape[0].min(start + random.between(0, most));
                rows.append(values.slice_axis(Axis(0), Slice::from(start..end))).unwrap();
            }
        }
    }
    libhdf5.add("out.h5", path, values.view(), json!({"storage": storage}));
}

/// Gives the tiles shuffled and from several threads, on the grid of the chunks or off it. Some are left out, and
/// become `zero` in `values`.
fn write_tiles<T: Element>(
    random: &mut Random,
    out: &mut Writer,
    path: &str,
    values: &mut ArrayD<T>,
    options: &WriteOptions,
    zero: T,
) {
    let tiles = out.tiles(path, &wide(values.shape()), options).unwrap();
    let size: Vec<usize> = match tiles.chunk_shape() {
        Some(chunks) if random.between(0, 1) == 0 => {
            chunks.iter().map(|&chunk| chunk as usize * random.between(1, 3)).collect()
        }
        _ => random.chunks(values.shape()),
    };
    let grid: Vec<usize> = values.shape().iter().zip(&size).map(|(extent, size)| extent.div_ceil(*size)).collect();
    let mut corners: Vec<Vec<usize>> = h5matrix::ndarray::indices(grid)
        .into_iter()
        .map(|at| (0..size.len()).map(|axis| at[axis] * size[axis]).collect())
        .collect();
    corners.shuffle(&mut random.0);
    let tile =
        |corner: &[usize], axis: usize, extent: usize| Slice::from(corner[axis]..extent.min(corner[axis] + size[axis]));
    for corner in corners.split_off(corners.len() - corners.len() / 5) {
        values.slice_each_axis_mut(|axis| tile(&corner, axis.axis.0, axis.len)).fill(zero);
    }
    corners.par_iter().for_each(|corner| {
        tiles.write(&wide(corner), values.slice_each_axis(|axis| tile(corner, axis.axis.0, axis.len))).unwrap()
    });
}

#[test]
fn libhdf5_reads_every_type_shape_and_storage() {
    let (mut random, mut libhdf5) = (Random::new(1), Libhdf5::new());
    let mut out = Writer::create(libhdf5.path("out.h5")).unwrap();
    for round in 0..24 {
        macro_rules! each_type {
            ($($type:ty),*) => {$(
                write_one(&mut random, &mut libhdf5, &mut out, &format!("/größe/{round}/{}", stringify!($type)), |value| value as $type);
            )*};
        }
        each_type!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
        write_one(&mut random, &mut libhdf5, &mut out, &format!("flags{round}"), |value| value > 30.0);
    }
    out.commit().unwrap();
    libhdf5.judge();
}

#[test]
fn deep_trees_special_values_and_long_streams_are_read_by_libhdf5() {
    let mut libhdf5 = Libhdf5::new();
    let (mut out, plain) = (Writer::create(libhdf5.path("out.h5")).unwrap(), WriteOptions::default());
    for member in 0..9000 {
        out.write(&format!("/wide/m{member}"), &[member], &plain).unwrap();
        if member % 500 == 499 {
            libhdf5.add("out.h5", &format!("/wide/m{member}"), array![member].view(), json!({}));
        }
    }
    let many = Array2::from_shape_fn((150, 70), |(row, col)| (row * 70 + col) as u16);
    out.write("/chunks", &many, &plain.clone().chunks(&[1, 2])).unwrap();
    libhdf5.add("out.h5", "/chunks", many.view(), json!({}));
    let special = array![f64::from_bits(0x7FF4_0000_0000_0123), -0.0, f64::NEG_INFINITY, 5e-324];
    out.write("/special", &special, &plain.clone().shuffle().gzip(9)).unwrap();
    libhdf5.add("out.h5", "/special", special.view(), json!({}));
    out.write("/narrowed", &array![1.0, -2.0], &plain.clone().stored_as(ElementType::Int8)).unwrap();
    libhdf5.add("out.h5", "/narrowed", array![1i8, -2].view(), json!({}));

    let x = Array2::from_shape_fn((30_000, 100), |(row, col)| (row ^ col) as f64);
    let (mut features, mut labels) =
        (out.stream("/X", None, &[100], &plain.clone().gzip(1)).unwrap(), out.stream("/y", None, &[], &plain).unwrap());
    for batch in x.axis_chunks_iter(Axis(0), 777) {
        features.append(batch).unwrap();
        labels.append(batch.column(0)).unwrap();
    }
    libhdf5.add("out.h5", "/X", x.view(), json!({"storage": {"maxshape": [null, 100]}}));
    libhdf5.add("out.h5", "/y", x.column(0), json!({"storage": {"chunks": [30_000]}}));
    out.commit().unwrap();
    libhdf5.judge();
}

#[test]
fn the_same_calls_give_the_same_bytes_on_any_number_of_threads() {
    let (libhdf5, values) = (Libhdf5::new(), Random::new(2).values(&[2000, 300]));
    let files = [1, 4].map(|threads| {
        let mut out = Writer::create(libhdf5.path("out.h5")).unwrap();
        out.write("/x", &values, &WriteOptions::default().chunks(&[50, 100]).gzip(4).threads(threads)).unwrap();
        out.commit_without_sync().unwrap();
        fs::read(libhdf5.path("out.h5")).unwrap()
    });
    assert!(files[0] == files[1]);
}

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        WARNINGS.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

/// Starts to record warnings, and gives what counts those that name the file.
pub(crate) fn count_warnings(path: &Path) -> impl Fn() -> usize {
    // Another test may have set the same logger.
    let _ = log::set_logger(&Recorder);
    log::set_max_level(log::LevelFilter::Warn);
    move || WARNINGS.lock().unwrap().iter().filter(|warning| warning.contains(path.to_str().unwrap())).count()
}

#[test]
fn without_a_commit_nothing_changes_and_only_a_drop_warns() {
    let libhdf5 = Libhdf5::new();
    let path = libhdf5.path("kept.h5");
    fs::write(&path, "old").unwrap();
    let started = || {
        let mut out = Writer::create(&path).unwrap();
        let rows =
            out.stream::<f64>("/x", Some(3), &[], &WriteOptions::default().stored_as(ElementType::UInt8)).unwrap();
        (out, rows)
    };
    let warnings = count_warnings(&path);

    let (out, mut rows) = started();
    out.abort();
    assert_eq!(rows.append(&[1.0]).unwrap_err().kind(), ErrorKind::Closed);
    let (out, mut rows) = started();
    rows.append(&[1.0, 2.0]).unwrap();
    assert_eq!(out.commit().unwrap_err().reason(), "only 2 of the 3 rows were given");
    let (out, mut rows) = started();
    assert_eq!(rows.append(&Array1::from_elem(3, 0.5)).unwrap_err().kind(), ErrorKind::Conversion);
    assert_eq!(out.commit().unwrap_err().reason(), "only 0 of the 3 rows were given");
    drop(Writer::create(&path).unwrap());
    assert_eq!(warnings(), 0);
    drop(started());
    assert_eq!(warnings(), 1);

    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(libhdf5.folder()).unwrap().count(), 1, "a temporary file is left");
}

#[cfg(unix)]
#[test]
fn replacing_keeps_permissions_and_follows_a_symbolic_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mut libhdf5 = Libhdf5::new();
    let (real, link) = (libhdf5.path("real.h5"), libhdf5.path("link.h5"));
    fs::write(&real, "old").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.h5", &link).unwrap();
    let mut out = Writer::create(&link).unwrap();
    out.write("/x", &[7u8], &WriteOptions::default()).unwrap();
    out.commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    libhdf5.add("real.h5", "/x", array![7u8].view(), json!({}));
    libhdf5.judge();
}
