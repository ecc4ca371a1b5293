//! A block of Python objects, which is how the fixed format keeps strings: one pickle for all its columns and rows.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashMapExt};

use super::fixed::first_sequence;
use super::label::items;
use crate::error::{Result, bail, ensure, error, get_or_try_init};
use crate::matrix::Column;
use crate::matrix::conventions::lookup::{Item, collected};
use crate::matrix::conventions::pickle::{Id, Node, Pickle};
use crate::matrix::table::{Meaning, StoredColumn};
use crate::object::Dataset;
use crate::pipeline::Picks;

enum Cell {
    /// A pickle can repeat a string any number of times, so repeats share it.
    Text(Arc<str>),
    Missing,
    Other,
}

impl Item for Cell {}

/// The pickle is parsed when a row is first read, and then kept for all its columns.
pub(super) struct Objects {
    dataset: Dataset,
    shape: [u64; 2],
    /// In row order.
    cells: OnceLock<Vec<Cell>>,
}

impl Objects {
    pub(super) fn new(dataset: Dataset, shape: [u64; 2]) -> Arc<Self> {
        Arc::new(Self { dataset, shape, cells: OnceLock::new() })
    }

    /// The column at `place`, as strings. Any other object is an error once its row is read.
    pub(super) fn column(self: &Arc<Self>, place: u64) -> StoredColumn {
        let objects = Arc::clone(self);
        StoredColumn::new(self.dataset.clone(), Meaning::Serialized(Arc::new(move |rows| objects.read(place, rows))))
    }

    fn read(&self, place: u64, rows: &Picks) -> Result<Column> {
        let string = |row: u64| {
            let cells = get_or_try_init(&self.cells, || self.parse())?;
            match &cells[(row * self.shape[1] + place) as usize] {
                Cell::Text(text) => Ok(Some(text.to_string())),
                Cell::Missing => Ok(None),
                Cell::Other => {
                    bail!(WrongType, "it holds Python objects that are not strings; give it a type in pandas")
                }
            }
        };
        Ok(collected(rows.len(), rows.indices().map(string))?.into())
    }

    fn parse(&self) -> Result<Vec<Cell>> {
        let (bytes, [rows, width]) = (first_sequence(&self.dataset)?, self.shape);
        let pickle = Pickle::parse(&bytes)?;
        let (ids, mut texts) = (items(&pickle, pickle.root)?, HashMap::new());
        let count = ids.len() as u64;
        ensure!(rows.checked_mul(width) == Some(count), Corrupt, "{count} objects are not {rows} rows of {width}");
        let cell = |&id: &Id| {
            texts.try_reserve(1).map_err(|_| error!(TooLarge, "the strings do not fit in memory"))?;
            Ok(match pickle.node(id) {
                Node::Text(text) => Cell::Text(Arc::clone(texts.entry(id).or_insert_with(|| Arc::from(&**text)))),
                Node::None => Cell::Missing,
                Node::Float(number) if number.is_nan() => Cell::Missing,
                Node::Global(name) if name == "NA" => Cell::Missing,
                _ => Cell::Other,
            })
        };
        collected(count, ids.iter().map(cell))
    }
}
