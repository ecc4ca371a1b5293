//! The description for people: a heading for each matrix or table, and a line for each kind of fact.

use std::io::{self, Write};

use h5matrix::{Dataset, ElementType, Filter, Layout, Statistics, Summary, Suspicion};
use indicatif::HumanBytes;

use super::{Report, compression_ratio, extreme, option_name, stored_type};
use crate::cells::{Cell, Cells, Grid};
use crate::terminal::{Escaped, Stdout, counted, joined};

/// The characters of a name or a string that the corner shows.
const LONGEST_TEXT: usize = 32;

pub(super) fn print(out: &mut Stdout, report: &Report) -> io::Result<()> {
    let (heading, mut facts) = match &report.summary {
        Some(summary) => (heading(summary), facts(summary, report.statistics.as_ref())),
        None => ("unreadable".into(), Vec::new()),
    };
    facts.extend(report.errors.iter().map(|error| ("error", error.reason().into())));
    writeln!(out, "{}: {heading}", Escaped(&report.path))?;
    facts.iter().try_for_each(|(label, fact)| writeln!(out, "  {label:8} {}", Escaped(fact)))?;
    match (&report.summary, &report.corner) {
        (Some(summary), Some(corner)) if summary.rows > 0 || summary.cols > 0 => print_corner(out, summary, corner),
        _ => Ok(()),
    }
}

/// The last line, which says what `*` means, or that there is nothing to describe.
pub(super) fn closing(path: Option<&str>, listed: &[(String, h5matrix::Result<Summary>)]) -> Option<String> {
    let main = listed.iter().find(|(_, summary)| summary.as_ref().is_ok_and(|summary| summary.is_main));
    match (path, main) {
        _ if listed.is_empty() => Some("No matrix or table is here. `h5matrix ls -r` lists all objects.".into()),
        (None, Some((path, _))) => Some(format!("The path '*' means {}.", Escaped(path))),
        (None, None) => Some("The path '*' means none of these, so name the one that you want.".into()),
        (Some(_), _) => None,
    }
}

fn heading(summary: &Summary) -> String {
    let Summary { rows, cols, convention, .. } = summary;
    let what = match (summary.element_type, summary.sparse_entries) {
        (None, _) => "table".into(),
        (Some(kind), None) => format!("{kind}, dense"),
        (Some(kind), Some(_)) => format!("{kind}, sparse"),
    };
    format!("{rows} x {cols} {what}, {convention}{}", if summary.is_main { " (*)" } else { "" })
}

fn facts(summary: &Summary, statistics: Option<&Statistics>) -> Vec<(&'static str, String)> {
    let names = match (summary.has_row_names, summary.has_col_names) {
        (true, true) => "of rows and columns",
        (true, false) => "of rows",
        (false, true) => "of columns",
        (false, false) => "none",
    };
    let table = summary.table_columns.filter(|&cols| cols != summary.cols);
    let facts = [
        ("table", table.map(|cols| format!("{}, of which the matrix has the numeric ones", counted(cols, "column")))),
        ("entries", summary.sparse_entries.map(|entries| sparsity(summary, entries))),
        ("names", Some(names.into())),
        ("storage", summary.dataset.as_ref().map(|dataset| storage(summary, dataset))),
        ("size", Some(size(summary))),
        ("values", statistics.map(|statistics| values(summary, statistics))),
        ("suspect", summary.suspicion.as_ref().map(suspicion)),
    ];
    facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))).collect()
}

fn suspicion(Suspicion { convention, reason, .. }: &Suspicion) -> String {
    format!("{reason}; to read it so, use --convention {}", option_name(*convention))
}

fn share(summary: &Summary, count: u64) -> String {
    match summary.rows as f64 * summary.cols as f64 {
        0.0 => String::new(),
        cells => format!(" ({}%)", rounded(100.0 * count as f64 / cells, 3).trim_end_matches(".0")),
    }
}

fn sparsity(summary: &Summary, entries: u64) -> String {
    format!("{entries}{}, as {}", share(summary, entries), if summary.is_csc { "CSC" } else { "CSR" })
}

fn storage(summary: &Summary, dataset: &Dataset) -> String {
    let extents = |shape: &[u64]| joined(shape).replace(", ", " x ");
    let mut parts = Vec::new();
    // The shape and the type of one dataset say little about a matrix that has several.
    if let (Some(kind), None) = (summary.element_type, summary.table_columns) {
        let has_own_shape = summary.sparse_entries.is_none() && dataset.shape() != [summary.rows, summary.cols];
        parts.extend(
            (has_own_shape && !dataset.shape().is_empty()).then(|| format!("shape {}", extents(dataset.shape()))),
        );
        parts.extend(stored_type(summary).filter(|stored| kind != ElementType::Bool && *stored != kind.to_string()));
    }
    parts.push(match (dataset.chunk_shape(), dataset.layout()) {
        (Some(shape), _) => format!("chunks of {}", extents(shape)),
        (_, Layout::Compact) => "in the header".into(),
        (_, Layout::External) => "in external files".into(),
        (_, Layout::Virtual) => "in other datasets".into(),
        _ => "contiguous".into(),
    });
    parts.extend(dataset.filters().iter().map(filter));
    joined(parts)
}

fn filter(filter: &Filter) -> String {
    match (filter.name(), filter.parameters()) {
        ("deflate", [level]) => format!("gzip {level}"),
        ("zstd", [level]) => format!("zstd {}", level.cast_signed()),
        ("", _) => format!("filter {}", filter.id()),
        (name, _) => name.into(),
    }
}

fn size(summary: &Summary) -> String {
    let (plain, stored) = (HumanBytes(summary.plain_bytes), HumanBytes(summary.stored_bytes));
    match compression_ratio(summary) {
        _ if summary.plain_bytes == summary.stored_bytes => plain.to_string(),
        Some(ratio) => format!("{plain} stored in {stored}, a compression ratio of {ratio:.2}"),
        None => format!("{plain}, of which nothing is stored here"),
    }
}

fn values(summary: &Summary, Statistics { non_zeros, nans, min, max, mean, .. }: &Statistics) -> String {
    let counts = format!("{}{}, {nans} NaN", counted(*non_zeros, "non-zero"), share(summary, *non_zeros));
    let is_single = summary.element_type == Some(ElementType::Float32);
    let [min, max] = [min, max].map(|value| extreme(value.as_ref(), is_single));
    mean.map_or(counts.clone(), |mean| format!("{counts}, min {min}, max {max}, mean {mean:?}"))
}

fn rounded(value: f64, digits: usize) -> String {
    // The largest doubles would round to infinity.
    let short = format!("{value:.*e}", digits - 1).parse().ok().filter(|short: &f64| short.is_finite());
    format!("{:?}", short.unwrap_or(value))
}

fn print_corner(out: &mut Stdout, summary: &Summary, corner: &Cells) -> io::Result<()> {
    let mut lines = corner.lines(true, |cell| match *cell {
        Cell::Single(value) => rounded(value.into(), 6),
        Cell::Double(value) => rounded(value, 6),
        _ => cell.to_string(),
    });
    for text in lines.iter_mut().flatten() {
        if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
            text.replace_range(end.., "...");
        }
    }
    if (corner.col_names.len() as u64) < summary.table_columns.unwrap_or(summary.cols) {
        lines.iter_mut().for_each(|line| line.push("...".into()));
    }
    if (corner.rows.len() as u64) < summary.rows {
        lines.push(vec!["...".into()]);
    }
    writeln!(out)?;
    Grid::default().print(out, &lines)
}
