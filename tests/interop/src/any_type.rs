//! Datasets and attributes of any type, and what else a file can be given. `any_type.py` has libhdf5's side.

use std::fmt::Debug;
use std::path::Path;

use h5matrix::ElementType::{Bool, Float32, Float64, Int8, Int16, Int32, UInt8};
use h5matrix::ndarray::{Array2, array};
use h5matrix::{
    AttributeValue, ByteOrder, Datatype, ErrorKind, File, Padding, ReferenceFormat, Region, Result, Value,
    WriteOptions, Writer,
};

use crate::python;

/// The script runs the function that has the file's stem for its name.
fn with_libhdf5(path: &Path) {
    python::run("any_type.py", path);
}

fn plain() -> WriteOptions {
    WriteOptions::default()
}

#[track_caller]
fn refused<T: Debug>(outcome: Result<T>, kind: ErrorKind, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(cause), "{:?}: {error}", error.kind());
}

fn record_type() -> Result<Datatype> {
    let point = Datatype::array(&Datatype::of(Int16).with_byte_order(ByteOrder::Big)?, &[2])?;
    Datatype::compound([("id", Datatype::of(UInt8)), ("name", Datatype::string()), ("point", point)])
}

fn record(n: i32) -> Value {
    Value::compound([("name", format!("é{n}").into()), ("id", (n % 256).into()), ("point", vec![n % 99, -1].into())])
}

#[test]
fn every_constructor_gives_the_type_that_h5py_expects() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("constructors.h5");
    let colour = Datatype::enumeration(&Datatype::of(Int8), [("red", -1), ("blue", 7)])?;
    let spaced = Datatype::fixed_string(4)?.with_padding(Padding::Spaces)?.ascii()?;
    let cases: [(_, _, [Value; 2]); 12] = [
        ("half", Datatype::float16(), [0.1.into(), 3.into()]),
        ("bfloat", Datatype::bfloat16(), [1.5.into(), f64::INFINITY.into()]),
        ("big", Datatype::of(Float64).with_byte_order(ByteOrder::Big)?, [0.1.into(), (-2).into()]),
        ("flag", Datatype::of(Bool), [true.into(), false.into()]),
        ("colour", colour.clone(), ["blue".into(), (-1).into()]),
        ("bits", Datatype::bit_field(2)?, [0x8001.into(), 0.into()]),
        ("fixed", Datatype::fixed_string(4)?, ["größ"[..4].into(), "".into()]),
        ("spaced", spaced, ["a b".into(), "".into()]),
        ("opaque", Datatype::opaque(2, "")?, [Value::Opaque(vec![1, 2]), Value::Opaque(vec![0, 255])]),
        ("complex", Datatype::complex(&Datatype::of(Float32))?, [Value::Complex(1.0, -2.0), Value::Complex(0.0, 0.5)]),
        ("ragged", Datatype::sequence(&Datatype::of(Int32))?, [vec![1, 2, 3].into(), Value::List(Vec::new())]),
        ("record", record_type()?, [record(0), record(1)]),
    ];
    let mut out = Writer::create(&path)?;
    for (name, datatype, values) in &cases {
        out.write_values(name, datatype, &[2], values, &plain().shuffle().gzip(1))?;
        out.attribute("/", name, AttributeValue::of(datatype, &[2], values))?;
    }
    out.write_values("scalar", &Datatype::string(), &[], ["one"], &plain())?;
    out.write_values("none", &Datatype::string(), &[3, 0], [""; 0], &plain())?;
    out.write_null("null", &Datatype::of(Float32))?;
    out.attribute("null", "null", AttributeValue::null(&Datatype::of(Int32)))?;
    out.write_datatype("kind", &colour)?;
    out.attribute("kind", "note", "committed")?;

    // More than one band, with elements that no vector register divides.
    let wide = Datatype::fixed_string(4099)?;
    for (name, options) in [("bands", plain()), ("chunked_bands", plain().chunks(&[7, 2]).shuffle())] {
        out.write_values(name, &wide, &[800, 3], (0..2400).map(|n| n.to_string()), &options)?;
    }
    let x = array![[0.1, 2.0], [-3.0, 1000.0]];
    out.write("x_half", &x, &plain().datatype(&Datatype::float16().with_byte_order(ByteOrder::Big)?).pack())?;
    out.write("x_sparse", &x, &plain().datatype(&Datatype::float16()).sparse())?;
    out.stream("x_rows", None, &[2], &plain().datatype(&Datatype::bfloat16()))?.append(&x)?;
    out.commit_without_sync()?;
    with_libhdf5(&path);
    Ok(())
}

#[test]
fn what_does_not_fit_is_refused_with_its_position() -> Result<()> {
    use ErrorKind::{Conversion, InvalidArgument, TooLarge, WrongType};
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("out.h5");
    let mut out = Writer::create(&path)?;
    let (short, colour) = (Datatype::fixed_string(3)?, Datatype::enumeration(&Datatype::of(Int8), [("red", 0)])?);
    let with = |name: &str, value: Value| {
        let Value::Compound(mut members) = record(0) else { unreachable!() };
        members.retain(|member| member.0 != name);
        Value::compound(members.into_iter().chain([(name.into(), value)]))
    };
    let cases = [
        (Datatype::of(Int8), 0.into(), 128.into(), Conversion, "the value 128 does not fit 8-bit integer"),
        (Datatype::of(Int8), 0.into(), 0.5.into(), Conversion, "the value 0.5"),
        (Datatype::of(Int8), 0.into(), "1".into(), Conversion, "a string was given"),
        (Datatype::float16(), 0.into(), 65520.into(), Conversion, "the value 65520"),
        (short.clone(), "".into(), "öö".into(), Conversion, "the text has 4 bytes"),
        (short.clone(), "a\0b".into(), "a\0".into(), InvalidArgument, "the text holds a zero byte"),
        (short.with_padding(Padding::Spaces)?, "".into(), "a ".into(), InvalidArgument, "the text ends in a space"),
        (Datatype::string(), "".into(), "a\0b".into(), InvalidArgument, "the text holds a zero byte"),
        (colour.clone(), 0.into(), 1.into(), Conversion, "the enum has no member 1"),
        (colour, 0.into(), "blue".into(), Conversion, "the enum has no member \"blue\""),
        (record_type()?, record(0), with("point", vec![0, 1 << 15].into()), Conversion, "member \"point\": entry 1"),
        (record_type()?, record(0), with("point", vec![0].into()), Conversion, "member \"point\": 1 entries"),
        (record_type()?, record(0), with("more", 0.into()), Conversion, "the type has no member \"more\""),
        (record_type()?, record(0), Value::Compound(Vec::new()), Conversion, "the member \"id\" is missing"),
    ];
    for (datatype, good, bad, kind, cause) in cases {
        let (values, cause) = ([good.clone(), good.clone(), bad, good], format!("element [1, 0]: {cause}"));
        refused(out.write_values("x", &datatype, &[2, 2], &values, &plain()), kind, &format!("x: {cause}"));
        refused(out.attribute("/", "a", AttributeValue::of(&datatype, &[2, 2], &values)), kind, &cause);
        let mut rows = out.stream_values("rows", &datatype, None, &[2], &plain().replace())?;
        rows.append(&values[..2])?;
        refused(rows.append(&values[2..]), kind, &cause);
        refused(rows.append(&values[..1]), InvalidArgument, "not whole rows");
        assert_eq!(rows.rows(), 1);
    }
    refused(out.write_values("x", &short, &[2], [""], &plain()), InvalidArgument, "1 values do not fill");
    refused(out.write_values("x", &short, &[2], std::iter::repeat(""), &plain()), InvalidArgument, "more values");
    refused(out.write_values("x", &short, &[1 << 62], [""], &plain()), TooLarge, "too many elements");
    refused(out.write("x", &[1], &plain().datatype(&short)), WrongType, "numbers cannot be written");
    refused(out.write("x", &[1u8], &plain().fill_value(-1)), Conversion, "the fill value");
    refused(out.extend::<f64>("rows"), WrongType, "numbers cannot be written");
    let many = Datatype::compound((0..9000).map(|n| (n.to_string(), Datatype::of(Int8))))?;
    refused(out.write_null("x", &many), TooLarge, "exceeds 64 KiB");
    out.commit_without_sync()?;
    let file = File::open(&path)?;
    assert_eq!((file.root().links()?.len(), file.root().attributes()?.len()), (1, 0));

    refused(Datatype::compound([("a", short.clone()), ("a", short.clone())]), InvalidArgument, "two members");
    refused(Datatype::enumeration(&Datatype::of(UInt8), [("a", -1)]), InvalidArgument, "does not fit");
    refused(Datatype::array(&short, &[1 << 40, 1 << 40]), TooLarge, "4 GiB");
    refused(Datatype::fixed_string(0), InvalidArgument, "at least one byte");
    refused((0..33).try_fold(short, |base, _| Datatype::sequence(&base)), TooLarge, "nest");
    Ok(())
}

#[test]
fn rows_of_any_type_are_streamed_and_added() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for made in ["growing_new.h5", "growing_small_addresses.h5"] {
        let path = folder.path().join(made);
        with_libhdf5(&path);
        let mut out = Writer::open(&path)?;
        let mut ours = out.stream_values("ours", &record_type()?, None, &[], &plain().chunks(&[64]).gzip(1))?;
        let (mut theirs, mut names) = (out.extend_values("theirs")?, out.extend_values("names")?);
        out.write_strings("whole", ["0"], &plain().max_shape(&[None]))?;
        out.extend_values("whole")?.append(&["1".into()])?;
        for start in (0..300).step_by(100) {
            let rows = Vec::from_iter((start..start + 100).map(record));
            ours.append(&rows)?;
            theirs.append(&rows)?;
            names.append(&["a".into(), start.to_string().into()])?;
            out.checkpoint_without_sync()?;
        }
        out.extend("long_double")?.append(&[(1i64 << 62) + 1])?;
        out.commit_without_sync()?;
        let grown = folder.path().join("grown.h5");
        std::fs::rename(path, &grown)?;
        with_libhdf5(&grown);
    }
    Ok(())
}

#[test]
fn a_number_that_is_mostly_padding_gets_a_header_with_a_checksum() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (source, path) = (folder.path().join("three_bits.h5"), folder.path().join("three_bits_again.h5"));
    with_libhdf5(&source);
    let (old, mut out) = (File::open(source)?.dataset("x")?, Writer::create(&path)?);
    out.copy(&old, "copied")?;
    out.write("numbers", &[3, -4], &plain().datatype(old.datatype()))?;
    refused(out.write("x", &[4], &plain().datatype(old.datatype())), ErrorKind::Conversion, "3 bits");
    out.attribute("/", "new", AttributeValue::of(old.datatype(), &[2], [3, -4]))?;
    out.write("stored", &[0], &plain())?;
    out.checkpoint_without_sync()?;
    out.attribute("stored", "later", AttributeValue::of(old.datatype(), &[2], [3, -4]))?;
    out.commit_without_sync()?;
    with_libhdf5(&path);
    Ok(())
}

#[test]
fn fill_values_show_where_nothing_was_written() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("fill_values.h5");
    let (mut out, filled) = (Writer::create(&path)?, plain().fill_value(-9));
    for (name, options) in [("contiguous", filled.clone()), ("chunked", filled.clone().chunks(&[2, 2]).pack())] {
        out.tiles::<i16>(name, &[5, 5], &options)?.write(&[0, 0], &Array2::zeros((3, 2)))?;
    }
    let growing = filled.chunks(&[4, 4]).max_shape(&[None, None]);
    out.write("whole", &Array2::<f32>::ones((3, 3)), &growing)?;
    out.stream("rows", None, &[3], &growing.clone().gzip(1))?.append(&Array2::<f32>::ones((3, 3)))?;
    out.write_values("values", &Datatype::of(Float32), &[3, 3], [1; 9], &growing)?;
    out.write_strings("text", ["a"], &plain().fill_value("n/a").chunks(&[2]).max_shape(&[None]))?;
    out.commit_without_sync()?;
    with_libhdf5(&path);
    Ok(())
}

#[test]
fn references_lead_to_earlier_later_and_stored_objects() -> Result<()> {
    use ErrorKind::{Conversion, InvalidArgument, NotFound};
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("references.h5");
    let [object, region, revised] =
        [ReferenceFormat::Object, ReferenceFormat::Region, ReferenceFormat::Revised].map(Datatype::reference);
    let mut out = Writer::create(&path)?;
    out.write("stored", &array![[1, 2], [3, 4]], &plain())?;
    let root = out.reference("/")?;
    out.checkpoint_without_sync()?;
    let file = File::open(&path)?;
    out.write("earlier", &[1], &plain())?;
    out.write("deleted", &[5], &plain())?;
    let paths = ["stored", "earlier", "a/later", "a", "parts", "moved", "deleted"];
    let targets = paths.iter().map(|path| out.reference(path).map(Value::from)).collect::<Result<Vec<_>>>()?;
    refused(out.checkpoint_without_sync(), NotFound, "leads to /a, which was not written");
    refused(out.copy(&file.object("stored")?, "a"), InvalidArgument, "a copy cannot be that");
    out.write_values("all", &object, &[9], targets.iter().chain(&[root.into(), Value::Reference(None)]), &plain())?;
    out.write("a/later", &[2], &plain())?;
    out.write("temporary", &[3], &plain())?;
    out.rename("temporary", "moved")?;
    out.delete("deleted")?;

    let stored = out.reference("stored")?;
    let parts = [Region::Blocks(vec![vec![1..2, 0..2]]), Region::Points(vec![vec![0, 1], vec![0, 0]]), Region::All];
    let parts = parts.map(|part| stored.clone().with_region(part));
    out.stream_values("parts", &region, None, &[], &plain())?.append(&parts.clone().map(Value::from))?;
    let mut attempt = |datatype, reference| out.attribute("/", "r", AttributeValue::of(datatype, &[], [reference]));
    refused(attempt(&object, parts[0].clone()), Conversion, "cannot hold a region");
    refused(attempt(&region, stored.clone()), Conversion, "needs a region");
    let uneven = Region::Points(vec![vec![0], vec![0, 0]]);
    refused(attempt(&region, stored.clone().with_region(uneven)), InvalidArgument, "same number of axes");
    let foreign = Writer::create(folder.path().join("other.h5"))?.reference("/")?;
    refused(attempt(&object, foreign), InvalidArgument, "not made by this writer");
    out.commit_without_sync()?;
    with_libhdf5(&path);

    let mut out = Writer::open(&path)?;
    out.attribute("stored", "unit", "m")?;
    let stored = out.reference("stored")?;
    let block = stored.clone().with_region(Region::Blocks(vec![vec![1..2, 0..2]]));
    let all = [stored.clone(), block, stored.with_attribute("unit")].map(Value::from);
    out.write_values("revised", &revised, &[3], &all, &plain())?;
    out.commit_without_sync()?;
    assert_eq!(File::open(&path)?.dataset("revised")?.values().collect::<Result<Vec<_>>>()?, all);
    let renamed = folder.path().join("revised_references.h5");
    std::fs::rename(path, &renamed)?;
    with_libhdf5(&renamed);
    Ok(())
}

#[test]
fn a_file_has_a_user_block_an_order_links_and_scales() -> Result<()> {
    use ErrorKind::{InvalidArgument, OutOfRange, WrongKind};
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("structure.h5");
    let mut out = Writer::create(&path)?;
    refused(out.set_user_block(b"\x89HDF\r\n\x1a\n"), InvalidArgument, "signature");
    out.set_track_order(true);
    out.set_user_block(&[b'u'; 600])?;
    refused(out.set_user_block(b"again"), InvalidArgument, "only a new file");
    out.write("z", &Array2::<f32>::ones((2, 3)), &plain())?;
    out.write("y", &[10, 20], &plain())?;
    ["b", "a"].iter().try_for_each(|name| out.attribute("y", name, 1))?;
    refused(out.attach_scale("z", 0, "y"), WrongKind, "not a dimension scale");
    out.make_scale("y", "height")?;
    refused(out.attach_scale("z", 2, "y"), OutOfRange, "no axis 2");
    refused(out.attach_scale("y", 0, "y"), InvalidArgument, "scales of its own");
    (0..2).try_for_each(|_| out.attach_scale("z", 0, "y"))?;
    refused(out.make_scale("z", ""), InvalidArgument, "has dimension scales");
    out.checkpoint_without_sync()?;

    // Stored, new and copied objects, on both sides.
    out.write("x", &[1, 2, 3], &plain())?;
    out.make_scale("x", "")?;
    out.attach_scale("z", 1, "x")?;
    out.copy(&File::open(&path)?.object("z")?, "copy")?;
    out.attach_scale("copy", 1, "x")?;
    for name in ["new", "gone"] {
        out.write(name, &[5, 6], &plain())?;
        out.attach_scale(name, 0, "y")?;
    }
    out.delete("gone")?;
    out.commit_without_sync()?;

    let mut out = Writer::create(folder.path().join("linking.h5"))?;
    out.external_link("new/z", "structure.h5", "/z")?;
    refused(out.external_link("bad", "", "/z"), InvalidArgument, "empty");
    out.checkpoint_without_sync()?;
    out.external_link("y", "structure.h5", "/y")?;
    out.commit_without_sync()?;
    with_libhdf5(&path);
    Ok(())
}

#[test]
fn exact_values_and_kept_types_change_no_bit() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("exact.h5");
    with_libhdf5(&path);
    let mut out = Writer::open(&path)?;
    out.write("bfloat", &array![[1.5, 2f64.powi(127)]], &plain().datatype(&Datatype::bfloat16()))?;
    out.checkpoint_without_sync()?;

    let file = File::open(&path)?;
    let (rows, attribute) = (file.dataset("rows")?, file.root().attribute("rows")?);
    let values = rows.exact_values().collect::<Result<Vec<_>>>()?;
    assert_eq!(values[1], Value::compound([("fixed", "é".into()), ("text", "plain".into()), ("wide", 0.5.into())]));
    assert_eq!(rows.member("fixed")?.values().next().transpose()?, Some("caf\u{FFFD}".into()));
    out.write_values("again", rows.datatype(), &[2], values, &plain())?;
    out.attribute("/", "again", AttributeValue::of(attribute.datatype(), &[2], attribute.read_exact_values()?))?;
    out.write_matrix("bfloat_kept", &file.matrix("bfloat")?, &plain().keep_type())?;
    let two_bytes = [Value::Opaque(vec![1, 2])];
    refused(out.write_values("x", &Datatype::of(Float32), &[], two_bytes, &plain()), ErrorKind::Conversion, "2 bytes");
    out.commit_without_sync()?;
    with_libhdf5(&path);
    Ok(())
}
