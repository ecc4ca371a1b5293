//! The count matrices of 10x Genomics: one group for each genome up to Cell Ranger 2, and `/matrix` since.

use super::annotation::plain;
use super::lookup::{all_of, as_group, check_length, has_member, member, numbers_at, sparse_arrays};
use super::{Convention, Rules, Side};
use crate::error::Result;
use crate::format::listings::Members;
use crate::matrix::Matrix;
use crate::matrix::sparse::SparseStore;
use crate::matrix::table::StoredColumn;
use crate::object::{Dataset, Group};

pub(super) const RULES: Rules = Rules {
    convention: Convention::TenX,
    group: counts,
    main_path,
    names: |side, picks| side.names_in(names(side)?, picks),
    annotation_names: |side| Ok(annotations(side)?.into_iter().map(|(name, _)| name).collect()),
    annotation: |side, name| {
        annotations(side)?.into_iter().find(|found| found.0 == name).map(|found| plain(found.1)).transpose()
    },
    ..Rules::PLAIN
};

const ARRAYS: [&str; 5] = ["barcodes", "data", "indices", "indptr", "shape"];

fn is_counts(group: &Group) -> Result<bool> {
    ARRAYS.iter().try_fold(true, |all, name| Ok(all && has_member(group, name)?))
}

fn counts(group: &Group) -> Result<Option<Matrix>> {
    if !is_counts(group)? {
        return Ok(None);
    }
    group.prefetch(ARRAYS, Members::None);
    let shape = group.dataset("shape")?;
    check_length(&shape, 2)?;
    let shape = numbers_at::<u64>(&shape, &all_of(&shape))?;
    let (pointers, entries) = sparse_arrays(group)?;
    let store = SparseStore::new((**group).clone(), [shape[0], shape[1]], 1, pointers, Some(entries))?;
    Ok(Some(Convention::TenX.matrix(store)))
}

/// With several genomes there is no main matrix.
fn main_path(root: &Group) -> Result<Option<String>> {
    let groups = root.links()?.into_iter().filter_map(|link| as_group(&root.object(&link.name).ok()?));
    let mut found = groups.filter(|group| is_counts(group).unwrap_or(false));
    Ok(found.next().filter(|_| found.next().is_none()).map(|group| group.path().into()))
}

/// The features go by their names, as in Scanpy and Seurat. Their unique identifiers are an annotation.
fn names(side: &Side<'_>) -> Result<Option<StoredColumn>> {
    let group = side.object.clone().into_group()?;
    let names = match (side.axis, member(&group, "features")?.as_ref().and_then(as_group)) {
        (1, _) => member(&group, "barcodes")?,
        (_, Some(features)) => member(&features, "name")?,
        (_, None) => member(&group, "gene_names")?,
    };
    names.map(|names| names.into_dataset().and_then(plain)).transpose()
}

fn annotations(side: &Side<'_>) -> Result<Vec<(String, Dataset)>> {
    let group = side.object.clone().into_group()?;
    let features = member(&group, "features")?.as_ref().and_then(as_group).filter(|_| side.axis == 0);
    let belongs = |name: &str| match (side.axis, &features) {
        (1, _) => name == "filtered_barcodes",
        (_, Some(_)) => !name.starts_with('_'),
        (_, None) => matches!(name, "genes" | "gene_names"),
    };
    let (holder, mut found) = (features.as_ref().unwrap_or(&group), Vec::new());
    for link in holder.links()?.into_iter().filter(|link| belongs(&link.name)) {
        let object = holder.object(&link.name)?;
        if as_group(&object).is_none() {
            found.push((link.name, object.into_dataset()?));
        }
    }
    Ok(found)
}
