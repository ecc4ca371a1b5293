//! The frames and series that pandas writes through PyTables, in its fixed and its table format.
//!
//! Both keep the columns of one type together in a block, so the frame's order must be restored from the labels.

mod by_columns;
mod columns;
mod fixed;
mod label;
mod objects;
mod table;

pub(super) use columns::table;
use foldhash::{HashMap, HashMapExt};
use label::Label;

use super::lookup::{Item, mapped, picked, text};
use super::{Convention, Rules, Side, compound};
use crate::error::{Result, bail, ensure, error, unless_damaged};
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::listings::Members;
use crate::matrix::Matrix;
use crate::matrix::table::{Index, StoredColumn};
use crate::object::{Dataset, Group};
use crate::pipeline::Picks;

pub(super) const RULES: Rules = Rules { convention: Convention::Pandas, group: frame, names, ..Rules::PLAIN };

/// Columns of one type, which pandas stores together and calls a block.
#[derive(Clone)]
struct FrameBlock {
    /// The name of its dataset, or of its member in the table.
    name: String,
    content: Content,
    width: u64,
    /// Its own dataset, or its member of the table. A pickle has none.
    dataset: Option<Dataset>,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Numbers,
    Pickled,
    Complex,
    /// A level of a MultiIndex, which the table format stores as a column.
    Level,
    Other,
}

impl Content {
    /// `dtype` is what pandas says of the type, if anything.
    fn of(datatype: &Datatype, dtype: Option<&str>) -> Self {
        if compound::is_complex(datatype) || dtype.is_some_and(|dtype| dtype.starts_with("complex")) {
            return Self::Complex;
        }
        let is_numeric =
            dtype.is_none_or(|dtype| ["int", "uint", "float", "bool"].iter().any(|n| dtype.starts_with(n)));
        if is_numeric && compound::numbers_in(datatype).is_some() { Self::Numbers } else { Self::Other }
    }
}

/// PyTables stores a boolean as a bit field of one byte.
fn holds_booleans(datatype: &Datatype) -> bool {
    datatype.contains(&|class| matches!(class, TypeClass::BitField(number) if number.size == 1))
}

/// Neighbouring columns of a block.
#[derive(Clone, Copy)]
struct Stretch {
    block: usize,
    first: u64,
    count: u64,
}

/// What the two formats have in common. Rows and columns are those of the frame as it is stored.
trait Format: Send + Sync {
    fn blocks(&self) -> &[FrameBlock];

    /// The labels of a block's columns.
    fn items(&self, block: &FrameBlock) -> Result<Vec<Label>>;

    /// The labels of all columns, in the frame's order.
    fn columns(&self) -> Result<Vec<Label>>;

    /// The labels of the rows, of which there must be `rows`.
    fn index(&self, rows: u64, picks: &Picks) -> Result<Vec<Label>>;

    fn matrix(&self, stretches: &[Stretch]) -> Result<Matrix>;

    /// The frame, if it is stored transposed.
    fn by_columns(&self) -> Option<table::Table> {
        None
    }

    fn rows(&self) -> Result<u64>;

    /// The column at `place` in a block, which must have `rows` rows.
    fn column(&self, block: usize, place: u64, rows: u64) -> Result<StoredColumn>;

    /// The index, which must have `rows` rows.
    fn stored_index(&self, rows: u64) -> Result<Index>;
}

fn format_of(group: &Group) -> Result<Option<Box<dyn Format>>> {
    let is_utf8 = encoding(group)?.is_none_or(|encoding| matches!(&*encoding, "utf8" | "ascii"));
    let Some(kind) = text(group, "pandas_type")? else { return Ok(None) };
    group.prefetch(["."], Members::All);
    Ok(Some(match &*kind {
        "frame" => Box::new(fixed::Fixed::frame(group, is_utf8)?),
        "series" => Box::new(fixed::Fixed::series(group, is_utf8)?),
        "frame_table" | "series_table" => Box::new(table::Table::new(group, is_utf8)?),
        other => bail!(Unsupported, "the pandas type {other:?} is not supported"),
    }))
}

/// The name of the strings' encoding, in lower case and without punctuation.
fn encoding(group: &Group) -> Result<Option<String>> {
    // Python 2 pickled a `None` here.
    let name = text(group, "encoding")?.filter(|name| !name.ends_with('.'));
    Ok(name.map(|name| name.to_lowercase().replace(['-', '_', ' '], "")))
}

/// The numeric columns in the frame's order: their labels, blocks, and places in those.
fn numeric_columns(format: &dyn Format) -> Result<Vec<(Label, usize, u64)>> {
    columns_of(format, |content| content == Content::Numbers)
}

/// The same for the columns of any blocks.
fn columns_of(format: &dyn Format, is_wanted: fn(Content) -> bool) -> Result<Vec<(Label, usize, u64)>> {
    let (order, mut stored) = (format.columns()?, Vec::new());
    let mut places = HashMap::with_capacity(order.len());
    for (place, label) in order.iter().enumerate() {
        places.entry(label).or_insert(place);
    }
    let is_unique = places.len() == order.len();
    // Any number of blocks can share one list of labels, so this bounds what they add up to.
    let weight = |labels: &[Label]| labels.iter().map(Item::weight).sum::<usize>();
    let (mut listed, most) = (0, 2 * weight(&order) + (1 << 20));
    for (number, block) in format.blocks().iter().enumerate() {
        if is_wanted(block.content) || !is_unique {
            let items = format.items(block)?;
            let is_whole = block.content != Content::Numbers || items.len() as u64 == block.width;
            ensure!(is_whole, Corrupt, "{} has {} columns, but {} labels", block.name, block.width, items.len());
            listed += weight(&items);
            ensure!(listed <= most, Corrupt, "its blocks have far more columns than the frame");
            stored.extend(items.into_iter().zip(0..).map(|(label, index)| (label, number, index)));
        }
    }
    if let Some((label, ..)) = stored.iter().find(|(label, ..)| !places.contains_key(label)) {
        bail!(Corrupt, "the column {:?} is not among those of the frame", label.text);
    }
    // Like pandas, this gathers repeated labels at the first of them, unless the blocks are in order as they are.
    if !stored.iter().map(|(label, ..)| label).eq(&order) {
        stored.sort_by_cached_key(|(label, ..)| places[label]);
    }
    stored.retain(|&(_, block, _)| is_wanted(format.blocks()[block].content));
    Ok(stored)
}

fn stretches(format: &dyn Format) -> Result<Vec<Stretch>> {
    let blocks = format.blocks();
    if blocks.iter().any(|block| block.content == Content::Complex) {
        return Err(compound::complex_refused());
    }
    let is_whole = format.by_columns().is_none() || blocks.len() == 1;
    ensure!(is_whole, Unsupported, "{}", by_columns::SEVERAL_BLOCKS);
    let numeric = Vec::from_iter((0..blocks.len()).filter(|&block| blocks[block].content == Content::Numbers));
    let whole = |block: usize| vec![Stretch { block, first: 0, count: blocks[block].width }];
    let columns = match numeric[..] {
        [] if blocks.iter().any(|block| block.content == Content::Pickled) => {
            bail!(
                WrongType,
                "it has no numeric columns, but Python objects in a pickle; give them a numeric type in pandas"
            )
        }
        [] if blocks.is_empty() => return Ok(Vec::new()),
        [] => bail!(WrongType, "it has no numeric columns"),
        [only] if blocks.len() == 1 => return Ok(whole(only)),
        // If the columns can have only one order, the values are readable even if the labels are not.
        [only] => match unless_damaged(numeric_columns(format).map(Some))? {
            Some(columns) => columns,
            None => return Ok(whole(only)),
        },
        _ => numeric_columns(format)?,
    };
    let mut stretches = Vec::<Stretch>::new();
    for (_, block, first) in columns {
        match stretches.last_mut() {
            Some(last) if last.block == block && last.first + last.count == first => last.count += 1,
            _ => stretches.push(Stretch { block, first, count: 1 }),
        }
    }
    Ok(stretches)
}

fn frame(group: &Group) -> Result<Option<Matrix>> {
    let matrix = format_of(group)?.map(|format| format.matrix(&stretches(&*format)?)).transpose()?;
    Ok(matrix.map(|matrix| Matrix { convention: Some(Convention::Pandas), ..matrix }))
}

fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    let group = side.object.clone().into_group()?;
    let Some(format) = format_of(&group)? else { return Ok(None) };
    let labels = match (side.axis, format.blocks()) {
        (0, _) => format.index(side.extent, picks)?,
        (_, [only]) => picked(&format.items(only)?, picks)?,
        _ => picked(&mapped(numeric_columns(&*format)?, |(label, ..)| label)?, picks)?,
    };
    spelled(&group, labels).map(Some)
}

/// The encoding of the strings, unless it is one that is read.
fn unknown_encoding(group: &Group) -> Result<Option<String>> {
    Ok(encoding(group)?.filter(|name| !matches!(&**name, "utf8" | "ascii" | "latin1" | "latin" | "iso88591")))
}

fn spelled(group: &Group, labels: Vec<Label>) -> Result<Vec<String>> {
    if let Some(encoding) = unknown_encoding(group)? {
        let is_ascii = labels.iter().all(|label| label.text.is_ascii());
        if !is_ascii || encoding.starts_with("utf") {
            return Err(error!(Unsupported, "names in the encoding {encoding:?} are not supported"));
        }
    }
    mapped(labels, |label| label.text)
}
