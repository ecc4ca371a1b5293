//! The count matrices of 10x Genomics: one group for each genome up to Cell Ranger 2, and `/matrix` since.

use super::annotation::plain;
use super::lookup::{as_group, has_member, member};
use super::{Convention, Rules, Side, sparse_groups};
use crate::error::Result;
use crate::object::{Dataset, Group};

pub(super) const RULES: Rules = Rules {
    convention: Convention::TenX,
    main_path,
    names: sparse_groups::names,
    annotation_names: |side| Ok(annotations(side)?.into_iter().map(|(name, _)| name).collect()),
    annotation: |side, name| {
        annotations(side)?.into_iter().find(|found| found.0 == name).map(|found| plain(found.1)).transpose()
    },
    heeds_r: true,
    ..Rules::PLAIN
};

const ARRAYS: [&str; 5] = ["barcodes", "data", "indices", "indptr", "shape"];

fn is_counts(group: &Group) -> Result<bool> {
    ARRAYS.iter().try_fold(true, |all, name| Ok(all && has_member(group, name)?))
}

/// With several genomes there is no main matrix.
fn main_path(root: &Group) -> Result<Option<String>> {
    let counts = |name: &str| match as_group(&root.object(name)?) {
        Some(group) if is_counts(&group)? => Ok(Some(group.path().to_owned())),
        _ => Ok(None),
    };
    let mut found =
        root.links()?.into_iter().filter_map(|link| root.file().unless_unreadable(counts(&link.name)).transpose());
    Ok(match found.next().transpose()? {
        Some(path) if found.next().transpose()?.is_none() => Some(path),
        _ => None,
    })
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
