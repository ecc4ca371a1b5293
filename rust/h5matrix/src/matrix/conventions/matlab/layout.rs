//! What MATLAB 7.3 puts into an HDF5 file, and which names it takes. Reading, writing and copying all go by this.
//!
//! A variable is a member of the root. A dense one is a dataset with its dimensions reversed, and a sparse one a group of
//! CSC arrays.

use crate::element::ElementType;
use crate::error::{Result, ensure};

/// The attribute that names a variable's class.
pub(crate) const CLASS: &str = "MATLAB_class";
/// The attribute of an empty array, whose dataset holds its dimensions in place of values.
pub(crate) const EMPTY: &str = "MATLAB_empty";
/// The attribute with the number of rows of a sparse matrix.
pub(crate) const SPARSE: &str = "MATLAB_sparse";
/// The attribute with the size of the integers that stand for logicals or characters.
pub(crate) const INT_DECODE: &str = "MATLAB_int_decode";
pub(super) const OBJECT_DECODE: &str = "MATLAB_object_decode";
/// The attribute that lists the fields of a struct in order, each as a sequence of letters.
pub(crate) const FIELDS: &str = "MATLAB_fields";

/// The indices, the values and the pointers of a sparse matrix. One without entries has only the pointers.
pub(crate) const SPARSE_ARRAYS: [&str; 3] = ["ir", "data", "jc"];
/// The group in which a file keeps the contents of all its cells and structs.
pub(crate) const CONTENTS: &str = "#refs#";
/// The same for its objects.
pub(crate) const SUBSYSTEM: &str = "#subsystem#";

/// The class of text, whose elements are the units of UTF-16.
pub(crate) const TEXT_CLASS: &str = "char";
/// The class of a group whose members are fields.
pub(crate) const STRUCT_CLASS: &str = "struct";
/// The class of the `[]` that empty cells share.
pub(super) const SHARED_EMPTY_CLASS: &str = "canonical empty";

/// The members of a complex number.
pub(crate) const COMPLEX_PARTS: [&str; 2] = ["real", "imag"];

/// How much of the user block is MATLAB's header.
pub(crate) const HEADER_BYTES: u64 = 128;
/// How the header ends: with the version 2.0, and the mark of little-endian order.
const VERSION: [u8; 4] = *b"\0\x02IM";

const LONGEST_NAME: usize = 63;
const KEYWORDS: [&str; 20] = [
    "break",
    "case",
    "catch",
    "classdef",
    "continue",
    "else",
    "elseif",
    "end",
    "for",
    "function",
    "global",
    "if",
    "otherwise",
    "parfor",
    "persistent",
    "return",
    "spmd",
    "switch",
    "try",
    "while",
];

/// The start of the user block: a text, no offset of a subsystem, and the version. MATLAB's own text has the date, which
/// would make equal files differ.
pub(crate) fn header() -> Vec<u8> {
    let text = "MATLAB 7.3 MAT-file, Platform: h5matrix, Created on: Thu Jan  1 00:00:00 1970 HDF5 schema 1.00 .";
    [format!("{text:116}").as_bytes(), &[0; 8], &VERSION].concat()
}

/// Only the version tells, in either byte order, since matio lets a program choose the text.
pub(crate) fn is_header(bytes: &[u8]) -> bool {
    bytes.ends_with(&VERSION) || bytes.ends_with(b"\x02\0MI")
}

pub(crate) fn class_of(kind: ElementType) -> String {
    match kind {
        ElementType::Float64 => "double".into(),
        ElementType::Float32 => "single".into(),
        ElementType::Bool => "logical".into(),
        integer => integer.to_string(),
    }
}

/// The type of a class's elements, if they are numbers.
pub(crate) fn type_of(class: &str) -> Option<ElementType> {
    ElementType::NUMBERS.into_iter().chain([ElementType::Bool]).find(|&kind| class_of(kind) == class)
}

/// Logicals are stored as bytes.
pub(crate) fn stored_type(kind: ElementType) -> ElementType {
    if kind == ElementType::Bool { ElementType::UInt8 } else { kind }
}

/// Refuses what MATLAB's `isvarname` does.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    ensure!(
        is_word && name.len() <= LONGEST_NAME,
        InvalidArgument,
        "{name:?} is no MATLAB name, which is a letter and then letters, digits or underscores, {LONGEST_NAME} at most"
    );
    ensure!(!KEYWORDS.contains(&name), InvalidArgument, "{name:?} is a keyword of MATLAB, and cannot name a variable");
    Ok(())
}
