//! Works out a virtual dataset's sources, and with unlimited mappings its present shape, as libhdf5 does on opening.

use std::collections::{HashMap, HashSet};
use std::str::Utf8Chunk;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::region_index::RegionIndex;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::format::dataspace::Dataspace;
use crate::format::global_heap::HeapId;
use crate::format::selection::{Region, Spacing};
use crate::format::virtual_mapping::{self, Mapping};
use crate::format::{Meter, element_count, text};
use crate::object::file::last_part;
use crate::object::{Dataset, Object};

/// Virtual datasets nested deeper than this are taken for a cycle.
const MAX_DEPTH: usize = 8;
/// How many datasets one source may open below the second level. Nested mappings multiply, so a tiny file could
/// otherwise take hours.
const MOST_DEEP_SOURCES: usize = 1 << 14;
/// So many missing sources get a warning of their own.
const MOST_WARNINGS: usize = 100;
const HOW_TO_FILL: &str = "to read the fill value there, use --fill-missing-sources (fill_missing_sources in Rust, \
    fillMissingSources in Java, Spark and SystemDS)";

/// How deep a dataset lies below the virtual dataset that the caller opened. It bounds the work on nested mappings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Nesting {
    depth: usize,
    /// Shared by everything below one source of the dataset that the caller opened.
    deep_sources: Option<Arc<AtomicUsize>>,
    /// For the mappings below that source, or below the dataset while it is being opened.
    meter: Option<Arc<Meter>>,
}

impl Nesting {
    fn meter(&self, owner: &Object) -> Arc<Meter> {
        self.meter.clone().unwrap_or_else(|| owner.container().meter("the virtual mappings").into())
    }

    fn of_source(&self, owner: &Object) -> Result<Self> {
        ensure!(self.depth < MAX_DEPTH, TooLarge, "virtual datasets are nested more than {MAX_DEPTH} deep (a cycle?)");
        let deep_sources = self.deep_sources.clone().unwrap_or_default();
        let opened = deep_sources.fetch_add(usize::from(self.depth >= 2), Relaxed);
        ensure!(
            opened < MOST_DEEP_SOURCES,
            TooLarge,
            "nested virtual datasets lead to more than {MOST_DEEP_SOURCES} sources"
        );
        Ok(Self { depth: self.depth + 1, deep_sources: Some(deep_sources), meter: Some(self.meter(owner)) })
    }
}

/// A part of a virtual dataset, and where it comes from.
#[derive(Debug)]
pub(crate) struct VirtualSource {
    mapping: Mapping,
    /// How many indices an unlimited axis takes, on both sides.
    unlimited: u64,
    pub(in crate::object) target: RegionIndex,
}

/// The unlimited axis of a region, if it has one.
fn unlimited_axis(region: &Region) -> Option<(usize, Spacing)> {
    let Region::Regular(axes) = region else { return None };
    axes.iter().copied().enumerate().find(|(_, axis)| axis.is_unlimited())
}

/// In a name, `%b` stands for the number of a block and `%%` for `%`.
fn numbered(mapping: &Mapping, block: u64) -> Mapping {
    let expand =
        |name: &str| name.split("%%").map(|part| part.replace("%b", &block.to_string())).collect::<Vec<_>>().join("%");
    let expand_part = |part: Utf8Chunk<'_>| [expand(part.valid()).as_bytes(), part.invalid()].concat();
    Mapping {
        file: mapping.file.utf8_chunks().flat_map(expand_part).collect(),
        dataset: expand(&mapping.dataset),
        ..mapping.clone()
    }
}

fn blame(mapping: &Mapping, error: Error) -> Error {
    error.within(format_args!("virtual source {:?} in {:?}", mapping.dataset, text(&mapping.file)))
}

fn find(mapping: &Mapping, owner: &Object) -> Result<Object> {
    let file = if mapping.file == "." { owner.file.clone() } else { owner.file.open_neighbour(&mapping.file)? };
    file.object(&mapping.dataset)
}

/// Gives `None` for a source that does not exist, if the caller accepts the fill value in its place.
fn open(mapping: &Mapping, owner: &Object, nesting: &Nesting) -> Result<Option<Dataset>> {
    let (nesting, fills) = (nesting.of_source(owner)?, owner.file.assumptions().fills_missing_sources);
    if fills && owner.file.surroundings().is_known_missing(&mapping.file, &mapping.dataset) {
        return Ok(None);
    }
    match find(mapping, owner) {
        Err(error) if error.is_absence() && fills => {
            warn_of_missing(mapping, owner, error);
            Ok(None)
        }
        Err(error) if error.is_absence() => Err(error.advising(HOW_TO_FILL)),
        found => found?.into_source(nesting).map(Some),
    }
}

fn warn_of_missing(mapping: &Mapping, owner: &Object, error: Error) {
    let Some(count) = owner.file.surroundings().note_missing(&mapping.file, &mapping.dataset) else { return };
    if count <= MOST_WARNINGS {
        log::warn!("{}; the fill value stands in for it", owner.blame(blame(mapping, error)));
    } else if count == MOST_WARNINGS + 1 {
        log::warn!(
            "{}: more than {MOST_WARNINGS} virtual sources are missing; the rest are not named",
            owner.file.name()
        );
    }
}

impl VirtualSource {
    /// Opens the source, and indexes the part of it that is mapped. `None` is for a missing one that is to be filled.
    pub(super) fn open(&self, owner: &Dataset) -> Result<Option<(Dataset, RegionIndex)>> {
        let Some(source) = open(&self.mapping, owner, &owner.stored.nesting)? else { return Ok(None) };
        let meter = source.stored.nesting.meter(owner);
        let origin = RegionIndex::new(&self.mapping.from, source.shape(), self.unlimited, &meter)?;
        let (shape, needed) = (source.shape(), self.target.count());
        let fits = origin.count() == needed && !source.is_null();
        ensure!(fits, Corrupt, "the source has the shape {shape:?}, and the mapping needs {needed} elements of it");
        Ok(Some((source, origin)))
    }

    /// An estimate of its memory.
    pub(in crate::object) fn weight(&self) -> usize {
        self.mapping.weight() + self.target.weight()
    }

    pub(super) fn is_in_same_file(&self) -> bool {
        self.mapping.file == "."
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        blame(&self.mapping, error)
    }
}

/// The size of the files that hold a dataset's sources. What the mappings declare proves nothing, since a source may
/// never have been written.
pub(in crate::object) fn source_bytes(owner: &Dataset) -> Result<u64> {
    let (mut seen, mut by_file) = (HashSet::new(), HashMap::<String, u64>::new());
    for VirtualSource { mapping, .. } in &owner.stored.sources {
        if !seen.insert((&mapping.file, &mapping.dataset)) {
            continue;
        }
        let measure = |source: Dataset| {
            let size = by_file.entry(source.file().name().into()).or_default();
            *size = source.size_elsewhere()?.max(source.container().medium.length()).max(*size);
            Ok(())
        };
        match open(mapping, owner, &owner.stored.nesting).and_then(|source| source.map_or(Ok(()), measure)) {
            Err(error) if !error.is_in_content() || error.kind() == ErrorKind::TooLarge => {
                return Err(blame(mapping, error));
            }
            // A missing or damaged source is an error only for the read that needs it.
            _ => {}
        }
    }
    Ok(by_file.into_values().fold(0, u64::saturating_add))
}

/// Only unlimited mappings need their sources opened, to see how far they reach. `space` is changed to match.
pub(in crate::object) fn resolve(
    owner: &Object,
    id: HeapId,
    space: &mut Dataspace,
    nesting: &Nesting,
) -> Result<Vec<VirtualSource>> {
    let (mut resolved, meter) = (Vec::new(), nesting.meter(owner));
    let nesting = &Nesting { meter: Some(Arc::clone(&meter)), ..nesting.clone() };
    // For each axis: whether a mapping is unlimited along it, and how far any mapping reaches.
    let mut reaches = vec![(false, 0); space.shape.len()];
    for mapping in virtual_mapping::read(owner.container(), id, &meter)? {
        meter.allocate(mapping.weight())?;
        let first = numbered(&mapping, 0);
        let Some((axis, spacing)) = unlimited_axis(&mapping.to) else {
            resolved.push((first, 0));
            continue;
        };
        ensure!(axis < reaches.len(), Corrupt, "a mapping has more axes than the virtual dataset");
        reaches[axis].0 = true;
        if let Some((source_axis, source_spacing)) = unlimited_axis(&mapping.from) {
            let source = open(&first, owner, nesting).map_err(|error| blame(&first, error))?;
            let extent = source.and_then(|source| source.shape().get(source_axis).copied());
            resolved.push((first, source_spacing.taken_below(extent.unwrap_or(0))));
            continue;
        }
        let second = numbered(&mapping, 1);
        let is_numbered = (&first.file, &first.dataset) != (&second.file, &second.dataset);
        ensure!(is_numbered, Corrupt, "an unlimited mapping has a source that is neither unlimited nor numbered");
        for block in 0.. {
            meter.allocate(mapping.weight())?;
            let mut one = numbered(&mapping, block);
            // A file that has moved is found by its last part, which would be the same for every block.
            let is_like_first = one.dataset == first.dataset && last_part(&one.file) == last_part(&first.file);
            if block > 0 && is_like_first {
                match owner.file.raw_file(&one.file) {
                    // A store that fails has not said that the file is missing.
                    Err(error) if !error.is_fault_of_object() => return Err(blame(&one, error)),
                    Err(_) => break,
                    Ok(_) => {}
                }
            }
            // The first block that is not there ends the series, so only the very first counts as missing.
            let opened = match block {
                0 => open(&one, owner, nesting),
                _ => nesting.of_source(owner).and_then(|nesting| find(&one, owner)?.into_source(nesting).map(Some)),
            };
            match opened {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(error) if block > 0 && matches!(error.kind(), ErrorKind::FileNotFound | ErrorKind::NotFound) => {
                    break;
                }
                Err(error) => return Err(blame(&one, error)),
            }
            if let Region::Regular(axes) = &mut one.to {
                axes[axis] = Spacing {
                    start: spacing.stride.saturating_mul(block).saturating_add(spacing.start),
                    count: 1,
                    ..spacing
                };
            }
            resolved.push((one, 0));
        }
    }

    for (mapping, unlimited) in &resolved {
        for (axis, (_, reach)) in reaches.iter_mut().enumerate().filter(|(_, (is_unlimited, _))| *is_unlimited) {
            *reach = end_along(&mapping.to, axis, *unlimited).unwrap_or(space.shape[axis]).max(*reach);
        }
    }
    for (extent, (is_unlimited, reach)) in space.shape.iter_mut().zip(reaches) {
        *extent = if is_unlimited { reach } else { *extent };
    }
    ensure!(element_count(&space.shape).is_some(), Corrupt, "the mappings reach beyond 2^63 elements");
    let index = |(mapping, unlimited): (Mapping, u64)| {
        let target =
            RegionIndex::new(&mapping.to, &space.shape, unlimited, &meter).map_err(|error| blame(&mapping, error))?;
        Ok(VirtualSource { mapping, unlimited, target })
    };
    resolved.into_iter().map(index).collect()
}

/// One past the highest index that a region takes along `axis`, unless that depends on the shape.
fn end_along(region: &Region, axis: usize, unlimited: u64) -> Option<u64> {
    match region {
        Region::Regular(axes) => axes.get(axis).map(|axis| axis.end_of(axis.taken(unlimited))),
        Region::Blocks(blocks) => blocks.iter().filter_map(|block| Some(block.get(axis)?.end)).max(),
        Region::None => Some(0),
        _ => None,
    }
}
