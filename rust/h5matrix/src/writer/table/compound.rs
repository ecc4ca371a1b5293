//! A table as one dataset of records.

use std::collections::HashMap;

use super::cells::{Cells, check_complete, datatype_for, in_order, misfit};
use crate::element::ElementType;
use crate::error::{Result, bail, ensure, error};
use crate::format::Meter;
use crate::format::datatype::{Datatype, Member, TypeClass};
use crate::matrix::conventions::compound::columns_of;
use crate::matrix::table::{UNNAMED_INDEX, in_column};
use crate::matrix::{Column, ColumnValues, TableBlock};
use crate::storage::memory::reserve;
use crate::writer::{ValueWriter, WriteOptions, Writer};

/// The memory that the columns of a stored type may take, since an array member can have any number of entries.
const MOST_COLUMN_BYTES: u64 = 1 << 28;

pub(super) struct OpenRecords {
    pub values: ValueWriter,
    columns: Vec<Member>,
}

/// The index comes first, under the name that pandas gives it in records.
fn members_of(block: &TableBlock) -> impl Iterator<Item = (&str, &Column)> + Clone {
    let index = block.index().map(|(name, index)| (if name == UNNAMED_INDEX { "index" } else { name }, index));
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
        options: &WriteOptions,
    ) -> Result<Self> {
        let mut members = Vec::new();
        for (name, column) in members_of(like) {
            if let ColumnValues::Categories { is_ordered: true, .. } = column.values() {
                let file = &writer.shared.name;
                log::warn!("{file}: {path}: column {name:?}: an enum does not say that its categories are ordered");
            }
            members.push((name, member_type(column.values()).map_err(|error| in_column(name, error))?));
        }
        ensure!(!members.is_empty(), InvalidArgument, "a compound dataset needs at least one column");
        Self::of(writer.draft_values(path, &Datatype::compound(members)?, rows, &[], options)?)
    }

    pub(super) fn of(values: ValueWriter) -> Result<Self> {
        let (rank, meter) = (values.shape().len(), Meter::of_memory("the columns", MOST_COLUMN_BYTES));
        ensure!(rank == 1, Unsupported, "only a vector of records takes the rows of a table, and its rank is {rank}");
        Ok(Self { columns: columns_of(values.datatype(), &meter)?, values })
    }

    pub(super) fn rows(&self) -> u64 {
        self.values.rows()
    }

    pub(super) fn append(&self, block: &TableBlock) -> Result<()> {
        let size = self.values.datatype().size();
        let given = in_order(members_of(block), self.columns.iter().map(|member| &*member.name));
        let given = given.map_err(|error| self.values.dataset().blame(error))?;
        self.values.append_encoded(block.rows() as u64, |encoder, records| {
            self.columns.iter().zip(given).try_for_each(|(Member { name, offset, datatype }, column)| {
                let encoded =
                    cells(column, datatype).and_then(|cells| cells.encode(datatype, encoder, records, [size, *offset]));
                encoded.map_err(|error| in_column(name, error))
            })
        })
    }
}

fn member_type(values: &ColumnValues) -> Result<Datatype> {
    let ColumnValues::Categories { labels, .. } = values else { return datatype_for(values, "a compound") };
    let (ColumnValues::Strings(names), false) = (labels.values(), labels.is_empty()) else {
        bail!(
            WrongType,
            "a compound holds categories as an enum, which needs at least one label, and strings as labels"
        )
    };
    Datatype::enumeration(&Datatype::of(super::dictionary::code_type(names.len())), names.iter().cloned().zip(0..))
}

fn cells<'a>(column: &'a Column, datatype: &Datatype) -> Result<Cells<'a>> {
    check_complete(column, "which a compound cannot hold; fill it in, or write an AnnData frame")?;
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
    Cells::of_numbers(ElementType::Int64, bytemuck::cast_slice(&numbers).into(), base).map(Cells::into_owned)
}
