//! Imports the rows as a table.
//!
//! A column's type depends on all its cells. So one pass finds the types and keeps the text in a temporary file, and a
//! second converts it.

use std::collections::HashMap;
use std::io::{Read, Seek};

use super::blocks;
use super::fault::{Fault, Shown};
use super::kinds::Kinds;
use super::layout::{Header, Layout};
use super::rows::{self, Collector};
use super::spelling::{Look, Meaning, Spelling, is_zero_padded};
use super::value::{Fit, Value};
use crate::element::ElementType;
use crate::error::{Error, Result, ensure, error};
use crate::jobs::formula::unescaped;
use crate::jobs::import::caller::Setting;
use crate::jobs::import::input::Input;
use crate::jobs::import::spool::{Spool, in_spool};
use crate::jobs::import::target::Target;
use crate::matrix::table::{UNNAMED_INDEX, with_numbers};
use crate::matrix::{Column, ColumnValues, TableBlock};
use crate::storage::memory::zeroed;

/// About what a short string takes.
const CELL_BYTES: usize = 56;
/// Each column has buffers of its own, and perhaps a dataset.
const MOST_COLUMNS: usize = 100_000;

pub(super) fn import(
    input: &mut Input<'_>,
    target: &mut Target<'_>,
    layout: &Layout,
    header: Option<Header>,
) -> Result<()> {
    let cols = layout.cols();
    ensure!(cols <= MOST_COLUMNS, TooLarge, "a table can have {MOST_COLUMNS} columns, and this has {cols}");
    let Header { corner, mut names } = header.unwrap_or(Header { corner: String::new(), names: Vec::new() });
    names.resize(cols, String::new());
    names.iter_mut().zip(0u64..).filter(|(name, _)| name.is_empty()).for_each(|(name, at)| *name = at.to_string());
    let (mut spool, mut lengths) = (Spool::beside(target.out)?, Vec::new());
    let (file, progress, threads) = (input.name(), input.progress(), target.threads());
    let kept = blocks::cut(input, layout).map(|block| {
        let block = block?;
        lengths.push(block.len() as u64);
        spool.append(&block).map(|()| block)
    });
    let kinds = survey(kept, layout, threads)?;

    let stored = target.stored_table()?;
    let stored = HashMap::<_, _>::from_iter(stored.iter().flat_map(TableBlock::columns).map(|(name, it)| (name, it)));
    let can_mask = layout.has_row_names || !stored.is_empty();
    let plans = Vec::from_iter(
        names
            .iter()
            .zip(kinds)
            .map(|(name, kinds)| Plan::new(name, kinds, stored.get(name).map(|column| column.values()), can_mask)),
    );
    let index_name = if corner.is_empty() { UNNAMED_INDEX } else { &corner };
    let convert = |text: &[u8]| {
        let mut columns = Columns { spelling: &layout.spelling, columns: plans.iter().map(Plan::empty).collect() };
        rows::read(text, layout, &mut columns).map(|rows| (rows, columns.columns))
    };
    spool.file.rewind().map_err(in_spool)?;
    // A table without rows is started by an empty block.
    lengths.resize(lengths.len().max(1), 0);
    let again = lengths.into_iter().map(|length| {
        let mut block = zeroed(length)?;
        spool.file.read_exact(&mut block).map_err(in_spool)?;
        progress.report_reading().map(|()| block)
    });
    let ending = blocks::parse(again, layout, (threads, CELL_BYTES), convert, |_, rows, columns| {
        let columns = plans.iter().zip(columns).map(|(plan, column)| Ok((plan.name, plan.finish(column)?)));
        let block = TableBlock::new(columns.collect::<Result<Vec<_>>>()?)?;
        target.append_table(&if layout.has_row_names { block.with_index(index_name, rows.names)? } else { block })
    })?;
    ending.warn(file, layout.spelling.caller);
    Ok(())
}

/// What the cells of a column have been so far.
#[derive(Default)]
struct Seen {
    kinds: Kinds,
    has_names: bool,
    /// The first cell that would be a number under other options.
    doubt: Option<Fault>,
}

struct Survey<'a>(&'a Layout, Vec<Seen>);

impl Collector for Survey<'_> {
    fn take(&mut self, line: u64, column: usize, cell: &str) -> Result<()> {
        let (spelling, seen) = (&self.0.spelling, &mut self.1[column]);
        if seen.has_names {
            return Ok(());
        }
        let meaning = spelling.meaning(cell);
        seen.kinds = seen.kinds.with(if is_zero_padded(cell) { Kinds::TEXT } else { Kinds::of(&meaning) });
        if matches!(meaning, Meaning::Text) {
            seen.has_names = Spelling::look_of(cell, &meaning) == Look::Name;
            let remedies =
                if seen.doubt.is_none() && !spelling.is_stated { spelling.readings(cell) } else { Vec::new() };
            if !remedies.is_empty() {
                let (cell, remedies) = (Shown(cell), remedies.join("; "));
                let point = spelling.caller.spell(Setting::Decimal('.'));
                let error = error!(Conversion, "{cell} may be a number; {remedies}; {point} keeps it as text");
                seen.doubt = Some(Fault { line, column: column + usize::from(self.0.has_row_names), error });
            }
        }
        Ok(())
    }
}

fn survey(blocks: impl Iterator<Item = Result<Vec<u8>>>, layout: &Layout, threads: usize) -> Result<Vec<Kinds>> {
    let unseen = || Vec::from_iter(std::iter::repeat_with(Seen::default).take(layout.cols()));
    let look = |text: &[u8]| {
        let mut survey = Survey(layout, unseen());
        rows::read(text, layout, &mut survey).map(|rows| (rows, survey.1))
    };
    let mut whole = unseen();
    blocks::parse(blocks, layout, (threads, CELL_BYTES), look, |lines, _, block| {
        for (whole, part) in whole.iter_mut().zip(block) {
            let doubt = whole.doubt.take().or(part.doubt.map(|doubt| Fault { line: lines + doubt.line, ..doubt }));
            *whole = Seen { kinds: whole.kinds.with(part.kinds), has_names: whole.has_names || part.has_names, doubt };
        }
        Ok(())
    })?;
    let settled = |seen: Seen| seen.doubt.filter(|_| !seen.has_names).map_or(Ok(seen.kinds), |it| Err(it.after(0)));
    whole.into_iter().map(settled).collect()
}

/// What a column becomes.
struct Plan<'a> {
    name: &'a str,
    /// `None` for text.
    kind: Option<ElementType>,
    has_mask: bool,
    /// The labels of the stored categories that get more rows, and whether they are ordered.
    categories: Option<(&'a [String], bool)>,
}

type Unfinished = (ColumnValues, Option<Vec<bool>>);

impl<'a> Plan<'a> {
    fn new(name: &'a str, kinds: Kinds, stored: Option<&'a ColumnValues>, can_mask: bool) -> Self {
        let categories = match stored {
            Some(ColumnValues::Categories { labels, is_ordered, .. }) => match labels.values() {
                ColumnValues::Strings(labels) => Some((&**labels, *is_ordered)),
                _ => None,
            },
            _ => None,
        };
        let kind = match stored {
            Some(ColumnValues::Strings(_)) => None,
            Some(ColumnValues::Float32(_) | ColumnValues::Float64(_)) => kinds.float_type(),
            Some(values) if kinds.is_empty() => values.numbers().map(|(kind, _)| kind),
            _ => kinds.exact_type(can_mask).filter(|_| categories.is_none()),
        };
        let has_mask = kinds.has_missing() && kind.is_some_and(|kind| kind != ElementType::Float64);
        Self { name, kind, has_mask, categories }
    }

    fn empty(&self) -> Unfinished {
        (self.kind.map_or(ColumnValues::Strings(Vec::new()), ColumnValues::empty), self.has_mask.then(Vec::new))
    }

    fn finish(&self, (values, mask): Unfinished) -> Result<Column> {
        let (ColumnValues::Strings(texts), Some((stored, is_ordered))) = (&values, self.categories) else {
            return Column::new(values, mask);
        };
        let mut labels = Vec::from_iter(stored.iter().map(String::as_str));
        let mut codes = HashMap::<_, _>::from_iter(labels.iter().copied().zip(0..).chain([("", -1)]));
        let codes = Vec::from_iter(texts.iter().map(|text| {
            *codes.entry(text).or_insert_with(|| {
                labels.push(text);
                labels.len() as i32 - 1
            })
        }));
        Column::categories(codes, labels, is_ordered)
    }
}

struct Columns<'a> {
    spelling: &'a Spelling,
    columns: Vec<Unfinished>,
}

impl Collector for Columns<'_> {
    fn take(&mut self, _: u64, column: usize, cell: &str) -> Result<()> {
        let (values, mask) = &mut self.columns[column];
        if let ColumnValues::Strings(texts) = values {
            texts.push(unescaped(cell).into());
            return Ok(());
        }
        let meaning = self.spelling.meaning(cell);
        mask.iter_mut().for_each(|mask| mask.push(matches!(meaning, Meaning::Missing)));
        let misfit = || -> Error { error!(Conversion, "{} does not fit the type of its column", Shown(cell)) };
        with_numbers!(values, numbers => value_of(&meaning).map(|value| numbers.push(value)), _ => None)
            .ok_or_else(misfit)
    }
}

fn value_of<T: Value>(meaning: &Meaning<'_>) -> Option<T> {
    match T::of_meaning(meaning) {
        Fit::Good(value) => Some(value),
        _ => matches!(meaning, Meaning::Missing).then(T::default),
    }
}
