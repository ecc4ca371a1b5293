//! Files that a kill left after each write of each kind of commit.
//!
//! They differ in a few bytes, so they are kept compressed in `killed.h5`, which has a group for each kind:
//!
//! | dataset | holds |
//! |---|---|
//! | `states`, `lengths` | the bytes of the files, end to end, and the length of each |
//! | `is_made` | for each, whether it has the commit |
//! | `contents` | the [content](content::of) before the commit and after it |

use std::fs;
use std::path::Path;
use std::sync::mpsc;

use h5matrix::internal::append_observed;
use h5matrix::ndarray::{Array1, Array2, Ix1};
use h5matrix::{Column, File, Group, Result, TableBlock, TableFormat, WriteOptions, Writer};

use super::content;

pub const NAME: &str = "killed.h5";
/// Every write but those to the superblock is also observed halfway.
const SUPERBLOCK_BYTES: usize = 96;
/// A commit with more states is sampled.
const MOST_STATES: usize = 120;
/// The pointer blocks of so many objects take more than a page.
const MANY: usize = 150;

type Change = fn(&mut Writer) -> Result<()>;

/// Each kind's name, the commits that prepare its file, and the one that is cut short.
const KINDS: [(&str, &[Change], Change); 13] = [
    ("add", &[groups], |out| out.write("g/new", &[2.5], &plain())),
    ("add_to_several", &[groups], |out| ["new", "g/new", "h/new"].iter().try_for_each(|path| out.group(path))),
    ("move_and_delete", &[groups], |out| {
        out.rename("g/x", "h/moved")?;
        out.hard_link("again", "h/moved")?;
        out.delete("g")
    }),
    ("attributes", &[groups], |out| out.attribute("g/x", "unit", "m").and_then(|()| out.delete_attribute("h", "step"))),
    ("dense_group", &[dense_group], |out| out.rename("g/3", "g/moved").and_then(|()| out.attribute("g", "a4", -4))),
    ("extend", &[|out| log(out, plain())], |out| out.extend("log")?.append(&rows(1, 1))),
    ("extend_gzip", &[|out| log(out, plain().gzip(1))], |out| out.extend("log")?.append(&rows(5, 1))),
    ("extend_csr", &[|out| out.write("log", &rows(2, 0), &plain().sparse())], |out| {
        out.extend("log")?.append(&rows(1, 1))
    }),
    ("extend_frame", &[frame], |out| out.extend_table("frame")?.append(&people("c", 3)?)),
    ("update_chunks", &[|out| log(out, plain().gzip(1))], |out| update(out, "log", 1)),
    ("update_into_free_space", &[|out| log(out, plain()), |out| update(out, "log", 1)], |out| update(out, "log", 2)),
    ("update_contiguous", &[|out| out.write("x", &rows(24, 0), &plain())], |out| {
        out.update("x")?.write(&[2, 0], &rows(20, 1))
    }),
    ("switch_of_several_pages", &[many], |out| {
        (0..MANY).try_for_each(|number| out.attribute(&number.to_string(), "a", 1u8))?;
        out.delete("0")
    }),
];

fn plain() -> WriteOptions {
    WriteOptions::default()
}

fn rows(count: usize, step: u64) -> Array2<u64> {
    Array2::from_shape_fn((count, 32), |(row, col)| 100 * step + (row + col) as u64)
}

fn groups(out: &mut Writer) -> Result<()> {
    out.write("g/x", &[1.5], &plain())?;
    out.group("h")?;
    out.attribute("h", "step", 1)
}

fn dense_group(out: &mut Writer) -> Result<()> {
    out.set_track_order(true);
    (0..10).try_for_each(|number| {
        out.soft_link(&format!("g/{number}"), "/")?;
        out.attribute("g", &format!("a{number}"), number)
    })
}

fn log(out: &mut Writer, options: WriteOptions) -> Result<()> {
    out.stream("log", None, &[32], &options.chunks(&[4, 32]))?.append(&rows(6, 0))
}

fn update(out: &mut Writer, path: &str, step: u64) -> Result<()> {
    out.update(path)?.write(&[1, 0], &rows(2, step))
}

fn people(name: &str, age: u8) -> Result<TableBlock> {
    TableBlock::new([("age", Column::from(vec![age]))])?.with_index("name", vec![name])
}

fn frame(out: &mut Writer) -> Result<()> {
    out.write_table("frame", &people("a", 1)?, TableFormat::AnnData, &plain().max_shape(&[None]).chunks(&[4]))
}

fn many(out: &mut Writer) -> Result<()> {
    (0..MANY).try_for_each(|number| out.write(&number.to_string(), &[number as u8], &plain()))
}

fn content_of(state: &[u8]) -> Result<String> {
    content::of(&File::from_bytes("state", state.to_vec())?)
}

/// The file before the commit, and each different one that a kill can leave.
fn states(earlier: &[Change], change: Change) -> Result<Vec<Vec<u8>>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("file.h5");
    for change in earlier {
        let mut out = Writer::open(&path)?;
        change(&mut out).and_then(|()| out.commit_without_sync())?;
    }
    let (mut states, (sender, receiver)) = (vec![fs::read(&path)?], mpsc::channel());
    let mut out =
        append_observed(&path.clone(), move |length| sender.send((length, fs::read(&path).unwrap())).unwrap())?;
    change(&mut out).and_then(|()| out.commit())?;
    while let Ok((length, state)) = receiver.try_recv() {
        let last = &states[states.len() - 1];
        let is_halfway = length != usize::MAX && state[..SUPERBLOCK_BYTES] == last[..SUPERBLOCK_BYTES];
        // A kill does not tear the write of a page, but it can cut short what is added at the end.
        if !is_halfway || state.len() > last.len() {
            states.push(state);
        }
        if is_halfway {
            states.push(receiver.try_recv().unwrap().1);
        }
    }
    states.dedup();
    Ok(states)
}

pub fn write(folder: &Path) -> Result<()> {
    let (mut out, options) = (Writer::create(folder.join(NAME))?, plain());
    for (name, earlier, change) in KINDS {
        let states = states(earlier, change)?;
        let contents = [content_of(&states[0])?, content_of(&states[states.len() - 1])?];
        assert_ne!(contents[0], contents[1], "{name}");
        let switch = states.partition_point(|state| content_of(state).unwrap() == contents[0]);

        // The steps with few writes lie at the ends and around the switch.
        let stride = if states.len() > MOST_STATES { states.len() / 8 } else { 1 };
        let is_kept = |at: &usize| at.is_multiple_of(stride) || at.abs_diff(switch) < 5 || at + 3 >= states.len();
        let kept = Vec::from_iter((0..states.len()).filter(is_kept));
        let bytes = Array1::from_iter(kept.iter().flat_map(|&at| states[at].iter().copied()));
        let path = |dataset: &str| format!("{name}/{dataset}");
        out.write(&path("states"), &bytes, &plain().chunks(&[bytes.len() as u64]).zstd(9))?;
        out.write(&path("lengths"), &Array1::from_iter(kept.iter().map(|&at| states[at].len() as u32)), &options)?;
        out.write(&path("is_made"), &Array1::from_iter(kept.iter().map(|&at| at >= switch)), &options)?;
        out.write_strings(&path("contents"), contents, &options)?;
    }
    out.commit_without_sync()
}

pub fn check(folder: &Path) -> Result<()> {
    let file = File::open(folder.join(NAME))?;
    let kinds = file.root().links()?;
    assert!(kinds.len() >= 13);
    kinds.iter().try_for_each(|kind| check_kind(&file.group(&kind.name)?))
}

fn check_kind(kind: &Group) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, contents) = (folder.path().join("file.h5"), kind.dataset("contents")?.read_strings()?);
    let (bytes, lengths) = (kind.dataset("states")?.read::<u8, Ix1>()?, kind.dataset("lengths")?.read::<u32, Ix1>()?);
    let mut rest = bytes.as_slice().unwrap();
    for (number, (length, is_made)) in
        lengths.into_iter().zip(kind.dataset("is_made")?.read::<bool, Ix1>()?).enumerate()
    {
        let state = rest.split_off(..length as usize).unwrap();
        let (expected, place) = (&contents[usize::from(is_made)], format!("{}, state {number}", kind.path()));
        assert_eq!(&content_of(state)?, expected, "{place}");

        // This writer recovers the file without waiting for the disk.
        fs::write(&path, state)?;
        append_observed(&path, |_| ())?.abort();
        assert_eq!(&content::of(&File::open(&path)?)?, expected, "{place}, recovered");

        let mut out = append_observed(&path, |_| ())?;
        out.soft_link("~later", "/")?;
        out.commit()?;
        assert_eq!(content::of(&File::open(&path)?)?, format!("{expected}/~later leads to /\n"), "{place}, changed");
    }
    assert!(rest.is_empty());
    Ok(())
}
