//! The table format: one dataset of records, with a member for the index, each block and each data column.
//!
//! With `axes=[1]`, pandas stores the transposed frame, so each record is a column.

use std::collections::HashMap;

use super::label::{
    Label, PICKLED_NONE, Spelling, USUAL_NAN_REP, check_levels, coded, declared_nan_rep, index_nan_rep, items, labels,
    listed, pickled, unpickle,
};
use super::{Content, Format, FrameBlock, Stretch, holds_booleans};
use crate::error::{Error, ErrorKind, Result, bail, ensure, error};
use crate::format::datatype::{Member, TypeClass};
use crate::matrix::Matrix;
use crate::matrix::conventions::compound::numbers_in;
use crate::matrix::conventions::lookup::{all_of, check_length, flag, has, text};
use crate::matrix::conventions::pickle::Node;
use crate::matrix::joined::Stretches;
use crate::matrix::records::{Field, RecordStore};
use crate::matrix::table::{Index, Labels, Meaning, StoredColumn, UNNAMED_INDEX};
use crate::object::{Dataset, Group};
use crate::pipeline::Picks;

/// The member with the labels, in a frame that is stored by rows and in one that is stored by columns.
const INDEX: &str = "index";
const COLUMNS: &str = "columns";

#[derive(Clone)]
pub(super) struct Table {
    pub group: Group,
    pub records: Dataset,
    /// The member that has the label of each record.
    index: &'static str,
    is_utf8: bool,
    /// The members that hold the levels of a MultiIndex.
    levels: Vec<String>,
    blocks: Vec<FrameBlock>,
    /// Where each block's numbers are, if it has any.
    fields: Vec<Option<Field>>,
}

impl Table {
    pub(super) fn new(group: &Group, is_utf8: bool) -> Result<Self> {
        let records = group.dataset("table")?;
        let TypeClass::Compound(members) = records.datatype().type_class() else {
            bail!(Corrupt, "the table's elements are not records; their type is {}", records.datatype());
        };
        let mut members: HashMap<&str, &Member> = members.iter().map(|member| (&*member.name, member)).collect();
        let names = |attribute| Ok::<_, Error>(unpickle(group, attribute, listed)?.into_iter().map(|label| label.text));
        // With a plain index, the attribute is the number 1.
        let is_list = |bytes: bytes::Bytes| bytes.starts_with(b"(");
        let levels =
            if pickled(group, "levels")?.is_some_and(is_list) { names("levels")?.collect() } else { Vec::new() };

        // Either name can also be that of a data column.
        let block_names = Vec::from_iter(names("values_cols")?);
        let is_by_columns = members.contains_key(COLUMNS) && !block_names.iter().any(|name| name == COLUMNS);
        let index = if is_by_columns { COLUMNS } else { INDEX };
        ensure!(
            !is_by_columns || levels.is_empty(),
            Unsupported,
            "a frame with a MultiIndex that is stored by columns (axes=[1]) is not read"
        );

        let (mut blocks, mut fields) = (Vec::new(), Vec::new());
        for name in block_names {
            let missing = || error!(Corrupt, "the table has no member {name:?}, or lists it twice");
            let member = members.remove(&*name).ok_or_else(missing)?;
            let is_category = text(&records, &format!("{name}_meta"))?.as_deref() == Some("category");
            let content = match () {
                () if levels.contains(&name) => Content::Level,
                () if is_category => Content::Other,
                () => Content::of(&member.datatype, text(&records, &format!("{name}_dtype"))?.as_deref()),
            };
            let dataset = Some(records.part(member.offset, member.datatype.clone()));
            let numbers = numbers_in(&member.datatype);
            let is_boolean = holds_booleans(&member.datatype);
            fields.push(numbers.map(|(number, _)| Field { offset: member.offset, number, is_boolean, valid: None }));
            blocks.push(FrameBlock { name, content, width: numbers.map_or(0, |(_, count)| count), dataset });
        }
        Ok(Self { group: group.clone(), records: records.clone(), index, is_utf8, levels, blocks, fields })
    }

    /// Whether the member holds codes, and the series of its categories. PyTables cannot store an empty one.
    fn categories(&self, name: &str) -> Result<(bool, Option<Self>)> {
        let group = match self.group.group(&format!("meta/{name}/meta")) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            group => Some(group?),
        };
        let is_coded = group.is_some() || text(&self.records, &format!("{name}_meta"))?.as_deref() == Some("category");
        Ok((is_coded, group.map(|group| Self::new(&group, self.is_utf8)).transpose()?))
    }

    /// The string that stands for a missing one in a member. Since pandas 3.1 each has its own, unless the user chose one.
    fn nan_rep(&self, name: &str) -> Result<Option<String>> {
        let attribute = &format!("{name}_nan_rep");
        if name == self.index {
            return index_nan_rep(&self.records, attribute);
        }
        let is_level = self.levels.iter().any(|level| level == name);
        if flag(&self.group, "data_col_nan_rep")? || is_level && flag(&self.group, "mi_level_nan_rep")? {
            return text(&self.records, attribute);
        }
        Ok(Some(match text(&self.group, "nan_rep")? {
            Some(text) if text != PICKLED_NONE => text,
            // PyTables stores an empty string as an attribute without elements.
            None if has(&self.group, "nan_rep")? => String::new(),
            _ => USUAL_NAN_REP.into(),
        }))
    }

    /// The elements of the member `name` as labels, with its categories in place of their codes.
    fn member_labels(&self, name: &str, picks: &Picks) -> Result<Vec<Label>> {
        let (true, categories) = self.categories(name)? else { return self.stored_labels(name, picks) };
        let categories = categories.map(|table| table.stored_labels("values", &all_of(&table.records)));
        coded(&self.records.member(name)?, picks, &categories.transpose()?.unwrap_or_default())
    }

    fn stored_labels(&self, name: &str, picks: &Picks) -> Result<Vec<Label>> {
        let kind = self.kind(name)?;
        self.spelling(name, &kind)?.read(&self.records.member(name)?, picks)
    }

    /// What pandas calls the type of a member.
    fn kind(&self, name: &str) -> Result<String> {
        match text(&self.records, &format!("{name}_dtype"))? {
            Some(dtype) => Ok(dtype),
            None => Ok(text(&self.records, &format!("{name}_kind"))?.unwrap_or_default()),
        }
    }

    fn spelling<'a>(&self, name: &str, kind: &'a str) -> Result<Spelling<'a>> {
        let has_zone =
            kind.starts_with("datetime") && self.info(name, "tz", |zone| Some(*zone != Node::None))? == Some(true);
        Ok(Spelling { kind, has_zone, is_utf8: self.is_utf8, missing: self.nan_rep(name)? })
    }

    /// An entry of the dictionary that pandas keeps about a member.
    fn info<T>(&self, name: &str, key: &str, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<Option<T>> {
        unpickle(&self.group, "info", |pickle| {
            let entry = pickle.get(pickle.root, name).and_then(|info| pickle.get(info, key));
            Ok(entry.and_then(|entry| read(pickle.node(entry))))
        })
    }

    /// `values` is the member `name`, or an entry of it.
    fn member_column(&self, name: &str, values: Dataset) -> Result<StoredColumn> {
        let (true, categories) = self.categories(name)? else {
            let kind = self.kind(name)?;
            let mut spelling = self.spelling(name, &kind)?;
            // An index gets a mask only if it needs one, since few programs take such an index.
            if name == self.index {
                spelling.missing = declared_nan_rep(&self.records, &format!("{name}_nan_rep"))?;
            }
            return spelling.column(&self.group, values);
        };
        let labels = categories.map(|table| {
            table.spelling("values", &table.kind("values")?)?.column(&self.group, table.records.member("values")?)
        });
        let is_ordered = self.info(name, "ordered", |node| Some(*node == Node::Boolean(true)))? == Some(true);
        Ok(StoredColumn::new(values, Meaning::Codes { labels: Labels::new(labels.transpose()?), is_ordered }))
    }

    /// The name of the labels that are not those of the records.
    pub(super) fn name_of_items(&self) -> Result<Option<String>> {
        unpickle(&self.group, "info", |pickle| {
            let Node::Dictionary(entries) = pickle.node(pickle.root) else { return Ok(None) };
            let names = entries.iter().find_map(|&entry| pickle.items(pickle.get(entry, "names")?));
            Ok(if let Some(&[name]) = names { pickle.text(name).map(String::from) } else { None })
        })
    }
}

impl Format for Table {
    fn blocks(&self) -> &[FrameBlock] {
        &self.blocks
    }

    fn items(&self, block: &FrameBlock) -> Result<Vec<Label>> {
        unpickle(&self.records, &format!("{}_kind", block.name), listed)
    }

    /// The attribute is `[(1, labels)]`.
    fn columns(&self) -> Result<Vec<Label>> {
        unpickle(&self.group, "non_index_axes", |pickle| {
            let axis = items(pickle, pickle.root)?.first().and_then(|&axis| pickle.items(axis)?.get(1));
            labels(pickle, items(pickle, *axis.ok_or_else(|| error!(Corrupt, "it does not list the columns"))?)?)
        })
    }

    fn index(&self, rows: u64, picks: &Picks) -> Result<Vec<Label>> {
        check_length(&self.records, rows)?;
        if self.levels.is_empty() {
            return self.member_labels(self.index, picks);
        }
        check_levels(self.levels.len() as u64)?;
        Label::tuples(&self.levels.iter().map(|level| self.member_labels(level, picks)).collect::<Result<Vec<_>>>()?)
    }

    fn matrix(&self, stretches: &[Stretch]) -> Result<Matrix> {
        let mut columns = Stretches::default();
        for &Stretch { block, first, count } in stretches {
            if let Some(field) = self.fields[block] {
                columns.push(Field { offset: field.offset + first as usize * field.number.size, ..field }, count)?;
            }
        }
        let matrix = Matrix::new(RecordStore { object: (*self.group).clone(), dataset: self.records.clone(), columns });
        Ok(if self.index == COLUMNS { matrix.transposed() } else { matrix })
    }

    fn by_columns(&self) -> Option<Self> {
        (self.index == COLUMNS).then(|| self.clone())
    }

    fn rows(&self) -> Result<u64> {
        Ok(self.records.element_count())
    }

    fn column(&self, block: usize, place: u64, _: u64) -> Result<StoredColumn> {
        let FrameBlock { name, dataset, .. } = &self.blocks[block];
        let entry = dataset.as_ref().and_then(|member| match member.datatype().type_class() {
            TypeClass::Array { base, shape } => {
                (place < shape.iter().product()).then(|| member.part(place as usize * base.size(), base.clone()))
            }
            _ => (place == 0).then(|| member.clone()),
        });
        let entry = entry.ok_or_else(|| error!(Corrupt, "{name} has more labels than columns"))?;
        self.member_column(name, entry)
    }

    fn stored_index(&self, _: u64) -> Result<Index> {
        if !self.levels.is_empty() {
            return Ok(Index { name: UNNAMED_INDEX.into(), column: None });
        }
        let as_text = |node: &Node<'_>| if let Node::Text(name) = node { Some(name.clone()) } else { None };
        let name = self.info(self.index, "index_name", as_text)?.unwrap_or(UNNAMED_INDEX.into());
        let is_stored = !self.spelling(self.index, &self.kind(self.index)?)?.is_days();
        let column = is_stored.then(|| self.member_column(self.index, self.records.member(self.index)?));
        Ok(Index { name, column: column.transpose()? })
    }
}
