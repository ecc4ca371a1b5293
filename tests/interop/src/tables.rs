//! Tables that h5py, anndata and pandas have written, and tables that they judge.

use std::collections::HashMap;
use std::fs;
use std::net::IpAddr;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use h5matrix::TableFormat::{AnnData, Compound};
use h5matrix::{
    Column, ColumnValues, Datatype, ErrorKind, File, ReadOptions, Result, Table, TableBlock, TimeUnit, WriteOptions,
    Writer,
};
use serde::{Deserialize, Serialize};

use crate::python;

static INPUTS: LazyLock<HashMap<String, Vec<u8>>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    python::run("table_inputs.py", folder.path());
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap());
    files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap())).collect()
});

fn input(name: &str) -> File {
    File::from_bytes(name, INPUTS[name].as_slice()).unwrap()
}

fn table(file: &str, path: &str) -> Table {
    input(file).table(path).unwrap()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, mention: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(mention), "{:?}: {error}", error.kind());
}

fn one(name: &str, column: impl Into<Column>) -> TableBlock {
    TableBlock::new([(name, column.into())]).unwrap()
}

#[test]
fn members_are_read_in_their_own_types_for_any_rows() -> Result<()> {
    let mixed = table("records.h5", "/mixed");
    assert_eq!(
        mixed.column_names(),
        ["id", "half", "name", "code", "ok", "color", "at.x", "at.y", "pair[0]", "pair[1]"]
    );
    let shuffled = Vec::from_iter((0..6000).map(|n| n * 1237 % 5000));
    for (rows, threads) in [(Vec::from_iter(0..5000), 0), (Vec::from_iter(299..302), 1), (shuffled, 3), (Vec::new(), 0)]
    {
        fn of<T>(rows: &[u64], value: impl Fn(u64) -> T) -> Vec<T> {
            rows.iter().map(|&row| value(row)).collect()
        }
        let expected = TableBlock::new([
            ("id", of(&rows, |n| n as i32).into()),
            ("half", of(&rows, |n| (n % 9) as f32).into()),
            ("name", of(&rows, |n| format!("né{n}")).into()),
            ("code", of(&rows, |n| &"abc"[..n as usize % 4]).into()),
            ("ok", of(&rows, |n| n % 2 == 1).into()),
            ("color", Column::categories(of(&rows, |n| 1 - n as i32 % 2), vec!["green", "red"], false)?),
            ("at.x", of(&rows, |n| n as u8).into()),
            ("at.y", of(&rows, |n| n as f64 / 2.0).into()),
            ("pair[0]", of(&rows, |n| n as i16).into()),
            ("pair[1]", of(&rows, |n| -(n as i16)).into()),
        ])?;
        assert_eq!(mixed.select_rows(&rows)?.with_options(ReadOptions::default().threads(threads)).read()?, expected);
    }
    let part = mixed.slice(10..4000)?.select_columns(&["name", "color", "id"])?;
    let blocks = part.blocks(1500)?.collect::<Result<Vec<_>>>()?;
    assert_eq!(blocks, [part.slice(..1500)?.read()?, part.slice(1500..3000)?.read()?, part.slice(3000..)?.read()?]);
    let colors = Column::categories(vec![1, -1], vec!["green", "red"], false)?;
    assert_eq!(table("records.h5", "/unnamed").column("color")?, colors);
    assert_eq!(table("records.h5", "/unwritten").column("x")?, vec![0f32; 1000].into());

    refused(
        part.select_columns(&["ok"]),
        ErrorKind::NotFound,
        r#"records.h5: /mixed: no column "ok"; the columns are "name""#,
    );
    refused(part.select_rows(&[3990]), ErrorKind::OutOfRange, "row 3990");
    refused(part.slice(..3991), ErrorKind::OutOfRange, "3990 rows");
    refused(part.blocks(0), ErrorKind::InvalidArgument, "at least one row");
    assert_eq!(table("pandas.h5", "/table/by_columns").column("f8")?, table("pandas.h5", "/table/plain").column("f8")?);
    refused(input("cells.h5ad").table("/X"), ErrorKind::WrongType, "not records");
    refused(input("cells.h5ad").table("/"), ErrorKind::WrongKind, "not a data frame");
    Ok(())
}

#[test]
fn a_column_that_cannot_be_read_fails_only_when_it_is_chosen() -> Result<()> {
    let (faulty, opaque) = (table("frames.h5", "/faulty"), table("records.h5", "/opaque"));
    assert_eq!(faulty.select_columns(&["i1"])?.read()?.rows(), 12);
    assert_eq!(faulty.slice(..5)?.column("size")?.len(), 5);
    refused(faulty.column("size"), ErrorKind::Corrupt, r#"column "size": the code 9 is outside the 3 categories"#);
    refused(faulty.column("u1"), ErrorKind::Corrupt, r#"column "u1": the shape is [3]"#);
    refused(faulty.column("wave"), ErrorKind::WrongType, r#"column "wave""#);
    assert_eq!(opaque.column("n")?, vec![0u16; 6].into());
    refused(opaque.read(), ErrorKind::WrongType, r#"column "blob""#);
    let texts = table("pandas.h5", "/fixed/texts");
    assert_eq!(texts.slice(2..4)?.column("i4")?, vec![2, 3].into());
    refused(texts.read(), ErrorKind::WrongType, r#"column "objects": it holds Python objects"#);
    Ok(())
}

#[test]
fn pickled_strings_equal_those_of_the_table_format() -> Result<()> {
    let read = |path| table("pandas.h5", path).select_columns(&["note", "i4", "text"])?.select_rows(&[7, 0, 2])?.read();
    assert_eq!(read("/fixed/texts")?, read("/table/texts")?);
    let notes = table("pandas.h5", "/fixed/notes").slice(..3)?.column("note")?;
    assert_eq!(notes, vec![Some("a"), None, Some("é")].into());
    Ok(())
}

#[test]
fn annotations_keep_their_types_and_follow_the_matrix() -> Result<()> {
    let x = input("cells.h5ad").matrix("/X")?.slice(1.., ..)?.select_rows(&[4, 0])?.transposed();
    let cells = x.col_table()?.unwrap();
    assert_eq!(cells.read()?.index(), Some(("barcode", &vec!["cell5", "cell1"].into())));
    assert_eq!(cells.column("u8")?, vec![5, u64::MAX].into());
    assert_eq!(cells.column("maybe_u2")?, vec![Some(u16::MAX), None].into());
    assert_eq!(cells.column("size")?, Column::categories(vec![2, -1], vec!["S", "M", "L"], true)?);
    assert_eq!(cells.column("batch")?, Column::categories(vec![1, 1], vec![30i16, 10], false)?);
    assert_eq!(x.row_table()?.unwrap().row_names()?.unwrap(), ["g0", "g1"]);

    let plain = input("pandas.h5").matrix("/fixed/plain")?.slice(.., 1..3)?;
    assert_eq!(plain.col_table()?.unwrap().read()?.index(), Some(("_index", &vec!["i2", "i4"].into())));
    assert!(input("cells.h5ad").raw_matrix("/X")?.row_table()?.is_none());
    assert!(input("records.h5").matrix("/unwritten")?.row_table()?.is_none());

    let kinds = Column::categories(vec![1, 0], vec!["x", "y"], false)?;
    let old =
        TableBlock::new([("kind", kinds), ("size", vec![0.5f32, 2.0].into())])?.with_index("index", vec!["a", "b"])?;
    assert_eq!(table("old.h5ad", "/obs").read()?, old);
    Ok(())
}

#[test]
fn pandas_gives_its_dates_and_indexes() -> Result<()> {
    const DAY: i64 = 86_400_000_000_000;
    let unit = TimeUnit::Nanoseconds;
    let dates = |ticks: &[i64], is_utc| Column::new(ColumnValues::Dates { ticks: ticks.into(), unit, is_utc }, None);
    for form in ["fixed", "table"] {
        let dated = table("pandas.h5", &format!("/{form}/dated")).slice(..3)?;
        let expected = TableBlock::new([
            ("naive", dates(&[DAY, i64::MIN, -DAY], false)?),
            ("zoned", dates(&[DAY, i64::MIN, -DAY], true)?),
            ("span", Column::new(ColumnValues::Durations { ticks: vec![0, i64::MIN, -2 * DAY], unit }, None)?),
        ])?;
        let block = dated.select_columns(&["naive", "zoned", "span"])?.read()?;
        assert_eq!(block, expected.with_index("when", dates(&[0, 1_000_000_000, 2_000_000_000], false)?)?);
        assert!(block.column("span")?.is_missing(1));
        assert_eq!(dated.row_names()?.unwrap()[1], "1970-01-01 00:00:01");
        refused(dated.read(), ErrorKind::WrongType, r#"column "wave": it holds complex numbers"#);

        let series = table("pandas.h5", &format!("/{form}/series")).slice(2..4)?;
        assert_eq!(series.read()?, one("f4", vec![2f32, 3.0]).with_index("_index", vec![2i64, 3])?);
        let multi = table("pandas.h5", &format!("/{form}/multi")).slice(3..4)?.read()?;
        assert_eq!((&*multi.columns()[0].0, multi.index()), ("i2", Some(("_index", &vec!["(3, True)"].into()))));

        // Columns of one block, in another order and for shuffled rows.
        let plain = table("pandas.h5", &format!("/{form}/plain")).select_rows(&[9, 4, 5])?.without_index();
        let block = plain.select_columns(&["other_f8", "last_i2", "f8"])?.read()?.into_columns();
        let expected = [vec![2.25, 1.0, 1.25].into(), vec![9i16, 4, 5].into(), vec![9.0, 4.0, 5.0].into()];
        assert!(block.into_iter().map(|(_, column)| column).eq::<[Column; 3]>(expected));
    }
    Ok(())
}

#[test]
fn anndata_pandas_and_h5py_load_what_is_written() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let at = |name: &str| folder.path().join(name);
    INPUTS.iter().try_for_each(|(name, bytes)| fs::write(at(name), bytes))?;
    let (plain, gzip) = (&WriteOptions::default(), &WriteOptions::default().shuffle().gzip(1));
    let (obs, mixed) = (table("cells.h5ad", "/obs"), table("records.h5", "/mixed"));
    let kinds = |codes: &[i32], labels: &[&str]| {
        Ok::<_, h5matrix::Error>(one("kind", Column::categories(codes.into(), labels.to_vec(), false)?))
    };

    let mut out = Writer::create(at("out.h5"))?;
    out.write_table("/whole", &obs.read()?, AnnData, plain)?;
    out.copy_table("/picked", &obs.select_rows(&[7, 2, 2, 11, 0])?, AnnData, gzip)?;
    out.copy_table("/none", &obs.slice(..0)?, AnnData, gzip)?;
    out.copy_table("/names_only", &table("cells.h5ad", "/var"), AnnData, plain)?;
    let mut streamed = out.stream_table("/streamed", &obs.slice(..0)?.read()?, AnnData, &gzip.clone().chunks(&[5]))?;
    obs.blocks(5)?.try_for_each(|block| streamed.append(&block?))?;
    out.checkpoint_without_sync()?;
    streamed.append(&obs.read()?)?;
    out.write_table("/grown", &kinds(&[1, 0], &["a", "b"])?, AnnData, &plain.clone().max_shape(&[None]))?;
    out.extend_table("/grown")?.append(&kinds(&[0, -1, 1], &["c", "a"])?)?;
    out.add_column("/grown", "a/b", &Vec::from_iter(0..5u8).into(), plain)?;
    for key in ["fixed/plain", "table/plain", "fixed/empty", "table/texts", "table/latin"] {
        out.copy_table(key, &table("pandas.h5", key), AnnData, plain)?;
    }
    out.copy_table("/plain_records", &table("pandas.h5", "/table/plain"), Compound, plain)?;
    out.copy_table("/reset", &table("pandas.h5", "/fixed/reset"), Compound, plain)?;
    out.write_table("/answers", &kinds(&[1, 0], &["FALSE", "TRUE"])?, Compound, plain)?;
    let dated = table("pandas.h5", "/table/dated").select_columns(&["naive", "zoned", "span", "n"])?;
    let times = table("records.h5", "/times").select_columns(&["day", "at", "span"])?;
    out.copy_table("/dated", &dated, Compound, &gzip.clone().max_shape(&[None]))?;
    out.copy_table("/no_times", &dated.slice(..0)?, Compound, gzip)?;
    out.copy_table("/times", &times, Compound, plain)?;
    let mut flat = out.stream_table("/flat", &mixed.slice(..4000)?.read()?, Compound, gzip)?;
    flat.append(&mixed.slice(4000..4500)?.read()?)?;
    out.commit_without_sync()?;

    let mut out = Writer::open(at("out.h5"))?;
    out.extend_table("/streamed")?.append(&obs.read()?)?;
    out.extend_table("/flat")?.append(&mixed.slice(4500..)?.read()?)?;
    out.extend_table("/dated")?.append(&dated.read()?)?;
    let last = [("a/b".into(), vec![5i64].into())].into_iter().chain(kinds(&[0], &["d", "b"])?.into_columns());
    out.extend_table("/grown")?.append(&TableBlock::new(last)?)?;
    out.commit_without_sync()?;

    for (file, path, rows) in [
        ("frames.h5", "/growing", obs.read()?),
        ("records.h5", "/mixed", mixed.slice(..7)?.read()?),
        ("records.h5", "/days", times.select_columns(&["day"])?.read()?),
    ] {
        let mut out = Writer::open(at(file))?;
        out.extend_table(path)?.append(&rows)?;
        out.commit_without_sync()?;
    }

    fs::copy(at("cells.h5ad"), at("added.h5ad"))?;
    let mut out = Writer::open(at("added.h5ad"))?;
    let halves = &vec![0.5f32; 12].into();
    refused(out.add_column("/obs", "i1", halves, plain), ErrorKind::AlreadyExists, "/obs/i1");
    refused(out.add_column("/obs", "barcode", halves, &plain.clone().replace()), ErrorKind::AlreadyExists, "the index");
    refused(out.add_column("/var", "n", halves, plain), ErrorKind::InvalidArgument, "12 rows, but the frame has 2");
    refused(out.add_column("/X", "n", halves, plain), ErrorKind::WrongKind, "not a data frame");
    refused(out.extend_table("/obs"), ErrorKind::InvalidArgument, "maximum shape");
    out.add_column("/obs", "i1", halves, &plain.clone().replace())?;
    out.add_column("/obs", "cluster", &Column::categories([0, 1].repeat(6), vec![3i64, 1], true)?, gzip)?;
    out.commit_without_sync()?;

    python::run("table_judge.py", folder.path());
    Ok(())
}

#[test]
fn what_a_format_cannot_hold_is_refused_by_name_and_adds_nothing() -> Result<()> {
    use ErrorKind::{Closed, Conversion, InvalidArgument, WrongType};
    let folder = tempfile::tempdir()?;
    let (path, plain) = (folder.path().join("out.h5"), &WriteOptions::default());
    let mut out = Writer::create(&path)?;
    let dates = Column::new(ColumnValues::Durations { ticks: vec![1], unit: TimeUnit::Seconds }, None)?;
    for (format, name, column, kind) in [
        (Compound, "n", vec![Some(1), None].into(), Conversion),
        (Compound, "n", Column::categories(vec![0], vec![7], false)?, WrongType),
        (AnnData, "n", dates, WrongType),
        (AnnData, "n", vec!["a\0"].into(), InvalidArgument),
        (AnnData, "n", Column::categories(vec![0], vec!["a", "a"], false)?, InvalidArgument),
        (AnnData, "n", Column::categories(vec![0], vec![f64::NAN], false)?, InvalidArgument),
        (AnnData, "_index", vec![1].into(), InvalidArgument),
        (AnnData, "", vec![1].into(), InvalidArgument),
        (AnnData, "_index/n", vec![1].into(), InvalidArgument),
    ] {
        refused(out.write_table("/t", &one(name, column), format, plain), kind, &format!("column {name:?}"));
        assert!(!out.contains("/t")?);
    }

    let block = |labels: &[&str], n: Column| {
        TableBlock::new([("size", Column::categories(vec![0], labels.to_vec(), true)?), ("n", n)])
    };
    let first = block(&["S", "L"], vec![1u8].into())?;
    for (path, format, unknown) in [("/records", Compound, Conversion), ("/frame", AnnData, InvalidArgument)] {
        let mut rows = out.stream_table(path, &first, format, plain)?;
        refused(rows.append(&block(&["M", "S"], vec![1u8].into())?), unknown, r#"column "size""#);
        refused(rows.append(&block(&["L", "XL"], vec![256].into())?), Conversion, r#"column "n""#);
        refused(rows.append(&block(&["L"], vec![None::<u8>].into())?), Conversion, r#"column "n": row 0"#);
        refused(rows.append(&block(&["L"], vec!["1"].into())?), WrongType, "holds strings, but is stored as uint8");
        refused(rows.append(&one("n", vec![1u8])), InvalidArgument, r#"column "size": the block lacks it"#);
        rows.append(&block(&["L"], vec![Some(2.0)].into())?)?;
        assert_eq!(rows.rows(), 2);
    }
    let mut stale = out.extend_table("/frame")?;
    out.add_column("/frame", "more", &vec![true, false].into(), plain)?;
    refused(stale.append(&first), Closed, "extend it again");
    out.commit_without_sync()?;
    for (name, is_ordered) in [("/records", false), ("/frame", true)] {
        let table = File::open(&path)?.table(name)?;
        assert_eq!(table.column("size")?, Column::categories(vec![0, 1], vec!["S", "L"], is_ordered)?);
        assert_eq!(table.column("n")?, vec![1u8, 2].into());
    }
    refused(Column::categories(vec![2], vec!["a"], false), InvalidArgument, "the code 2");
    refused(first.with_index("i", vec![1, 2]), InvalidArgument, "2 rows");
    Ok(())
}

#[test]
fn a_compound_keeps_null_strings_apart_from_empty_ones_and_takes_asked_types() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, plain) = (folder.path().join("out.h5"), &WriteOptions::default());
    let block = TableBlock::new([("s", vec![Some(""), None, Some("a")].into()), ("x", vec![0.5f32; 3].into())])?;
    let halves = |name| Datatype::compound([(name, Datatype::float16())]).map(|it| plain.clone().datatype(&it));
    let mut out = Writer::create(&path)?;
    out.stream_table("/t", &block, Compound, &halves("x")?)?;
    refused(out.write_table("/u", &block, Compound, &halves("y")?), ErrorKind::InvalidArgument, r#"column "y""#);
    let mut unmasked = out.stream_table("/u", &one("s", vec!["a"]), Compound, plain)?;
    refused(unmasked.append(&one("s", vec![None::<&str>])), ErrorKind::Conversion, "stored without a mask");
    out.commit_without_sync()?;
    let mut out = Writer::open(&path)?;
    out.extend_table("/t")?.append(&block)?;
    out.commit_without_sync()?;

    let file = File::open(&path)?;
    assert_eq!(file.table("/t")?.column("s")?, [Some(""), None, Some("a")].repeat(2).into());
    assert_eq!(file.table("/u")?.column("s")?.mask(), None);
    let members = [("s", Datatype::string()), ("x", Datatype::float16())];
    assert_eq!(*file.dataset("/t")?.datatype(), Datatype::compound(members)?);
    Ok(())
}

#[test]
fn times_come_back_from_a_compound_and_are_added_only_exactly() -> Result<()> {
    use TimeUnit::{Milliseconds, Nanoseconds, Seconds};
    let dates = |ticks: &[i64], unit, is_utc| {
        Column::new(ColumnValues::Dates { ticks: ticks.into(), unit, is_utc }, None).map(|dates| one("t", dates))
    };
    let times = table("records.h5", "/times");
    assert_eq!(one("t", times.column("day")?), dates(&[172_800, i64::MIN], Seconds, false)?);
    refused(times.column("month"), ErrorKind::WrongType, "M8[M]");

    let folder = tempfile::tempdir()?;
    let (path, plain) = (folder.path().join("out.h5"), &WriteOptions::default());
    let mut out = Writer::create(&path)?;
    let dated = table("pandas.h5", "/fixed/dated").select_columns(&["naive", "zoned", "span"])?.without_index();
    refused(out.copy_table("/dated", &dated, AnnData, plain), ErrorKind::WrongType, "or write a compound dataset");
    out.copy_table("/dated", &dated, Compound, plain)?;
    out.stream_table("/log", &dates(&[1], Milliseconds, true)?, Compound, plain)?;
    let mut log = out.extend_table("/log")?;
    log.append(&dates(&[2, i64::MIN], Seconds, true)?)?;
    log.append(&dates(&[-3_000_000], Nanoseconds, true)?)?;
    refused(
        log.append(&dates(&[1], Nanoseconds, true)?),
        ErrorKind::Conversion,
        "1 ns cannot be counted in the unit ms",
    );
    refused(log.append(&dates(&[i64::MAX], Seconds, true)?), ErrorKind::Conversion, r#"column "t""#);
    refused(log.append(&dates(&[1], Seconds, false)?), ErrorKind::WrongType, "the stored ones are in UTC");
    refused(log.append(&one("t", dated.column("span")?)), ErrorKind::WrongType, "it holds durations");
    refused(log.append(&one("t", vec![1i64])), ErrorKind::WrongType, "it holds int64");
    out.commit_without_sync()?;
    let file = File::open(&path)?;
    assert_eq!(file.table("/dated")?.read()?, dated.read()?);
    assert_eq!(file.table("/log")?.read()?, dates(&[1, 2000, i64::MIN, -3], Milliseconds, true)?);
    Ok(())
}

#[test]
fn a_writer_ends_when_its_frame_changes_and_the_file_stays_whole() -> Result<()> {
    type Change = fn(&mut Writer) -> Result<()>;
    let changes: [(Change, &str, &[&str]); 8] = [
        (|out| out.delete("/a/obs/n"), "/a/obs", &["kind"]),
        (|out| out.rename("/a/obs/kind", "/kind"), "/a/obs", &["n"]),
        (|out| out.rename("/a/obs/n", "/a/obs/m"), "/a/obs", &["m", "kind"]),
        (|out| out.rename("/spare", "/a/obs/m"), "/a/obs", &["n", "kind", "m"]),
        (|out| out.write("/a/obs/n", &[7, 8], &WriteOptions::default().replace()), "/a/obs", &["n", "kind"]),
        (|out| out.add_column("/a/obs", "m", &vec![7, 8].into(), &Default::default()), "/a/obs", &["n", "kind", "m"]),
        (|out| out.rename("/a", "/b"), "/b/obs", &["n", "kind"]),
        (|out| out.delete("/a"), "", &[]),
    ];
    let folder = tempfile::tempdir()?;
    let (path, growing) = (folder.path().join("out.h5"), &WriteOptions::default().max_shape(&[None]));
    let row = TableBlock::new([("n", vec![1].into()), ("kind", Column::categories(vec![0], vec!["x"], false)?)])?;
    for ((change, frame, columns), is_stored) in changes.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let mut out = Writer::create(&path)?;
        out.create_anndata("/a", [1, 0], None, None, growing)?;
        let mut rows = out.stream_table("/a/obs", &row, AnnData, &growing.clone().replace())?;
        out.write("/spare", &[7, 8], growing)?;
        out.write("/other", &[0], growing)?;
        if is_stored {
            out.checkpoint_without_sync()?;
        }
        // Neither a change elsewhere nor one that is refused ends the writer.
        out.delete("/other")?;
        assert!(out.rename("/a/obs/n", "/spare").is_err());
        rows.append(&row)?;
        change(&mut out)?;
        refused(rows.append(&row), ErrorKind::Closed, "extend it again");
        out.commit_without_sync()?;
        if !frame.is_empty() {
            let block = File::open(&path)?.table(frame)?.read()?;
            assert_eq!(Vec::from_iter(block.columns().iter().map(|(name, _)| name)), columns);
            assert_eq!(block.rows(), 2);
        }
    }
    Ok(())
}

#[test]
fn a_pass_over_long_strings_reads_few_rows_at_a_time() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, texts) = (folder.path().join("long.h5"), one("text", vec!["x".repeat(100_000); 1000]));
    let mut out = Writer::create(&path)?;
    out.write_table("/t", &texts, Compound, &WriteOptions::default())?;
    out.commit_without_sync()?;
    let read = Arc::new(AtomicU64::new(0));
    let reported = Arc::clone(&read);
    let options = ReadOptions::default().progress(move |done, _| {
        reported.store(done, SeqCst);
        ControlFlow::Continue(())
    });
    let mut given = 0;
    for block in File::open(&path)?.table("/t")?.with_options(options).blocks(10)? {
        given += block?.rows() as u64;
        assert!((given..given + 340).contains(&read.load(SeqCst)));
    }
    assert_eq!(given, 1000);
    Ok(())
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Size {
    S,
    M,
    L,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Cell {
    barcode: String,
    #[serde(rename = "i2")]
    wide: i64,
    maybe_u2: Option<u16>,
    size: Option<Size>,
    batch: u8,
    dose: Option<f32>,
    flag: bool,
}

#[test]
fn structs_are_rows() -> Result<()> {
    let obs = table("cells.h5ad", "/obs");
    let cells = obs.slice(1..3)?.read_records::<Cell>()?;
    let barcode = "cell1".into();
    assert_eq!(
        cells[0],
        Cell { barcode, wide: 32767, maybe_u2: None, size: None, batch: 10, dose: Some(2.0), flag: false }
    );
    assert_eq!((&cells[1].size, cells[1].dose), (&Some(Size::L), None));

    let block = TableBlock::from_records(&cells)?;
    assert_eq!(block.column("size")?, &Column::categories(vec![-1, 2], vec!["S", "M", "L"], false)?);
    assert_eq!(TableBlock::from_records(&cells[..0])?.column("maybe_u2")?, &Vec::<Option<u16>>::new().into());
    assert_eq!(block.to_records::<Cell>()?, cells);

    #[derive(Debug, Serialize, Deserialize)]
    struct Only<T> {
        n: T,
    }
    refused(one("n", vec![1, 300]).to_records::<Only<u8>>(), ErrorKind::Conversion, r#"row 1: column "n""#);
    refused(one("n", vec![1e300]).to_records::<Only<f32>>(), ErrorKind::Conversion, "float32");
    refused(one("n", vec![None::<u8>]).to_records::<Only<u8>>(), ErrorKind::Conversion, "must be an Option");
    refused(obs.read_records::<Only<u8>>(), ErrorKind::NotFound, r#"cells.h5ad: /obs: row 0: no column "n""#);
    refused(TableBlock::from_records(&[Only { n: vec![1] }]), ErrorKind::WrongType, r#"column "n""#);
    let host = Only { n: Some(IpAddr::from([192, 0, 2, 1])) };
    assert_eq!(TableBlock::from_records(&[host])?, one("n", vec![Some("192.0.2.1")]));
    #[derive(Debug, Serialize, Deserialize)]
    struct Aliased {
        #[serde(alias = "count")]
        n: u8,
    }
    refused(TableBlock::from_records::<Aliased>(&[]), ErrorKind::WrongType, "aliases");
    refused(TableBlock::from_records(&[1]), ErrorKind::WrongType, "must be a struct");
    Ok(())
}
