//! The attributes of netCDF on a dataset that is not known to be a variable.

use super::packing::ATTRIBUTES;
use crate::error::Result;
use crate::matrix::conventions::lookup::has_attributes;
use crate::matrix::conventions::suspicion::{Look, Suspect};
use crate::matrix::conventions::{Attributes, Convention};

pub(super) fn signs(suspect: Suspect<'_>, _: &mut Look) -> Result<Option<String>> {
    let plain = suspect.matrix.filter(|matrix| matrix.convention() == Convention::Plain);
    let Some(object) = plain.map(|matrix| matrix.object()).filter(|object| has_attributes(object)) else {
        return Ok(None);
    };
    let mut found = Vec::new();
    for name in ATTRIBUTES {
        found.extend(object.has(name)?.then_some(name));
    }
    Ok((!found.is_empty()).then(|| format!("it has {}, which netCDF would apply", found.join(" and "))))
}
