//! Records of numbers, as h5py, PyTables and C programs write their tables.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::lookup::{collected, split_path, text};
use super::r::{Marks, whole_bytes};
use super::{Convention, Listed, Rules};
use crate::element::{ElementType, NumberLayout};
use crate::error::{Error, Result, ensure, error};
use crate::format::Meter;
use crate::format::datatype::{Datatype, Member, TypeClass};
use crate::matrix::joined::Stretches;
use crate::matrix::records::{Field, RecordStore};
use crate::matrix::table::{Meaning, StoredColumn, TableStore, TimeFormat, UTC_COLUMNS};
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, Object};
use crate::pipeline::Picks;

pub(super) const RULES: Rules = Rules {
    convention: Convention::Compound,
    dataset: |dataset| if dataset.can_unfold() { Ok(None) } else { records(dataset) },
    list: |object| Ok(is_index(object)?.then(Listed::hidden)),
    names: |side, picks| if side.axis == 1 { names(side.object, picks) } else { (Rules::PLAIN.names)(side, picks) },
    ..Rules::PLAIN
};

/// The attribute that lists the columns in which a null string is a missing value. Elsewhere it is an empty string, as
/// it is for h5py, since libhdf5 also leaves it in rows that were never written.
pub(crate) const NULLABLE_COLUMNS: &str = "nullable-columns";

/// The names of a complex number's parts in h5py and PyTables, in MATLAB and Octave, and elsewhere.
const COMPLEX_PARTS: [[&str; 2]; 4] = [["r", "i"], ["real", "imag"], ["real", "imaginary"], ["re", "im"]];

pub(crate) fn is_complex(datatype: &Datatype) -> bool {
    match datatype.type_class() {
        TypeClass::Complex(_) => true,
        TypeClass::Array { base, .. } => is_complex(base),
        TypeClass::Compound(members) => matches!(&members[..], [real, imaginary]
            if real.datatype == imaginary.datatype
                && COMPLEX_PARTS.contains(&[&real.name.to_lowercase(), &imaginary.name.to_lowercase()])),
        _ => false,
    }
}

pub(super) fn complex_refused() -> Error {
    error!(WrongType, "complex numbers are not a matrix of real ones; read them as a dataset")
}

/// The type and the count of the numbers in a number, or in an array of them without padding.
pub(super) fn numbers_in(datatype: &Datatype) -> Option<(NumberLayout, u64)> {
    let TypeClass::Array { base, shape } = datatype.type_class() else {
        return datatype.number().filter(|number| number.size == datatype.size()).map(|number| (number, 1));
    };
    let (number, count) = numbers_in(base)?;
    let count = shape.iter().try_fold(count, |count, &extent| count.checked_mul(extent))?;
    (count.checked_mul(number.size as u64) == Some(datatype.size() as u64)).then_some((number, count))
}

/// Whether a type is h5py's `bool`, or an array of it.
fn holds_booleans(datatype: &Datatype) -> bool {
    match datatype.type_class() {
        TypeClass::Array { base, .. } => holds_booleans(base),
        _ => datatype.element_type() == Some(ElementType::Bool),
    }
}

/// A member of this type, which holds `number` or an array of it.
pub(super) fn field(datatype: &Datatype, offset: usize, number: NumberLayout, marks: Marks) -> Field {
    let valid = marks.valid(datatype);
    let number = if valid.is_some() { whole_bytes(number) } else { number };
    Field { offset, number, is_boolean: holds_booleans(datatype), valid }
}

/// Calls `each` with the name, the place and the count of every number or array of numbers in a record. The
/// recursion is as deep as the type, which is limited.
fn visit(
    datatype: &Datatype,
    name: &str,
    offset: usize,
    marks: Marks,
    each: &mut impl FnMut(&str, Field, Option<u64>) -> Result<()>,
) -> Result<()> {
    match (datatype.type_class(), numbers_in(datatype)) {
        _ if is_complex(datatype) => Err(complex_refused()),
        (TypeClass::Compound(members), _) => members.iter().try_for_each(|member| {
            let name = if name.is_empty() { member.name.clone() } else { format!("{name}.{}", member.name) };
            visit(&member.datatype, &name, offset + member.offset, marks, each)
        }),
        (class, Some((number, count))) => {
            let field = field(datatype, offset, number, marks);
            each(name, field, matches!(class, TypeClass::Array { .. }).then_some(count))
        }
        _ if name.is_empty() => Err(error!(WrongType, "the elements are not numbers; their type is {datatype}")),
        _ => Err(error!(WrongType, "the member {name:?} is not a number; its type is {datatype}")),
    }
}

pub(super) fn records(dataset: &Dataset) -> Result<Option<Matrix>> {
    match dataset.datatype().type_class() {
        TypeClass::Compound(_) | TypeClass::Complex(_) => {}
        TypeClass::Array { .. } if dataset.shape().len() <= 1 => {}
        _ => return Ok(None),
    }
    let mut columns = Stretches::default();
    visit(dataset.datatype(), "", 0, Marks::of(dataset)?, &mut |_, field, count| {
        columns.push(field, count.unwrap_or(1))
    })?;
    Ok(Some(Convention::Compound.matrix(RecordStore {
        object: (**dataset).clone(),
        dataset: dataset.clone(),
        columns,
    })))
}

struct Members {
    records: Dataset,
    columns: Vec<Member>,
    marks: Marks,
    in_utc: OnceLock<HashSet<String>>,
    nullable: OnceLock<HashSet<String>>,
}

impl Members {
    /// Whether `attribute` lists the column. Its names are read once, into `known`.
    fn is_listed(&self, name: &str, attribute: &str, known: &OnceLock<HashSet<String>>) -> Result<bool> {
        if let Some(names) = known.get() {
            return Ok(names.contains(name));
        }
        let names = self.records.find_attribute(attribute)?.map(|names| names.read_strings()).transpose()?;
        Ok(known.get_or_init(|| names.into_iter().flatten().collect()).contains(name))
    }
}

impl TableStore for Members {
    fn column(&self, number: usize, name: &str) -> Result<StoredColumn> {
        let Member { offset, datatype, .. } = &self.columns[number];
        let Some(format) = TimeFormat::of(datatype) else {
            let is_nullable = matches!(datatype.type_class(), TypeClass::VariableString(_))
                && self.is_listed(name, NULLABLE_COLUMNS, &self.nullable)?;
            let values = self.records.part(*offset, datatype.clone());
            return Ok(match is_nullable {
                true => StoredColumn::new(values, Meaning::TextOrNull),
                false => self.marks.column(values, true),
            });
        };
        let is_utc = self.is_listed(name, UTC_COLUMNS, &self.in_utc)?;
        Ok(StoredColumn::new(self.records.part(*offset, format.integer()?), Meaning::Times { format, is_utc }))
    }
}

/// A row for each record, in row order.
pub(super) fn table(records: &Dataset) -> Result<Table> {
    let columns = columns_of(records.datatype(), &records.container().meter("the columns"))?;
    let (names, rows) = (columns.iter().map(|column| column.name.clone()).collect(), 0..records.element_count());
    let store = Members {
        records: records.clone(),
        columns,
        marks: Marks::of(records)?,
        in_utc: OnceLock::new(),
        nullable: OnceLock::new(),
    };
    Ok(Table::new((records, Convention::Compound), Picks::range(rows).into(), names, store))
}

/// The columns that records have as a table: their members, with those of nested records and the entries of arrays under
/// the names that a matrix gives them.
pub(crate) fn columns_of(datatype: &Datatype, meter: &Meter) -> Result<Vec<Member>> {
    let has_members = matches!(datatype.type_class(), TypeClass::Compound(_));
    ensure!(has_members, WrongType, "the elements are not records; their type is {datatype}");
    let mut columns = Vec::new();
    add_columns(String::new(), 0, datatype, meter, &mut columns).map(|()| columns)
}

/// The recursion is as deep as the type, which is limited.
fn add_columns(
    name: String,
    offset: usize,
    datatype: &Datatype,
    meter: &Meter,
    columns: &mut Vec<Member>,
) -> Result<()> {
    // A table keeps the name twice, and room for the column once it is opened.
    meter.allocate(512 + 2 * name.len())?;
    match datatype.type_class() {
        TypeClass::Compound(members) => members.iter().try_for_each(|member| {
            let name = if name.is_empty() { member.name.clone() } else { format!("{name}.{}", member.name) };
            add_columns(name, offset + member.offset, &member.datatype, meter, columns)
        }),
        TypeClass::Array { base, shape } => (0..shape.iter().product::<u64>() as usize).try_for_each(|index| {
            add_columns(format!("{name}[{index}]"), offset + index * base.size(), base, meter, columns)
        }),
        _ => {
            columns.push(Member { name, offset, datatype: datatype.clone() });
            Ok(())
        }
    }
}

/// The hidden group in which PyTables indexes a table's columns.
fn is_index(object: &Object) -> Result<bool> {
    Ok(split_path(object.path()).1.starts_with("_i_") && text(object, "CLASS")?.as_deref() == Some("TINDEX"))
}

pub(super) fn names(object: &Object, picks: &Picks) -> Result<Option<Vec<String>>> {
    let (dataset, mut members) = (object.clone().into_dataset()?, Stretches::default());
    if !matches!(dataset.datatype().type_class(), TypeClass::Compound(_)) {
        return Ok(None);
    }
    visit(dataset.datatype(), "", 0, Marks::default(), &mut |name, _, count| {
        members.push((name.to_owned(), count.is_some()), count.unwrap_or(1))
    })?;
    let names = members.split(picks).flat_map(|((name, is_array), run)| {
        (run.start..=run.last()).map(move |index| Ok(if *is_array { format!("{name}[{index}]") } else { name.clone() }))
    });
    collected(picks.len(), names).map(Some)
}
