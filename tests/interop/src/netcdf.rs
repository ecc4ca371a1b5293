//! netCDF files, which `tests/judge_netcdf.py` writes and judges.

use std::path::Path;

use h5matrix::ndarray::{Array, Array2, Array4, ArrayD, Axis, Dimension, Ix1, IxDyn, Slice, arr0, array};
use h5matrix::{ElementType, ErrorKind, File, Result, SlabAxis, WriteOptions, Writer};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::python;
use crate::writing::count_warnings;

const SCRIPT: &str = "judge_netcdf.py";
const NAN: f64 = f64::NAN;

fn plain() -> WriteOptions {
    WriteOptions::default()
}

#[test]
fn netcdf_loads_and_changes_a_new_file() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("written.nc");
    let mut out = Writer::create(&path)?;
    let mut nc = out.netcdf()?;
    nc.dimension("time", None)?;
    nc.dimension("lat", Some(2))?;
    nc.dimension("/lon", Some(3))?;
    let grid = array![[0i32, 1, 2], [3, 4, 5]];
    macro_rules! write_as {
        ($($name:literal $type:ty),*) => {$(nc.write($name, &["lat", "lon"], &grid.mapv(|value| value as $type), &plain())?;)*};
    }
    write_as!("float64" f64, "float32" f32, "int8" i8, "int16" i16, "int64" i64);
    write_as!("uint8" u8, "uint16" u16, "uint32" u32, "uint64" u64);
    nc.write("int32", &["lat", "lon"], &grid, &plain().shuffle().gzip(4).fletcher32())?;
    nc.write("lat", &["lat"], &[45f32, 50.5], &plain())?;
    nc.write("lon", &["lat"], &[7, 8], &plain())?;
    nc.write("flag", &["lat"], &[true, false], &plain())?;
    nc.write("scalar", &[], &arr0(2.5), &plain().gzip(1))?;
    nc.write("bytes", &["lat"], &[0u8, 255], &plain())?;
    let air = plain().stored_as(ElementType::Float32).fill_value(-999).gzip(1);
    nc.write("air", &["time", "lat"], &array![[280.0, NAN], [281.0, 282.0]], &air)?;
    nc.write("short", &["time"], &[4i16], &plain())?;
    nc.write("by_time", &["lat", "time"], &grid, &plain())?;
    let mut time = nc.stream::<f64>("time", &["time"], &plain())?;
    time.append(&[0.5, 1.5])?;
    nc.stream::<i16>("packed", &["time"], &plain())?;
    nc.attribute("packed", "scale_factor", 0.5)?;
    nc.attribute("packed", "add_offset", 100.0)?;
    let integers = plain().stored_as(ElementType::Int32).fill_value(0);
    nc.stream("streamed", &["lon", "lat"], &integers)?.append(&array![[1.0, 2.0], [3.0, NAN], [5.0, 6.0]])?;
    nc.tiles("tiled", &["lat", "lon"], &[2, 3], &plain())?.write(&[0, 1], &array![[1.0, 2.0]])?;
    nc.write_strings("label", &["time"], ["a", "größer"], &plain().gzip(4))?;
    nc.write_strings("words", &["lat", "lon"], ["a", "b", "c", "d", "", "f"], &plain())?;
    nc.attribute("/", "title", "Größe")?;
    nc.attribute("/", "nothing", "")?;
    nc.attribute("/", "keywords", ["a", "b"])?;
    nc.attribute("/", "version", 3)?;
    nc.attribute("/", "none", [0.0; 0])?;
    nc.attribute("air", "units", "K")?;
    nc.attribute("lon", "units", "m")?;
    nc.group("model")?;
    nc.attribute("model", "source", "test")?;
    nc.dimension("model/station", Some(2))?;
    out.extend("packed")?.append(&[100.5, NAN, 99.0])?;
    out.checkpoint_without_sync()?;

    time.append(&[2.5])?;
    let mut nc = out.netcdf()?;
    nc.write("model/run/bias", &["station", "lat"], &array![[1.0, 2.0], [3.0, 4.0]], &plain())?;
    nc.write_strings("model/station", &["station"], ["north", "south"], &plain())?;
    out.commit_without_sync()?;
    let mut out = Writer::open(&path)?;
    out.extend("air")?.append(&array![[NAN, 283.0]])?;
    out.extend_values("label")?.append(&["c".into()])?;
    out.commit_without_sync()?;
    python::run(SCRIPT, &path);
    Ok(())
}

#[test]
fn a_file_of_netcdf_gains_dimensions_coordinates_and_variables() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for model in ["NETCDF4.nc", "NETCDF4_CLASSIC.nc"] {
        let path = folder.path().join(model);
        python::run(SCRIPT, &path);
        let mut out = Writer::open(&path)?;
        let row = File::open(&path)?.raw_matrix("old")?;
        out.netcdf()?.write_matrix("rerun", &row, &plain())?;
        out.netcdf()?.dimension("z", Some(1))?;
        out.checkpoint_without_sync()?;
        let mut nc = out.netcdf()?;
        nc.write_matrix("rerun", &row.transposed(), &plain().replace())?;
        nc.write("new", &["time", "x", "z"], &array![[[1.0], [2.0]], [[3.0], [4.0]]], &plain())?;
        nc.write("z", &["z"], &[9.0], &plain())?;
        nc.write("x", &["x"], &[0.5, 1.5], &plain())?;
        nc.write("time", &["time"], &[10, 20], &plain())?;
        assert_eq!(nc.write("y", &["y"], &[4i16, 5, 6], &plain()).unwrap_err().kind(), ErrorKind::AlreadyExists);
        nc.write("y", &["y"], &[4i16, 5, 6], &plain().replace())?;
        nc.write("other", &["x"], &[8, 9], &plain().replace())?;
        if model.contains("CLASSIC") {
            let refusals = [
                nc.group("group"),
                nc.dimension("second", None),
                nc.write("wide", &["z"], &[1i64], &plain()),
                nc.write("late", &["z", "time"], &array![[1]], &plain()),
                nc.write_strings("strings", &["z"], ["a"], &plain()),
                nc.attribute("/", "unsigned", 1u8),
            ];
            refusals
                .into_iter()
                .for_each(|outcome| assert!(outcome.unwrap_err().to_string().contains("classic model")));
        }
        out.commit_without_sync()?;
        python::run(SCRIPT, &path);
    }
    Ok(())
}

#[test]
fn what_netcdf_would_not_take_is_refused_and_adds_nothing() -> Result<()> {
    use ErrorKind::{AlreadyExists, Conversion, InvalidArgument, NotFound, WrongKind};
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("out.nc");
    let mut out = Writer::create(&path)?;
    let mut nc = out.netcdf()?;
    for (name, length) in [("x", Some(2)), ("t", None), ("g/y", Some(1))] {
        nc.dimension(name, length)?;
    }
    nc.write("g/v", &["y"], &[1], &plain())?;
    for name in ["", " a", "-a", "a ", "a\tb", "e\u{301}", "_nc4_non_coord_a", "+g/a", &"a".repeat(257)] {
        assert_eq!(nc.dimension(name, None).unwrap_err().kind(), InvalidArgument, "{name:?}");
        assert_eq!(nc.write(name, &["x"], &[1, 2], &plain()).unwrap_err().kind(), InvalidArgument, "{name:?}");
    }
    let bytes = plain().stored_as(ElementType::UInt8);
    let refusals = [
        (nc.dimension("x", Some(2)), AlreadyExists),
        (nc.dimension("zero", Some(0)), InvalidArgument),
        (nc.write("v", &["x"], &[1, 2, 3], &plain()), InvalidArgument),
        (nc.write("v", &["x", "t"], &[1, 2], &plain()), InvalidArgument),
        (nc.write("v", &["y"], &[1], &plain()), NotFound),
        (nc.write("v", &["g/y"], &[1], &plain()), NotFound),
        (nc.write("g", &["x"], &[1, 2], &plain()), AlreadyExists),
        (nc.write("v", &["x"], &[1, 2], &plain().sparse()), InvalidArgument),
        (nc.write("v", &["x"], &[1, 2], &plain().pack()), InvalidArgument),
        (nc.write("v", &["x"], &[1, 2], &plain().fill_value(0.5)), Conversion),
        (nc.write("x", &["x"], &[1.0, NAN], &bytes), Conversion),
        (nc.write_strings("v", &["t", "x"], ["a"], &plain()), InvalidArgument),
        (nc.write_strings("x", &["x"], ["a", "\0"], &plain()), InvalidArgument),
        (nc.write_strings("x", &["x"], ["a", "b"], &plain().fill_value(1)), Conversion),
        (nc.write_strings("x", &["x"], ["a", "b"], &plain().fill_value("\0")), InvalidArgument),
        (nc.stream::<f32>("v", &["x", "t"], &plain()).map(drop), InvalidArgument),
        (nc.attribute("g/v", "_FillValue", 1), InvalidArgument),
        (nc.attribute("g/v", "NAME", "a"), InvalidArgument),
        (nc.attribute("g/v", "table", array![[1, 2]]), InvalidArgument),
        (nc.attribute("x", "units", "m"), WrongKind),
        (out.delete("g/y"), InvalidArgument),
        (out.rename("g/v", "v"), InvalidArgument),
        (out.hard_link("v", "g/v"), InvalidArgument),
        (out.rename("g/y", "h/y"), InvalidArgument),
    ];
    for (number, (outcome, kind)) in refusals.into_iter().enumerate() {
        assert_eq!(outcome.map_err(|error| error.kind()), Err(kind), "refusal {number}");
    }
    out.rename("g/y", "y")?;
    out.commit_without_sync()?;
    let file = File::open(&path)?;
    assert_eq!(Vec::from_iter(file.matrices().into_iter().map(|(path, _)| path)), ["/g/v"]);
    assert_eq!(file.variable("g/v")?.dimensions()[0].name, "y");

    let mut out = Writer::create(&path)?;
    out.write("plain", &[1.0], &plain())?;
    assert!(out.netcdf().is_err());
    out.commit_without_sync()?;
    assert!(Writer::open(&path)?.netcdf().is_err());
    Ok(())
}

fn cube(folder: &Path) -> Result<File> {
    python::run(SCRIPT, &folder.join("cube.nc"));
    File::open(folder.join("cube.nc"))
}

/// NaN would differ from itself.
fn marked<D: Dimension>(values: Array<f64, D>) -> Array<f64, D> {
    values.mapv(|value| if value.is_nan() { -1.0 } else { value })
}

#[test]
fn any_selection_and_arrangement_gives_the_cells_of_the_whole() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, mut random) = (cube(folder.path())?, SmallRng::seed_from_u64(1));
    for round in 0..600 {
        let (name, records) = [("full", 6), ("short", 4)][round % 2];
        let mut expected: ArrayD<f64> = Array4::from_shape_fn((6, 3, 4, 5), |(time, lev, lat, lon)| {
            let value = 1000 * time + 100 * lev + 10 * lat + lon;
            if value == 1111 || time >= records { -1.0 } else { value as f64 }
        })
        .into_dyn();
        let (mut variable, mut names) = (file.variable(name)?, vec!["time", "lev", "lat", "lon"]);
        for _ in 0..random.random_range(0..5) {
            let axis = random.random_range(0..names.len());
            let length = expected.shape()[axis];
            if length > 0 && random.random_bool(0.3) {
                let index = random.random_range(0..length);
                (variable, expected) =
                    (variable.select(names.remove(axis), index)?, expected.index_axis_move(Axis(axis), index));
                continue;
            }
            let (start, step) = (random.random_range(0..=length / 2), random.random_range(1..3));
            let end = random.random_range(start.max(length * 2 / 3)..=length);
            variable = variable.select(names[axis], SlabAxis::strided(start as u64..end as u64, step))?;
            expected.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step as isize));
        }
        assert_eq!(marked(variable.read()?), expected, "round {round}");

        let mut order = Vec::from_iter(0..names.len());
        order.shuffle(&mut random);
        let row_axes = random.random_range(0..=order.len());
        order[row_axes..].sort_unstable();
        let mut matrix = variable.matrix(&Vec::from_iter(order[..row_axes].iter().map(|&axis| names[axis])))?;
        let shape = (matrix.rows() as usize, matrix.cols() as usize);
        let mut cells = Array2::from_shape_vec(shape, expected.permuted_axes(order).iter().copied().collect()).unwrap();
        for axis in [0, 1] {
            let length = cells.len_of(Axis(axis));
            let indices = match random.random_range(0..3) {
                0 if length > 0 => {
                    Vec::from_iter((0..random.random_range(0..80)).map(|_| random.random_range(0..length)))
                }
                1 => Vec::from_iter(random.random_range(0..=length / 2)..random.random_range(length / 2..=length)),
                _ => continue,
            };
            let picks = Vec::from_iter(indices.iter().map(|&index| index as u64));
            matrix = if axis == 0 { matrix.select_rows(&picks) } else { matrix.select_cols(&picks) }?;
            cells = cells.select(Axis(axis), &indices);
        }
        assert_eq!(marked(matrix.read()?), cells, "round {round}");
        assert_eq!(marked(matrix.transposed().read()?), cells.t(), "round {round}");
        assert_eq!(matrix.read_csr::<f64>()?.non_zeros() as usize, cells.iter().filter(|&&cell| cell != 0.0).count());
    }
    Ok(())
}

#[test]
fn a_variable_tells_its_dimensions_and_coordinates() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = cube(folder.path())?;
    let described = |path| -> Result<Vec<_>> {
        Ok(file
            .variable(path)?
            .dimensions()
            .into_iter()
            .map(|it| format!("{} {} {}", it.name, it.length, it.is_unlimited))
            .collect())
    };
    assert_eq!(described("short")?, ["time 6 true", "lev 3 false", "lat 4 false", "lon 5 false"]);
    assert_eq!(described("lon")?, ["lon 5 false", "lat 4 false"]);

    let part = file.variable("short")?.select("lev", -1)?.select("lat", 0..2)?;
    assert_eq!(part.coordinates("lat")?.unwrap().read::<f32, Ix1>()?, array![0.1, 10.0]);
    assert_eq!(part.coordinates("lev")?.unwrap().read_strings()?, ["high"]);
    assert!(part.coordinates("lon")?.is_none());
    let error = part.select("lev", 0).unwrap_err().to_string();
    assert!(error.contains("/short: no dimension \"lev\"") && error.contains("\"lon\""), "{error}");
    assert_eq!(part.select("lat", 2).unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(part.matrix(&["lat", "lat"]).unwrap_err().kind(), ErrorKind::NotFound);

    let by_latitude = part.matrix(&["lat"])?;
    assert_eq!(
        (by_latitude.row_names()?.unwrap(), by_latitude.col_names()?),
        (vec!["0.1".into(), "10.0".into()], None)
    );
    let section = file.variable("full")?.select("lon", 0)?.matrix(&["time"])?.slice(5.., 3..5)?.transposed();
    assert_eq!(section.row_names()?.unwrap(), ["(low, 30.0)", "(middle, 0.1)"]);
    assert_eq!(section.col_names()?.unwrap(), [((1u64 << 60) + 5).to_string()]);
    assert_eq!(file.matrix("covariance")?.select_cols(&[2])?.col_names()?.unwrap(), ["20.5"]);
    assert_eq!(file.raw_matrix("covariance")?.row_names()?, None);

    let warnings = count_warnings(folder.path());
    assert_eq!(file.variable("full")?.select("time", 0)?.read::<f32, IxDyn>()?[[0, 0, 1]], 1.0);
    file.dataset("covariance")?.read::<f64, IxDyn>()?;
    assert_eq!(warnings(), 0);
    for _ in 0..2 {
        assert_eq!(file.dataset("full")?.read_slice::<i16, Ix1>((0, 0, 0))?[1], 22);
        assert_eq!(warnings(), 1, "the stored numbers are not the values");
    }
    Ok(())
}

#[test]
fn dimensions_and_coordinates_come_along_with_a_matrix() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, path) = (cube(folder.path())?, folder.path().join("extracts.nc"));
    let (full, mut out) = (file.matrix("full")?, Writer::create(&path)?);
    let (level, mut nc) = (file.variable("full")?.select("lev", 1)?, out.netcdf()?);
    let extracts = [
        ("whole", file.matrix("short")?),
        ("rows", full.select_rows(&[4, 0, 1])?),
        ("aligned", full.slice(.., 20..60)?),
        ("level", level.select("lat", 1..3)?.matrix(&["time", "lat"])?.transposed()),
        ("record", level.select("time", 1)?.matrix(&[])?),
        ("ragged", file.variable("full")?.select("lon", 0)?.matrix(&["time"])?.slice(.., 3..6)?),
        ("corner", file.matrix("covariance")?.slice(0..2, 1..3)?),
    ];
    for (group, matrix) in extracts {
        nc.write_matrix(&format!("{group}/data"), &matrix, &plain().gzip(1))?;
    }
    nc.write_matrix("doubles/data", &level.matrix(&["time"])?, &plain().stored_as(ElementType::Float64))?;
    let too_narrow = nc.write_matrix("failed/data", &full, &plain().stored_as(ElementType::Int8));
    assert_eq!(too_narrow.unwrap_err().kind(), ErrorKind::Conversion);
    assert_eq!(nc.write_matrix("aligned/other", &full, &plain()).unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert!(!out.contains("failed")?);
    out.commit_without_sync()?;
    python::run(SCRIPT, &path);
    Ok(())
}

#[test]
fn bounds_mappings_and_further_coordinates_come_along() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, path] = ["grid.nc", "located.nc"].map(|name| folder.path().join(name));
    python::run(SCRIPT, &source);
    let (air, mut out) = (File::open(&source)?.variable("model/air")?, Writer::create(&path)?);
    let (part, warnings) = (air.select("y", 1..3)?.matrix(&["time"])?.select_rows(&[2, 0])?, count_warnings(&path));
    let mut nc = out.netcdf()?;
    nc.write_matrix("part/air", &part, &plain().gzip(1))?;
    nc.write_matrix("part/again", &part, &plain())?;
    nc.write_matrix("turned/air", &air.select("time", 1)?.matrix(&["x"])?.select_rows(&[3, 1])?, &plain())?;
    nc.write_matrix("points/air", &air.matrix(&["time"])?.select_cols(&[11, 0, 6])?, &plain())?;
    out.checkpoint_without_sync()?;
    out.netcdf()?.write_matrix("part/later", &part, &plain())?;
    out.commit_without_sync()?;
    assert_eq!(warnings(), 0);
    python::run(SCRIPT, &path);
    Ok(())
}

#[test]
fn a_dimension_is_shared_only_if_its_coordinates_are_the_same() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, path) = (cube(folder.path())?, folder.path().join("shared.nc"));
    let line = file.variable("full")?.select("time", 0)?.select("lon", 0)?;
    let part = |lev: std::ops::Range<u64>, lat: std::ops::Range<u64>| {
        line.select("lev", lev)?.select("lat", lat)?.matrix(&["lev"])
    };
    let (mut out, warnings) = (Writer::create(&path)?, count_warnings(&path));
    let mut nc = out.netcdf()?;
    nc.dimension("lev", Some(2))?;
    nc.dimension("lat", None)?;
    nc.write("lat", &["lat"], &[0.1f32.into(), 10.0f64, 20.5], &plain())?;
    nc.write_matrix("first", &part(0..2, 0..3)?, &plain())?;
    for name in ["pending", "committed"] {
        let mut nc = out.netcdf()?;
        nc.write_matrix(name, &part(0..2, 0..3)?, &plain())?;
        let others = [
            (part(1..3, 0..3)?, "/lev has another value at index 0"),
            (part(0..2, 1..4)?, "/lat has another value at index 0"),
            (part(0..2, 0..4)?, "/lat has fewer values"),
        ];
        for (other, cause) in others {
            let error = nc.write_matrix("other", &other, &plain()).unwrap_err();
            assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause), "{error}");
        }
        nc.attribute("lat", "units", "radians")?;
        assert!(nc.write_matrix("other", &part(0..2, 0..3)?, &plain()).unwrap_err().to_string().contains("units"));
        nc.attribute("lat", "units", "degrees_north")?;
        out.checkpoint_without_sync()?;
    }
    assert_eq!(warnings(), 0);
    out.update("lat")?.write(&[2], &[20.5])?;
    out.netcdf()?.write_matrix("changing", &part(0..2, 0..3)?, &plain())?;
    assert_eq!(warnings(), 1, "coordinates that are being changed cannot be compared");

    let raw = file.raw_matrix("covariance")?;
    for rows in [4, 3, 1] {
        out.netcdf()?.write_matrix("rerun", &raw.slice(..rows, ..2)?, &plain().replace())?;
        if rows == 4 {
            out.checkpoint_without_sync()?;
        }
    }
    out.commit_without_sync()?;
    python::run(SCRIPT, &path);
    Ok(())
}

#[test]
fn nan_in_an_integer_gets_a_fill_value_that_xarray_masks() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("filled.nc");
    let (mut out, warnings) = (Writer::create(&path)?, count_warnings(&path));
    let (mut nc, shorts) = (out.netcdf()?, plain().stored_as(ElementType::Int16));
    nc.dimension("x", None)?;
    nc.write("whole", &["x"], &[1.0, NAN], &shorts)?;
    nc.write("complete", &["x"], &[1.0, 2.0], &shorts)?;
    nc.tiles("tiled", &["x"], &[2], &shorts)?.write(&[0], &[1.0, NAN])?;
    nc.write("extended", &["x"], &[1u32], &plain())?;
    out.checkpoint_without_sync()?;
    assert!(out.update("complete")?.write(&[0], &[NAN, 1e9]).is_err());
    out.extend("extended")?.append(&[NAN])?;
    out.checkpoint_without_sync()?;
    assert_eq!(warnings(), 0);
    out.netcdf()?.stream("largest", &["x"], &plain())?.append(&[1, u16::MAX])?;
    out.commit_without_sync()?;
    assert_eq!(warnings(), 1);
    python::run(SCRIPT, &path);
    Ok(())
}

#[test]
fn netcdf_and_this_library_take_turns_with_a_file() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("turns.nc");
    for turn in 0..3 {
        let mut out = Writer::open(&path)?;
        let (mut nc, group) = (out.netcdf()?, format!("höhe {turn}/in.ner"));
        if turn == 0 {
            nc.dimension("time", None)?;
            nc.write("time", &["time"], &[0; 0], &plain())?;
            nc.write("2m-température (°C)", &["time"], &[0.0; 0], &plain().gzip(1))?;
            nc.write_strings("note", &["time"], [""; 0], &plain())?;
            nc.write_strings("title", &[], ["größer"], &plain())?;
        }
        nc.dimension(&format!("{group}/x+y"), Some(2))?;
        nc.dimension(&format!("{group}/z"), Some(1))?;
        nc.write(&format!("{group}/v"), &["x+y", "z"], &array![[turn], [1]], &plain())?;
        nc.attribute("/", &format!("turn {turn}"), "ours")?;
        out.extend("2m-température (°C)")?.append(&[0.5])?;
        out.extend("time")?.append(&[2 * turn])?;
        out.extend_values("note")?.append(&["ours".into()])?;
        out.commit_without_sync()?;
        python::run(SCRIPT, &path);
    }
    Ok(())
}

#[test]
fn new_and_copied_dimensions_get_different_numbers() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, path] = ["source.nc", "mixed.nc"].map(|name| folder.path().join(name));
    let define = |out: &mut Writer, group: &str, values: &[i32]| {
        let mut nc = out.netcdf()?;
        nc.dimension(&format!("{group}/x"), Some(values.len() as u64))?;
        nc.write(&format!("{group}/v"), &["x"], values, &plain())
    };
    let mut out = Writer::create(&source)?;
    define(&mut out, "g", &[1, 2])?;
    out.commit_without_sync()?;
    let mut out = Writer::create(&path)?;
    define(&mut out, "before", &[3])?;
    out.copy(&File::open(&source)?.object("g")?, "copied")?;
    define(&mut out, "after", &[4, 5, 6])?;
    out.commit_without_sync()?;
    python::run(SCRIPT, &path);
    Ok(())
}
