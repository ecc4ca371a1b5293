//! The calls for AnnData. A frame is `{"index": names, "columns": [[name, array], ...]}`.

use h5matrix::{Column, CscArray, File, Matrix, Result, TableBlock, Writer};
use serde_json::{Value, from_value};

use super::{csr, extents, options, shaped, strings};

pub fn call(writer: &mut Writer, request: &[Value]) -> Result<()> {
    let (path, value, options) = (request[1].as_str().unwrap(), &request[2], &options(request));
    match request[0].as_str().unwrap() {
        "anndata_of" => writer.write_anndata(path, &matrix(value)?, options),
        "anndata_create" => {
            let [obs, var] = ["obs", "var"].map(|name| value.get(name).map(frame).transpose());
            let shape = from_value(value["shape"].clone()).unwrap();
            writer.create_anndata(path, shape, obs?.as_ref(), var?.as_ref(), options).map(drop)
        }
        "anndata_cells" => writer.extend_table(path)?.append(&frame(value)?),
        "anndata_column" => writer.add_column(path, value[0].as_str().unwrap(), &column(&value[1]), options),
        _ => {
            let mut anndata = writer.anndata("/")?;
            if let Some(text) = value.as_str() {
                anndata.write_text(path, text, options)
            } else if value.get("file").is_some() {
                anndata.write_matrix(path, &matrix(value)?, options)
            } else if value.get("columns").is_some() {
                anndata.write_table(path, &frame(value)?, options)
            } else if let Some(parts) = value.get("csr") {
                anndata.write_csr(path, &csr(parts)?, options)
            } else if let Some(parts) = value.get("csc") {
                let ([rows, cols], pointers, indices, values): ([u64; 2], _, _, Vec<i32>) =
                    from_value(parts.clone()).unwrap();
                anndata.write_csc(path, &CscArray::from_parts(rows, cols, pointers, indices, values)?, options)
            } else if value["dtype"] == "str" {
                anndata.write_strings(path, &strings(value), options)
            } else {
                with_numbers!(value, array => anndata.write(path, &array, options))
            }
        }
    }
}

/// The matrix that `{"file", "path", "rows", "cols", "transposed"}` describes. An axis is a list or has an `"end"`.
fn matrix(value: &Value) -> Result<Matrix> {
    let mut matrix = File::open(value["file"].as_str().unwrap())?.matrix(value["path"].as_str().unwrap())?;
    for picks in [&value["rows"], &value["cols"]] {
        matrix = match picks {
            Value::Null => matrix,
            Value::Array(_) => matrix.select_rows(&extents(picks))?,
            range => matrix.slice(range["start"].as_u64().unwrap()..range["end"].as_u64().unwrap(), ..)?,
        }
        .transposed();
    }
    Ok(if value["transposed"] == true { matrix.transposed() } else { matrix })
}

fn column(value: &Value) -> Column {
    match value["dtype"].as_str() {
        Some("str") => strings(value).into(),
        _ => with_numbers!(value, array => array.into_raw_vec_and_offset().0.into()),
    }
}

fn frame(value: &Value) -> Result<TableBlock> {
    let columns = value["columns"].as_array().unwrap().iter();
    let block = TableBlock::new(columns.map(|pair| (pair[0].as_str().unwrap(), column(&pair[1]))))?;
    if value["index"].is_null() { Ok(block) } else { block.with_index("_index", column(&value["index"])) }
}
