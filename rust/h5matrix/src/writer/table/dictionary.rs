//! The labels that a column of categories has so far, and the codes that those of the next block get.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};

use crate::element::ElementType;
use crate::error::{Result, ensure, error};
use crate::matrix::{Column, ColumnValues};

/// The narrowest type for the codes of so many labels.
pub(super) fn code_type(labels: usize) -> ElementType {
    match labels {
        0..0x80 => ElementType::Int8,
        0x80..0x8000 => ElementType::Int16,
        _ => ElementType::Int32,
    }
}

#[derive(Default)]
pub(super) struct Dictionary {
    /// By the bytes of a label.
    codes: HashMap<Vec<u8>, i32>,
    /// The labels of the last block, which the next often shares, and their codes.
    last: Option<(Weak<Column>, Arc<[i32]>)>,
}

/// How the labels of a block fit into a dictionary.
pub(super) struct Translation {
    labels: Arc<Column>,
    /// The stored code for each of the block's.
    pub codes: Arc<[i32]>,
    /// The positions of the labels that are new.
    pub new: Vec<usize>,
}

/// The bytes of a label, which is a string or a number.
fn key(labels: &Column, code: usize) -> &[u8] {
    match (labels.values(), labels.values().numbers()) {
        (ColumnValues::Strings(strings), _) => strings[code].as_bytes(),
        (_, Some((kind, bytes))) => &bytes[code * kind.size()..][..kind.size()],
        _ => &[],
    }
}

fn has_nan(labels: &Column) -> bool {
    labels.as_slice::<f32>().is_some_and(|labels| labels.iter().any(|label| label.is_nan()))
        || labels.as_slice::<f64>().is_some_and(|labels| labels.iter().any(|label| label.is_nan()))
}

impl Dictionary {
    pub(super) fn of(labels: Column) -> Result<Self> {
        let mut dictionary = Self::default();
        let translation = dictionary.translate(&labels.into(), false)?;
        dictionary.accept(translation);
        Ok(dictionary)
    }

    /// New labels go after the others. They must be of the stored type. Labels that pandas would not take are refused.
    pub(super) fn translate(&self, labels: &Arc<Column>, is_ordered: bool) -> Result<Translation> {
        if let Some((_, codes)) = self.last.as_ref().filter(|(last, _)| last.as_ptr() == Arc::as_ptr(labels)) {
            return Ok(Translation { labels: Arc::clone(labels), codes: Arc::clone(codes), new: Vec::new() });
        }
        let is_complete = labels.first_missing().is_none() && !has_nan(labels);
        ensure!(is_complete, InvalidArgument, "a label of its categories is missing or NaN; use the code -1 instead");
        let (mut codes, mut new, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
        for position in 0..labels.len() {
            let key = key(labels, position);
            ensure!(seen.insert(key), InvalidArgument, "label {position} of its categories repeats an earlier one");
            let next = i32::try_from(self.codes.len() + new.len());
            let next = next.map_err(|_| error!(TooLarge, "there are more than 2^31 categories"))?;
            codes.push(self.codes.get(key).copied().unwrap_or_else(|| {
                new.push(position);
                next
            }));
        }
        ensure!(
            !is_ordered || codes.is_sorted(),
            InvalidArgument,
            "its categories are ordered, so the labels must keep their order, and new ones must come last"
        );
        Ok(Translation { labels: Arc::clone(labels), codes: codes.into(), new })
    }

    /// Notes that the new labels have been written.
    pub(super) fn accept(&mut self, Translation { labels, codes, new }: Translation) {
        self.codes.extend(new.into_iter().map(|position| (key(&labels, position).to_vec(), codes[position])));
        self.last = Some((Arc::downgrade(&labels), codes));
    }
}
