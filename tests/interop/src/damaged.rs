//! A quick seeded pass of changed bytes and truncations over the fuzz targets' first inputs, and over what they found.

use std::fs;
use std::path::Path;

use h5matrix::{ErrorKind, File, Result, WriteOptions, Writer};
use rayon::prelude::*;

use crate::libhdf5::Libhdf5;
use crate::random::Random;

/// Each with its count of damaged copies of an input.
const TARGETS: [(&str, u64); 8] = [
    ("file", 12),
    ("change", 3),
    ("recovery", 3),
    ("filter", 100),
    ("deflate", 2),
    ("sparse", 25),
    ("packed", 10),
    ("import", 20),
];

fn inputs(folder: &Path) -> Vec<Vec<u8>> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
}

fn damaged(whole: &[u8], seed: u64) -> Vec<u8> {
    // Zeros are mostly padding, so changes go near the bytes that are not.
    let used: Vec<_> = (0..whole.len().min(40_000)).filter(|&at| whole[at] != 0).collect();
    let (mut bytes, mut random) = (whole.to_vec(), Random::new(seed));
    for _ in 0..random.between(1, 6) {
        let at = (random.one_of(&used) + random.between(0, 7)).min(bytes.len() - 1);
        let anything = random.between(0, 255) as u8;
        bytes[at] = random.one_of(&[0, 1, 0x7F, 0x80, 0xFF, anything, bytes[at].wrapping_add(1)]);
    }
    if random.chance(0.1) {
        bytes.truncate(random.between(0, whole.len()));
    }
    bytes
}

#[test]
fn no_damage_ends_in_a_panic_or_a_wrong_value() {
    let seeds = Libhdf5::written_by("seeds.py");
    for (name, rounds) in TARGETS {
        let (target, inputs) = (h5matrix_fuzz::target(name, seeds.folder()), inputs(&seeds.path(name)));
        let sound = inputs.par_iter().filter(|input| target(input)).count();
        assert!(sound > inputs.len() / 3, "only {sound} of {} inputs of {name} are sound", inputs.len());
        let is_noticed = |(input, round): &(&Vec<u8>, u64)| !target(&damaged(input, round + input.len() as u64));
        let cases = Vec::from_iter(inputs.iter().flat_map(|input| (0..rounds).map(move |round| (input, round))));
        let noticed = cases.par_iter().filter(|case| is_noticed(case)).count();
        // Nearly any input of these is sound.
        let is_always_sound = matches!(name, "packed" | "deflate");
        assert!(is_always_sound || noticed > cases.len() / 10, "the damage hardly reached anything in {name}");
    }
}

/// Writes a file, damages it, and tries to change it. Gives the outcome, and the file as it is then.
fn change_damaged(
    write: impl FnOnce(&mut Writer) -> Result<()>,
    damage: impl FnOnce(&mut [u8]),
    change: impl FnOnce(&mut Writer) -> Result<()>,
) -> (Result<()>, File) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged.h5");
    let mut out = Writer::create(&path).unwrap();
    write(&mut out).and_then(|()| out.commit_without_sync()).unwrap();
    let mut before = fs::read(&path).unwrap();
    damage(&mut before);
    fs::write(&path, &before).unwrap();
    let outcome = Writer::open(&path).and_then(|mut out| change(&mut out).and_then(|()| out.commit_without_sync()));
    let after = fs::read(&path).unwrap();
    assert!(outcome.is_ok() || after == before);
    (outcome, File::from_bytes("damaged.h5", after).unwrap())
}

fn places_of(bytes: &[u8], pattern: &[u8]) -> Vec<usize> {
    (0..bytes.len()).filter(|&at| bytes[at..].starts_with(pattern)).collect()
}

fn put(bytes: &mut [u8], at: usize, number: u64) {
    bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
}

#[test]
fn a_wrong_key_is_not_carried_up_the_index_where_it_would_hide_other_chunks() {
    let write = |out: &mut Writer| out.write("/x", &[7u8; 100], &WriteOptions::default().chunks(&[1]));
    // The first key of the second leaf, and then a later one.
    for key in [0, 5] {
        let damage = |bytes: &mut [u8]| put(bytes, places_of(bytes, b"TREE\x01\x00")[1] + 32 + 32 * key, 3);
        let (outcome, file) = change_damaged(write, damage, |out| out.update("/x")?.write(&[99], &[8u8]));
        assert!(outcome.unwrap_err().to_string().ends_with("its keys are out of order"));
        assert_eq!(file.matrix("/x").unwrap().slice(20..21, ..).unwrap().read::<u8>().unwrap()[[0, 0]], 7);
    }
}

#[test]
fn a_node_is_not_split_through_a_wrong_pointer_to_it() {
    let write = |out: &mut Writer| out.write("/x", &[7u8; 100], &WriteOptions::default().chunks(&[1]));
    // The root's first child becomes its second.
    let damage = |bytes: &mut [u8]| {
        let root = places_of(bytes, b"TREE\x01\x01")[0];
        bytes.copy_within(root + 80..root + 88, root + 48);
    };
    let (outcome, file) = change_damaged(write, damage, |out| out.update("/x")?.write(&[0], &[8u8; 40]));
    assert_eq!(file.matrix("/x").unwrap().slice(99..100, ..).unwrap().read::<u8>().unwrap()[[0, 0]], 7);
    assert!(outcome.unwrap_err().to_string().ends_with("it has a child twice"));
}

#[test]
fn a_heap_of_the_greatest_length_takes_no_names() {
    let damage = |bytes: &mut [u8]| put(bytes, places_of(bytes, b"HEAP")[0] + 8, u64::MAX);
    let (outcome, _) = change_damaged(|out| out.soft_link("/a", "/b"), damage, |out| out.group("/c"));
    assert!(outcome.unwrap_err().to_string().contains("local heap"));
}

#[test]
fn a_wrong_name_does_not_become_the_key_that_hides_other_members() {
    let write = |out: &mut Writer| (10..26).try_for_each(|number| out.group(&format!("/m{number}")));
    // The last entry of the first node gets the empty name, and then the last name of all.
    for name in [0, 8 * 16] {
        let damage = |bytes: &mut [u8]| put(bytes, places_of(bytes, b"SNOD")[0] + 8 + 7 * 40, name);
        let (outcome, file) = change_damaged(write, damage, |out| out.group("/a"));
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Corrupt);
        file.group("/m11").and(file.group("/m20")).unwrap();
    }
}

#[test]
fn a_member_that_a_wrong_key_hides_does_not_get_a_namesake() {
    let write = |out: &mut Writer| (100..400).try_for_each(|number| out.group(&format!("/m{number}")));
    // The first key in a leaf of the tree, and then that in its root, is made too low and too high.
    for (node, last) in [(b"TREE\x00\x00", 107), (b"TREE\x00\x01", 355)] {
        for (key, hidden) in [(last - 3, last), (last + 3, last + 1)] {
            let damage = |bytes: &mut [u8]| {
                let is_of_root = |&at: &usize| bytes[at + 6] > 1;
                put(bytes, places_of(bytes, node).into_iter().find(is_of_root).unwrap() + 40, 8 * (key - 99));
            };
            let (outcome, file) = change_damaged(write, damage, |out| out.group(&format!("/m{hidden}/new")));
            assert!(outcome.unwrap_err().to_string().ends_with("are out of order"));
            assert_eq!(file.root().links().unwrap().len(), 300);
        }
    }
}

#[test]
fn a_wrong_key_of_a_group_is_not_carried_up_the_tree() {
    let write = |out: &mut Writer| (100..400).try_for_each(|number| out.group(&format!("/m{number}")));
    // The last key of the first full leaf becomes the empty name. No search looks at it there.
    let damage = |bytes: &mut [u8]| put(bytes, places_of(bytes, b"TREE\x00\x00\x20")[0] + 24 + 32 * 16, 0);
    let (outcome, file) = change_damaged(write, damage, |out| out.delete("/m100"));
    assert!(outcome.unwrap_err().to_string().ends_with("its keys are out of order"));
    file.group("/m200").unwrap();
}

#[test]
fn elements_with_a_wrong_address_are_not_written_over_the_superblock_or_the_root() {
    let growing = WriteOptions::default().chunks(&[16]).max_shape(&[None]);
    let elements_at = |bytes: &[u8]| places_of(bytes, &[7; 12])[0] as u64;
    for (options, extends) in [(&growing, true), (&WriteOptions::default(), false)] {
        for hits_root in [false, true] {
            let damage = |bytes: &mut [u8]| {
                let root = u64::from_le_bytes(*bytes[64..].first_chunk().unwrap());
                // The first child of the index, or the address in the layout message.
                let address = match extends {
                    true => places_of(bytes, b"TREE\x01")[0] + 48,
                    false => places_of(bytes, &[[3, 1].as_slice(), &elements_at(bytes).to_le_bytes()].concat())[0] + 2,
                };
                put(bytes, address, if hits_root { root } else { 0 });
            };
            let change = |out: &mut Writer| match extends {
                true => out.extend("/x")?.append(&[8u8]),
                false => out.update("/x")?.write(&[0], &[8u8]),
            };
            let (outcome, file) = change_damaged(|out| out.write("/x", &[7u8; 12], options), damage, change);
            assert!(outcome.unwrap_err().to_string().contains("overlaps the header"));
            file.dataset("/x").unwrap();
        }
    }
}

#[test]
fn a_free_block_that_covers_names_is_not_used() {
    let write = |out: &mut Writer| ["/a", "/b"].iter().try_for_each(|path| out.soft_link(path, "/a long target"));
    // The first link's target becomes a free block, which reaches to the end of the second's.
    let damage = |bytes: &mut [u8]| {
        let (heap, names) = (places_of(bytes, b"HEAP")[0], places_of(bytes, b"/a long target"));
        put(bytes, heap + 16, (names[0] - heap - 32) as u64);
        put(bytes, names[0], 1);
        put(bytes, names[0] + 8, (names[1] + 16 - names[0]) as u64);
    };
    let (outcome, file) = change_damaged(write, damage, |out| out.group("/c"));
    outcome.and(file.group("/c")).unwrap();
    let targets = Vec::from_iter(file.root().links().unwrap().into_iter().map(|link| format!("{link:?}")));
    assert!(targets[1].contains("/a long target"), "{targets:?}");
}

#[test]
fn a_group_whose_count_of_links_is_zero_keeps_what_it_gains_when_it_moves() {
    let damage = |bytes: &mut [u8]| {
        let address = File::from_bytes("whole.h5", bytes.to_vec()).unwrap().object("/g").unwrap().address();
        bytes[address as usize + 4] = 0;
    };
    let change = |out: &mut Writer| out.rename("/g", "/h").and_then(|()| out.group("/h/new"));
    let (outcome, file) = change_damaged(|out| out.group("/g"), damage, change);
    outcome.and(file.group("/h/new")).unwrap();
}

#[test]
fn an_unknown_message_does_not_become_a_known_one_in_a_newer_header() {
    let write = |out: &mut Writer| out.group("/g").and_then(|()| out.attribute("/g", "a note", 1u8));
    // The low byte of this number is that of a continuation.
    let damage = |bytes: &mut [u8]| {
        let kind = places_of(bytes, b"a note")[0] - 16;
        bytes[kind..kind + 2].copy_from_slice(&0x0110u16.to_le_bytes());
    };
    let (outcome, file) = change_damaged(write, damage, |out| out.attribute("/g", "long", vec![0.5; 10_000]));
    outcome.and_then(|()| file.group("/g")?.attribute("long")).unwrap();
}

#[test]
fn columns_that_fit_in_memory_only_one_by_one_are_refused() {
    let write = |out: &mut Writer| {
        out.tiles::<f64>("/frame/x", &[1 << 27], &WriteOptions::default().chunks(&[1 << 20]))?;
        out.attribute("/frame", "_index", "x")?;
        out.attribute("/frame", "column-order", vec!["x"; 10_000])
    };
    let (_, file) = change_damaged(write, |_| {}, |_| Ok(()));
    let error = file.table("/frame").unwrap().read().map(drop).unwrap_err();
    assert!(error.to_string().ends_with(&format!("cannot allocate {} bytes of memory", 10_001u64 << 30)), "{error}");
}
