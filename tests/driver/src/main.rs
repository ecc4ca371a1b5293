//! Lets the Python tests call `Writer`. Each line of input is a JSON list of a call's name and its arguments. Each
//! is answered with a line: `null`, or a list of the error's kind and message.

mod content;

use std::collections::HashMap;
use std::io::BufRead;
use std::time::Duration;

use h5matrix::ndarray::ArrayD;
use h5matrix::{
    AttributeValue, CsrArray, ElementType, File, Found, ObjectKind, Result, RowWriter, TileWriter, WriteOptions, Writer,
};
use serde_json::{Value, from_value, json};

/// Prints the library's warnings on standard error, one to a line.
struct Warnings;

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        eprintln!("{}", record.args());
    }

    fn flush(&self) {}
}

/// Row and tile writers, by the path with which they were opened. They take doubles, which the library converts.
#[derive(Default)]
struct Handles {
    rows: HashMap<String, RowWriter<f64>>,
    tiles: HashMap<String, TileWriter<f64>>,
}

fn main() {
    log::set_logger(&Warnings).map(|()| log::set_max_level(log::LevelFilter::Warn)).unwrap();
    let (mut writer, mut handles) = (None, Handles::default());
    for line in std::io::stdin().lock().lines() {
        let request: Vec<Value> = serde_json::from_str(&line.unwrap()).unwrap();
        let error = call(&mut writer, &mut handles, &request).err();
        println!("{}", json!(error.map(|error| [format!("{:?}", error.kind()), error.to_string()])));
    }
}

/// Evaluates `$body` with `$array` bound to the array that `{"dtype", "shape", "values"}` describes.
macro_rules! with_numbers {
    ($value:expr, $array:ident => $body:expr) => {
        with_numbers!(@arms $value, $array, $body, "bool" bool, "int8" i8, "int16" i16, "int32" i32, "int64" i64,
            "uint8" u8, "uint16" u16, "uint32" u32, "uint64" u64, "float32" f32, "float64" f64)
    };
    (@arms $value:expr, $array:ident, $body:expr, $($name:literal $type:ty),*) => {
        match $value["dtype"].as_str().unwrap() {
            $($name => {
                let $array = shaped::<$type>($value, from_value($value["values"].clone()).unwrap());
                $body
            })*
            other => panic!("no such type: {other}"),
        }
    };
}

// It comes after the macro, which it uses.
mod anndata;

fn shaped<T>(value: &Value, elements: Vec<T>) -> ArrayD<T> {
    ArrayD::from_shape_vec(from_value::<Vec<usize>>(value["shape"].clone()).unwrap(), elements).unwrap()
}

/// JSON has no NaN, so `null` stands for it.
fn doubles(value: &Value) -> ArrayD<f64> {
    shaped(value, value["values"].as_array().unwrap().iter().map(|value| value.as_f64().unwrap_or(f64::NAN)).collect())
}

/// The matrix that `[shape, pointers, indices, values]` describes.
fn csr(value: &Value) -> Result<CsrArray<f64>> {
    let ([rows, cols], pointers, indices, values): ([u64; 2], _, _, _) = from_value(value.clone()).unwrap();
    CsrArray::from_parts(rows, cols, pointers, indices, values)
}

fn extents(value: &Value) -> Vec<u64> {
    from_value(value.clone()).unwrap()
}

fn strings(value: &Value) -> Vec<String> {
    from_value(value["values"].clone()).unwrap()
}

fn call(slot: &mut Option<Writer>, handles: &mut Handles, request: &[Value]) -> Result<()> {
    let text = |index: usize| request[index].as_str().unwrap();
    match text(0) {
        "create" => *slot = Some(Writer::create(text(1))?),
        "append" => *slot = Some(Writer::append(text(1))?),
        "open" => *slot = Some(Writer::open(text(1))?),
        "append_rows" => handles.rows.get_mut(text(1)).unwrap().append(&doubles(&request[2]))?,
        "append_csr" => handles.rows.get_mut(text(1)).unwrap().append_csr(&csr(&request[2])?)?,
        "write_tile" => handles.tiles[text(1)].write(&extents(&request[2]), &doubles(&request[3]))?,
        "drop_handles" => *handles = Handles::default(),
        "save_content" => content::save(text(1), text(2))?,
        "read_until" => read_until(text(1), text(2))?,
        "commit" => slot.take().unwrap().commit()?,
        "commit_without_sync" => slot.take().unwrap().commit_without_sync()?,
        "abort" => slot.take().unwrap().abort(),
        "drop" => *slot = None,
        _ => change(slot.as_mut().unwrap(), handles, request)?,
    }
    Ok(())
}

fn change(writer: &mut Writer, handles: &mut Handles, request: &[Value]) -> Result<()> {
    let text = |index: usize| request[index].as_str().unwrap();
    match text(0) {
        "group" => writer.group(text(1)),
        "copy" => writer.copy(&File::open(text(1))?.object(text(2))?, text(3)),
        "soft_link" => writer.soft_link(text(1), text(2)),
        "set_replace" => {
            writer.set_replace(request[1] == true);
            Ok(())
        }
        "write" if request[2]["dtype"] == "str" => {
            writer.write_strings(text(1), strings(&request[2]), &options(request))
        }
        "write" => with_numbers!(&request[2], array => writer.write(text(1), &array, &options(request))),
        "write_matrix" => {
            let source = request[2].as_array().unwrap();
            let [file, path] = [0, 1].map(|index| source[index].as_str().unwrap());
            writer.write_matrix(text(1), &File::open(file)?.matrix(path)?, &options(request))
        }
        "stream" => writer
            .stream(text(1), request[2][0].as_u64(), &extents(&request[2][1]), &options(request))
            .map(|rows| drop(handles.rows.insert(text(1).into(), rows))),
        "extend" => writer.extend(text(1)).map(|rows| drop(handles.rows.insert(text(1).into(), rows))),
        "tiles" => writer
            .tiles(text(1), &extents(&request[2]), &options(request))
            .map(|tiles| drop(handles.tiles.insert(text(1).into(), tiles))),
        "update" => writer.update(text(1)).map(|tiles| drop(handles.tiles.insert(text(1).into(), tiles))),
        "delete" => writer.delete(text(1)),
        "rename" => writer.rename(text(1), text(2)),
        "hard_link" => writer.hard_link(text(1), text(2)),
        "delete_attribute" => writer.delete_attribute(text(1), text(2)),
        "checkpoint" => writer.checkpoint(),
        "checkpoint_without_sync" => writer.checkpoint_without_sync(),
        "set_lock_timeout" => {
            writer.set_lock_timeout(Duration::from_secs_f64(request[1].as_f64().unwrap()));
            Ok(())
        }
        "attribute" if request[3]["dtype"] == "str" => {
            writer.attribute(text(1), text(2), shaped(&request[3], strings(&request[3])))
        }
        "attribute" => writer.attribute(text(1), text(2), with_numbers!(&request[3], a => AttributeValue::from(a))),
        name if name.starts_with("anndata_") => anndata::call(writer, request),
        other => panic!("no such call: {other}"),
    }
}

/// Reads the whole file again and again, until it has an object at `last`.
fn read_until(path: &str, last: &str) -> Result<()> {
    let mut most = 0;
    loop {
        let entries = Vec::from_iter(File::open(path)?.root().walk());
        assert!(entries.len() >= std::mem::replace(&mut most, entries.len()), "objects have vanished");
        let is_last = entries.iter().any(|entry| entry.path == last);
        for entry in entries {
            let object = match entry.found {
                Found::Object(object) => object,
                Found::Unreadable(error) | Found::Unlistable(error) => return Err(error),
                _ => continue,
            };
            object.attributes()?.into_iter().try_for_each(|(_, attribute)| attribute?.read_values().map(drop))?;
            if object.kind() == ObjectKind::Dataset {
                let values: ArrayD<i64> = object.into_dataset()?.read()?;
                assert!(values.iter().all(|value| entry.path.ends_with(&format!("/{value}"))), "{}", entry.path);
            }
        }
        if is_last {
            return Ok(());
        }
    }
}

fn element_type(name: &Value) -> ElementType {
    use ElementType::{Float32, Float64, Int8, Int32, Int64, UInt8, UInt64};
    [Float32, Float64, Int8, Int32, Int64, UInt8, UInt64].into_iter().find(|kind| *name == kind.to_string()).unwrap()
}

fn options(request: &[Value]) -> WriteOptions {
    let given = request.get(3).and_then(Value::as_object).into_iter().flatten();
    given.fold(WriteOptions::default(), |options, (name, value)| match name.as_str() {
        "replace" => options.replace(),
        "shuffle" => options.shuffle(),
        "fletcher32" => options.fletcher32(),
        "sparse" => options.sparse(),
        "pack" => options.pack(),
        "stored_as" => options.stored_as(element_type(value)),
        "lz4" => options.lz4(),
        "gzip" => options.gzip(from_value(value.clone()).unwrap()),
        "zstd" => options.zstd(from_value(value.clone()).unwrap()),
        "chunks" => options.chunks(&from_value::<Vec<_>>(value.clone()).unwrap()),
        "max_shape" => options.max_shape(&from_value::<Vec<_>>(value.clone()).unwrap()),
        other => panic!("no such option: {other}"),
    })
}
