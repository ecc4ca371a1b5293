//! One column of an AnnData frame: an array, values with a mask, or codes with their labels.

use super::cells::{Cells, check_complete, datatype_for, is_float, misfit};
use super::dictionary::{Dictionary, Translation, code_type};
use crate::element::ElementType;
use crate::error::{Result, bail, ensure};
use crate::format::datatype::Datatype;
use crate::matrix::conventions::anndata::layout::{CATEGORIES, CODES, Encoding, MASK, ORDERED, VALUES};
use crate::matrix::table::kind_of;
use crate::matrix::{Column, ColumnValues};
use crate::object::join;
use crate::pipeline::parallel::lock;
use crate::storage::memory::{reserve, zeroed};
use crate::writer::{ValueWriter, WriteOptions, Writer};

pub(super) struct FrameColumn {
    /// The array that has an entry for each row.
    pub entries: ValueWriter,
    pub companion: Companion,
}

pub(super) enum Companion {
    None,
    Mask(ValueWriter),
    Labels { array: ValueWriter, is_ordered: bool },
}

/// The rows of a block, checked and ready to be appended.
pub(super) struct Prepared<'a> {
    rows: u64,
    entries: Cells<'a>,
    /// The mask or the new labels, and how many they are.
    companion: Option<(Cells<'a>, u64)>,
    translation: Option<Translation>,
}

impl FrameColumn {
    /// Drafts for a column like this one. Without a count of `rows` they grow.
    pub(super) fn draft(
        writer: &mut Writer,
        path: &str,
        like: &Column,
        rows: Option<u64>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let mut draft =
            |datatype: &Datatype, rows, options: &WriteOptions| writer.draft_values(path, datatype, rows, &[], options);
        let ColumnValues::Categories { labels, is_ordered, .. } = like.values() else {
            let entries = draft(&datatype_for(like.values())?, rows, options)?;
            let has_mask = like.mask().is_some() && !is_float(like.values());
            let mask = has_mask.then(|| draft(&Datatype::of(ElementType::Bool), rows, options)).transpose()?;
            return Ok(Self { entries, companion: mask.map_or(Companion::None, Companion::Mask) });
        };
        // Where rows can be added, so can labels.
        let label_count = (rows.is_some() && options.max_shape.is_none()).then_some(labels.len());
        let codes = Datatype::of(label_count.map_or(ElementType::Int32, code_type));
        let array =
            draft(&datatype_for(labels.values())?, label_count.map(|count| count as u64), &options.for_parts())?;
        *lock(&array.dataset().frame.dictionary) = Some(Dictionary::default());
        Ok(Self {
            entries: draft(&codes, rows, options)?,
            companion: Companion::Labels { array, is_ordered: *is_ordered },
        })
    }

    fn companion_array(&self) -> Option<&ValueWriter> {
        match &self.companion {
            Companion::None => None,
            Companion::Mask(array) | Companion::Labels { array, .. } => Some(array),
        }
    }

    pub(super) fn arrays(&self) -> impl Iterator<Item = &ValueWriter> {
        [&self.entries].into_iter().chain(self.companion_array())
    }

    /// The arrays with their paths, for the column at `path`.
    pub(super) fn arrays_at(&self, path: &str) -> impl Iterator<Item = (String, &ValueWriter)> + use<'_> {
        let paths = match self.companion {
            Companion::None => vec![path.into()],
            Companion::Mask(_) => vec![join(path, VALUES), join(path, MASK)],
            Companion::Labels { .. } => vec![join(path, CODES), join(path, CATEGORIES)],
        };
        paths.into_iter().zip(self.arrays())
    }

    /// Refuses whatever would keep the column from taking these rows.
    pub(super) fn prepare<'a>(&self, column: &'a Column) -> Result<Prepared<'a>> {
        let (rows, datatype) = (column.len() as u64, self.entries.datatype());
        let prepared = match (&self.companion, column.values()) {
            (Companion::None, values) => {
                check_complete(column, "but the column was stored without a mask")?;
                Prepared { rows, entries: Cells::of(values, datatype)?, companion: None, translation: None }
            }
            (Companion::Mask(array), values) => {
                let marks = match column.mask() {
                    Some(mask) => bytemuck::cast_slice(mask).into(),
                    None => zeroed::<u8>(rows)?.into(),
                };
                let mask = Cells::of_numbers(ElementType::Bool, marks, array.datatype())?;
                Prepared {
                    rows,
                    entries: Cells::of(values, datatype)?,
                    companion: Some((mask, rows)),
                    translation: None,
                }
            }
            (
                Companion::Labels { array, is_ordered },
                ColumnValues::Categories { codes, labels, is_ordered: given },
            ) => {
                let order = |is_ordered: &bool| if *is_ordered { "ordered" } else { "not ordered" };
                ensure!(
                    is_ordered == given,
                    WrongType,
                    "its categories are {}, but the stored ones are {}",
                    order(given),
                    order(is_ordered)
                );
                // Labels are compared by their bytes, so they are not converted.
                if labels.values().numbers().map(|(kind, _)| kind) != kind_of(array.datatype()) {
                    return Err(misfit(labels.values(), array.datatype()).about("the list of its labels"));
                }
                let translation =
                    lock(&array.dataset().frame.dictionary).get_or_insert_default().translate(labels, *is_ordered)?;
                let new = labels.select(&translation.new)?;
                let new_cells =
                    Cells::of(new.values(), array.datatype()).map_err(|error| error.about("the list of its labels"))?;
                let companion = Some((new_cells.into_owned(), new.len() as u64));
                Prepared {
                    rows,
                    entries: recoded(codes, &translation.codes, datatype)?,
                    companion,
                    translation: Some(translation),
                }
            }
            (Companion::Labels { .. }, values) => {
                bail!(WrongType, "it holds {}, but is stored as categories", values.type_name())
            }
        };
        self.entries.check_room(rows)?;
        if let Some((array, (_, count))) = self.companion_array().zip(prepared.companion.as_ref()) {
            array.check_room(*count)?;
        }
        Ok(prepared)
    }

    pub(super) fn append(&self, Prepared { rows, entries, companion, translation }: Prepared<'_>) -> Result<()> {
        let append = |array: &ValueWriter, cells: &Cells<'_>, count| {
            let datatype = array.datatype();
            array.append_encoded(count, |encoder, elements| {
                cells.encode(datatype, &[], encoder, elements, [datatype.size(), 0])
            })
        };
        if let Some((array, (cells, count))) = self.companion_array().zip(companion) {
            append(array, &cells, count)?;
            if let Some(translation) = translation {
                lock(&array.dataset().frame.dictionary).get_or_insert_default().accept(translation);
            }
        }
        append(&self.entries, &entries, rows)
    }

    /// Makes the drafts the column at `path`.
    pub(super) fn link(&mut self, writer: &mut Writer, path: &str, options: &WriteOptions) -> Result<()> {
        let (encoding, names, array, is_ordered) = match &mut self.companion {
            Companion::None => return link_array(writer, path, &mut self.entries, options),
            Companion::Labels { array, is_ordered } => {
                (Encoding::Categorical, [CODES, CATEGORIES], array, Some(*is_ordered))
            }
            Companion::Mask(array) => {
                let encoding = match kind_of(self.entries.datatype()) {
                    None => Encoding::NullableString,
                    Some(ElementType::Bool) => Encoding::NullableBoolean,
                    Some(_) => Encoding::NullableInteger,
                };
                (encoding, [VALUES, MASK], array, None)
            }
        };
        link_group(writer, path, encoding, options)?;
        is_ordered.map_or(Ok(()), |is_ordered| writer.attribute(path, ORDERED, is_ordered))?;
        let mut members = names.into_iter().zip([&mut self.entries, array]);
        members.try_for_each(|(name, array)| link_array(writer, &join(path, name), array, &WriteOptions::default()))
    }
}

/// The codes that the stored labels give, as elements of `datatype`.
fn recoded(codes: &[i32], stored_codes: &[i32], datatype: &Datatype) -> Result<Cells<'static>> {
    let mut stored = Vec::new();
    reserve(&mut stored, codes.len() as u64)?;
    stored.extend(codes.iter().map(|&code| usize::try_from(code).map_or(-1, |code| stored_codes[code])));
    let cells = Cells::of_numbers(ElementType::Int32, bytemuck::cast_slice::<i32, u8>(&stored).into(), datatype);
    cells.map(Cells::into_owned).map_err(|error| error.about("the codes of its categories"))
}

fn link_array(writer: &mut Writer, path: &str, array: &mut ValueWriter, options: &WriteOptions) -> Result<()> {
    writer.link_values(path, array, options)?;
    writer
        .mark_encoding(path, if array.datatype().number().is_some() { Encoding::Array } else { Encoding::StringArray })
}

/// Makes a group for a frame or for one of its columns.
pub(super) fn link_group(writer: &mut Writer, path: &str, encoding: Encoding, options: &WriteOptions) -> Result<()> {
    writer.new_group(path, options)?;
    writer.mark_encoding(path, encoding)
}
