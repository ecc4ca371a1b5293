//! Tells whether two opens reached the same file, without keeping either open.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Stamp, system};
use crate::error::Result;

/// A file in one state. Two are equal if an address means the same object in both.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Local {
        /// A hash of the device and the file's number on it, whose form depends on the system.
        inode: u64,
        stamp: Stamp,
    },
    /// Bytes in memory or with the caller, of which nothing is known beyond this one open.
    Unique(u64),
}

impl Identity {
    pub(super) fn of(file: &fs::File) -> Result<Self> {
        let inode = BuildHasherDefault::<DefaultHasher>::default().hash_one(system::file_id(file)?);
        Ok(Self::Local { inode, stamp: Stamp::of(file)? })
    }

    pub(super) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::Unique(NEXT.fetch_add(1, Relaxed))
    }

    /// What all states of a local file have in common.
    pub(crate) fn inode(self) -> Option<u64> {
        if let Self::Local { inode, .. } = self { Some(inode) } else { None }
    }

    /// Whether both are the same local file, in whichever state. This holds only while both are open.
    pub(crate) fn is_same_file(self, other: Self) -> bool {
        self.inode().is_some() && self.inode() == other.inode()
    }
}
