//! Generates the Rust and the Java side of the JNI boundary from `table.txt`, whose first lines explain its form.
//!
//! This runs only during the build, so a fault in the table is a panic that names it.

mod java;
mod parse;
mod rust;
mod table;

/// A source file to write.
pub struct Source {
    /// The file's path, below a folder that the caller chooses.
    pub path: &'static str,
    /// The file's content.
    pub text: String,
}

const TABLE: &str = include_str!("../table.txt");
const HEADER: &str = "// Generated from rust/boundary/table.txt. Change that file, not this one.\n";

/// The files that `rust/jni` includes.
pub fn rust_sources() -> [Source; 2] {
    let table = parse::table(TABLE);
    [Source { path: "wire.rs", text: rust::wire(&table) }, Source { path: "exports.rs", text: rust::exports(&table) }]
}

/// The files that `java/core` and its tests compile.
pub fn java_sources() -> [Source; 3] {
    let table = parse::table(TABLE);
    [
        Source { path: "main/io/h5matrix/Wire.java", text: java::wire(&table) },
        Source { path: "main/io/h5matrix/Native.java", text: java::native(&table) },
        Source { path: "test/io/h5matrix/Table.java", text: java::listing(&table) },
    ]
}

/// Joins the text that `each` gives for the items.
fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, each: impl FnMut(T) -> String) -> String {
    items.into_iter().map(each).collect::<Vec<_>>().join(separator)
}
