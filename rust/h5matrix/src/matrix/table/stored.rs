//! Where a column lies in a file, and what its elements mean.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::column::mark;
use super::split::{Cells, Wanted, split, upcoming};
use super::{Column, ColumnValues, TimeFormat};
use crate::element::{Conversion, ElementType, NumberEncoding, Transform};
use crate::error::{Error, Result, bail, error};
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::global_heap::HeapId;
use crate::matrix::conventions::check_length;
use crate::matrix::conventions::r::logical_na;
use crate::object::{Dataset, Lookahead, Upcoming};
use crate::pipeline::parallel::each;
use crate::pipeline::{Picks, ReadOptions};
use crate::storage::memory::{check_fits, reserve, zeroed};

/// Shorter columns are finished on the calling thread, since waking another would take longer.
const SHARED_ROWS: u64 = 4096;

/// A column that has not been read.
#[derive(Clone)]
pub(crate) struct StoredColumn {
    /// A dataset, or a member of one, with an element for each row.
    pub values: Dataset,
    /// If the dataset has several elements for each row instead, the one that is this column's.
    pub place: Option<u64>,
    /// Is not zero where a value is missing.
    pub mask: Option<Dataset>,
    pub meaning: Meaning,
}

/// What the elements of a column stand for.
#[derive(Clone)]
pub(crate) enum Meaning {
    /// Themselves: numbers, booleans or strings.
    Plain,
    /// Integers or booleans, which are missing outside these bounds.
    Within([i64; 2]),
    /// Integers that are 0 for false, 2 where they are missing, and otherwise true.
    Logical,
    /// Strings, of which one may stand for a missing value.
    Text { is_latin1: bool, missing: Option<String> },
    /// Strings, which this function turns into the text that they spell.
    Escaped(fn(String) -> String),
    /// Variable-length strings, which are null where they are missing.
    TextOrNull,
    /// Ticks of dates or durations.
    Times { format: TimeFormat, is_utc: bool },
    /// Positions in the labels.
    Codes { labels: Arc<Labels>, is_ordered: bool },
    /// The values of an enum, which become positions in its names.
    Enum { names: Arc<Column>, values: Vec<i128>, expects_missing: bool },
    /// One element holds all rows, and this takes some of them from it.
    Serialized(Arc<ReadRows>),
}

type ReadRows = dyn Fn(&Picks) -> Result<Column> + Send + Sync;

/// The labels of categories. They are read once, and shared by all that is read of their column.
pub(crate) struct Labels {
    /// `None` if there are none, and the file has nothing in their place.
    stored: Option<StoredColumn>,
    /// The code of the first label. Lower codes stand for missing values.
    first: i64,
    read: OnceLock<Arc<Column>>,
    /// The code in `read` for each stored one, if some labels are left out because they are missing.
    new_codes: OnceLock<Vec<i32>>,
}

impl Labels {
    pub(crate) fn new(stored: Option<StoredColumn>) -> Arc<Self> {
        Arc::new(Self { stored, first: 0, read: OnceLock::new(), new_codes: OnceLock::new() })
    }

    /// The levels of a factor of R.
    pub(crate) fn counted_from_one(stored: StoredColumn) -> Arc<Self> {
        Arc::new(Self { stored: Some(stored), first: 1, read: OnceLock::new(), new_codes: OnceLock::new() })
    }

    fn get(&self, options: &ReadOptions) -> Result<Arc<Column>> {
        if let Some(labels) = self.read.get() {
            return Ok(Arc::clone(labels));
        }
        let labels = match &self.stored {
            Some(stored) => {
                let count = stored.values.element_count();
                let labels = stored.clone().of_length(count)?.read(&Picks::range(0..count), options)?;
                if matches!(stored.meaning, Meaning::Text { .. }) { self.without_missing(labels)? } else { labels }
            }
            None => Vec::<f64>::new().into(),
        };
        Ok(Arc::clone(self.read.get_or_init(|| labels.into())))
    }

    /// A category cannot be missing, so like pandas this drops it, and its values are missing instead.
    fn without_missing(&self, labels: Column) -> Result<Column> {
        if labels.first_missing().is_none() {
            return Column::new(labels.into_values(), None);
        }
        let (mut kept, mut new_codes) = (Vec::new(), Vec::new());
        reserve(&mut kept, labels.len() as u64).and(reserve(&mut new_codes, labels.len() as u64))?;
        for place in 0..labels.len() {
            new_codes.push(if labels.is_missing(place) { -1 } else { position(kept.len() as i64, 0, labels.len())? });
            kept.extend((!labels.is_missing(place)).then_some(place));
        }
        self.new_codes.get_or_init(|| new_codes);
        Column::new(labels.select(&kept)?.into_values(), None)
    }

    /// The position in the `count` labels that were read, for a stored code.
    fn position(&self, code: i64, count: usize) -> Result<i32> {
        let Some(new_codes) = self.new_codes.get() else { return position(code, self.first, count) };
        Ok(usize::try_from(position(code, self.first, new_codes.len())?).map_or(-1, |code| new_codes[code]))
    }
}

impl Meaning {
    /// The categories that an enum stands for. A value without a name is missing, with a warning unless it is expected.
    pub(crate) fn of_enum(datatype: &Datatype, expects_missing: bool) -> Option<Self> {
        match datatype.type_class() {
            TypeClass::Enum { members, .. } if !is_boolean(datatype) => {
                let mut members = members.clone();
                members.sort_by_key(|member| member.1);
                let (names, values): (Vec<String>, _) = members.into_iter().unzip();
                Some(Self::Enum { names: Arc::new(names.into()), values, expects_missing })
            }
            _ => None,
        }
    }
}

/// The enum that h5py writes for `bool`, hdf5r's logical, or PyTables' one-byte bit field.
pub(crate) fn is_boolean(datatype: &Datatype) -> bool {
    match datatype.type_class() {
        _ if logical_na(datatype).is_some() => true,
        TypeClass::Enum { members, .. } => {
            members.iter().all(|(name, value)| matches!((&**name, value), ("FALSE", 0) | ("TRUE", 1)))
        }
        TypeClass::BitField(number) => number.size == 1,
        _ => false,
    }
}

/// The type of the column that these elements give, if they are numbers or booleans.
pub(crate) fn kind_of(datatype: &Datatype) -> Option<ElementType> {
    let number = datatype.number()?;
    Some(match (number.holding_type(), number.encoding) {
        _ if is_boolean(datatype) => ElementType::Bool,
        // Integers of more than 64 bits are read exactly or not at all.
        (ElementType::Float64, NumberEncoding::Signed) => ElementType::Int64,
        (ElementType::Float64, NumberEncoding::Unsigned) => ElementType::UInt64,
        (kind, _) => kind,
    })
}

impl StoredColumn {
    pub(crate) fn new(values: Dataset, meaning: Meaning) -> Self {
        Self { values, place: None, mask: None, meaning }
    }

    /// Refuses datasets that are not vectors of this length.
    pub(crate) fn of_length(self, length: u64) -> Result<Self> {
        [&self.values].into_iter().chain(&self.mask).try_for_each(|vector| check_length(vector, length))?;
        Ok(self)
    }

    pub(crate) fn is_coded(&self) -> bool {
        matches!(self.meaning, Meaning::Codes { .. })
    }

    /// About how much memory a row takes while it is read.
    pub(super) fn row_bytes(&self) -> u64 {
        let datatype = self.values.datatype();
        if datatype.number().is_some() { 16 } else { 96 + 2 * datatype.size() as u64 }
    }

    /// The rows must exist.
    pub(crate) fn read(&self, rows: &Picks, options: &ReadOptions) -> Result<Column> {
        read_columns(&[self], rows, options, &|_, error| error).map(|mut only| only.remove(0))
    }

    /// The column that these elements make, which are of the type of the values.
    pub(crate) fn of_elements(&self, elements: Vec<u8>) -> Result<Column> {
        let cells = match self.read_as()? {
            None => Cells::Stored(elements),
            Some(kind) => {
                let mut numbers = zeroed((elements.len() / self.values.datatype().size() * kind.size()) as u64)?;
                Conversion::new(self.values.number()?, kind)?.apply(&elements, &mut numbers)?;
                Cells::Numbers(ColumnValues::from_bytes(kind, &numbers)?)
            }
        };
        self.finish(cells, None, self.labels(&self.values.options)?)
    }

    /// The type that the elements are read as. Strings are read as they are stored.
    fn read_as(&self) -> Result<Option<ElementType>> {
        let datatype = self.values.datatype();
        Ok(match (&self.meaning, datatype.type_class()) {
            (Meaning::Plain | Meaning::Text { .. }, TypeClass::FixedString(_) | TypeClass::VariableString(_)) => None,
            (Meaning::TextOrNull | Meaning::Escaped(_), _) => None,
            (_, TypeClass::Opaque(tag)) if !tag.is_empty() => {
                bail!(WrongType, "the elements are opaque, and no column holds those with the tag {tag:?}")
            }
            (Meaning::Plain | Meaning::Text { .. } | Meaning::Within(_), _) => match kind_of(datatype) {
                // Any value but zero is true.
                Some(ElementType::Bool) => Some(ElementType::Int16),
                None => bail!(WrongType, "the elements are not strings or numbers; their type is {datatype}"),
                kind => kind,
            },
            _ => Some(ElementType::Int64),
        })
    }

    /// The reads that the column takes besides that of its values: of its mask, and of labels that have not been read.
    fn other_reads(&self, rows: &Picks) -> impl Iterator<Item = Upcoming> + use<> {
        let labels = match &self.meaning {
            Meaning::Codes { labels, .. } => labels.stored.as_ref().filter(|_| labels.read.get().is_none()),
            _ => None,
        };
        let all = |labels: &Self| Upcoming::flat(&labels.values, &Picks::range(0..labels.values.element_count()));
        self.mask.as_ref().and_then(|mask| Upcoming::flat(mask, rows)).into_iter().chain(labels.and_then(all))
    }

    fn labels(&self, options: &ReadOptions) -> Result<Option<Arc<Column>>> {
        match &self.meaning {
            Meaning::Codes { labels, .. } => labels.get(options).map(Some),
            Meaning::Enum { names, .. } => Ok(Some(Arc::clone(names))),
            _ => Ok(None),
        }
    }

    fn finish(&self, cells: Cells, mut mask: Option<Vec<bool>>, labels: Option<Arc<Column>>) -> Result<Column> {
        use ColumnValues::{Bool, Categories, Int8, Int16, Int32, Int64, Strings};
        if let (Cells::Numbers(numbers), &Meaning::Within([least, greatest])) = (&cells, &self.meaning) {
            let is_missing = |number: i64| number < least || number > greatest;
            match numbers {
                Int8(numbers) => mark(&mut mask, numbers, |&number| is_missing(number.into()))?,
                Int16(numbers) => mark(&mut mask, numbers, |&number| is_missing(number.into()))?,
                Int32(numbers) => mark(&mut mask, numbers, |&number| is_missing(number.into()))?,
                Int64(numbers) => mark(&mut mask, numbers, |&number| is_missing(number))?,
                _ => {}
            }
        }
        let values = match (cells, &self.meaning, labels) {
            (Cells::Stored(bytes), Meaning::Text { is_latin1, missing }, _) => {
                let is_fixed = matches!(self.values.datatype().type_class(), TypeClass::FixedString(_));
                let strings =
                    if *is_latin1 && is_fixed { self.latin1(&bytes)? } else { self.values.strings_of(&bytes)? };
                if let Some(missing) = missing {
                    mark(&mut mask, &strings, |string| string == missing)?;
                }
                Strings(strings)
            }
            (Cells::Stored(bytes), Meaning::TextOrNull, _) => {
                let elements = bytes.chunks_exact(self.values.datatype().size());
                let nulls = mask.insert(Vec::new());
                reserve(nulls, elements.len() as u64)?;
                nulls.extend(elements.map(|element| HeapId::is_null(self.values.container(), element)));
                Strings(self.values.strings_of(&bytes)?)
            }
            (Cells::Stored(bytes), Meaning::Escaped(decode), _) => {
                Strings(self.values.strings_of(&bytes)?.into_iter().map(decode).collect())
            }
            (Cells::Stored(bytes), ..) => Strings(self.values.strings_of(&bytes)?),
            (Cells::Numbers(Int64(ticks)), &Meaning::Times { format, is_utc }, _) => format.decode(ticks, is_utc)?,
            (Cells::Numbers(Int64(codes)), &Meaning::Codes { labels: ref stored, is_ordered }, Some(labels)) => {
                let codes = narrowed(&codes, |code| stored.position(code, labels.len()))?;
                Categories { codes, labels, is_ordered }
            }
            (Cells::Numbers(Int64(numbers)), Meaning::Logical, _) => {
                mark(&mut mask, &numbers, |&number| number == 2)?;
                Bool(narrowed(&numbers, |number| Ok(!matches!(number, 0 | 2)))?)
            }
            (Cells::Numbers(Int64(numbers)), Meaning::Enum { values, expects_missing, .. }, Some(labels)) => {
                let code = |number: i64| Ok(values.binary_search(&number.into()).map_or(-1, |code| code as i32));
                let codes = narrowed(&numbers, code)?;
                if let Some(row) = codes.iter().position(|&code| code < 0 && !expects_missing) {
                    let (file, path) = (self.values.file().name(), self.values.path());
                    log::warn!(
                        "{file}: {path}: an enum has no name for the value {}, so it is read as missing",
                        numbers[row]
                    );
                }
                Categories { codes, labels, is_ordered: false }
            }
            (Cells::Numbers(Int16(numbers)), ..) if is_boolean(self.values.datatype()) => {
                Bool(narrowed(&numbers, |number| Ok(number != 0))?)
            }
            (Cells::Numbers(numbers), ..) => numbers,
        };
        Column::new(values, mask)
    }

    fn latin1(&self, bytes: &[u8]) -> Result<Vec<String>> {
        let (size, mut strings) = (self.values.datatype().size(), Vec::new());
        let meter = self.values.container().meter("the strings").with_memory(u64::MAX);
        reserve(&mut strings, (bytes.len() / size) as u64)?;
        for element in bytes.chunks_exact(size) {
            meter.allocate(2 * size + 16)?;
            strings.push(element.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect());
        }
        Ok(strings)
    }
}

fn position(code: i64, first: i64, labels: usize) -> Result<i32> {
    match u64::try_from(code.saturating_sub(first)) {
        Err(_) => Ok(-1),
        Ok(place) if place >= labels as u64 => bail!(Corrupt, "the code {code} is outside the {labels} categories"),
        Ok(place) => place.try_into().map_err(|_| error!(TooLarge, "there are more than 2^31 categories")),
    }
}

fn narrowed<S: Copy, T>(wide: &[S], narrow: impl Fn(S) -> Result<T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, wide.len() as u64)?;
    for &number in wide {
        all.push(narrow(number)?);
    }
    Ok(all)
}

/// Reads these rows, which must exist, with one pass over each dataset. `name` adds to an error which column it is
/// about.
pub(super) fn read_columns(
    columns: &[&StoredColumn],
    rows: &Picks,
    options: &ReadOptions,
    name: &(dyn Fn(usize, Error) -> Error + Sync),
) -> Result<Vec<Column>> {
    let blame = |number: usize, error| name(number, columns[number].values.blame(error));
    let (mut passes, mut pass_of) = (Vec::<Vec<Wanted<'_>>>::new(), HashMap::new());
    let (mut serialized, mut row_bytes) = (Vec::new(), 0usize);
    for (number, column) in columns.iter().enumerate() {
        if let Meaning::Serialized(read) = &column.meaning {
            serialized.push((number, read(rows).map_err(|error| blame(number, error))?));
            continue;
        }
        let kind = column.read_as().map_err(|error| blame(number, error))?;
        row_bytes = row_bytes.saturating_add(kind.map_or(column.values.datatype().size(), |kind| kind.size()));
        let pass = *pass_of.entry((Arc::as_ptr(&column.values.stored), column.place.is_some())).or_insert(passes.len());
        if pass == passes.len() {
            passes.push(Vec::new());
        }
        passes[pass].push(Wanted { number, part: &column.values, place: column.place, kind });
    }

    // Each column may fit in memory, and the system would grant them all.
    check_fits(rows.len(), row_bytes)?;
    let (total, mut done) = (rows.len().saturating_mul((columns.len() - serialized.len()) as u64), 0);
    let mut unfinished = Vec::with_capacity(columns.len());
    let is_slow = columns.iter().any(|column| column.values.container().medium.profile.is_slow());
    let looks_ahead = is_slow && (passes.len() > 1 || columns.iter().any(|it| it.mask.is_some() || it.is_coded()));
    let mut lookahead = Lookahead::default();
    for (step, pass) in (0..).zip(&passes) {
        let (share, rest) = (rows.len().saturating_mul(pass.len() as u64), options.for_step(done, 0, total));
        if looks_ahead {
            lookahead.advance(step..passes.len() as u64, &rest, |step| {
                let pass = &passes[step as usize];
                let others = pass.iter().flat_map(|wanted| columns[wanted.number].other_reads(rows));
                Ok(upcoming(pass, rows).into_iter().chain(others).collect())
            })?;
        }
        for (wanted, cells) in pass.iter().zip(split(pass, rows, &options.for_step(done, share, total), &blame)?) {
            let (number, column) = (wanted.number, columns[wanted.number]);
            let mask = column.mask.as_ref().map(|mask| {
                narrowed(&mask.numbers_at::<u8>(rows, &rest)?, |mark| Ok(mark != 0)).map_err(|error| mask.blame(error))
            });
            let mask = mask.transpose().map_err(|error| name(number, error))?;
            let labels = column.labels(&rest).map_err(|error| name(number, error))?;
            unfinished.push((number, cells, mask, labels));
        }
        done = done.saturating_add(share);
    }

    unfinished.sort_by_key(|&(number, ..)| number);
    let is_shared = rows.len() >= SHARED_ROWS && !is_slow;
    // Errors are passed on as results, so that the one reported does not depend on the threads.
    let finish = |(number, cells, mask, labels): (usize, _, _, _)| {
        Ok(columns[number].finish(cells, mask, labels).map_err(|error| blame(number, error)))
    };
    let finished = each(unfinished, if is_shared { options.threads } else { 1 }, finish)?;
    let mut all = finished.into_iter().collect::<Result<Vec<_>>>()?;
    serialized.into_iter().for_each(|(number, column)| all.insert(number, column));
    Ok(all)
}
