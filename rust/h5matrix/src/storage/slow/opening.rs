//! Opens another file of a store, in a way that the caller can give up.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use super::Signal;
use crate::error::Result;
use crate::storage::mutex::lock;
use crate::storage::{Medium, Source};

impl Medium {
    /// As [`Source::open_in_store`]. Where requests overlap, this is one of them, so that the caller only waits.
    pub(crate) fn open_in_store(&self, path: &str) -> Result<Arc<dyn Source>> {
        if !self.profile.overlaps_requests() {
            return Ok(self.source().open_in_store(path)?.into());
        }
        let (source, path) = (Arc::clone(self.source()), path.to_owned());
        let reply = Arc::new((Mutex::new(None), Signal::default()));
        let shared = Arc::clone(&reply);
        let open = move || {
            let opened = catch_unwind(AssertUnwindSafe(move || source.open_in_store(&path)));
            *lock(&shared.0) = Some(opened);
            shared.1.set();
        };
        self.fetcher().queue.push(vec![Box::new(open)], true);
        self.wait_for(&reply.1)?;
        let opened = lock(&reply.0).take().expect("the signal follows the result");
        Ok(opened.unwrap_or_else(|panic| resume_unwind(panic))?.into())
    }
}
