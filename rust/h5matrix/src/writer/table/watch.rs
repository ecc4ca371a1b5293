//! Ends the table writers of a frame that is moved, or that loses or gains a column. Their rows would otherwise go to
//! arrays that are no longer its columns, or leave some column short.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use crate::writer::{OpenDataset, ValueWriter, Writer};

/// Where an open frame and its arrays lie.
pub(in crate::writer) struct WatchedFrame {
    path: String,
    arrays: Vec<(String, Weak<OpenDataset>)>,
    /// The table writer owns it, so the watch ends with that.
    is_outdated: Weak<AtomicBool>,
}

impl Writer {
    /// Has `is_outdated` set once the frame at `path` no longer consists of these arrays.
    pub(super) fn watch_frame<'a>(
        &mut self,
        path: &str,
        arrays: impl Iterator<Item = (String, &'a ValueWriter)>,
        is_outdated: &Arc<AtomicBool>,
    ) {
        let arrays = arrays.map(|(path, array)| (path, Arc::downgrade(array.dataset()))).collect();
        self.frames.retain(|frame| frame.is_outdated.strong_count() > 0);
        self.frames.push(WatchedFrame { path: path.into(), arrays, is_outdated: Arc::downgrade(is_outdated) });
    }

    /// Ends the writers of frames whose arrays were deleted, moved or replaced.
    pub(in crate::writer) fn review_frames(&mut self) {
        if !self.tree.has_lost_names() {
            return;
        }
        self.end_frames(|writer, frame| {
            frame.arrays.iter().any(|(path, array)| {
                let found = writer.tree.lookup(path).ok().flatten().and_then(|node| writer.open_dataset(node));
                found.is_none_or(|found| Arc::as_ptr(&found) != array.as_ptr())
            })
        });
    }

    /// Ends the writers of any frame that holds the object at `path`, which has come there as a column.
    pub(in crate::writer) fn end_frames_around(&mut self, path: &str) {
        self.end_frames(|writer, frame| {
            let node = writer.tree.lookup(&frame.path).ok().flatten();
            node.is_none_or(|node| writer.tree.groups_above(path).is_ok_and(|(groups, _)| groups.contains(&node)))
        });
    }

    fn end_frames(&mut self, mut ends: impl FnMut(&mut Self, &WatchedFrame) -> bool) {
        for frame in std::mem::take(&mut self.frames) {
            match frame.is_outdated.upgrade() {
                Some(is_outdated) if ends(self, &frame) => is_outdated.store(true, SeqCst),
                Some(_) => self.frames.push(frame),
                None => {}
            }
        }
    }
}
