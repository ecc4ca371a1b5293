//! Tables in both formats, one that is joined from parts, and values of the types that no matrix has.

use std::fs;
use std::ops::Range;
use std::path::Path;

use h5matrix::{
    AttributeValue, Column, ColumnValues, Datatype, ElementType, File, ReferenceFormat, Result, TableBlock,
    TableFormat, TimeUnit, Value, WriteOptions, Writer, internal,
};
use tempfile::NamedTempFile;

use super::{join, names};

/// The columns of a compound dataset.
fn records(rows: Range<usize>) -> Result<TableBlock> {
    let ticks = Vec::from_iter(rows.clone().map(|row| 86_400 * row as i64));
    let days = ColumnValues::Dates { ticks, unit: TimeUnit::Seconds, is_utc: false };
    TableBlock::new([
        ("id", Column::from(Vec::from_iter(rows.clone().map(|row| u64::MAX - row as u64)))),
        ("size", Vec::from_iter(rows.clone().map(|row| row as f32 / 2.0)).into()),
        ("is_odd", Vec::from_iter(rows.clone().map(|row| row % 2 == 1)).into()),
        ("day", Column::new(days, Some(vec![false; rows.len()]))?),
        ("name", names("größe ", rows.end).split_off(rows.start).into()),
    ])
}

/// The columns of a data frame, which can have missing integers.
pub fn frame(rows: Range<usize>) -> Result<TableBlock> {
    let codes = Vec::from_iter(rows.clone().map(|row| row as i32 % 3 - 1));
    TableBlock::new([
        ("age", Column::from(Vec::from_iter(rows.clone().map(|row| (row % 4 > 0).then_some(row as i16))))),
        ("kind", Column::categories(codes, vec!["B", "T"], true)?),
    ])?
    .with_index("_index", names("r", rows.end).split_off(rows.start))
}

fn typed() -> Result<Vec<(&'static str, Datatype, Value)>> {
    let byte = Datatype::of(ElementType::UInt8);
    let pair = Datatype::compound([("text", Datatype::fixed_string(4)?), ("bytes", Datatype::array(&byte, &[2])?)])?;
    Ok(vec![
        ("float16", Datatype::float16(), 1.5.into()),
        ("bfloat16", Datatype::bfloat16(), 1.5.into()),
        (
            "complex",
            Datatype::complex(&Datatype::of(ElementType::Float32))?,
            Value::compound([("r", 1.0.into()), ("i", (-2.0).into())]),
        ),
        ("bits", Datatype::bit_field(2)?, 515.into()),
        ("opaque", Datatype::opaque(2, "tag")?, Value::Opaque(vec![1, 255])),
        ("sequence", Datatype::sequence(&byte)?, vec![1, 2, 3].into()),
        ("compound", pair, Value::compound([("text", "abc".into()), ("bytes", vec![4, 5].into())])),
    ])
}

pub fn write(folder: &Path) -> Result<()> {
    let (plain, chunked) = (WriteOptions::default(), WriteOptions::default().chunks(&[4]).gzip(1));
    let mut out = Writer::create(folder.join("tables.h5"))?;
    out.write_table("compound", &records(0..12)?, TableFormat::Compound, &plain)?;
    out.write_table("frame", &frame(0..12)?, TableFormat::AnnData, &plain)?;
    out.stream_table("extended", &records(0..5)?, TableFormat::Compound, &chunked)?;
    out.checkpoint_without_sync()?;
    out.extend_table("extended")?.append(&records(5..12)?)?;
    out.commit_without_sync()?;

    let mut out = Writer::create(folder.join("types.h5"))?;
    out.set_user_block(b"a user block")?;
    for (name, datatype, value) in typed()? {
        out.write_values(name, &datatype, &[1], [&value], &plain)?;
        out.attribute("/", name, AttributeValue::of(&datatype, &[], [value]))?;
    }
    let state = Datatype::enumeration(&Datatype::of(ElementType::Int8), [("idle", 0), ("busy", 7)])?;
    out.write_values("enum", &state, &[1], ["busy"], &plain)?;
    out.write_datatype("committed", &state)?;
    out.write_null("null", &state)?;
    let reference = out.reference("enum")?;
    out.write_values("reference", &Datatype::reference(ReferenceFormat::Object), &[1], [reference], &plain)?;
    out.external_link("external", "tables.h5", "/compound")?;
    out.commit_without_sync()?;

    join_table(&folder.join("joined_table.h5"), &chunked)
}

/// As the Spark connector does: the text of all parts comes first, and then the parts.
fn join_table(path: &Path, options: &WriteOptions) -> Result<()> {
    let start = |out: &mut Writer| out.stream_table("data", &records(0..0)?, TableFormat::Compound, options);
    let (mut gap, mut parts) = (Vec::new(), Vec::new());
    for rows in [0..8, 8..12] {
        let lengths = Vec::from_iter(names("größe ", rows.end)[rows.clone()].iter().map(|name| name.len() as u64));
        let (text, part) = (NamedTempFile::new()?, NamedTempFile::new()?);
        let mut out = Writer::to_stream("part", part.reopen()?)?;
        let mut table = start(&mut out)?;
        internal::divert_strings(&table, Box::new(text.reopen()?), gap.len() as u64, internal::string_room(&lengths))?;
        table.append(&records(rows.clone())?)?;
        out.commit()?;
        gap.extend(fs::read(text)?);
        parts.push((fs::read(part)?, rows.start as u64));
    }
    let mut offset = gap.len() as u64;
    gap.extend(parts.iter().flat_map(|(part, _)| part));
    join(path, &gap, |out| {
        let table = start(out)?;
        for (part, first_row) in parts {
            let length = part.len() as u64;
            internal::adopt_rows(&table, &File::from_bytes("part", part)?.dataset("data")?, offset, first_row)?;
            offset += length;
        }
        Ok(())
    })
}

pub fn check(folder: &Path) -> Result<()> {
    for (name, path) in
        [("tables", "compound"), ("tables", "extended"), ("joined_table", "data"), ("types", "external")]
    {
        let table = File::open(folder.join(name).with_extension("h5"))?.table(path)?;
        assert_eq!(table.read()?, records(0..12)?, "{name}: {path}");
    }
    assert_eq!(File::open(folder.join("tables.h5"))?.table("frame")?.read()?, frame(0..12)?);

    let file = File::open(folder.join("types.h5"))?;
    let only = |name: &str| file.dataset(name)?.values().next().unwrap();
    for (name, _, value) in typed()? {
        assert_eq!(only(name)?, value);
        assert_eq!(file.root().attribute(name)?.read_values()?, [value]);
    }
    assert!(matches!(only("enum")?, Value::Enum { value: 7, name: Some(name), .. } if name == "busy"));
    let Value::Reference(Some(reference)) = only("reference")? else { panic!("the reference is null") };
    assert_eq!(file.root().follow(&reference)?.address(), file.object("enum")?.address());
    assert!(file.dataset("null")?.is_null() && file.object("committed")?.into_datatype()?.size() == 1);
    assert!(fs::read(folder.join("types.h5"))?.starts_with(b"a user block"));
    Ok(())
}
