//! The calls on files and paths that Unix and Windows do not share. Both halves offer the same functions.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod own;
#[cfg(any(windows, test))]
mod windows_names;

use std::time::Duration;

pub(crate) use own::{copy_all, is_regular, preallocate, read_exact_at, resolve_stored_name};
pub(super) use own::{
    copy_permissions, file_id, free_bytes, is_held_in_place, is_in_use, is_named, length, names_a_device,
    open_for_reading, rename_to_new, set_length, sync_folder, sync_renamed, violation, write_all_at,
};
pub use own::{is_same_file, path_from_bytes};

/// How long a call is tried again while its file is in use. A virus scanner opens each new file for a moment.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
pub(super) const PAUSE: Duration = Duration::from_millis(10);
