//! A table as one dataset of records.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::cells::{Cells, check_complete, datatype_for, in_order, misfit};
use crate::element::ElementType;
use crate::error::{Result, bail, ensure, error};
use crate::format::Meter;
use crate::format::datatype::{Datatype, Member, TypeClass};
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::compound::{NULLABLE_COLUMNS, columns_of};
use crate::matrix::conventions::r::logical_na;
use crate::matrix::table::{TimeFormat, UNNAMED_INDEX, UTC_COLUMNS, in_column, is_boolean};
use crate::matrix::{Column, ColumnValues, TableBlock, TimeUnit};
use crate::storage::memory::reserve;
use crate::writer::tree::AttributesOf;
use crate::writer::{OpenDataset, ValueWriter, WriteOptions, Writer};

/// The memory that the columns of a stored type may take, since an array member can have any number of entries.
const MOST_COLUMN_BYTES: u64 = 1 << 28;

pub(super) struct OpenRecords {
    values: ValueWriter,
    columns: Vec<Member>,
    /// The names of the columns whose dates are in UTC.
    in_utc: Vec<String>,
    /// The names of the columns whose strings can be missing.
    nullable: Vec<String>,
}

/// The index comes first, under the name that pandas gives it in records.
fn members_of(block: &TableBlock) -> impl Iterator<Item = (&str, &Column)> + Clone {
    let unnamed = if block.columns().iter().any(|(name, _)| name == "index") { "level_0" } else { "index" };
    let index = block.index().map(|(name, index)| (if name == UNNAMED_INDEX { unnamed } else { name }, index));
    // An index may be a column as well.
    let index = index.filter(|(name, index)| block.column(name).ok() != Some(index));
    index.into_iter().chain(block.columns().iter().map(|(name, column)| (&**name, column)))
}

impl OpenRecords {
    pub(super) fn draft(
        writer: &mut Writer,
        path: &str,
        like: &TableBlock,
        rows: Option<u64>,
        asked: Option<&Datatype>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let (mut members, mut in_utc, mut nullable) = (Vec::new(), Vec::new(), Vec::new());
        let mut asked: BTreeMap<&str, _> = match asked.map(Datatype::type_class) {
            Some(TypeClass::Compound(members)) => members.iter().map(|it| (&*it.name, it.datatype.clone())).collect(),
            _ => BTreeMap::new(),
        };
        for (name, column) in members_of(like) {
            if let ColumnValues::Categories { is_ordered: true, .. } = column.values() {
                let file = &writer.shared.name;
                log::warn!("{file}: {path}: column {name:?}: an enum does not say that its categories are ordered");
            }
            if let ColumnValues::Dates { is_utc: true, .. } = column.values() {
                in_utc.push(name.into());
            }
            if let (ColumnValues::Strings(_), Some(_)) = (column.values(), column.mask()) {
                nullable.push(name.into());
            }
            let datatype = asked.remove(name).map_or_else(|| member_type(column.values()), Ok);
            members.push((name, datatype.map_err(|error| in_column(name, error))?));
        }
        if let Some(name) = asked.keys().next() {
            bail!(InvalidArgument, "column {name:?}: the options give it a type, but the block lacks it")
        }
        ensure!(!members.is_empty(), InvalidArgument, "a compound dataset needs at least one column");
        Self::of(writer.draft_values(path, &Datatype::compound(members)?, rows, &[], options)?, in_utc, nullable)
    }

    pub(super) fn link(&mut self, writer: &mut Writer, path: &str, options: &WriteOptions) -> Result<()> {
        writer.atomically(|writer| {
            writer.link_values(path, &mut self.values, options)?;
            let lists = [(UTC_COLUMNS, &self.in_utc), (NULLABLE_COLUMNS, &self.nullable)];
            let mut lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
            lists.try_for_each(|(attribute, names)| writer.attribute(path, attribute, names))
        })
    }

    pub(super) fn reopen(writer: &mut Writer, path: &str) -> Result<Self> {
        let mut listed_in = |attribute| {
            writer.change(path, |writer, output| {
                let node = writer.tree.find(path)?;
                if !AttributesOf(&writer.tree, node).has(attribute)? {
                    return Ok(Vec::new());
                }
                writer.read_back(node, output)?;
                AttributesOf(&writer.tree, node).texts(attribute)
            })
        };
        let (in_utc, nullable) = (listed_in(UTC_COLUMNS)?, listed_in(NULLABLE_COLUMNS)?);
        Self::of(writer.extend_values(path)?, in_utc, nullable)
    }

    fn of(values: ValueWriter, in_utc: Vec<String>, nullable: Vec<String>) -> Result<Self> {
        let (rank, meter) = (values.shape().len(), Meter::of_memory("the columns", MOST_COLUMN_BYTES));
        ensure!(rank == 1, Unsupported, "only a vector of records takes the rows of a table, and its rank is {rank}");
        Ok(Self { columns: columns_of(values.datatype(), &meter)?, values, in_utc, nullable })
    }

    pub(super) fn dataset(&self) -> &OpenDataset {
        self.values.dataset()
    }

    pub(super) fn rows(&self) -> u64 {
        self.values.rows()
    }

    pub(super) fn append(&self, block: &TableBlock) -> Result<()> {
        let size = self.values.datatype().size();
        let given = in_order(members_of(block), self.columns.iter().map(|member| &*member.name));
        let given = given.map_err(|error| self.values.dataset().blame(error))?;
        let nullable = HashSet::<&String>::from_iter(&self.nullable);
        self.values.append_encoded(block.rows() as u64, |encoder, records| {
            self.columns.iter().zip(given).try_for_each(|(Member { name, offset, datatype }, column)| {
                let cells = match *column.values() {
                    ColumnValues::Dates { ref ticks, unit, is_utc } => times(column, (ticks, unit), datatype)
                        .and_then(|cells| self.check_zone(name, is_utc).map(|()| cells)),
                    ColumnValues::Durations { ref ticks, unit } => times(column, (ticks, unit), datatype),
                    ColumnValues::Strings(_)
                        if matches!(datatype.type_class(), TypeClass::VariableString(_)) && nullable.contains(name) =>
                    {
                        Cells::of(column.values(), datatype)
                    }
                    _ => cells(column, datatype),
                };
                let nulls = column.mask().unwrap_or_default();
                let encoded = cells.and_then(|cells| cells.encode(datatype, nulls, encoder, records, [size, *offset]));
                encoded.map_err(|error| in_column(name, error))
            })
        })
    }

    fn check_zone(&self, name: &str, is_utc: bool) -> Result<()> {
        let zone = |is_utc| if is_utc { "are in UTC" } else { "have no zone" };
        let is_alike = self.in_utc.iter().any(|listed| listed == name) == is_utc;
        ensure!(is_alike, WrongType, "its dates {}, but the stored ones {}", zone(is_utc), zone(!is_utc));
        Ok(())
    }
}

fn member_type(values: &ColumnValues) -> Result<Datatype> {
    let labels = match values {
        ColumnValues::Categories { labels, .. } => labels,
        &ColumnValues::Dates { unit, .. } => return TimeFormat::new(false, unit).datatype(),
        &ColumnValues::Durations { unit, .. } => return TimeFormat::new(true, unit).datatype(),
        _ => return datatype_for(values),
    };
    let (ColumnValues::Strings(names), false) = (labels.values(), labels.is_empty()) else {
        bail!(
            WrongType,
            "a compound holds categories as an enum, which needs at least one label, and strings as labels"
        )
    };
    let base = Datatype::of(super::dictionary::code_type(names.len()));
    let numbered_from = |first| Datatype::enumeration(&base, names.iter().cloned().zip(first..));
    // The labels FALSE and TRUE with the values 0 and 1 would be read back as booleans.
    numbered_from(0).and_then(|datatype| if is_boolean(&datatype) { numbered_from(1) } else { Ok(datatype) })
}

/// A missing time needs no mask, since it has ticks of its own.
fn times(column: &Column, (ticks, unit): (&[i64], TimeUnit), datatype: &Datatype) -> Result<Cells<'static>> {
    let is_duration = matches!(column.values(), ColumnValues::Durations { .. });
    let format = TimeFormat::of(datatype).filter(|format| format.is_duration == is_duration);
    let format = format.ok_or_else(|| misfit(column.values(), datatype))?;
    integers(&format.encode(ticks, unit)?, &format.integer()?)
}

fn integers(numbers: &[i64], datatype: &Datatype) -> Result<Cells<'static>> {
    Cells::of_numbers(ElementType::Int64, bytemuck::cast_slice(numbers).into(), datatype).map(Cells::into_owned)
}

fn cells<'a>(column: &'a Column, datatype: &Datatype) -> Result<Cells<'a>> {
    if let (ColumnValues::Bool(values), Some(na)) = (column.values(), logical_na(datatype)) {
        let mut numbers = Vec::new();
        reserve(&mut numbers, values.len() as u64)?;
        numbers.extend(values.iter().enumerate().map(|(row, &it)| if column.is_missing(row) { na } else { it.into() }));
        return integers(&numbers, datatype);
    }
    let remedy = match column.values() {
        ColumnValues::Strings(_) => "but the column was stored without a mask",
        _ => "which a compound cannot hold; fill it in, or write an AnnData frame",
    };
    check_complete(column, remedy)?;
    let ColumnValues::Categories { codes, labels, .. } = column.values() else {
        return Cells::of(column.values(), datatype);
    };
    let (TypeClass::Enum { base, members }, ColumnValues::Strings(labels)) = (datatype.type_class(), labels.values())
    else {
        return Err(misfit(column.values(), datatype));
    };
    let values: HashMap<&str, i128> = members.iter().map(|(name, value)| (&**name, *value)).collect();
    let value_of = |label: &String| values.get(&**label).and_then(|&value| i64::try_from(value).ok());
    let (of_code, mut numbers) = (Vec::from_iter(labels.iter().map(value_of)), Vec::<i64>::new());
    reserve(&mut numbers, codes.len() as u64)?;
    for code in codes.iter().map(|&code| code as usize) {
        let unknown = || error!(Conversion, "its enum has no name {:?}, and cannot gain one", labels[code]);
        numbers.push(of_code[code].ok_or_else(unknown)?);
    }
    integers(&numbers, base)
}
