//! The ways that long runs, noise and neighbouring members take give what the general ones do.

use h5matrix::ndarray::{Array2, ArrayViewMut2, s};
use h5matrix::{ElementType, ErrorKind, File, WriteOptions, Writer};
use rand::Rng;
use serde_json::json;

use crate::libhdf5::Libhdf5;
use crate::random::Random;
use crate::reading::non_zeros;

/// Values with two decimals, and some zeros.
fn readings(rows: usize, cols: usize) -> Array2<f64> {
    let mut random = Random::new(7);
    let mut reading = |col: usize| f64::from(random.0.random_range(0..900) + 50 * col as u32) / 100.0;
    Array2::from_shape_fn((rows, cols), |(row, col)| if (row + col) % 1000 == 0 { 0.0 } else { reading(col) })
}

#[test]
fn libhdf5_reads_long_runs_and_deflated_noise() {
    let (mut libhdf5, values) = (Libhdf5::new(), readings(1501, 701));
    let (plain, floats) = (WriteOptions::default(), values.mapv(|value| value as f32));
    let mut out = Writer::create(libhdf5.path("out.h5")).unwrap();
    let options =
        [("plain", plain.clone()), ("shuffled", plain.clone().shuffle().gzip(4)), ("gzip", plain.clone().gzip(1))];
    for (name, options) in options {
        out.write(name, &values, &options).unwrap();
        libhdf5.add("out.h5", name, values.view(), json!({}));
        out.write(&format!("{name}32"), &values, &options.stored_as(ElementType::Float32)).unwrap();
        libhdf5.add("out.h5", &format!("{name}32"), floats.view(), json!({}));
    }
    let tiles = out.tiles::<f64>("tiles", &[1501, 701], &plain).unwrap();
    tiles.write(&[700, 0], values.slice(s![700.., ..])).unwrap();
    tiles.write(&[0, 0], values.slice(s![..700, ..])).unwrap();
    libhdf5.add("out.h5", "tiles", values.view(), json!({}));
    out.commit().unwrap();
    libhdf5.judge();
}

#[test]
fn a_long_read_is_right_wherever_its_target_lies_in_a_page() {
    let (mut libhdf5, values) = (Libhdf5::new(), readings(300, 701));
    libhdf5.add("in.h5", "/data", values.view(), json!({}));
    libhdf5.write();
    let bytes = std::fs::read(libhdf5.path("in.h5")).unwrap();
    for file in [File::open(libhdf5.path("in.h5")).unwrap(), File::from_bytes("memory", bytes).unwrap()] {
        let mut room = vec![-1.0; values.len() + 512];
        for start in (0..512).step_by(3) {
            let mut target = ArrayViewMut2::from_shape(values.dim(), &mut room[start..][..values.len()]).unwrap();
            assert_eq!(file.matrix("/data").unwrap().read_into(target.view_mut()).unwrap(), non_zeros(&values));
            assert!(target == values);
        }
    }
}

#[test]
fn a_path_means_the_same_whichever_was_looked_up_before() {
    let mut libhdf5 = Libhdf5::new();
    let paths = ["/a/x", "/a/a/x", "/a/a/a/x", "/b/x"];
    for (number, path) in paths.iter().enumerate() {
        libhdf5.add("in.h5", path, Array2::from_elem((1, 1), number as f64).view(), json!({}));
    }
    libhdf5.write();
    let file = File::open(libhdf5.path("in.h5")).unwrap();
    let (root, inner) = (file.root(), file.group("a").unwrap());
    let lookups =
        [(&root, "a/x", 0), (&inner, "a/x", 1), (&inner, "/a/x", 0), (&inner, "a/./a//x", 2), (&root, "/b/x", 3)];
    for (first, second) in lookups.iter().flat_map(|first| lookups.iter().map(move |second| (first, second))) {
        for &(start, path, number) in [first, second] {
            let found = start.dataset(path).unwrap();
            assert_eq!(
                (found.path(), found.as_matrix().unwrap().read::<f64>().unwrap()[[0, 0]]),
                (paths[number], number as f64)
            );
        }
        for absent in ["/a/y", "/a/x/y"] {
            let error = file.dataset(absent).unwrap_err();
            assert_eq!((error.kind(), error.object()), (ErrorKind::NotFound, Some(absent)));
        }
    }
}

#[test]
fn members_of_large_groups_are_found_in_any_order() {
    let mut libhdf5 = Libhdf5::new();
    // Two groups with the same names, each in many nodes. The odd numbers are absent.
    let path = |number: usize| format!("/g{}/m{:03}", number / 200, number % 200);
    for number in (0..400).step_by(2) {
        libhdf5.add("in.h5", &path(number), Array2::from_elem((1, 1), number as f64).view(), json!({}));
    }
    libhdf5.write();
    let file = File::open(libhdf5.path("in.h5")).unwrap();
    for step in [1, 399, 201, 37] {
        for number in (0..400).map(|turn| turn * step % 400).flat_map(|number| [number, (number + 200) % 400, number]) {
            let found = file.matrix(&path(number)).map(|matrix| matrix.read::<f64>().unwrap()[[0, 0]]);
            let expected = if number % 2 == 0 { Ok(number as f64) } else { Err(ErrorKind::NotFound) };
            assert_eq!(found.map_err(|error| error.kind()), expected);
        }
    }
}
