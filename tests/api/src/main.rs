//! Holds the crates' public API to its listing: `h5matrix-api [--grow] LISTING RUSTDOC_JSON...`.
//!
//! Nothing that is listed may go or change. What is new must be listed, which `--grow` does.

use std::collections::BTreeSet;
use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1).peekable();
    let grows = arguments.next_if_eq("--grow").is_some();
    let listing = &arguments.next().ok_or("name the listing and the JSON of each crate")?;
    let mut present = BTreeSet::new();
    for json in arguments {
        // Which of those exist depends on the compiler. The tests hold `Send` and `Sync`.
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).omit_auto_trait_impls(true);
        present.extend(api.build()?.items().map(|item| as_users_write_it(item.to_string())));
    }
    let listed = BTreeSet::from_iter(fs::read_to_string(listing)?.lines().map(String::from));

    let gone = listed.difference(&present).inspect(|item| println!("gone: {item}")).count();
    let new = present.difference(&listed).inspect(|item| println!("new: {item}")).count();
    match (gone, new) {
        (1.., _) => Err("the released API can only grow".into()),
        (0, 1..) if !grows => Err("list what is new with `./gradlew rustApi -Pgrow`".into()),
        (0, 1..) => Ok(fs::write(listing, String::from_iter(present.into_iter().map(|item| item + "\n")))?),
        (0, 0) => Ok(()),
    }
}

/// Rustdoc names another crate's type by the private module that defines it, which must stay free to move.
fn as_users_write_it(item: String) -> String {
    if !item.contains("h5matrix_remote") {
        return item;
    }
    let mut parts = item.split("h5matrix::");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        text + "h5matrix::" + part.trim_start_matches(|c: char| c.is_lowercase() || "_:".contains(c))
    })
}
