//! Small questions that the conventions ask of a file.

use crate::element::Element;
use crate::error::{Result, bail, error, unless_damaged};
use crate::format::Meter;
use crate::format::datatype::TypeClass;
use crate::format::object_header::kind;
use crate::object::{Attribute, Dataset, File, Group, Object, ObjectKind, Value};
use crate::pipeline::Picks;
use crate::storage::memory::reserve;

pub(super) fn has_member(group: &Group, name: &str) -> Result<bool> {
    Ok(group.stored_link(name.as_bytes()).map_err(|error| group.blame(error))?.is_some())
}

pub(super) fn member(group: &Group, name: &str) -> Result<Option<Object>> {
    has_member(group, name)?.then(|| group.object(name)).transpose()
}

/// As [`member`], for a path that leads down from the group.
pub(super) fn within(group: &Group, path: &str) -> Result<Option<Object>> {
    path.split('/').filter(|name| !name.is_empty()).try_fold(Some((**group).clone()), |above, name| {
        above.as_ref().and_then(as_group).map_or(Ok(None), |above| member(&above, name))
    })
}

/// The group at a path, unless something else is there, or a link that leads nowhere.
pub(super) fn group_at(file: &File, path: &str) -> Result<Option<Group>> {
    unless_damaged(file.group(path).map(Some))
}

pub(super) fn as_group(object: &Object) -> Option<Group> {
    (object.kind() == ObjectKind::Group).then(|| object.clone().into_group().ok()).flatten()
}

/// The path of the group above, which is empty for the root, and the last name.
pub(super) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Checking this first is cheaper than looking for an attribute by its name.
pub(super) fn has_attributes(object: &Object) -> bool {
    object.header.find(kind::ATTRIBUTE).is_some() || object.header.find(kind::ATTRIBUTE_INFO).is_some()
}

pub(super) fn has(object: &Object, attribute: &str) -> Result<bool> {
    Ok(object.find_attribute(attribute)?.is_some())
}

/// The attribute's text, if it is one string.
pub(super) fn text(object: &Object, attribute: &str) -> Result<Option<String>> {
    let is_text = |attribute: &Attribute| {
        let is_string =
            matches!(attribute.datatype().type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_));
        is_string && attribute.space.count() == 1
    };
    object.find_attribute(attribute)?.filter(is_text).map_or(Ok(None), |attribute| Ok(attribute.read_strings()?.pop()))
}

/// Whether the attribute is a number other than zero.
pub(super) fn flag(object: &Object, attribute: &str) -> Result<bool> {
    let number = object.find_attribute(attribute)?.filter(|attribute| attribute.datatype().number().is_some());
    let values = number.map(|attribute| attribute.read_values()).transpose()?;
    Ok(values.unwrap_or_default().first().and_then(Value::as_f64).is_some_and(|value| value != 0.0))
}

/// The attribute as exactly `N` whole numbers.
pub(super) fn extents<const N: usize>(object: &Object, attribute: &str) -> Result<[u64; N]> {
    let values = object.attribute(attribute)?.read::<u64, ndarray::IxDyn>()?;
    let wrong = |_| object.blame(error!(Corrupt, "attribute {attribute:?}: it has {} values, not {N}", values.len()));
    Vec::from_iter(values.iter().copied()).try_into().map_err(wrong)
}

/// Refuses a dataset that is not a vector of this length.
pub(in crate::matrix) fn check_length(dataset: &Dataset, length: u64) -> Result<()> {
    let is_vector = dataset.shape().iter().skip(1).all(|&extent| extent == 1);
    if dataset.element_count() == length && is_vector {
        return Ok(());
    }
    Err(dataset.blame(error!(Corrupt, "the shape is {:?}, but {length} entries are needed", dataset.shape())))
}

/// The numbers at these positions in row order, which must exist.
pub(super) fn numbers_at<T: Element>(dataset: &Dataset, positions: &Picks) -> Result<Vec<T>> {
    dataset.numbers_at(positions, &dataset.options)
}

pub(super) fn all_of(dataset: &Dataset) -> Picks {
    Picks::range(0..dataset.element_count())
}

/// An entry of a list of names or annotations.
pub(super) trait Item {
    /// The bytes that it has allocated on the heap.
    fn weight(&self) -> usize {
        0
    }
}

impl Item for f64 {}
impl Item for i32 {}
impl Item for i64 {}
impl Item for bool {}

impl Item for String {
    fn weight(&self) -> usize {
        16 + self.len()
    }
}

impl<T: Item> Item for Option<T> {
    fn weight(&self) -> usize {
        self.as_ref().map_or(0, T::weight)
    }
}

/// Collects items whose count a file dictates. Codes can repeat one long label any number of times.
pub(super) fn collected<T: Item>(count: u64, items: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut all, meter) =
        (Vec::new(), Meter::of_memory("the names", count.saturating_mul(256).saturating_add(1 << 30)));
    reserve(&mut all, count)?;
    for item in items {
        let item = item?;
        meter.allocate(item.weight())?;
        all.push(item);
    }
    Ok(all)
}

pub(super) fn mapped<S, T: Item>(items: Vec<S>, map: impl FnMut(S) -> T) -> Result<Vec<T>> {
    collected(items.len() as u64, items.into_iter().map(map).map(Ok))
}

/// The entry that a code stands for: none if it is negative.
pub(super) fn decoded<T>(code: i64, entries: &[T]) -> Result<Option<&T>> {
    match usize::try_from(code).ok().and_then(|code| entries.get(code)) {
        None if code >= 0 => bail!(Corrupt, "the code {code} is outside the {} categories", entries.len()),
        entry => Ok(entry),
    }
}

pub(super) fn picked<T: Clone + Item>(all: &[T], picks: &Picks) -> Result<Vec<T>> {
    let missing = |index| error!(Corrupt, "entry {index} is outside the {} names", all.len());
    collected(picks.len(), picks.indices().map(|index| all.get(index as usize).cloned().ok_or_else(|| missing(index))))
}
