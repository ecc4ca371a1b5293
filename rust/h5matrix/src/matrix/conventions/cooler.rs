//! cooler's maps of genomic contacts. The table of pixels is sorted by rows and has an index, which makes it CSR.

use super::annotation::{plain, read_names};
use super::lookup::{as_group, collected, extents, has, has_member, split_path, text, within};
use super::sparse_groups::{Arrays, CSR, line_count, store};
use super::{Convention, Listed, Rules, Side};
use crate::error::{Result, bail, unless_damaged};
use crate::matrix::Matrix;
use crate::matrix::sparse::SymmetricStore;
use crate::matrix::table::{Labels, Meaning, StoredColumn};
use crate::object::{Group, Object};
use crate::pipeline::Picks;

pub(super) const RULES: Rules = Rules {
    convention: Convention::Cooler,
    group: |group| is_cooler(group)?.then(|| contacts(group)).transpose(),
    list,
    main_path: |root| Ok(is_cooler(root)?.then(|| "/".into())),
    names,
    annotation_names,
    annotation: |side, name| column(side, name).map(Some),
    ..Rules::PLAIN
};

const PARTS: [&str; 4] = ["pixels", "indexes", "bins", "chroms"];
const ARRAYS: Arrays = ["indexes/bin1_offset", "pixels/bin2_id", "pixels/count"];
/// The columns of `bins` that every cooler has.
const INTERVAL: [&str; 3] = ["chrom", "start", "end"];

/// cooler itself opens a group by its members. The attribute `format` is missing in early files.
fn is_cooler(group: &Group) -> Result<bool> {
    let has_arrays = || Ok(within(group, ARRAYS[0])?.is_some() && within(group, ARRAYS[1])?.is_some());
    Ok(has_member(group, PARTS[0])?
        && (text(group, "format")?.as_deref() == Some("HDF5::Cooler") || unless_damaged(has_arrays())?))
}

fn contacts(group: &Group) -> Result<Matrix> {
    let [bins] = if has(group, "nbins")? { extents(group, "nbins")? } else { [line_count(group, ARRAYS)?] };
    let stored = store(group, ARRAYS, [bins; 2], CSR)?;
    Ok(match text(group, "storage-mode")?.as_deref() {
        // Before version 3 of the format, there was no other mode.
        Some("symmetric-upper") | None => Convention::Cooler.matrix(SymmetricStore::new(stored)),
        Some("square") => Convention::Cooler.matrix(stored),
        Some(mode) => bail!(Unsupported, "the storage mode {mode:?} is neither \"symmetric-upper\" nor \"square\""),
    })
}

/// Only the parts are left out, since a cooler's group can hold further coolers.
fn list(object: &Object) -> Result<Option<Listed>> {
    let (Some(group), (above, name)) = (as_group(object), split_path(object.path())) else { return Ok(None) };
    // The cells of an .scool share the bins and the chromosomes of its root.
    let is_owner = |owner: Group| Ok(is_cooler(&owner)? || text(&owner, "format")?.as_deref() == Some("HDF5::SCOOL"));
    if PARTS.contains(&name) && unless_damaged(object.file().group(above).and_then(is_owner))? {
        return Ok(Some(Listed::hidden()));
    }
    let matrix = is_cooler(&group)?.then(|| contacts(&group).map_err(|error| group.blame(error)));
    Ok(matrix.map(|matrix| Listed { hides_members: false, ..Listed::one(object.path(), matrix) }))
}

fn annotation_names(side: &Side<'_>) -> Result<Vec<String>> {
    let bins = side.object.clone().into_group()?.group("bins")?;
    let mut names = Vec::from_iter(bins.links()?.into_iter().map(|link| link.name));
    names.sort_by_key(|name| INTERVAL.iter().position(|first| first == name).unwrap_or(INTERVAL.len()));
    Ok(names)
}

fn column(side: &Side<'_>, name: &str) -> Result<StoredColumn> {
    let cooler = side.object.clone().into_group()?;
    let values = cooler.dataset(&format!("bins/{name}"))?;
    let meaning = match values.datatype().number() {
        // It is an enum only if the names of all chromosomes fit an object's header.
        Some(_) if name == INTERVAL[0] => {
            Meaning::Codes { labels: Labels::new(Some(plain(cooler.dataset("chroms/name")?)?)), is_ordered: true }
        }
        _ => Meaning::of_enum(values.datatype(), false).unwrap_or(Meaning::Plain),
    };
    Ok(StoredColumn::new(values, meaning))
}

/// Each bin as the region that cooler's `fetch` takes for it.
fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    let [chroms, starts, ends] = INTERVAL.map(|name| read_names(column(side, name)?, side.extent, picks));
    let bins = chroms?.into_iter().zip(starts?).zip(ends?);
    collected(picks.len(), bins.map(|((chrom, start), end)| Ok(format!("{chrom}:{start}-{end}")))).map(Some)
}
