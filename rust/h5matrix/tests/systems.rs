//! What depends on the operating system: locks, replacing files, and paths. The standard library's locks stand in for
//! libhdf5's, since they are the same calls on Unix and on Windows.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use h5matrix::internal::is_same_file;
use h5matrix::ndarray::{Array2, s};
use h5matrix::{ErrorKind, File, RepackOptions, Result, WriteOptions, Writer, repack};
use tempfile::{TempDir, tempdir};

fn with_value(mut writer: Writer, value: u8) -> Writer {
    writer.write("/x", &[value], &WriteOptions::default().replace()).unwrap();
    writer
}

fn write(path: &Path, value: u8) -> Result<()> {
    with_value(Writer::create(path)?, value).commit()
}

fn value_in(file: &File) -> Result<u8> {
    Ok(file.matrix("/x")?.read::<u8>()?[[0, 0]])
}

fn value_at(path: &Path) -> Result<u8> {
    value_in(&File::open(path)?)
}

/// A file with the value 1, alone in its folder.
fn prepare() -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("file.h5");
    write(&path, 1).unwrap();
    (folder, path)
}

/// A file in `folder` whose `/x` is that of the file called `name`.
fn linking_to(folder: &Path, name: &str) -> PathBuf {
    let path = folder.join("link.h5");
    let mut writer = Writer::create(&path).unwrap();
    writer.external_link("/x", name, "/x").and_then(|()| writer.commit_without_sync()).unwrap();
    path
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, cause: &str) {
    let error = outcome.err().expect("a failure");
    assert!(error.kind() == kind && error.reason().contains(cause), "{:?}: {error}", error.kind());
}

#[test]
fn a_writer_keeps_out_other_writers_and_none_of_our_readers() {
    let (_folder, path) = prepare();
    let (before, libhdf5) = (File::open(&path).unwrap(), fs::File::open(&path).unwrap());
    let mut writer = with_value(Writer::open(&path).unwrap(), 2);
    writer.checkpoint().unwrap();
    for other in [Writer::open(&path), Writer::append(&path)] {
        assert_fails(other, ErrorKind::Locked, "another writer");
    }
    // macOS has only the lock that the writer shares with readers.
    if !cfg!(target_os = "macos") {
        assert_fails(Writer::create(&path), ErrorKind::Locked, "another writer");
    }
    assert_eq!((value_in(&before).unwrap(), value_at(&path).unwrap()), (1, 2));
    assert!(libhdf5.try_lock().is_err());
    assert_eq!(libhdf5.try_lock_shared().is_ok(), cfg!(unix));
    drop(writer);
    libhdf5.try_lock().unwrap();
}

#[test]
fn libhdf5_s_locks_keep_a_writer_out() {
    let (_folder, path) = prepare();
    let libhdf5 = fs::File::open(&path).unwrap();
    libhdf5.try_lock_shared().unwrap();
    assert_fails(Writer::append(&path), ErrorKind::Locked, "libhdf5");
    assert_eq!(value_at(&path).unwrap(), 1);

    // A file of its own, since Windows may take a moment to release the lock of one that is closed.
    let (_folder, path) = prepare();
    let libhdf5 = fs::File::open(&path).unwrap();
    libhdf5.try_lock().unwrap();
    for writer in [Writer::open(&path), Writer::create(&path)] {
        assert_fails(writer, ErrorKind::Locked, "the file is locked");
    }
    // Only Windows enforces the lock on those who do not ask for it, and Wine does not.
    match fs::read(&path) {
        Ok(_) => assert_eq!(value_at(&path).unwrap(), 1),
        Err(_) => assert_fails(value_at(&path), ErrorKind::Locked, "libhdf5"),
    }
}

#[test]
fn a_file_that_is_being_replaced_takes_no_writer() {
    let (_folder, path) = prepare();
    let writer = with_value(Writer::create(&path).unwrap(), 2);
    assert_fails(Writer::open(&path), ErrorKind::Locked, "another writer");
    writer.commit().unwrap();
    assert_eq!(value_at(&path).unwrap(), 2);
}

#[test]
fn a_writer_goes_on_with_the_file_that_it_has_renamed() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("file.h5");
    let mut writer = Writer::open(&path).unwrap();
    for value in 1..4 {
        writer = with_value(writer, value);
        writer.checkpoint().unwrap();
        assert_eq!(value_at(&path).unwrap(), value);
    }
}

#[test]
fn a_new_file_does_not_replace_one_that_was_made_meanwhile() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("file.h5");
    let late = with_value(Writer::open(&path).unwrap(), 2);
    write(&path, 1).unwrap();
    assert_fails(late.commit(), ErrorKind::Locked, "meanwhile");
    assert_eq!((value_at(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (1, 1));
}

#[test]
fn an_open_file_is_replaced_where_the_system_can_and_else_stays() {
    let (folder, path) = prepare();
    let (mut file, twin) = (File::open(&path).unwrap(), folder.path().join("twin"));
    fs::copy(&path, &twin).unwrap();
    let can_replace = fs::rename(&twin, &path).is_ok();
    let _ = fs::remove_file(&twin);
    file.refresh().unwrap();

    match can_replace {
        true => write(&path, 2).unwrap(),
        false => assert_fails(write(&path, 2), ErrorKind::Locked, "cannot be replaced while it is open"),
    }
    assert_eq!((value_in(&file).unwrap(), fs::read_dir(&folder).unwrap().count()), (1, 1));
    file.refresh().unwrap();
    assert_eq!(value_in(&file).unwrap(), if can_replace { 2 } else { 1 });
}

#[test]
fn a_file_is_known_by_any_of_its_names() {
    let (folder, path) = prepare();
    let [link, copy, missing] = ["link", "copy", "missing"].map(|name| folder.path().join(name));
    fs::hard_link(&path, &link).and_then(|()| fs::copy(&path, &copy)).unwrap();
    assert_eq!([&path, &link, &copy, &missing].map(|other| is_same_file(&path, other)), [true, true, false, false]);
    assert!(!is_same_file(&missing, &missing));
}

#[test]
fn threads_that_share_a_file_each_get_their_own_bytes() {
    let (_folder, path) = prepare();
    let values = Array2::from_shape_fn((400, 1024), |(row, col)| (row * 1024 + col) as u32);
    let mut writer = Writer::create(&path).unwrap();
    writer.write("/x", &values, &WriteOptions::default()).and_then(|()| writer.commit_without_sync()).unwrap();
    let (matrix, values) = (&File::open(&path).unwrap().matrix("/x").unwrap(), &values);
    thread::scope(|scope| {
        for first in 0..4 {
            scope.spawn(move || {
                for row in (first..380).step_by(4) {
                    let read = matrix.slice(row as u64..row as u64 + 20, ..).unwrap().read::<u32>().unwrap();
                    assert!(read == values.slice(s![row..row + 20, ..]), "row {row}");
                }
            });
        }
    });
}

#[test]
fn paths_may_be_long_and_in_any_script() {
    let top = tempdir().unwrap();
    let folder = (0..4).fold(top.path().to_owned(), |path, _| path.join("длинный-".to_owned() + &"x".repeat(70)));
    fs::create_dir_all(&folder).unwrap();
    let (path, repacked) = (folder.join("数据.h5"), folder.join("repacked.h5"));
    with_value(Writer::open(&path).unwrap(), 1).commit().unwrap();
    write(&path, 2).unwrap();
    with_value(Writer::append(&path).unwrap(), 3).commit().unwrap();
    repack(&File::open(&path).unwrap(), &repacked, &RepackOptions::default()).unwrap();
    assert_eq!(value_at(&repacked).unwrap(), 3);
    for name in ["数据.h5", path.to_str().unwrap()] {
        let linked = value_at(&linking_to(&folder, name));
        // Wine 8 cannot tell the real path if it is this long, and without that no name is followed.
        match path.canonicalize() {
            Ok(_) => assert_eq!(linked.unwrap(), 3, "{name}"),
            Err(_) => assert_fails(linked, ErrorKind::FileNotFound, "can be reached"),
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::ffi::c_void;
    use std::io;
    use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
    use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
    use std::process::Command;
    use std::ptr::null;
    use std::time::Duration;

    use h5matrix::internal::append_observed;
    use h5matrix::{Error, OpenOptions};
    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{
        DELETE, FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_OFFLINE, FILE_SHARE_READ, FILE_SHARE_WRITE,
    };

    use super::*;

    #[test]
    fn violations_of_locks_and_of_sharing_are_locked() {
        let (_folder, path) = prepare();
        let _unshared = fs::File::options().read(true).share_mode(0).open(&path).unwrap();
        assert_fails(File::open(&path), ErrorKind::Locked, "does not share it");
        assert_fails(Writer::open(&path), ErrorKind::Locked, "does not share it");
        assert_eq!(Error::from(io::Error::from_raw_os_error(ERROR_LOCK_VIOLATION as i32)).kind(), ErrorKind::Locked);
    }

    #[test]
    fn a_replacement_can_be_tried_again_once_a_c_program_has_closed_the_file() {
        let (_folder, path) = prepare();
        let held = fs::File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).open(&path).unwrap();
        let mut writer = with_value(Writer::create(&path).unwrap(), 2);
        writer.set_lock_timeout(Duration::ZERO);
        assert_fails(writer.checkpoint(), ErrorKind::Locked, "not closed within");
        assert_eq!(value_at(&path).unwrap(), 1);
        drop(held);
        writer.set_lock_timeout(Duration::from_secs(60));
        writer.commit().unwrap();
        assert_eq!(value_at(&path).unwrap(), 2);
    }

    #[test]
    fn a_read_only_file_is_not_replaced() {
        let (folder, path) = prepare();
        let writable = fs::metadata(&path).unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        fs::set_permissions(&path, read_only).unwrap();
        assert_fails(write(&path, 2), ErrorKind::Io, "read-only");
        assert_eq!((value_at(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (1, 1));
        fs::set_permissions(&path, writable).unwrap();
    }

    #[test]
    fn a_file_that_may_not_be_deleted_is_refused_at_the_start() {
        let (folder, path) = prepare();
        let icacls = |path: &Path, change: [&str; 2]| Command::new("icacls").arg(path).args(change).output().unwrap();
        icacls(&path, ["/deny", "*S-1-1-0:(DE)"]);
        icacls(folder.path(), ["/deny", "*S-1-1-0:(DC)"]);
        // Wine's icacls does nothing.
        match fs::File::options().access_mode(DELETE).open(&path).map(drop) {
            Ok(()) => write(&path, 2).unwrap(),
            Err(_) => assert_fails(Writer::create(&path), ErrorKind::Io, "no permission to delete"),
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        for path in [&*path, folder.path()] {
            icacls(path, ["/remove:d", "*S-1-1-0"]);
        }
    }

    #[test]
    fn a_replaced_file_stays_hidden_and_is_no_longer_offline() {
        let folder = tempdir().unwrap();
        let (path, both) = (folder.path().join("file.h5"), FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_OFFLINE);
        fs::File::options().write(true).create_new(true).attributes(both).open(&path).unwrap();
        let attributes = || fs::metadata(&path).unwrap().file_attributes();
        let before = attributes();
        write(&path, 1).unwrap();
        assert_eq!(attributes() & both, before & FILE_ATTRIBUTE_HIDDEN);
    }

    /// Maps all bytes that the file has now.
    fn mapping_of(path: &Path) -> OwnedHandle {
        const PAGE_READONLY: u32 = 2;
        unsafe extern "system" {
            fn CreateFileMappingW(_: RawHandle, _: *const c_void, _: u32, _: u32, _: u32, _: *const u16) -> RawHandle;
        }
        let file = fs::File::open(path).unwrap();
        // SAFETY: the handle is open, and both pointers may be null. The result is null, or a handle that nothing owns.
        let mapping = unsafe {
            HandleOrNull::from_raw_handle(CreateFileMappingW(file.as_raw_handle(), null(), PAGE_READONLY, 0, 0, null()))
        };
        mapping.try_into().unwrap()
    }

    #[test]
    fn a_commit_whose_journal_stays_mapped_is_made_and_the_next_writer_ends_it() {
        let (_folder, path) = prepare();
        let (mapped, mut mappings) = (path.clone(), Vec::new());
        let writer = append_observed(&path, move |_| mappings.push(mapping_of(&mapped))).unwrap();
        assert_fails(with_value(writer, 2).commit(), ErrorKind::Locked, "mapped into memory");
        assert_eq!(value_at(&path).unwrap(), 2);
        with_value(Writer::append(&path).unwrap(), 3).commit().unwrap();
        assert_eq!(value_at(&path).unwrap(), 3);
    }

    #[test]
    fn devices_and_streams_are_no_files() {
        let (_folder, path) = prepare();
        for name in ["NUL", "con", r"\\.\NUL", r"\\.\pipe\h5matrix-test", &format!("{}:stream", path.display())] {
            assert_fails(File::open(name), ErrorKind::Io, "not a regular file");
            for writer in [Writer::create(name), Writer::open(name), Writer::append(name)] {
                assert_fails(writer, ErrorKind::Io, "not a regular file");
            }
        }
    }

    #[test]
    fn every_spelling_of_a_name_meets_the_rule_for_other_files() {
        let (top, outside) = prepare();
        let folder = top.path().join("inner folder");
        fs::create_dir(&folder).unwrap();
        write(&folder.join("near.h5"), 2).unwrap();
        let spellings = |path: &Path| {
            let path = path.to_str().unwrap();
            let (verbatim, device) = (format!(r"\\?\{path}"), format!(r"\\.\{path}"));
            [path.into(), path.replace('\\', "/"), path[2..].into(), verbatim, device, format!("{path}. ")]
        };
        let inside = ["NEAR.H5", r".\none\..\near.h5", r"B:\moved\near.h5", "/runs/10:30/near.h5"];
        for name in spellings(&folder.join("near.h5")).into_iter().chain(inside.map(String::from)) {
            assert_eq!(value_at(&linking_to(&folder, &name)).unwrap(), 2, "{name}");
        }

        let mut names = [&spellings(&outside)[..], &[r"..\file.h5".into(), r"..\FILE.H5".into()]].concat();
        // Wine makes no junctions.
        let junction = folder.join("junction");
        Command::new("cmd").args(["/c", "mklink", "/j"]).args([&junction, top.path()]).output().unwrap();
        names.extend(junction.join("file.h5").exists().then(|| r"junction\file.h5".into()));
        for name in names {
            let path = linking_to(&folder, &name);
            assert_fails(value_at(&path), ErrorKind::Forbidden, "outside");
            let allowed = File::open_with(&path, &OpenOptions::default().allow_folder(top.path())).unwrap();
            assert_eq!(value_in(&allowed).unwrap(), 1, "{name}");
        }

        for (name, kind, cause) in [
            (r"B:\far.h5", ErrorKind::Forbidden, "another drive"),
            ("C:near.h5", ErrorKind::Forbidden, "current folder"),
            (r"\\.\NUL", ErrorKind::Forbidden, "device"),
            ("near.h5::$DATA", ErrorKind::Forbidden, "stream"),
            ("NUL", ErrorKind::FileNotFound, "no such file"),
        ] {
            assert_fails(value_at(&linking_to(&folder, name)), kind, cause);
        }
    }
}
