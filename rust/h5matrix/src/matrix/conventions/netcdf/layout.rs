//! What netCDF-4 puts into an HDF5 file, and which names it takes. Reading and writing both go by this.
//!
//! A variable is a dataset, and a dimension is a dimension scale with a number. That scale is the dimension's coordinate
//! variable, or else a placeholder without values.

use crate::element::ElementType;
use crate::error::{Result, ensure};
use crate::matrix::Scalar;

/// The root attribute that says which library made the file.
pub(crate) const PROPERTIES: &str = "_NCProperties";
/// The root attribute that limits a file to the classic model, which has no groups and few types.
pub(crate) const CLASSIC_MARK: &str = "_nc3_strict";
/// The attribute with a dimension's number, which is unique in the file.
pub(crate) const DIMENSION_ID: &str = "_Netcdf4Dimid";
/// The attribute with the numbers of a variable's dimensions. Without it, netCDF goes by the attached scales.
pub(crate) const AXIS_IDS: &str = "_Netcdf4Coordinates";
pub(crate) const FILL_VALUE: &str = "_FillValue";
/// How the `NAME` of a dimension without a variable starts.
pub(crate) const PLACEHOLDER: &str = "This is a netCDF dimension but not a netCDF variable.";
/// What precedes the name of a variable that is not the coordinates of the dimension with its name.
pub(crate) const DISPLACED: &str = "_nc4_non_coord_";

/// The attributes that netCDF hides from its users, or makes up for them.
pub(crate) const RESERVED_ATTRIBUTES: [&str; 14] = [
    "CLASS",
    "NAME",
    "DIMENSION_LIST",
    "REFERENCE_LIST",
    DIMENSION_ID,
    AXIS_IDS,
    PROPERTIES,
    CLASSIC_MARK,
    "_IsNetcdf4",
    "_SuperblockVersion",
    "_Format",
    "_Codecs",
    "_ARRAY_DIMENSIONS",
    "_nczarr_attr",
];

/// The attribute in which the CF conventions list a variable's coordinates that are not dimensions.
pub(crate) const COORDINATES: &str = "coordinates";
/// The attribute that names the variable whose own attributes describe a map projection.
pub(crate) const GRID_MAPPING: &str = "grid_mapping";
/// The attributes that name the variables which say where a variable's cells lie.
pub(crate) const LOCATING_ATTRIBUTES: [&str; 4] = [COORDINATES, "bounds", "climatology", GRID_MAPPING];
/// The attributes that name variables with further data.
pub(crate) const DATA_ATTRIBUTES: [&str; 3] = ["ancillary_variables", "cell_measures", "formula_terms"];
/// Those of them that list pairs such as `area: cell_area`, whose variables describe the cells too.
pub(crate) const TERM_ATTRIBUTES: [&str; 2] = ["cell_measures", "formula_terms"];
/// The attributes that say what a coordinate's numbers stand for.
pub(crate) const UNIT_ATTRIBUTES: [&str; 2] = ["units", "calendar"];

const LONGEST_NAME: usize = 256;

/// `NC_FILL_FLOAT` and `NC_FILL_DOUBLE` are the same number.
const FLOAT_FILL: f64 = 9.969_209_968_386_869e36;

/// Bytes have no default fill value, since all their 256 values may be needed.
pub(crate) fn default_fill(kind: ElementType) -> Option<Scalar> {
    Some(Scalar::Integer(match kind {
        ElementType::Float32 | ElementType::Float64 => return Some(Scalar::Float(FLOAT_FILL)),
        ElementType::Bool | ElementType::Int8 | ElementType::UInt8 => return None,
        ElementType::Int16 => (i16::MIN + 1).into(),
        ElementType::Int32 => (i32::MIN + 1).into(),
        ElementType::Int64 => (i64::MIN + 2).into(),
        ElementType::UInt16 => u16::MAX.into(),
        ElementType::UInt32 => u32::MAX.into(),
        ElementType::UInt64 => (u64::MAX - 1).into(),
    }))
}

/// netCDF has no booleans, so they become bytes.
pub(crate) fn stored_type(kind: ElementType) -> ElementType {
    if kind == ElementType::Bool { ElementType::Int8 } else { kind }
}

pub(crate) fn is_classic_type(kind: ElementType) -> bool {
    use ElementType::{Float32, Float64, Int8, Int16, Int32};
    matches!(kind, Int8 | Int16 | Int32 | Float32 | Float64)
}

pub(crate) fn placeholder_name(length: u64) -> String {
    format!("{PLACEHOLDER}{length:10}")
}

/// Refuses what cannot name a group, a dimension, a variable or an attribute.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let starts_well =
        name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_' || !first.is_ascii());
    let is_plain = !name.contains(|letter: char| letter.is_ascii_control() || letter == '/') && !name.ends_with(' ');
    ensure!(
        starts_well && is_plain && name.len() <= LONGEST_NAME,
        InvalidArgument,
        "{name:?} is no netCDF name, which starts with a letter, a digit or an underscore, has no slash or control \
         character, does not end in a space, and has at most {LONGEST_NAME} bytes"
    );
    // netCDF composes a name before it looks for it.
    let has_loose_accent = name.contains(|letter| ('\u{300}'..='\u{36F}').contains(&letter));
    ensure!(!has_loose_accent, InvalidArgument, "{name:?} has a combining accent; netCDF needs the composed letter");
    ensure!(!name.starts_with(DISPLACED), InvalidArgument, "netCDF reserves the names that start with {DISPLACED:?}");
    Ok(())
}
