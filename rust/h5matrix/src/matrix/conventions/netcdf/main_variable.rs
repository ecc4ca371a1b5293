//! Finds a file's only variable that is not there to say where the cells of others lie.

use std::collections::HashSet;

use super::extract::find;
use super::is_scale;
use super::layout::{COORDINATES, LOCATING_ATTRIBUTES, TERM_ATTRIBUTES};
use crate::error::{Result, unless_damaged};
use crate::matrix::conventions::lookup::{as_group, has_attributes, split_path};
use crate::matrix::conventions::{self, Attributes, Convention};
use crate::matrix::open::listing;
use crate::object::{Group, Object};

/// The attribute that every grid mapping has.
const MAPPING_NAME: &str = "grid_mapping_name";
/// The search ends once this many variables are unexplained, so that describing one of many does not open them all.
const MOST_UNEXPLAINED: usize = 32;

/// The names in a list such as `lat lon`, `crs: x y` or `area: cell_area`.
fn names_in(object: &Object, attribute: &str) -> Result<Vec<String>> {
    let list = unless_damaged(object.text(attribute))?.unwrap_or_default().replace(':', ": ");
    let is_name = |word: &&str| !(word.ends_with(':') && TERM_ATTRIBUTES.contains(&attribute));
    Ok(list.split_whitespace().filter(is_name).map(|word| word.trim_end_matches(':').into()).collect())
}

pub(super) fn path(root: &Group) -> Result<Option<String>> {
    // Each reference is a name, with the group in which the search for it starts.
    let (mut candidates, mut references, mut groups) = (Vec::new(), HashSet::new(), HashSet::new());
    for (path, matrix) in listing(root, conventions::list) {
        // What cannot be read may be a variable too.
        let Some(matrix) = unless_damaged(matrix.map(Some))? else { return Ok(None) };
        let (object, is_variable) = (matrix.object(), matrix.convention == Some(Convention::NetCdf));
        let has_signs = || object.has_any(&["DIMENSION_LIST", MAPPING_NAME]);
        let is_coordinate = has_attributes(object) && unless_damaged(is_scale(object))?;
        // The search ends early in a file that has nothing to do with netCDF.
        if as_group(object).is_some() || !(is_variable || is_coordinate || unless_damaged(has_signs())?) {
            return Ok(None);
        }
        let (group, own_name) = split_path(&path);
        for attribute in LOCATING_ATTRIBUTES.into_iter().chain(TERM_ATTRIBUTES) {
            let others = names_in(object, attribute)?.into_iter().filter(|name| name != own_name);
            references.extend(others.map(|name| (group.to_owned(), name)));
        }
        // xarray lists on the group the coordinates that belong to no variable.
        if groups.insert(group.to_owned()) {
            let names = names_in(&root.object(group)?, COORDINATES)?;
            references.extend(names.into_iter().map(|name| (group.to_owned(), name)));
        }
        let is_mapping = matrix.rows() <= 1 && matrix.cols() <= 1 && unless_damaged(object.has(MAPPING_NAME))?;
        if !is_coordinate && !is_mapping {
            candidates.push((object.address(), is_variable, path));
        }
        if candidates.len() > references.len() + MOST_UNEXPLAINED {
            return Ok(None);
        }
    }
    if candidates.len() > references.len() + 1 {
        return Ok(None);
    }
    let mut named = HashSet::new();
    for (group, name) in &references {
        let found = unless_damaged(find(root.file(), group, name))?;
        named.extend(found.filter(|found| found.file().name() == root.file().name()).map(|found| found.address()));
    }
    candidates.retain(|(address, ..)| !named.contains(address));
    Ok(candidates.pop().filter(|&(_, is_variable, _)| is_variable && candidates.is_empty()).map(|(.., path)| path))
}
