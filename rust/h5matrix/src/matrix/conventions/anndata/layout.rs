//! The layout of an AnnData, which reading and writing share: how each element is encoded, and what is aligned with what.

use crate::error::Result;
use crate::matrix::conventions::Attributes;

pub(crate) const ENCODING_TYPE: &str = "encoding-type";
pub(crate) const ENCODING_VERSION: &str = "encoding-version";

/// The members of a sparse group: its indices, its values and its pointers.
pub(crate) const SPARSE_ARRAYS: [&str; 3] = ["indices", "data", "indptr"];
/// The attributes that may hold the shape of a sparse group. h5sparse's is the one of AnnData before 0.7.
pub(crate) const SHAPES: [&str; 2] = ["shape", "h5sparse_shape"];
const H5SPARSE_FORMAT: &str = "h5sparse_format";

/// The attributes of a frame that name its index and list its columns.
pub(crate) const INDEX: &str = "_index";
pub(crate) const COLUMN_ORDER: &str = "column-order";
/// The members of a categorical column, and its attribute.
pub(crate) const CODES: &str = "codes";
pub(crate) const CATEGORIES: &str = "categories";
pub(crate) const ORDERED: &str = "ordered";
/// The members of a nullable column.
pub(crate) const VALUES: &str = "values";
pub(crate) const MASK: &str = "mask";

/// The frames that describe the rows and the columns of `X`.
pub(crate) const FRAMES: [&str; 2] = ["obs", "var"];
/// The groups whose members are aligned with those frames.
pub(crate) const MAPPINGS: [&str; 5] = ["layers", "obsm", "varm", "obsp", "varp"];
/// The graphs that were in `uns/neighbors` before 0.7. anndata moves them to `obsp` when it loads a file.
pub(crate) const OLD_GRAPHS: [&str; 2] = ["distances", "connectivities"];

/// The group in which a MuData has an AnnData for each modality, and its attribute that lists them.
pub(crate) const MODALITIES: &str = "mod";
pub(crate) const MODALITY_ORDER: &str = "mod-order";
/// The groups that give, for each modality, its row for each row of a MuData's frames.
pub(crate) const MAPS: [&str; 2] = ["obsmap", "varmap"];

/// Whether a MuData shares a member of this name with an AnnData.
pub(crate) fn is_slot_of_mudata(name: &str) -> bool {
    matches!(name, "obs" | "var" | "obsm" | "varm" | "obsp" | "varp" | "uns")
}

/// Whether anndata knows a member of this name. Before 0.7, the parts of `raw` were `raw.X` and so on.
pub(crate) fn is_slot(name: &str) -> bool {
    matches!(name, "X" | "raw" | "uns")
        || FRAMES.contains(&name)
        || MAPPINGS.contains(&name)
        || name.starts_with("raw.")
}

/// What an object stands for in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    AnnData,
    Raw,
    Dict,
    Null,
    Number,
    String,
    Array,
    StringArray,
    RecordArray,
    Csr,
    Csc,
    Frame,
    Categorical,
    NullableInteger,
    NullableBoolean,
    NullableString,
    Awkward,
}

/// In the order of the variants, each with its name and the version that is written.
const ENCODINGS: [(Encoding, &str, &str); 17] = [
    (Encoding::AnnData, "anndata", "0.1.0"),
    (Encoding::Raw, "raw", "0.1.0"),
    (Encoding::Dict, "dict", "0.1.0"),
    (Encoding::Null, "null", "0.1.0"),
    (Encoding::Number, "numeric-scalar", "0.2.0"),
    (Encoding::String, "string", "0.2.0"),
    (Encoding::Array, "array", "0.2.0"),
    (Encoding::StringArray, "string-array", "0.2.0"),
    (Encoding::RecordArray, "rec-array", "0.2.0"),
    (Encoding::Csr, "csr_matrix", "0.1.0"),
    (Encoding::Csc, "csc_matrix", "0.1.0"),
    (Encoding::Frame, "dataframe", "0.2.0"),
    (Encoding::Categorical, "categorical", "0.2.0"),
    (Encoding::NullableInteger, "nullable-integer", "0.1.0"),
    (Encoding::NullableBoolean, "nullable-boolean", "0.1.0"),
    (Encoding::NullableString, "nullable-string-array", "0.1.0"),
    (Encoding::Awkward, "awkward-array", "0.1.0"),
];

impl Encoding {
    /// What the object says that it is, unless it says nothing or names an encoding that is not known.
    pub(crate) fn of(object: &dyn Attributes) -> Result<Option<Self>> {
        let name = match object.text(H5SPARSE_FORMAT)? {
            Some(format) if object.has(SHAPES[1])? => Some(format + "_matrix"),
            // When anndata appends to a group of h5sparse, it renames only the shape.
            Some(format) if object.has(SHAPES[0])? => object.text(ENCODING_TYPE)?.or(Some(format + "_matrix")),
            _ => object.text(ENCODING_TYPE)?,
        };
        Ok(ENCODINGS.iter().find(|known| Some(known.1) == name.as_deref()).map(|known| known.0))
    }

    pub(crate) fn name(self) -> &'static str {
        ENCODINGS[self as usize].1
    }

    pub(crate) fn version(self) -> &'static str {
        ENCODINGS[self as usize].2
    }

    /// The members that a group in this encoding must have.
    pub(crate) fn members(self) -> &'static [&'static str] {
        match self {
            Self::Raw => &["X", "var"],
            Self::Csr | Self::Csc => &SPARSE_ARRAYS,
            Self::Categorical => &[CODES, CATEGORIES],
            Self::NullableInteger | Self::NullableBoolean | Self::NullableString => &[VALUES, MASK],
            _ => &[],
        }
    }

    /// Whether anndata needs an attribute of this name on an object in the encoding, or in none.
    pub(crate) fn needs_attribute(encoding: Option<Self>, name: &str) -> bool {
        let own: &[&str] = match encoding {
            Some(Self::Csr | Self::Csc) => &[SHAPES[0], SHAPES[1], H5SPARSE_FORMAT],
            Some(Self::Frame) => &[INDEX, COLUMN_ORDER],
            Some(Self::Categorical) => &[ORDERED],
            Some(Self::Awkward) => &["length", "form"],
            // This leads from the codes of 0.7 to their categories.
            None => &[CATEGORIES],
            Some(_) => &[],
        };
        [ENCODING_TYPE, ENCODING_VERSION].contains(&name) || own.contains(&name)
    }
}

/// The attribute that has the shape of a sparse group.
pub(crate) fn shape_attribute(group: &dyn Attributes) -> Result<&'static str> {
    Ok(SHAPES[usize::from(group.has(SHAPES[1])? && group.text(H5SPARSE_FORMAT)?.is_some())])
}

/// The paths of the frames that describe the rows and the columns of the object with this path within an AnnData.
pub(crate) fn frames_for(path: &[&str]) -> Option<[Option<&'static str>; 2]> {
    Some(match path {
        ["X"] | ["layers", _] => [Some("obs"), Some("var")],
        ["raw", "X"] => [Some("obs"), Some("raw/var")],
        ["raw.X"] => [Some("obs"), Some("raw.var")],
        ["obs" | "obsm", ..] => [Some("obs"), None],
        ["var" | "varm", ..] => [Some("var"), None],
        ["raw", "var" | "varm", ..] => [Some("raw/var"), None],
        ["raw.var" | "raw.varm", ..] => [Some("raw.var"), None],
        ["obsp", _] => [Some("obs"); 2],
        ["uns", "neighbors", graph] if OLD_GRAPHS.contains(graph) => [Some("obs"); 2],
        ["varp", _] => [Some("var"); 2],
        _ => return None,
    })
}
