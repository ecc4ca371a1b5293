//! One finding of a comparison.

use std::fmt;

/// One way in which two objects differ. It prints as one line that starts with the path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The path in the first file, or in the second for an object that only that one has.
    pub path: String,
    /// The object's attribute that differs, if it is one.
    pub attribute: Option<String>,
    /// What differs.
    pub kind: DifferenceKind,
    /// The difference in words, for people.
    pub detail: String,
    /// How many values or names differ, and 0 for the other kinds.
    pub count: u64,
    /// The index of the first of those in row order, on each axis.
    pub first: Vec<u64>,
    /// The largest distance between two numbers that differ, if any do and neither is NaN.
    pub largest: Option<f64>,
}

/// What a [`Difference`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// Only the first has this member or attribute. What is below it is not listed.
    OnlyInA,
    /// Only the second has it.
    OnlyInB,
    /// The objects are of different kinds, such as a group and a dataset.
    Kind,
    /// The links are of different kinds or lead to different places.
    Link,
    /// The shapes differ, so the values are not compared.
    Shape,
    /// The types differ. The values are still compared as far as the types allow.
    Type,
    /// Some values differ.
    Values,
    /// Two matrices have different names for their rows or columns.
    Names,
    /// One of the two cannot be read, so they are not known to be equal.
    Unreadable,
}

impl Difference {
    pub(super) fn new(path: &str, kind: DifferenceKind, detail: String) -> Self {
        Self { path: path.into(), attribute: None, kind, detail, count: 0, first: Vec::new(), largest: None }
    }

    /// `what` is in the plural, and the two texts say what each file has.
    pub(super) fn between(path: &str, kind: DifferenceKind, what: &str, [a, b]: [impl fmt::Display; 2]) -> Self {
        Self::new(path, kind, format!("{what} differ: {a} and {b}"))
    }

    pub(super) fn only_in(side: usize, path: &str, file: &str) -> Self {
        Self::new(path, [DifferenceKind::OnlyInA, DifferenceKind::OnlyInB][side], format!("only in {file}"))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.attribute {
            Some(name) => write!(f, "{}: attribute {name:?}: {}", self.path, self.detail),
            None => write!(f, "{}: {}", self.path, self.detail),
        }
    }
}
