//! Judges references by what they lead to, since addresses are a matter of storage.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use super::both;
use super::pairs::Pair;
use crate::error::Result;
use crate::format::reference::Reference;
use crate::format::selection::Region;
use crate::object::Object;
use crate::pipeline::parallel::lock;

/// The most blocks that a regular region is spelled out in.
const MOST_BLOCKS: u64 = 1 << 16;

pub(super) struct Targets<'a> {
    /// The two objects that the caller named.
    starts: [&'a Object; 2],
    /// The addresses of the objects that have the same path below those.
    paired: HashSet<[u64; 2]>,
    /// The targets that lie outside both, by their addresses. They have yet to be compared.
    outside: Mutex<BTreeMap<[u64; 2], [Object; 2]>>,
}

impl<'a> Targets<'a> {
    pub(super) fn new(starts: [&'a Object; 2], pairs: &[Pair]) -> Self {
        Self { starts, paired: pairs.iter().map(|pair| pair.addresses).collect(), outside: Mutex::default() }
    }

    pub(super) fn take_outside(&self) -> impl Iterator<Item = [Object; 2]> + use<> {
        std::mem::take(&mut *lock(&self.outside)).into_values()
    }

    /// Describes two references, unless they are equal. Targets outside the named objects, such as a dataset's
    /// dimension scales, may have any path. They are noted, to be compared themselves.
    pub(super) fn tell_apart(
        &self,
        owners: [&Object; 2],
        references: [Option<Reference>; 2],
    ) -> Result<Option<[String; 2]>> {
        if let [Some(a), Some(b)] = &references
            && (&a.file, &a.attribute) == (&b.file, &b.attribute)
            && (a.region == b.region || a.region.as_ref().map(in_blocks) == b.region.as_ref().map(in_blocks))
        {
            let addresses = [a.address, b.address];
            if a.file.is_none() && self.paired.contains(&addresses) {
                return Ok(None);
            }
            let targets = [owners[0].follow(a)?, owners[1].follow(b)?];
            if a.file.is_none() && [0, 1].iter().all(|&side| below(self.starts[side], targets[side].path()).is_none()) {
                lock(&self.outside).insert(addresses, targets);
                return Ok(None);
            }
            if targets[0].path() == targets[1].path() {
                return Ok(None);
            }
        }
        if references.iter().all(Option::is_none) {
            return Ok(None);
        }
        both([0, 1].map(|side| describe(owners[side], references[side].as_ref()))).map(Some)
    }
}

/// The rest of `path`, if it is that of `start` or of something below it.
pub(super) fn below<'p>(start: &Object, path: &'p str) -> Option<&'p str> {
    let rest = path.strip_prefix(start.path().trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// The older formats store a regular region as the list of its blocks.
fn in_blocks(region: &Region) -> Region {
    let Region::Regular(axes) = region else { return region.clone() };
    if axes.iter().fold(1, |blocks: u64, axis| blocks.saturating_mul(axis.count.max(1))) > MOST_BLOCKS {
        return region.clone();
    }
    Region::Blocks(axes.iter().fold(vec![Vec::new()], |blocks, axis| {
        let starts = (0..axis.count).map(|index| axis.start.saturating_add(index.saturating_mul(axis.stride)));
        let ranges = starts.map(|start| start..start.saturating_add(axis.length));
        blocks.iter().flat_map(|block| ranges.clone().map(move |range| [&block[..], &[range]].concat())).collect()
    }))
}

fn describe(owner: &Object, reference: Option<&Reference>) -> Result<String> {
    let Some(reference) = reference else { return Ok("a null reference".into()) };
    let part = match (&reference.region, &reference.attribute) {
        (Some(_), _) => "a region of ".into(),
        (_, Some(name)) => format!("the attribute {name:?} of "),
        _ => String::new(),
    };
    let file = reference.file.as_ref().map_or_else(String::new, |file| format!(" in {file}"));
    Ok(format!("a reference to {part}{}{file}", owner.follow(reference)?.path()))
}
