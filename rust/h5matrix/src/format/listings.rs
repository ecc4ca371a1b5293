//! Foresees which objects of a slow source will be opened, and fetches their headers together.
//!
//! A program that lists a group and opens one of its members tends to open the others, and one that lists a member
//! tends to list the others too. That holds for a walk, a copy and a caller's own loop alike, so none has to say so.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use foldhash::HashSet;

use super::link::Link;
use super::object_header::{ObjectHeader, kind};
use super::{Container, attribute, group, shared_message};
use crate::error::Result;
use crate::storage::mutex::lock;

/// How many listings are remembered, and how many of the groups above each.
const MOST_RECENT: usize = 4;
const DEEPEST: usize = 32;
/// The fewest members that are fetched with the first one.
const FIRST_MEMBERS: usize = 8;
/// The most members of a small group, such as a column with categories.
const FEW_MEMBERS: usize = 4;

/// The latest listings of a file, the last one first.
#[derive(Default)]
pub(super) struct Listings {
    recent: Mutex<VecDeque<Arc<Listing>>>,
    /// How many of their members have been opened. The more there are, the further the file looks ahead.
    opened: AtomicUsize,
}

struct Listing {
    /// The addresses, in the order of the names.
    members: Vec<u64>,
    is_opened: Vec<AtomicBool>,
    /// The positions of the members, in the order of their addresses.
    by_address: Vec<u32>,
    /// The group's own place.
    parent: Option<Place>,
    depth: usize,
    /// Whether this group or one above it has had a member listed.
    descends: AtomicBool,
}

#[derive(Clone)]
struct Place {
    listing: Arc<Listing>,
    position: usize,
}

impl Listing {
    fn position_of(&self, address: u64) -> Option<usize> {
        let at = self.by_address.partition_point(|&position| self.members[position as usize] < address);
        Some(*self.by_address.get(at)? as usize).filter(|&position| self.members[position] == address)
    }
}

impl Place {
    fn above(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.listing.parent.as_ref(), |place| place.listing.parent.as_ref())
    }

    /// This member, and those that a walk would open after it. Members that were passed over come last.
    fn upcoming(&self) -> impl Iterator<Item = u64> {
        let Listing { members, is_opened, .. } = &*self.listing;
        let later = self.above().flat_map(|place| &place.listing.members[place.position + 1..]);
        let passed = members[..self.position].iter().zip(is_opened).filter(|(_, is_opened)| !is_opened.load(Relaxed));
        members[self.position..].iter().chain(later).chain(passed.map(|(address, _)| address)).copied()
    }
}

impl Listings {
    /// The listings of a slow source, unless this is only a rehearsal.
    #[inline]
    pub(super) fn of(file: &Container) -> Option<&Self> {
        file.prefetcher.as_ref().filter(|_| !file.is_rehearsing()).map(|prefetcher| &prefetcher.listings)
    }

    fn place_of(&self, address: u64) -> Option<Place> {
        let recent = lock(&self.recent);
        let mut listings = recent.iter().flat_map(|listing| {
            std::iter::successors(Some(listing), |listing| listing.parent.as_ref().map(|place| &place.listing))
        });
        listings.find_map(|listing| {
            listing.position_of(address).map(|position| Place { listing: listing.clone(), position })
        })
    }

    /// Call this before the header at `address` is read.
    pub(super) fn before_opening(&self, file: &Container, address: u64) {
        if let Some(place) = self.place_of(address)
            && !place.listing.is_opened[place.position].swap(true, Relaxed)
        {
            self.opened.fetch_add(1, Relaxed);
            self.look_ahead(file, &place);
        }
    }

    /// Lists the group at `address` with `list`, and remembers its members.
    pub(super) fn list(
        &self,
        file: &Container,
        address: u64,
        list: impl FnOnce() -> Result<Vec<Link>>,
    ) -> Result<Vec<Link>> {
        let place = self.place_of(address);
        if let Some(place) = &place {
            place.listing.descends.store(true, Relaxed);
            self.look_ahead(file, place);
        }
        let links = list()?;
        let members = Vec::from_iter(links.iter().filter_map(|link| link.target.address()).take(u32::MAX as usize));
        let mut by_address = Vec::from_iter(0..members.len() as u32);
        by_address.sort_by_key(|&position| members[position as usize]);
        let (descends, parent) = (place.is_some().into(), place.filter(|place| place.listing.depth < DEEPEST));
        let depth = parent.as_ref().map_or(0, |place| place.listing.depth + 1);
        let is_opened = members.iter().map(|_| false.into()).collect();
        let mut recent = lock(&self.recent);
        recent.push_front(Arc::new(Listing { members, is_opened, by_address, parent, depth, descends }));
        recent.truncate(MOST_RECENT);
        Ok(links)
    }

    fn look_ahead(&self, file: &Container, place: &Place) {
        let at_once = file.medium.profile.requests_in_flight.max(FIRST_MEMBERS);
        let most = at_once.saturating_mul(self.opened.load(Relaxed).max(1));
        let (descends, mut found) = (place.listing.descends.load(Relaxed), HashSet::default());
        file.look_ahead(place.upcoming().take(most), |&address, more| {
            let header = rehearse_object(file, address)?;
            if descends && group::is_group(&header) {
                let members = group::links(file, &header)?.into_iter().filter_map(|link| link.target.address());
                let room = most.saturating_sub(found.len());
                more.extend(members.filter(|&member| found.insert(member)).take(room));
            }
            Ok(())
        });
    }
}

/// Reads what opening an object and looking at its attributes does.
fn rehearse_object(file: &Container, address: u64) -> Result<ObjectHeader> {
    let header = ObjectHeader::read(file, address)?;
    // These do not depend on each other, so one that misses must not hold up the next.
    let shared = header.messages.iter().filter(|message| message.is_shared() && message.kind != kind::ATTRIBUTE);
    shared.for_each(|message| _ = shared_message::resolve(file, message));
    _ = attribute::rehearse(file, &header);
    Ok(header)
}

/// How much is fetched of the members of a group that a path leads to.
#[derive(Clone, Copy)]
pub(crate) enum Members {
    None,
    /// All, if there are only a few.
    Few,
    All,
}

/// In a step: reads the object to which hard links lead from `start` along `path`.
pub(crate) fn rehearse_path(file: &Container, start: &ObjectHeader, path: &str, members: Members) -> Result<()> {
    let (mut reached, mut names) = (None, path.split('/').filter(|name| !matches!(*name, "" | ".")).peekable());
    while let Some(name) = names.next() {
        let link = group::find(file, reached.as_ref().unwrap_or(start), name.as_bytes())?;
        let Some(address) = link.and_then(|link| link.target.address()) else { return Ok(()) };
        let read = if names.peek().is_some() { ObjectHeader::read } else { rehearse_object };
        reached = Some(read(file, address)?);
    }
    let most = match members {
        Members::None => return Ok(()),
        Members::Few => FEW_MEMBERS,
        Members::All => usize::MAX,
    };
    let links = group::links(file, reached.as_ref().unwrap_or(start))?;
    if links.len() <= most {
        let addresses = links.iter().filter_map(|link| link.target.address());
        file.prefetch(addresses, |&address, _| rehearse_object(file, address).map(drop));
    }
    Ok(())
}
