//! What a file's matrices and tables are like, and the statistics of their values.

use h5matrix::{File, Matrix, Statistics, Summary, Value};
use jni::Env;

use crate::codec::Reply;
use crate::failure::Result;
use crate::handles::Handle;
use crate::objects::{Node, check_shape};
use crate::progress::Listener;
use crate::wire::{self, Extreme, SummaryEntry};

pub(crate) fn summaries(env: &mut Env, handle: Handle, path: String) -> Result<Reply<Vec<SummaryEntry>>> {
    let (file, mut entries) = (handle.get::<File>(env)?, Reply::empty_list());
    for (path, summary) in file.summaries(&path)? {
        let opened = summary.and_then(|mut summary| {
            let node = summary.dataset.take().map(Node::of_dataset).transpose()?;
            check_shape(&file.root(), &[summary.rows, summary.cols]).map(|()| (summary, node))
        });
        entries.push(&match opened {
            Ok((summary, node)) => {
                let dataset = node.map(|node| node.register(env, &handle)).transpose()?;
                SummaryEntry { path, summary: Some(for_java(&summary, dataset)), error: None }
            }
            Err(error) => SummaryEntry { path, summary: None, error: Some(error.into()) },
        });
    }
    entries.about(&file.root())
}

fn for_java(summary: &Summary, dataset: Option<wire::OpenedObject>) -> wire::Summary {
    wire::Summary {
        rows: summary.rows,
        cols: summary.cols,
        element_type: summary.element_type,
        table_columns: summary.table_columns,
        convention: summary.convention,
        is_main: summary.is_main,
        sparse_entries: summary.sparse_entries,
        is_csc: summary.is_csc,
        has_row_names: summary.has_row_names,
        has_col_names: summary.has_col_names,
        dataset,
        plain_bytes: summary.plain_bytes.min(i64::MAX as u64),
        stored_bytes: summary.stored_bytes.min(i64::MAX as u64),
        suspicion: summary.suspicion.clone().map(|it| wire::Suspicion { convention: it.convention, reason: it.reason }),
    }
}

pub(crate) fn statistics(env: &mut Env, handle: Handle, threads: u32, listener: Listener) -> Result<wire::Statistics> {
    let matrix = handle.get::<Matrix>(env)?;
    let Statistics { non_zeros, nans, min, max, mean, .. } =
        listener.watch(env, threads, |options| matrix.with_options(options).statistics())?;
    let extreme = |value: Value| match value.as_integer() {
        Some(value) => Some(Extreme::OfInteger { value }),
        None => value.as_f64().map(|value| Extreme::OfFloat { value }),
    };
    Ok(wire::Statistics { non_zeros, nans, min: min.and_then(extreme), max: max.and_then(extreme), mean })
}
