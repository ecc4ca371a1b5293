//! The table format: one dataset of records, with a member for the index, each block and each data column.

use std::collections::HashMap;

use super::label::{Label, PICKLED_NONE, Spelling, check_levels, items, labels, listed, pickled, unpickle};
use super::{Content, Format, FrameBlock, Stretch, holds_booleans};
use crate::error::{Error, Result, bail, ensure, error};
use crate::format::datatype::{Member, TypeClass};
use crate::matrix::Matrix;
use crate::matrix::conventions::compound::numbers_in;
use crate::matrix::conventions::lookup::{all_of, check_length, collected, decoded, numbers_at, text};
use crate::matrix::conventions::pickle::Node;
use crate::matrix::joined::Stretches;
use crate::matrix::records::{Field, RecordStore};
use crate::matrix::table::{Index, Labels, Meaning, StoredColumn, UNNAMED_INDEX};
use crate::object::{Dataset, Group};
use crate::pipeline::Picks;

pub(super) struct Table {
    group: Group,
    records: Dataset,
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
        let members: HashMap<&str, &Member> = members.iter().map(|member| (&*member.name, member)).collect();
        let names = |attribute| Ok::<_, Error>(unpickle(group, attribute, listed)?.into_iter().map(|label| label.text));
        // With a plain index, the attribute is the number 1.
        let is_list = |bytes: bytes::Bytes| bytes.starts_with(b"(");
        let levels =
            if pickled(group, "levels")?.is_some_and(is_list) { names("levels")?.collect() } else { Vec::new() };

        let (mut blocks, mut fields) = (Vec::new(), Vec::new());
        for name in names("values_cols")? {
            let member = members.get(&*name).ok_or_else(|| error!(Corrupt, "the table has no member {name:?}"))?;
            let is_category = text(&records, &format!("{name}_meta"))?.as_deref() == Some("category");
            let content = match () {
                () if levels.contains(&name) => Content::Level,
                () if is_category => Content::Other,
                () => Content::of(&member.datatype, text(&records, &format!("{name}_dtype"))?.as_deref()),
            };
            let dataset = Some(records.part(member.offset, member.datatype.clone()));
            let numbers = numbers_in(&member.datatype);
            let is_boolean = holds_booleans(&member.datatype);
            fields.push(numbers.map(|(number, _)| Field { offset: member.offset, number, is_boolean }));
            blocks.push(FrameBlock { name, content, width: numbers.map_or(0, |(_, count)| count), dataset });
        }
        Ok(Self { group: group.clone(), records: records.clone(), is_utf8, levels, blocks, fields })
    }

    /// The elements of the member `name` as labels, with its categories in place of their codes.
    fn member_labels(&self, name: &str, picks: &Picks) -> Result<Vec<Label>> {
        let Ok(categories) = self.group.group(&format!("meta/{name}/meta")) else {
            return self.stored_labels(name, picks);
        };
        let categories = Self::new(&categories, self.is_utf8)?;
        let categories = categories.stored_labels("values", &all_of(&categories.records))?;
        let label = |code| Ok(decoded(code, &categories)?.cloned().unwrap_or_else(Label::missing));
        collected(picks.len(), numbers_at(&self.records.member(name)?, picks)?.into_iter().map(label))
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
        Ok(Spelling { kind, has_zone, is_utf8: self.is_utf8 })
    }

    /// An entry of the dictionary that pandas keeps about a member.
    fn info<T>(&self, name: &str, key: &str, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<Option<T>> {
        unpickle(&self.group, "info", |pickle| {
            let entry = pickle.get(pickle.root, name).and_then(|info| pickle.get(info, key));
            Ok(entry.and_then(|entry| read(pickle.node(entry))))
        })
    }

    /// `values` is the member `name`, or an entry of it.
    fn member_column(&self, name: &str, values: Dataset, missing: Option<String>) -> Result<StoredColumn> {
        let categories = self.group.group(&format!("meta/{name}/meta")).ok();
        if categories.is_none() && text(&self.records, &format!("{name}_meta"))?.as_deref() != Some("category") {
            return self.spelling(name, &self.kind(name)?)?.column(&self.group, values, missing);
        }
        // PyTables cannot store an empty list of categories.
        let labels = categories.map(|categories| {
            let table = Self::new(&categories, self.is_utf8)?;
            table.spelling("values", &table.kind("values")?)?.column(&self.group, table.records.member("values")?, None)
        });
        let is_ordered = self.info(name, "ordered", |node| Some(*node == Node::Boolean(true)))? == Some(true);
        Ok(StoredColumn::new(values, Meaning::Codes { labels: Labels::new(labels.transpose()?), is_ordered }))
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
            return self.member_labels("index", picks);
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
        Ok(Matrix::new(RecordStore { object: (*self.group).clone(), dataset: self.records.clone(), columns }))
    }

    fn rows(&self) -> Result<u64> {
        ensure!(
            self.records.member("index").is_ok(),
            Unsupported,
            "a frame that is stored by columns (axes=[1]) is not read"
        );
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
        let missing = text(&self.group, "nan_rep")?.filter(|text| text != PICKLED_NONE).unwrap_or("nan".into());
        self.member_column(name, entry, Some(missing))
    }

    fn stored_index(&self, _: u64) -> Result<Index> {
        if !self.levels.is_empty() {
            return Ok(Index { name: UNNAMED_INDEX.into(), column: None });
        }
        let as_text = |node: &Node<'_>| if let Node::Text(name) = node { Some(name.clone()) } else { None };
        let name = self.info("index", "index_name", as_text)?.unwrap_or(UNNAMED_INDEX.into());
        let is_stored = !self.spelling("index", &self.kind("index")?)?.is_days();
        let column = is_stored.then(|| self.member_column("index", self.records.member("index")?, None));
        Ok(Index { name, column: column.transpose()? })
    }
}
