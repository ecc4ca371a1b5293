//! Takes `uns` along. It is copied, except for what depends on the subset and what anndata once stored in other ways.

use std::collections::HashMap;
use std::sync::Arc;

use super::arrays::encoding_for;
use super::subset::Subset;
use crate::error::{Result, unless_damaged};
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::anndata::layout::{ENCODING_TYPE, ENCODING_VERSION, Encoding};
use crate::object::{Dataset, Object, ObjectKind, join};
use crate::pipeline::Picks;

/// Which categories of a column of obs or var the subset uses.
pub(super) struct KeptCategories {
    pub column: String,
    pub is_kept: Vec<bool>,
    /// Whether the source has them in `uns`, as files did before 0.7.
    pub has_them_in_uns: bool,
}

impl Subset<'_> {
    /// `graphs` are the members of `uns/neighbors` that have moved.
    pub(super) fn write_uns(&mut self, kept: &[KeptCategories], graphs: &[&str]) -> Result<()> {
        let Some(uns) = self.find("uns")? else { return Ok(()) };
        // Hard links can lead to a dictionary many times over, or into a cycle.
        let mut written = HashMap::from([(uns.address(), join(self.root, "uns"))]);
        let meter = uns.container().meter("the paths in uns");
        let mut pending = vec![(uns.into_group()?, "uns".to_owned())];
        while let Some((dict, above)) = pending.pop() {
            for link in dict.links()? {
                let (name, part) = (link.name.as_str(), join(&above, &link.name));
                // Paths take memory in the square of the depth, and each is kept a few times.
                meter.allocate(4 * part.len()).map_err(|error| self.source.blame(error))?;
                let columns = |suffix| {
                    let column = name.strip_suffix(suffix).filter(|_| above == "uns");
                    Vec::from_iter(kept.iter().filter(|kept| Some(kept.column.as_str()) == column))
                };
                let has_moved = above == "uns/neighbors" && graphs.contains(&name);
                if has_moved || columns("_categories").iter().any(|kept| kept.has_them_in_uns) {
                    continue;
                }
                let (entry, path, colored) =
                    (dict.object(&format!("./{name}"))?, join(self.root, &part), columns("_colors"));
                if !is_dict(&entry)? {
                    match entry.clone().into_dataset() {
                        Ok(colors) if !colored.is_empty() && !colors.is_null() => {
                            self.write_colors(&path, &colors, &colored)?
                        }
                        _ => self.write_entry(&entry, &part)?,
                    }
                } else if let Some(first) = written.get(&entry.address()) {
                    self.writer.hard_link(&path, first)?;
                } else {
                    self.writer.new_dict(&path)?;
                    written.insert(entry.address(), path);
                    pending.push((entry.into_group()?, part));
                }
            }
        }
        Ok(())
    }

    /// As in anndata, colours go with their categories, a single one becomes a list, and a list of the wrong length is
    /// dropped. A column of that name in both obs and var acts on them twice.
    fn write_colors(&mut self, path: &str, colors: &Dataset, columns: &[&KeptCategories]) -> Result<()> {
        let is_single = is_scalar(colors)?;
        let mut picks = Picks::range(0..colors.shape().first().copied().unwrap_or(1));
        for KeptCategories { is_kept, .. } in &columns[usize::from(is_single)..] {
            if is_kept.len() as u64 != picks.len() {
                return Ok(());
            }
            picks = Picks::of_indices(picks.indices().zip(is_kept).filter(|pair| *pair.1).map(|pair| pair.0).collect());
        }
        match is_single {
            true => self.write_single(path, colors, &[picks.len()]),
            false => self.writer.write_picked(path, colors, &[Arc::new(picks)], false, &self.options.filters_only()),
        }
    }

    /// anndata warns of every element that lacks an encoding, so those of old files get one.
    fn write_entry(&mut self, entry: &Object, part: &str) -> Result<()> {
        let (path, encoding) = (join(self.root, part), Encoding::of(entry)?);
        let is_old_frame = encoding == Some(Encoding::Frame)
            && entry.text(ENCODING_VERSION)?.as_deref() != Some(Encoding::Frame.version());
        if entry.has(ENCODING_TYPE)? && !is_old_frame || entry.kind() == ObjectKind::Datatype {
            return self.writer.copy(entry, &path);
        }
        let Some(dataset) = unless_damaged(entry.clone().into_dataset().map(Some))? else {
            return self.write_aligned(entry, &[], part);
        };
        match dataset.datatype().type_class() {
            _ if dataset.is_null() => {
                self.writer.copy(entry, &path).and_then(|()| self.writer.mark_encoding(&path, Encoding::Null))
            }
            TypeClass::FixedString(_) if is_scalar(&dataset)? => self.write_single(&path, &dataset, &[]),
            TypeClass::FixedString(_) => self.write_aligned(entry, &[], part),
            _ => {
                self.writer.copy(entry, &path)?;
                self.writer.mark_encoding(&path, encoding_for(dataset.datatype(), dataset.shape()))
            }
        }
    }

    /// Writes a dataset's only element in this shape, which may also have no room for it.
    fn write_single(&mut self, path: &str, dataset: &Dataset, shape: &[u64]) -> Result<()> {
        let is_text = matches!(dataset.datatype().type_class(), TypeClass::FixedString(_));
        let datatype = if is_text { Datatype::string() } else { dataset.datatype().clone() };
        let values = dataset.values().take(usize::from(shape != [0])).collect::<Result<Vec<_>>>()?;
        self.writer.write_values(path, &datatype, shape, values, &Default::default())?;
        self.writer.mark_encoding(path, encoding_for(&datatype, shape))
    }
}

fn is_dict(object: &Object) -> Result<bool> {
    Ok(match Encoding::of(object)? {
        Some(encoding) => encoding == Encoding::Dict,
        None => object.kind() == ObjectKind::Group && !object.has(ENCODING_TYPE)?,
    })
}

/// Before 0.7, a string was stored as a list of one.
fn is_scalar(dataset: &Dataset) -> Result<bool> {
    let is_fixed = matches!(dataset.datatype().type_class(), TypeClass::FixedString(_));
    Ok(dataset.shape().is_empty() || is_fixed && dataset.shape() == [1] && !dataset.has(ENCODING_TYPE)?)
}
