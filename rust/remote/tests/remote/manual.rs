//! Runs the manual's example, which needs a server.

use crate::FILE;
use crate::server::{Reply, Server};

#[rustfmt::skip]
#[allow(unused_variables, reason = "an example shows how to get a value, not what to do with it")]
fn example(url: &str, token: &str) -> h5matrix::Result<()> {
use h5matrix_remote::RemoteOptions;

let file = h5matrix_remote::open(url)?;
let rows = file.matrix("/X")?.slice(0..100, ..)?.read::<f64>()?;

let remote = RemoteOptions::default().header("Authorization", format!("Bearer {token}")).retries(2);
let file = h5matrix_remote::open_with(url, &remote, &h5matrix::OpenOptions::default())?;
Ok(())
}

#[test]
fn the_example_is_the_manuals_and_runs() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/remote.md")).unwrap();
    let mut examples = page.split("```").filter_map(|block| block.strip_prefix("rust\n"));
    assert!(include_str!("manual.rs").contains(examples.find(|code| code.contains("h5matrix_remote")).unwrap()));

    let server = Server::start(|request| Reply::part(request, &FILE));
    example(&format!("{}/x.h5", server.url), "t0ken").unwrap();
    assert_eq!(server.requests().pop().unwrap().header("authorization"), Some("Bearer t0ken"));
}
