//! MuData: an AnnData for each modality, in a container that has `obs`, `var` and their mappings for all of them.

use std::collections::{HashMap, HashSet};

use super::layout::{ENCODING_TYPE, Encoding, MAPS, MODALITIES, MODALITY_ORDER};
use super::{is_anndata, without_x};
use crate::element::ElementType;
use crate::error::{Result, bail, unless_damaged};
use crate::format::Meter;
use crate::matrix::conventions::lookup::{as_group, group_at, has_member, member, split_path, text};
use crate::object::{Group, Object, join, list_names};

/// The container's group of modalities, if this is a MuData. The first versions do not say what they are.
pub(super) fn modalities(group: &Group) -> Result<Option<Group>> {
    let Some(modalities) = unless_damaged(member(group, MODALITIES))?.as_ref().and_then(as_group) else {
        return Ok(None);
    };
    let is_mudata =
        unless_damaged(is_anndata(group))? && text(group, ENCODING_TYPE)?.as_deref() != Some(Encoding::AnnData.name());
    Ok(is_mudata.then_some(modalities))
}

/// As [`modalities`], for the group at a path in the object's file.
fn modalities_at(object: &Object, path: &str) -> Result<Option<Group>> {
    group_at(object.file(), path)?.map_or(Ok(None), |group| modalities(&group))
}

/// The path of the `X` that a modality stands for, or a container that has only one.
pub(super) fn x_of(group: &Group) -> Result<Option<String>> {
    let Some(own) = modalities(group)? else {
        let (container, parent) = split_path(split_path(group.path()).0);
        let is_modality = parent == MODALITIES && modalities_at(group, container)?.is_some();
        return if is_modality { own_x(group) } else { Ok(None) };
    };
    let (mut paths, meter) = (Vec::new(), &group.container().meter("the paths of the modalities"));
    // A modality may be a container itself, even one that is above it.
    let (mut pending, mut seen) = (in_order(&own, meter)?, HashSet::from([group.address()]));
    pending.reverse();
    while let Some(modality) = pending.pop() {
        match modalities(&modality)? {
            Some(inner) if seen.insert(modality.address()) => {
                pending.extend(in_order(&inner, meter)?.into_iter().rev())
            }
            Some(_) => {}
            None => paths.extend(own_x(&modality)?),
        }
    }
    if paths.len() > 1 {
        let paths = list_names(paths.iter());
        bail!(InvalidArgument, "a MuData holds several matrices, so name one of {paths}, or another of their parts");
    }
    Ok(paths.pop())
}

fn own_x(modality: &Group) -> Result<Option<String>> {
    let has_x = has_member(modality, "X")? && without_x::lacking_x(modality)?.is_none();
    Ok(has_x.then(|| join(modality.path(), "X")))
}

/// The modalities in the order that the container gives them, and then any others.
fn in_order(modalities: &Group, meter: &Meter) -> Result<Vec<Group>> {
    let order = modalities.find_attribute(MODALITY_ORDER)?.map_or(Ok(Vec::new()), |order| order.read_strings());
    let (order, mut links) = (unless_damaged(order)?, modalities.links()?);
    // The paths of nested containers take memory in the square of their depth.
    meter.allocate(links.len().saturating_mul(modalities.path().len()))?;
    let positions = HashMap::<_, _>::from_iter(order.iter().zip(0..));
    links.sort_by_key(|link| positions.get(&link.name).copied().unwrap_or(usize::MAX));
    let open = |name: &str| modalities.object(&format!("./{name}")).map(|object| as_group(&object));
    links.iter().filter_map(|link| open(&link.name).transpose()).collect()
}

/// Whether the object only says which of the container's rows a modality has: as numbers in `obsmap` and `varmap`, or
/// as a mask with the modality's name in `obsm` and `varm`.
pub(super) fn is_map(object: &Object) -> Result<bool> {
    let (parent, name) = split_path(object.path());
    if MAPS.contains(&name) && modalities_at(object, parent)?.is_some() {
        return Ok(true);
    }
    let (container, mapping) = split_path(parent);
    let is_mask = matches!(mapping, "obsm" | "varm")
        && as_group(object).is_none()
        && object.clone().into_dataset()?.datatype().element_type() == Some(ElementType::Bool);
    let modalities = if is_mask { modalities_at(object, container)? } else { None };
    modalities.map_or(Ok(false), |modalities| has_member(&modalities, name))
}
