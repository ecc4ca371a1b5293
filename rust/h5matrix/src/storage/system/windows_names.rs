//! Resolves paths as Windows does, but as text, so that this can be tested on any system.
//!
//! On Windows, just looking a path up can send the user's credentials to another host, or open a device. So a name from
//! a file is never passed on as it is. It is taken apart, and put together again behind `\\?\` and the root of an
//! allowed folder. There Windows takes every part literally, so that even `NUL` is an ordinary file.

const SEPARATORS: [char; 2] = ['\\', '/'];
/// As many as Windows follows.
const MOST_LINKS: usize = 63;
/// Each part is looked up, with all that comes before it.
const MOST_PARTS: usize = 1024;

const ELSEWHERE: &str = "it lies on another drive or share than the file's own folder; allow its folder to follow it";
const DEVICE: &str = "it names a device, which is never followed";
const STREAM: &str = "it names an alternate data stream, which is never followed";
const DRIVE_RELATIVE: &str = "it is relative to a drive's current folder, so it is not followed";
const LONG: &str = "it leads through too many folders";
const LOOP: &str = "it leads through too many symbolic links";

/// Where a path starts.
enum Start {
    Folder,
    /// A single separator.
    RootOfFolder,
    /// A drive or a share, as it follows `\\?\`: `C:` or `UNC\host\share`.
    Root(String),
    /// A local disk by its GUID, which is what a folder leads to if a disk is mounted there.
    Volume(String),
    /// A drive without a separator after it.
    CurrentFolderOfDrive,
    Device,
}

fn first_part(path: &str) -> (&str, &str) {
    path.split_once(SEPARATORS).unwrap_or((path, ""))
}

fn is_drive(part: &str) -> bool {
    matches!(part.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

fn is_volume(part: &str) -> bool {
    let guid = part.strip_prefix("Volume{").and_then(|rest| rest.strip_suffix('}'));
    guid.is_some_and(|guid| guid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'))
}

/// Gives the rest of the path too.
fn start_of(path: &str) -> (Start, &str) {
    match path.as_bytes() {
        [b'\\' | b'/', b'\\' | b'/', b'?' | b'.', b'\\' | b'/', ..] | [b'\\', b'?', b'?', b'\\', ..] => {
            match first_part(&path[4..]) {
                (part, rest) if is_drive(part) => (Start::Root(part.into()), rest),
                (part, rest) if is_volume(part) => (Start::Volume(part.into()), rest),
                (part, rest) if part.eq_ignore_ascii_case("UNC") => share_of(rest),
                (_, rest) => (Start::Device, rest),
            }
        }
        [b'\\' | b'/', b'\\' | b'/', ..] => share_of(&path[2..]),
        [b'\\' | b'/', ..] => (Start::RootOfFolder, path),
        [_, b':', b'\\' | b'/', ..] if is_drive(&path[..2]) => (Start::Root(path[..2].into()), &path[2..]),
        [_, b':', ..] if is_drive(&path[..2]) => (Start::CurrentFolderOfDrive, &path[2..]),
        _ => (Start::Folder, path),
    }
}

fn share_of(path: &str) -> (Start, &str) {
    let (host, rest) = first_part(path);
    let (share, rest) = first_part(rest);
    let is_of_files = !["pipe", "mailslot", "IPC$"].iter().any(|name| share.eq_ignore_ascii_case(name));
    (if is_of_files { Start::Root(format!(r"UNC\{host}\{share}")) } else { Start::Device }, rest)
}

/// Whether an absolute path from a caller can be that of a file or a folder.
pub(super) fn is_ordinary(path: &str) -> bool {
    match start_of(path) {
        // Without anything after it, this is the disk itself.
        (Start::Root(_) | Start::Volume(_), "") => !path.ends_with([':', '}']),
        // A shadow copy, for one, is reached through the device of its disk.
        (Start::Device, rest) if path.starts_with(r"\\?\GLOBALROOT\Device\Harddisk") => !rest.contains(':'),
        (Start::Device, _) => false,
        (_, rest) => !rest.contains(':'),
    }
}

/// The path that `name` leads to from the absolute `folder`, or why it must not be looked up. Only the drives and shares
/// of the `allowed` folders are touched. `read_link` gives the target of a symbolic link or a junction, without following
/// it, since that can lie anywhere too.
pub(super) fn resolve(
    folder: &str,
    name: &str,
    allowed: &[impl AsRef<str>],
    read_link: impl Fn(&str) -> Option<String>,
) -> Result<String, &'static str> {
    let (Start::Root(root) | Start::Volume(root), rest) = start_of(folder) else { return Err(DEVICE) };
    let mut path = format!(r"\\?\{root}");
    let mut root_length = path.len();
    path.extend(rest.split(SEPARATORS).filter(|part| !part.is_empty()).flat_map(|part| ["\\", part]));

    // The parts that are still to come, with the next one last.
    let (mut pending, mut target) = (Vec::<String>::new(), name.to_owned());
    for _ in 0..=MOST_LINKS {
        let (start, rest) = start_of(&target);
        let root = match start {
            Start::Folder | Start::RootOfFolder => None,
            Start::Root(ref root) => Some(allowed_root(root, allowed).ok_or(ELSEWHERE)?),
            Start::Volume(ref volume) => Some(volume.clone()),
            Start::CurrentFolderOfDrive => return Err(DRIVE_RELATIVE),
            Start::Device => return Err(DEVICE),
        };
        if let Some(root) = root {
            path = format!(r"\\?\{root}");
            root_length = path.len();
        }
        if matches!(start, Start::RootOfFolder) {
            path.truncate(root_length);
        }
        let (climbs, parts) = normalised(rest)?;
        (0..climbs).for_each(|_| leave_last_part(&mut path, root_length));
        pending.extend(parts.into_iter().rev().map(String::from));
        if pending.len() > MOST_PARTS {
            return Err(LONG);
        }
        target = loop {
            let Some(part) = pending.pop() else {
                // A root needs its separator, or it would be the disk itself.
                return Ok(if path.len() == root_length { path + "\\" } else { path });
            };
            path.extend(["\\", &part]);
            if let Some(link) = read_link(&path) {
                break link;
            }
        };
        leave_last_part(&mut path, root_length);
    }
    Err(LOOP)
}

/// The root in the caller's own spelling. Only ASCII is folded, so that no other host can pass for the same.
fn allowed_root(root: &str, allowed: &[impl AsRef<str>]) -> Option<String> {
    allowed.iter().find_map(|folder| match start_of(folder.as_ref()).0 {
        Start::Root(own) if own.eq_ignore_ascii_case(root) => Some(own),
        _ => None,
    })
}

/// How many folders a relative path goes up, and the parts that follow. Windows takes `..` as text, whatever is a link.
fn normalised(path: &str) -> Result<(usize, Vec<&str>), &'static str> {
    let (mut climbs, mut parts) = (0, Vec::new());
    for part in path.split(SEPARATORS) {
        match part.trim_end_matches(['.', ' ']) {
            _ if part == ".." => climbs += usize::from(parts.pop().is_none()),
            "" => {}
            part if part.contains(':') => return Err(STREAM),
            part => parts.push(part),
        }
    }
    Ok((climbs, parts))
}

fn leave_last_part(path: &mut String, root_length: usize) {
    path.truncate(path.rfind('\\').unwrap_or(0).max(root_length));
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const LINKS: [(&str, &str); 8] = [
        (r"\\?\C:\data\near", r"sub\deep"),
        (r"\\?\C:\data\up", r"..\other"),
        (r"\\?\C:\data\junction", r"\\?\D:\more"),
        (r"\\?\C:\data\mounted", r"\\?\Volume{01-ab}\"),
        (r"\\?\C:\data\far", r"\\elsewhere\share"),
        (r"\\?\C:\data\by way of far", r"far\x"),
        (r"\\?\C:\data\port", r"\\.\COM1"),
        (r"\\?\C:\data\loop", r"loop"),
    ];

    /// Also checks that nothing is looked up beyond the allowed roots, or through a link.
    fn from(folder: &str, name: &str) -> Result<String, &'static str> {
        let touched = RefCell::new(Vec::new());
        let read_link = |path: &str| {
            touched.borrow_mut().push(path.to_owned());
            LINKS.iter().find(|(link, _)| *link == path).map(|(_, target)| (*target).to_owned())
        };
        let resolved = resolve(folder, name, &[r"C:\data", r"\\?\D:\more", r"\\Host\share\data"], read_link);
        for path in touched.into_inner().iter().chain(&resolved) {
            let roots = [r"\\?\C:\", r"\\?\D:\", r"\\?\UNC\Host\share\", r"\\?\Volume{01-ab}\"];
            let rest = roots.iter().find_map(|root| path.strip_prefix(root));
            let rest = rest.unwrap_or_else(|| panic!("{name} touches {path}"));
            assert!(!rest.contains([':', '/']) && !rest.split('\\').any(|part| part == ".."), "{name} touches {path}");
            assert!(!LINKS.iter().any(|(link, _)| path.starts_with(&format!(r"{link}\"))), "{name} touches {path}");
        }
        resolved
    }

    #[test]
    fn names_lead_where_windows_would_take_them() {
        for (name, path) in [
            ("a.h5", r"C:\data\a.h5"),
            (r"./sub//.\a.h5. ", r"C:\data\sub\a.h5"),
            (r"..\..\..\a.h5", r"C:\a.h5"),
            (r".. \a.h5", r"C:\data\a.h5"),
            ("/home/a.h5", r"C:\home\a.h5"),
            (r"c:/Data/a.h5", r"C:\Data\a.h5"),
            (r"d:\more\é.h5", r"D:\more\é.h5"),
            (r"\\?\C:\data\a.h5", r"C:\data\a.h5"),
            (r"\??\C:\data\a.h5", r"C:\data\a.h5"),
            (r"\\.\C:", r"C:\"),
            (r"\\.\C:\..\UNC\elsewhere\share\a.h5", r"C:\UNC\elsewhere\share\a.h5"),
            (r"//HOST/SHARE/a.h5", r"UNC\Host\share\a.h5"),
            (r"\\?\unc\host\share\..\..\other\a.h5", r"UNC\Host\share\other\a.h5"),
            ("NUL", r"C:\data\NUL"),
            ("aux.h5", r"C:\data\aux.h5"),
            (r"near\a.h5", r"C:\data\sub\deep\a.h5"),
            (r"up\a.h5", r"C:\other\a.h5"),
            (r"junction\a.h5", r"D:\more\a.h5"),
            (r"mounted\a.h5", r"Volume{01-ab}\a.h5"),
            (r"far\..\a.h5", r"C:\data\a.h5"),
        ] {
            assert_eq!(from(r"C:\data", name), Ok(format!(r"\\?\{path}")), "{name}");
        }
        for folder in [r"\\Host\share\data", r"\\?\UNC\Host\share\data\"] {
            assert_eq!(from(folder, r"..\..\a.h5").unwrap(), r"\\?\UNC\Host\share\a.h5");
            assert_eq!(from(folder, r"\a.h5").unwrap(), r"\\?\UNC\Host\share\a.h5");
        }
    }

    #[test]
    fn other_hosts_and_devices_are_refused_untouched() {
        let elsewhere = [
            r"E:\a.h5",
            r"\\elsewhere\share\a.h5",
            r"//elsewhere/share/a.h5",
            r"\/elsewhere\share\a.h5",
            r"\\host\other\a.h5",
            r"\\host@SSL\share\a.h5",
            r"\\hoſt\share\a.h5",
            r"\\?\UNC\elsewhere\share\a.h5",
            r"//./unc/elsewhere/share/a.h5",
            r"\??\UNC\elsewhere\share\a.h5",
            r"\\",
            r"far\a.h5",
            r"by way of far",
        ];
        let devices =
            [r"\\.\pipe\x", r"\\host\pipe\x", r"\\.\PhysicalDrive0", r"\\?\GLOBALROOT\Device\Mup\host\x", "port"];
        for (names, refusal) in [
            (&elsewhere[..], ELSEWHERE),
            (&devices, DEVICE),
            (&["ab.h5:stream", r"sub::$INDEX_ALLOCATION\a.h5", r"C:\data\a.h5::$DATA", "CON:"], STREAM),
            (&["C:a.h5", "C:", r"e:..\a.h5"], DRIVE_RELATIVE),
            (&["loop"], LOOP),
            (&[&*"a/".repeat(MOST_PARTS + 1)], LONG),
        ] {
            names.iter().for_each(|name| assert_eq!(from(r"C:\data", name), Err(refusal), "{name}"));
        }
    }

    #[test]
    fn no_short_name_escapes() {
        let pieces = ["\\", "/", "?", ".", "..", "C:", "UNC", "é", "far", " "];
        let longer = |names: Vec<String>| {
            Vec::from_iter(names.iter().flat_map(|name| pieces.iter().map(move |piece| format!("{name}{piece}"))))
        };
        let names = (0..4).fold(vec![String::new()], |names, _| longer(names));
        let followed = names.iter().filter(|name| from(r"C:\data", &format!(r"{name}\host\share\x")).is_ok());
        assert!((1..names.len()).contains(&followed.count()));
    }

    #[test]
    fn a_caller_s_devices_and_streams_are_no_files() {
        let shadow = r"\\?\GLOBALROOT\Device\HarddiskVolumeShadowCopy1\a.h5";
        for path in [r"C:\", r"C:\a.h5", r"\\.\C:\a.h5", r"\\?\UNC\host\share\a.h5", r"\\host\share", shadow] {
            assert!(is_ordinary(path), "{path}");
        }
        for path in [r"\\.\NUL", r"\\.\pipe\x", r"\\host\PIPE\x", r"\\.\C:", r"\\?\Volume{01}", r"C:\a.h5:stream"] {
            assert!(!is_ordinary(path), "{path}");
        }
    }
}
