//! The description as one JSON object a line.

use std::io::{self, Write};

use h5matrix::{Filter, Summary, Suspicion};
use serde_json::{Value, json};

use super::{Report, compression_ratio, extreme, option_name, stored_type};
use crate::cells::Cell;
use crate::terminal::{Stdout, write_json};

pub(super) fn print(out: &mut Stdout, report: &Report) -> io::Result<()> {
    let mut fields = vec![("path", json!(report.path))];
    match &report.summary {
        Some(summary) => fields.extend(of_summary(summary)),
        None => fields.extend([("kind", json!("unknown")), ("shape", Value::Null), ("sparse", Value::Null)]),
    }
    if let Some(found) = &report.statistics {
        fields.extend([
            ("non_zeros", json!(found.non_zeros)),
            ("nans", json!(found.nans)),
            ("min", extreme(found.min.as_ref(), false).json()),
            ("max", extreme(found.max.as_ref(), false).json()),
            ("mean", found.mean.map_or(Cell::Missing, Cell::Double).json()),
        ]);
    }
    if let Some(corner) = &report.corner {
        let values = Value::from_iter(corner.rows.iter().map(|row| Value::from_iter(row.iter().map(Cell::json))));
        fields.push(("corner", json!({"rows": corner.row_names, "cols": corner.col_names, "values": values})));
    }
    fields.extend(report.errors.first().map(|error| ("error", json!(error.reason()))));
    // A map of serde_json would sort the keys.
    let fields = Vec::from_iter(fields.iter().map(|(key, value)| format!("\"{key}\":{value}")));
    write_json(out, &format!("{{{}}}", fields.join(",")))?;
    writeln!(out)
}

fn of_summary(summary: &Summary) -> Vec<(&'static str, Value)> {
    let dataset = summary.dataset.as_ref();
    let filter = |filter: &Filter| json!({"id": filter.id(), "name": filter.name(), "parameters": filter.parameters()});
    let suspicion = |it: &Suspicion| json!({"convention": option_name(it.convention), "reason": it.reason});
    vec![
        ("kind", json!(if summary.element_type.is_some() { "matrix" } else { "table" })),
        ("shape", json!([summary.rows, summary.cols])),
        ("type", json!(summary.element_type.map(|kind| kind.to_string()))),
        ("convention", json!(summary.convention.to_string())),
        ("suspicion", json!(summary.suspicion.as_ref().map(suspicion))),
        ("main", json!(summary.is_main)),
        ("sparse", json!(summary.sparse_entries.is_some())),
        ("sparse_format", json!(summary.sparse_entries.map(|_| if summary.is_csc { "csc" } else { "csr" }))),
        ("sparse_entries", json!(summary.sparse_entries)),
        ("table_columns", json!(summary.table_columns)),
        ("row_names", json!(summary.has_row_names)),
        ("col_names", json!(summary.has_col_names)),
        ("stored_type", json!(stored_type(summary))),
        ("stored_shape", json!(dataset.map(|dataset| dataset.shape()))),
        ("chunks", json!(dataset.and_then(|dataset| dataset.chunk_shape()))),
        ("filters", dataset.into_iter().flat_map(|dataset| dataset.filters()).map(filter).collect()),
        ("plain_bytes", json!(summary.plain_bytes)),
        ("stored_bytes", json!(summary.stored_bytes)),
        ("compression_ratio", json!(compression_ratio(summary))),
    ]
}
