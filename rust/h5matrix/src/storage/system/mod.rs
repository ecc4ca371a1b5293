//! The calls on files and paths that Unix and Windows do not share. Both halves offer the same functions.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod own;
#[cfg(any(windows, test))]
mod windows_names;

pub use own::path_from_bytes;
pub(crate) use own::{copy_all, is_regular, preallocate, read_exact_at, resolve_stored_name};
pub(super) use own::{
    copy_permissions, file_id, free_bytes, is_held_in_place, is_in_use, is_named, length, names_a_device,
    open_for_reading, rename_to_new, sync_folder, sync_renamed, violation, write_all_at,
};
