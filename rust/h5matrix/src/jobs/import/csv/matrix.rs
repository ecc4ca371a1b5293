//! Imports the rows as a matrix of one type.

use std::sync::Mutex;

use super::blocks;
use super::cells::Cells;
use super::fault::{Fault, Shown};
use super::layout::{Header, Layout};
use super::rows::{self, Collector};
use super::spelling::Meaning;
use super::value::{Fit, Value};
use crate::element::{ElementType, with_element};
use crate::error::{Result, bail, error};
use crate::jobs::import::caller::Setting;
use crate::jobs::import::input::Input;
use crate::jobs::import::target::{RowSink, Target};
use crate::pipeline::parallel::lock;
use crate::storage::memory::reserve;

pub(super) fn import(
    input: &mut Input<'_>,
    target: &mut Target<'_>,
    layout: &Layout,
    header: Option<Header>,
) -> Result<()> {
    let (wanted, threads) = (target.wanted_type(), target.threads());
    let (corner, names) = header.map(|header| (header.corner, header.names)).unzip();
    target.row_label = corner.unwrap_or_default();
    let kind = wanted.unwrap_or(layout.kind);
    let sink = target.start_rows(kind, layout.cols() as u64, names, layout.has_row_names)?;
    with_element!(kind, T => fill::<T>(input, sink, layout, threads, wanted.is_some()))
}

fn fill<T: Value>(
    input: &mut Input<'_>,
    mut sink: RowSink<'_>,
    layout: &Layout,
    threads: usize,
    is_type_given: bool,
) -> Result<()> {
    let (file, is_plain, mut has_warned) = (input.name(), layout.spelling.is_plain(), false);
    // Memory that is used again causes no page faults.
    let spare = Mutex::new(Vec::new());
    let parse = |text: &[u8]| {
        let values = lock(&spare).pop().unwrap_or_default();
        let mut numbers = Numbers::<T> { layout, is_plain, is_type_given, values, rounded: None };
        rows::read(text, layout, &mut numbers).map(|rows| (rows, numbers))
    };
    let blocks = blocks::cut(input, layout);
    let ending = blocks::parse(blocks, layout, (threads, size_of::<T>()), parse, |lines, rows, mut numbers| {
        if let Some(fault) = numbers.rounded.filter(|_| !has_warned) {
            log::warn!("{file}: {}", fault.after(lines));
            has_warned = true;
        }
        sink.append(rows.count, &numbers.values, &rows.names)?;
        numbers.values.clear();
        lock(&spare).push(numbers.values);
        Ok(())
    })?;
    ending.warn(file, layout.spelling.caller);
    Ok(())
}

struct Numbers<'a, T> {
    layout: &'a Layout,
    is_plain: bool,
    /// Whether the caller has chosen the type, or the matrix that gets more rows.
    is_type_given: bool,
    values: Vec<T>,
    /// The first integer that was rounded.
    rounded: Option<Fault>,
}

impl<T: Value> Collector for Numbers<'_, T> {
    #[inline]
    fn take_plain(&mut self, cells: &mut Cells<'_>, most: usize) -> (usize, bool) {
        // Without room, the other way reports the error.
        match self.is_plain && self.values.try_reserve(most).is_ok() {
            true => cells.plain_numbers(most, &mut self.values),
            false => (0, false),
        }
    }

    fn take(&mut self, line: u64, column: usize, cell: &str) -> Result<()> {
        let Layout { spelling, has_row_names, .. } = self.layout;
        let (shown, kind) = (Shown(cell), T::TYPE);
        let meaning = spelling.meaning(cell);
        if matches!(meaning, Meaning::Text) {
            return Err(spelling.refusal(cell, column == 0 && !has_row_names));
        }
        let value = match T::of_meaning(&meaning) {
            Fit::Good(value) => value,
            Fit::Rounded(value) if self.is_type_given => {
                let column = column + usize::from(*has_row_names);
                let error = || error!(Conversion, "{shown} is rounded to {kind}, as later integers may be");
                self.rounded.get_or_insert_with(|| Fault { line, column, error: error() });
                value
            }
            Fit::Rounded(_) => {
                let types = [ElementType::Int64, ElementType::UInt64, kind].map(|kind| Setting::Type(Some(kind)));
                let ([signed, unsigned, own], table) = (spelling.options(types), spelling.caller.spell(Setting::Table));
                bail!(
                    Conversion,
                    "{kind} would round {shown}; pass {signed} or {unsigned} to keep integers exact, {table} to give \
                     each column its own type, or {own} to round"
                )
            }
            Fit::None if kind == ElementType::Float64 => bail!(Conversion, "{shown} is too large for {kind}"),
            Fit::None => {
                let origin = if self.is_type_given { "" } else { ", which the first rows called for" };
                let what = if cell.is_empty() { "a missing value".into() } else { shown.to_string() };
                let double = spelling.caller.spell(Setting::Type(Some(ElementType::Float64)));
                bail!(Conversion, "{what} does not fit {kind}{origin}; {double} would take it")
            }
        };
        if self.values.len() == self.values.capacity() {
            reserve(&mut self.values, 1)?;
        }
        self.values.push(value);
        Ok(())
    }
}
