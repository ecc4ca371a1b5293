//! Turns columns into the elements of a dataset, or of one of its members.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::element::{ElementType, Transform};
use crate::error::{Error, Result, bail, ensure, error};
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::conventions::r::logical_na;
use crate::matrix::table::{is_boolean, kind_of};
use crate::matrix::{Column, ColumnValues, copy_strided};
use crate::storage::memory::zeroed;
use crate::writer::ValueEncoder;
use crate::writer::dataset::stored_number;

/// Values that are known to fit their type, so that only the disk can keep them from being written.
pub(super) enum Cells<'a> {
    /// Elements as they are stored.
    Stored(Cow<'a, [u8]>),
    Strings(Cow<'a, [String]>),
}

impl<'a> Cells<'a> {
    /// The values as elements of `datatype`, with their placeholders where some are missing.
    pub(super) fn of(values: &'a ColumnValues, datatype: &Datatype) -> Result<Self> {
        let is_text = matches!(datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_));
        let is_named = matches!(datatype.type_class(), TypeClass::Enum { .. }) && !is_boolean(datatype);
        // Any other number would be read as NA.
        let is_named = is_named || logical_na(datatype).is_some() && !matches!(values, ColumnValues::Bool(_));
        match (values, values.numbers()) {
            (ColumnValues::Strings(strings), _) if is_text => Self::of_strings(strings.into(), datatype),
            (_, Some((kind, bytes))) if datatype.number().is_some() && !is_named => {
                Self::of_numbers(kind, bytes.into(), datatype)
            }
            _ => Err(misfit(values, datatype)),
        }
    }

    pub(super) fn of_strings(strings: Cow<'a, [String]>, datatype: &Datatype) -> Result<Self> {
        let longest = match datatype.type_class() {
            TypeClass::FixedString(_) => datatype.size(),
            TypeClass::VariableString(_) => u32::MAX as usize,
            _ => return Err(misfit(&ColumnValues::Strings(Vec::new()), datatype)),
        };
        for (row, string) in strings.iter().enumerate() {
            ensure!(
                !string.contains('\0'),
                InvalidArgument,
                "string {row} holds a zero byte, at which HDF5 would end it"
            );
            ensure!(string.len() <= longest, Conversion, "string {row} has more than the {longest} bytes of its type");
        }
        Ok(Self::Strings(strings))
    }

    pub(super) fn of_numbers(kind: ElementType, bytes: Cow<'a, [u8]>, datatype: &Datatype) -> Result<Self> {
        let transform = stored_number(datatype)?.transform_from(kind)?;
        if transform.is_identity() {
            return Ok(Self::Stored(bytes));
        }
        let mut stored = zeroed((bytes.len() / kind.size() * transform.output_size()) as u64)?;
        transform.apply(&bytes, &mut stored).map(|()| Self::Stored(stored.into()))
    }

    pub(super) fn into_owned(self) -> Cells<'static> {
        match self {
            Self::Stored(bytes) => Cells::Stored(bytes.into_owned().into()),
            Self::Strings(strings) => Cells::Strings(strings.into_owned().into()),
        }
    }

    /// Puts the values at `offset` in the `elements`, which have `size` bytes each. The strings that `nulls` marks
    /// stay null.
    pub(super) fn encode(
        &self,
        datatype: &Datatype,
        nulls: &[bool],
        encoder: &mut ValueEncoder<'_>,
        elements: &mut [u8],
        [size, offset]: [usize; 2],
    ) -> Result<()> {
        match self {
            Self::Stored(bytes) if size == datatype.size() => elements.copy_from_slice(bytes),
            Self::Stored(bytes) => copy_strided(datatype.size(), bytes, [datatype.size(), 0], elements, [size, offset]),
            Self::Strings(strings) => {
                for (row, (string, element)) in strings.iter().zip(elements.chunks_exact_mut(size)).enumerate() {
                    if nulls.get(row) != Some(&true) {
                        encoder.string(datatype, string, &mut element[offset..])?;
                    }
                }
            }
        }
        Ok(())
    }
}

pub(super) fn misfit(values: &ColumnValues, datatype: &Datatype) -> Error {
    let stored = kind_of(datatype).filter(|kind| Datatype::of(*kind) == *datatype);
    let stored = stored.map_or_else(|| datatype.to_string(), |kind| kind.to_string());
    error!(WrongType, "it holds {}, but is stored as {stored}", values.type_name())
}

/// The type that numbers, booleans and strings are written as. A compound has its own for the others.
pub(super) fn datatype_for(values: &ColumnValues) -> Result<Datatype> {
    match (values, values.numbers()) {
        (ColumnValues::Strings(_), _) => Ok(Datatype::string()),
        (_, Some((kind, _))) => Ok(Datatype::of(kind)),
        _ => bail!(
            WrongType,
            "an AnnData frame cannot hold {}; convert them to numbers or strings, or write a compound dataset",
            values.type_name()
        ),
    }
}

/// Floats need no mask, since they have NaN.
pub(super) fn is_float(values: &ColumnValues) -> bool {
    matches!(values, ColumnValues::Float32(_) | ColumnValues::Float64(_))
}

/// Refuses missing values, except in floats. `remedy` ends the message.
pub(super) fn check_complete(column: &Column, remedy: &str) -> Result<()> {
    match column.first_missing().filter(|_| !is_float(column.values())) {
        Some(row) => bail!(Conversion, "row {row} of the block has no value, {remedy}"),
        None => Ok(()),
    }
}

/// The given columns in the order of the table's `names`. Refuses one that is lacking, is left over or comes twice.
pub(super) fn in_order<'a, 'n>(
    given: impl Iterator<Item = (&'a str, &'a Column)> + Clone,
    names: impl Iterator<Item = &'n str>,
) -> Result<Vec<&'a Column>> {
    let mut by_name = HashMap::new();
    for (name, column) in given.clone() {
        ensure!(by_name.insert(name, column).is_none(), InvalidArgument, "column {name:?}: the block has it twice");
    }
    let find =
        |name| by_name.remove(name).ok_or_else(|| error!(InvalidArgument, "column {name:?}: the block lacks it"));
    let columns = names.map(find).collect::<Result<_>>()?;
    match given.map(|(name, _)| name).find(|name| by_name.contains_key(name)) {
        Some(name) => bail!(InvalidArgument, "column {name:?}: the table has no such column"),
        None => Ok(columns),
    }
}
