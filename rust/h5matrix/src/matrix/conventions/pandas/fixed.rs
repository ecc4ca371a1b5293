//! The fixed format: a dataset for each block and for each index.

use bytes::Bytes;

use super::label::{
    Label, PICKLED_NONE, Spelling, check_levels, coded, declared_nan_rep, index_nan_rep, items, labels, pickled,
    unpickle,
};
use super::{Content, Format, FrameBlock, Stretch};
use crate::element::ElementType;
use crate::error::{Result, bail, ensure, error};
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::global_heap::HeapId;
use crate::matrix::Matrix;
use crate::matrix::conventions::annotation::float_text;
use crate::matrix::conventions::lookup::{all_of, check_length, extents, flag, has, picked, text};
use crate::matrix::conventions::pickle::{Node, Pickle};
use crate::matrix::dense::{DenseStore, EmptyStore};
use crate::matrix::joined::{JoinedStore, Stretches};
use crate::matrix::store::Store;
use crate::matrix::table::{Index, Labels, Meaning, StoredColumn, UNNAMED_INDEX};
use crate::object::{Dataset, Group, Object, Value};
use crate::pipeline::Picks;

pub(super) struct Fixed {
    group: Group,
    is_series: bool,
    is_utf8: bool,
    blocks: Vec<FrameBlock>,
}

/// Finds the string that stands for a missing one, given the attribute that may name it.
type NanRep = fn(&Object, &str) -> Result<Option<String>>;

fn is_pickled(dataset: &Dataset) -> bool {
    matches!(dataset.datatype().type_class(), TypeClass::Sequence(_))
}

/// PyTables cannot store an empty array, so one element stands in for it, and an attribute has the shape.
fn empty_shape(dataset: &Dataset) -> Result<Option<Vec<u64>>> {
    let read = |pickle: &Pickle<'_>| {
        let extent = |&id| match pickle.node(id) {
            &Node::Integer(extent) => i64::try_from(extent).ok().and_then(|extent| u64::try_from(extent).ok()),
            _ => None,
        };
        let shape = items(pickle, pickle.root)?.iter().map(extent).collect::<Option<Vec<_>>>();
        shape.filter(|shape| shape.contains(&0)).ok_or_else(|| error!(Corrupt, "it is not the shape of an empty array"))
    };
    has(dataset, "shape")?.then(|| unpickle(dataset, "shape", read)).transpose()
}

/// The first element of a dataset of byte sequences.
pub(super) fn first_sequence(dataset: &Dataset) -> Result<Bytes> {
    check_length(dataset, 1)?;
    let (file, element) = (dataset.container(), dataset.bytes_at(&Picks::range(0..1))?);
    let mut cursor = file.cursor(&element, "variable-length value", 0);
    cursor.u32()?;
    HeapId::decode(&mut cursor)?.map_or(Ok(Bytes::new()), |id| id.read(file))
}

impl Fixed {
    pub(super) fn frame(group: &Group, is_utf8: bool) -> Result<Self> {
        let [count] = extents(group, "nblocks")?;
        let blocks = (0..count).map(|number| block(group, format!("block{number}_values"))).collect::<Result<_>>()?;
        Ok(Self { group: group.clone(), is_series: false, is_utf8, blocks })
    }

    pub(super) fn series(group: &Group, is_utf8: bool) -> Result<Self> {
        let blocks = vec![FrameBlock { width: 1, ..block(group, "values".into())? }];
        Ok(Self { group: group.clone(), is_series: true, is_utf8, blocks })
    }

    fn row_key(&self) -> &'static str {
        if self.is_series { "index" } else { "axis1" }
    }

    fn is_multi(&self, key: &str) -> Result<bool> {
        Ok(text(&self.group, &format!("{key}_variety"))?.as_deref() == Some("multi"))
    }

    /// The key of the index that has the categories, if the one under `key` has their codes.
    fn categories_key(&self, key: &str, index: &Dataset) -> Result<Option<String>> {
        const SUFFIX: &str = "_categories";
        // Before 3.1, the only categorical index that pandas could write was one of booleans, and it kept their values.
        let is_coded = text(index, "kind")?.as_deref() == Some("category") && !super::holds_booleans(index.datatype());
        ensure!(!is_coded || !key.contains(SUFFIX), Corrupt, "the categories in {key} have categories of their own");
        Ok(is_coded.then(|| [key, SUFFIX].concat()))
    }

    /// The labels of the index under `key`: all, or some of so many.
    fn labels(&self, key: &str, wanted: Option<(u64, &Picks)>) -> Result<Vec<Label>> {
        if !self.is_multi(key)? {
            return self.level(key, wanted);
        }
        let ([count], mut levels) = (extents(&self.group, &format!("{key}_nlevels"))?, Vec::<Vec<Label>>::new());
        check_levels(count)?;
        for number in 0..count {
            let distinct = self.level(&format!("{key}_level{number}"), None)?;
            let codes = self.group.dataset(&format!("{key}_label{number}"))?;
            if empty_shape(&codes)?.is_some() {
                return Ok(Vec::new());
            }
            let all = all_of(&codes);
            let (length, picks) =
                wanted.unwrap_or((levels.first().map_or(all.len(), |first| first.len() as u64), &all));
            check_length(&codes, length)?;
            levels.push(coded(&codes, picks, &distinct)?);
        }
        Label::tuples(&levels)
    }

    /// The length of the index under `key`, without reading it unless it is a pickle.
    fn label_count(&self, key: &str) -> Result<u64> {
        let key = &if self.is_multi(key)? { format!("{key}_label0") } else { key.into() };
        let dataset = self.group.dataset(key)?;
        if is_pickled(&dataset) {
            return Ok(self.level(key, None)?.len() as u64);
        }
        Ok(if empty_shape(&dataset)?.is_some() { 0 } else { dataset.element_count() })
    }

    /// Opening a frame reads these, so their count is checked first.
    fn column_labels(&self, key: &str) -> Result<Vec<Label>> {
        let count = usize::try_from(self.label_count(key)?).unwrap_or(usize::MAX);
        self.group.container().meter("the names of the columns").allocate(count.saturating_mul(256))?;
        self.labels(key, None)
    }

    fn level(&self, key: &str, wanted: Option<(u64, &Picks)>) -> Result<Vec<Label>> {
        let dataset = &self.group.dataset(key)?;
        if is_pickled(dataset) {
            let read = || {
                let bytes = first_sequence(dataset)?;
                let pickle = Pickle::parse(&bytes)?;
                let all = items(&pickle, pickle.root)?;
                let Some((length, picks)) = wanted else { return labels(&pickle, all) };
                ensure!(all.len() as u64 == length, Corrupt, "it has {} labels, but {length} are needed", all.len());
                picked(&labels(&pickle, all)?, picks)
            };
            return read().map_err(|error| dataset.blame(error));
        }
        if empty_shape(dataset)?.is_some() {
            return Ok(Vec::new());
        }
        let (all, kind) = (all_of(dataset), &text(dataset, "kind")?.unwrap_or_default());
        let (length, picks) = wanted.unwrap_or((all.len(), &all));
        check_length(dataset, length)?;
        if let Some(categories) = self.categories_key(key, dataset)? {
            return coded(dataset, picks, &self.labels(&categories, None)?);
        }
        self.spelling(dataset, kind, index_nan_rep(dataset, "nan_rep")?)?.read(dataset, picks)
    }

    fn spelling<'a>(&self, dataset: &Dataset, kind: &'a str, missing: Option<String>) -> Result<Spelling<'a>> {
        Ok(Spelling { kind, has_zone: has(dataset, "tz")?, is_utf8: self.is_utf8, missing })
    }

    /// The index under `key` as a column, unless it can be given only as text.
    fn index_column(&self, key: &str, nan_rep: NanRep) -> Result<Option<StoredColumn>> {
        if self.is_multi(key)? {
            return Ok(None);
        }
        let dataset = self.group.dataset(key)?;
        let kind = &text(&dataset, "kind")?.unwrap_or_default();
        let spelling = self.spelling(&dataset, kind, nan_rep(&dataset, "nan_rep")?)?;
        if is_pickled(&dataset) || spelling.is_days() || empty_shape(&dataset)?.is_some() {
            return Ok(None);
        }
        let Some(categories) = self.categories_key(key, &dataset)? else {
            return spelling.column(&self.group, dataset).map(Some);
        };
        let (labels, is_ordered) = (self.index_column(&categories, index_nan_rep)?, flag(&dataset, "ordered")?);
        Ok(labels.map(|it| StoredColumn::new(dataset, Meaning::Codes { labels: Labels::new(Some(it)), is_ordered })))
    }

    fn part(&self, block: &FrameBlock) -> Result<Box<dyn Store>> {
        let dataset = self.group.dataset(&block.name)?;
        if empty_shape(&dataset)?.is_some() {
            let rows = if block.width == 0 { self.label_count(self.row_key())? } else { 0 };
            return Ok(Box::new(EmptyStore { object: (*dataset).clone(), shape: [rows, block.width], refusal: None }));
        }
        let is_by_rows = is_by_rows(&dataset)?;
        let store = DenseStore { is_boolean: super::holds_booleans(dataset.datatype()), ..DenseStore::new(dataset)? };
        if !(is_by_rows || self.is_series) || store.shape()[1] != block.width {
            bail!(Unsupported, "{} is not stored with a row for each row of the frame", block.name);
        }
        Ok(Box::new(store))
    }
}

pub(super) fn is_by_rows(block: &Dataset) -> Result<bool> {
    Ok(flag(block, "transposed")? || text(block, "transposed")?.as_deref() == Some("I01\n."))
}

/// A dataset that is to give no rows. If it stands in for an empty array, it gets the type that pandas names.
fn without_rows(dataset: &Dataset) -> Result<Dataset> {
    let dtype = text(dataset, "value_type")?.unwrap_or_default();
    let mut kinds = ElementType::NUMBERS.into_iter().chain([ElementType::Bool]);
    let kind = kinds.find(|kind| kind.to_string() == dtype && kind.size() <= dataset.datatype().size());
    Ok(kind.map_or_else(|| dataset.clone(), |kind| dataset.part(0, Datatype::of(kind))))
}

fn block(group: &Group, name: String) -> Result<FrameBlock> {
    let dataset = group.dataset(&name)?;
    if is_pickled(&dataset) {
        return Ok(FrameBlock { name, content: Content::Pickled, width: 0, dataset: None });
    }
    let dtype = text(&dataset, "value_type")?;
    let content = Content::of(dataset.datatype(), dtype.as_deref());
    let width = match empty_shape(&dataset)? {
        Some(shape) => shape[0],
        None => dataset.shape().get(1).copied().unwrap_or(1),
    };
    Ok(FrameBlock { name, content, width, dataset: Some(dataset) })
}

impl Format for Fixed {
    fn blocks(&self) -> &[FrameBlock] {
        &self.blocks
    }

    fn items(&self, block: &FrameBlock) -> Result<Vec<Label>> {
        if self.is_series { self.columns() } else { self.column_labels(&block.name.replace("_values", "_items")) }
    }

    /// A series without a name gets the one that it has in the table format.
    fn columns(&self) -> Result<Vec<Label>> {
        if !self.is_series {
            return self.column_labels("axis0");
        }
        if let Some(Ok(pickle)) = pickled(&self.group, "name")?.as_deref().map(Pickle::parse) {
            let is_named = *pickle.node(pickle.root) != Node::None;
            return if is_named { labels(&pickle, &[pickle.root]) } else { Ok(vec![Label::string("values".into())]) };
        }
        let values = self.group.attribute("name")?.read_values()?;
        Ok(vec![Label::string(match values.first() {
            Some(Value::String(name)) => name.clone(),
            Some(&Value::Float(name)) => float_text(name),
            other => other.and_then(Value::as_integer).map_or(String::new(), |name| name.to_string()),
        })])
    }

    fn index(&self, rows: u64, picks: &Picks) -> Result<Vec<Label>> {
        let labels = self.labels(self.row_key(), Some((rows, picks)))?;
        ensure!(labels.len() as u64 == picks.len(), Corrupt, "the index is empty, but there are {rows} rows");
        Ok(labels)
    }

    fn matrix(&self, stretches: &[Stretch]) -> Result<Matrix> {
        let (mut parts, mut part_of_block, mut columns) = (Vec::new(), Vec::new(), Stretches::default());
        for block in &self.blocks {
            part_of_block.push(parts.len());
            if block.content == Content::Numbers {
                parts.push(self.part(block)?);
            }
        }
        for stretch in stretches {
            columns.push((part_of_block[stretch.block], stretch.first), stretch.count)?;
        }
        let rows = match parts.first() {
            Some(part) => part.shape()[0],
            None => self.label_count(self.row_key())?,
        };
        Ok(Matrix::new(JoinedStore::new((*self.group).clone(), rows, parts, columns)?))
    }

    fn rows(&self) -> Result<u64> {
        self.label_count(self.row_key())
    }

    fn column(&self, block: usize, place: u64, rows: u64) -> Result<StoredColumn> {
        let FrameBlock { name, dataset, .. } = &self.blocks[block];
        let dataset = dataset.as_ref().ok_or_else(|| error!(WrongType, "{name} is a pickle"))?;
        let kind = &text(dataset, "value_type")?.unwrap_or_default();
        let spelling = self.spelling(dataset, kind, None)?;
        let place = match *dataset.shape() {
            _ if rows == 0 => return spelling.column(&self.group, without_rows(dataset)?),
            [length] if length == rows && place == 0 => None,
            [length, width] if length == rows && place < width && is_by_rows(dataset)? => Some(place),
            _ => bail!(Unsupported, "{name} is not stored with a row for each row of the frame"),
        };
        Ok(StoredColumn { place, ..spelling.column(&self.group, dataset.clone())? })
    }

    fn stored_index(&self, rows: u64) -> Result<Index> {
        let key = self.row_key();
        if self.is_multi(key)? {
            return Ok(Index { name: UNNAMED_INDEX.into(), column: None });
        }
        let dataset = self.group.dataset(key)?;
        let name = text(&dataset, "name")?.filter(|name| name != PICKLED_NONE).unwrap_or(UNNAMED_INDEX.into());
        let column = self.index_column(key, declared_nan_rep)?;
        Ok(Index { name, column: column.map(|column| column.of_length(rows)).transpose()? })
    }
}
