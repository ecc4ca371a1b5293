//! Matrix Market: a header, and then a line for each entry. Coordinates become a CSR group, and an array a dataset.

mod header;
mod lines;
mod number;
mod sorter;

pub(super) use self::header::has_banner;
use self::header::{Field, Header, Symmetry};
use self::lines::{parse_all, quoted, words};
use self::number::{Number, few_digits};
use self::sorter::{Entry, Run, Sorter};
use super::array::{Array, Layout, Triangle};
use super::caller::Caller;
use super::input::Input;
use super::spool::Spool;
use super::target::Target;
use crate::element::ElementType;
use crate::error::{Result, bail, ensure, error};
use crate::format::datatype::Datatype;
use crate::pipeline::Order;

pub(super) fn import(input: &mut Input<'_>, target: &mut Target<'_>) -> Result<()> {
    input.progress().expect_two_passes();
    let header = Header::read(input)?;
    // Whole numbers are never rounded on their way to an integer type, whatever the banner calls them.
    let own = Some(header.field).filter(|_| !target.has_named_type());
    match (target.wanted_type(), own) {
        (Some(ElementType::UInt64), _) => import_as::<u64>(input, &header, target),
        (Some(ElementType::Int64), _) | (_, Some(Field::Integer)) => import_as::<i64>(input, &header, target),
        (_, Some(Field::Unsigned)) => import_as::<u64>(input, &header, target),
        _ => import_as::<f64>(input, &header, target),
    }
}

fn import_as<T: Number>(input: &mut Input<'_>, header: &Header, target: &mut Target<'_>) -> Result<()> {
    if header.is_coordinate { coordinates::<T>(input, header, target) } else { array::<T>(input, header, target) }
}

fn coordinates<T: Number>(input: &mut Input<'_>, header: &Header, target: &mut Target<'_>) -> Result<()> {
    let (threads, caller, progress) = (target.threads(), target.caller, input.progress());
    let mut sorter = Sorter::new(header.shape, threads, target.out);
    let mut sink = target.start_sparse(T::TYPE, header.shape)?;
    let parse = |line: &[u8], entries: &mut Vec<Entry>| parse_entry::<T>(header, line, entries, caller);
    parse_all(input, header, threads, parse, Run::of, |run| sorter.add(run))?;
    let mut done = 0;
    sorter.finish::<T>(|lines| {
        done += lines.count() as u64;
        sink.append_lines(lines).and_then(|()| progress.report_writing(done, header.shape[0]))
    })
}

fn parse_entry<T: Number>(header: &Header, line: &[u8], entries: &mut Vec<Entry>, caller: Caller) -> Result<()> {
    let (mut words, is_pattern) = (words(line), header.field == Field::Pattern);
    let (row, col, value) = match ([words.next(), words.next(), words.next(), words.next()], is_pattern) {
        ([Some(row), Some(col), None, _], true) => (row, col, T::ONE),
        ([Some(row), Some(col), Some(value), None], false) => (row, col, T::parse(value, caller)?),
        (_, true) => bail!(Corrupt, "{} is not a row and a column", quoted(line)),
        (_, false) => bail!(Corrupt, "{} is not a row, a column and a value", quoted(line)),
    };
    let (row, col) = (index(row, header.shape[0], "row")?, index(col, header.shape[1], "column")?);
    entries.push(Entry { row, col, value: bytemuck::cast(value) });
    let mirrored = match header.symmetry {
        Symmetry::Skew if row == col => {
            ensure!(
                value == T::default(),
                Corrupt,
                "the diagonal of a skew-symmetric matrix is zero, and not {value:?}"
            );
            return Ok(());
        }
        Symmetry::Skew => opposite(value)?,
        Symmetry::Symmetric if row != col => value,
        Symmetry::Symmetric | Symmetry::General => return Ok(()),
    };
    entries.push(Entry { row: col, col: row, value: bytemuck::cast(mirrored) });
    Ok(())
}

/// Turns an index that counts from 1 into one that counts from 0. `extent` must fit 32 bits.
fn index(word: &[u8], extent: u64, axis: &str) -> Result<u32> {
    match few_digits(word.strip_prefix(b"+").unwrap_or(word)) {
        Some(index @ 1..) if index <= extent => Ok((index - 1) as u32),
        _ => bail!(Corrupt, "the {axis} is {}, and must be a whole number from 1 to {extent}", quoted(word)),
    }
}

fn opposite<T: Number>(value: T) -> Result<T> {
    value.opposite().ok_or_else(|| error!(Conversion, "the opposite of {value:?} does not fit {}", T::TYPE))
}

/// The values come column after column, so they wait in a temporary file.
fn array<T: Number>(input: &mut Input<'_>, header: &Header, target: &mut Target<'_>) -> Result<()> {
    let (threads, caller, mut spool) = (target.threads(), target.caller, Spool::beside(target.out)?);
    let layout = Layout { datatype: Datatype::of(T::TYPE), shape: header.shape.to_vec(), order: Order::Columns };
    let array = Array::start(layout, target)?;
    let parse = |line: &[u8], values: &mut Vec<T>| {
        let mut words = words(line);
        let (Some(word), None) = (words.next(), words.next()) else {
            bail!(Corrupt, "{} is not one value", quoted(line))
        };
        let value = T::parse(word, caller)?;
        if header.symmetry == Symmetry::Skew {
            opposite(value)?;
        }
        values.push(value);
        Ok(())
    };
    parse_all(input, header, threads, parse, |values| values, |values| spool.append(bytemuck::cast_slice(&values)))?;
    let negate: Option<fn(_) -> _> = match header.symmetry {
        Symmetry::General => return array.fill_from_file(&spool.file, 0, input.progress()),
        Symmetry::Symmetric => None,
        Symmetry::Skew => {
            Some(|bytes| bytemuck::cast(bytemuck::cast::<[u8; 8], T>(bytes).opposite().unwrap_or_default()))
        }
    };
    array.fill_from_triangle(&Triangle { file: &spool.file, side: header.shape[0], negate }, input.progress())
}
