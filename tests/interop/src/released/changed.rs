//! Files that commits have changed in place. They hold undo records, free space and last chunks without filters.

use std::fs;
use std::path::Path;

use h5matrix::ndarray::{Array2, Axis, Ix0, concatenate, s};
use h5matrix::{File, Result, WriteOptions, Writer};

use super::cells;

const EXTENDED: [&str; 3] = ["plain", "gzip", "csr"];
const UPDATED: [&str; 3] = ["contiguous", "chunked", "gzip"];

pub fn write(folder: &Path) -> Result<()> {
    let (x, plain) = (cells(), WriteOptions::default());
    let chunked = plain.clone().chunks(&[5, 10]);
    let gzip = chunked.clone().shuffle().gzip(4).fletcher32();

    let mut out = Writer::open(folder.join("extended.h5"))?;
    out.stream("plain", None, &[10], &chunked)?.append(x.slice(s![..2, ..]))?;
    out.stream("gzip", None, &[10], &gzip)?.append(x.slice(s![..2, ..]))?;
    out.write("csr", x.slice(s![..2, ..]), &plain.clone().sparse())?;
    for rows in [2..3, 3..11, 11..12] {
        out.checkpoint_without_sync()?;
        EXTENDED.iter().try_for_each(|name| out.extend(name)?.append(x.slice(s![rows.clone(), ..])))?;
    }
    out.commit_without_sync()?;

    let (mut out, mut first) = (Writer::open(folder.join("updated.h5"))?, x.clone());
    first.slice_mut(s![3..11, 2..7]).fill(-1.0);
    UPDATED.iter().zip([&plain, &chunked, &gzip]).try_for_each(|(name, options)| out.write(name, &first, options))?;
    for rows in [3..7, 7..11] {
        out.checkpoint_without_sync()?;
        let (corner, tile) = ([rows.start as u64, 2], x.slice(s![rows, 2..7]));
        UPDATED.iter().try_for_each(|name| out.update(name)?.write(&corner, tile))?;
    }
    out.commit_without_sync()?;

    let mut out = Writer::open(folder.join("moved.h5"))?;
    out.write("old/x", &x, &plain)?;
    out.write("old/gone", &[1, 2], &plain)?;
    out.attribute("old/x", "gone", 1)?;
    out.set_track_order(true);
    out.group("ordered")?;
    for number in 0..10 {
        out.soft_link(&format!("ordered/{number}"), "/new/x")?;
        out.attribute("ordered", &format!("a{number}"), number)?;
    }
    out.checkpoint_without_sync()?;
    out.rename("old/x", "new/x")?;
    out.hard_link("ordered/again", "new/x")?;
    out.delete("old")?;
    out.delete("ordered/3")?;
    out.delete_attribute("new/x", "gone")?;
    out.attribute("ordered", "a4", -4)?;
    out.commit_without_sync()
}

pub fn check(folder: &Path) -> Result<()> {
    let (x, copy) = (cells(), tempfile::tempdir()?);
    let goes_on = |name: &str| fs::copy(folder.join(name), copy.path().join(name)).map(|_| copy.path().join(name));
    let all_are = |path: &Path, names: [&str; 3], expected: &Array2<f64>| {
        let file = File::open(path)?;
        names.iter().try_for_each(|name| file.matrix(name)?.read::<f64>().map(|it| assert_eq!(&it, expected, "{name}")))
    };

    // A later writer takes over the last chunks and the free space.
    all_are(&folder.join("extended.h5"), EXTENDED, &x)?;
    let path = goes_on("extended.h5")?;
    let mut out = Writer::open(&path)?;
    EXTENDED.iter().try_for_each(|name| out.extend(name)?.append(&x))?;
    out.commit_without_sync()?;
    all_are(&path, EXTENDED, &concatenate![Axis(0), x, x])?;

    all_are(&folder.join("updated.h5"), UPDATED, &x)?;
    let (path, doubled) = (goes_on("updated.h5")?, &x * 2.0);
    let mut out = Writer::open(&path)?;
    UPDATED.iter().try_for_each(|name| out.update(name)?.write(&[0, 0], &doubled))?;
    out.commit_without_sync()?;
    all_are(&path, UPDATED, &doubled)?;

    all_are(&folder.join("moved.h5"), ["new/x", "ordered/again", "ordered/9"], &x)?;
    let file = File::open(folder.join("moved.h5"))?;
    let (moved, ordered) = (file.object("new/x")?, file.group("ordered")?);
    assert!(file.object("old").is_err() && file.object("ordered/3").is_err() && moved.attributes()?.is_empty());
    assert_eq!((moved.link_count(), ordered.links()?.len(), ordered.attributes()?.len()), (2, 10, 10));
    assert_eq!(ordered.attribute("a4")?.read::<i32, Ix0>()?[()], -4);
    Ok(())
}
