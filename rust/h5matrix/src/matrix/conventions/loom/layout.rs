//! The layout of a Loom file, which reading and changing share.

/// The main matrix, genes by cells.
pub(crate) const MATRIX: &str = "matrix";
/// The group with other matrices of that shape.
pub(crate) const LAYERS: &str = "layers";
/// The groups whose datasets have a row for each gene, and for each cell.
pub(crate) const ATTRIBUTES: [&str; 2] = ["row_attrs", "col_attrs"];
/// The groups of graphs, each of which is a list of edges. Version 1 has the second pair.
pub(crate) const GRAPHS: [&str; 4] = ["row_graphs", "col_graphs", "row_edges", "col_edges"];
/// The group in which version 3 keeps the attributes of the file.
pub(crate) const GLOBALS: &str = "attrs";

/// What a dataset is in a Loom file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// The main matrix or a layer.
    Layer,
    /// An attribute of this axis.
    Attribute(usize),
}

impl Part {
    /// What the object at `path` is if it lies in a Loom file, with the path that the root of that has then.
    pub(crate) fn candidates(path: &str) -> impl Iterator<Item = (&str, Self)> {
        let (parent, name) = path.rsplit_once('/').unwrap_or_default();
        let (root, group) = parent.rsplit_once('/').unwrap_or_default();
        let axis = ATTRIBUTES.iter().position(|&attributes| attributes == group);
        let within = axis.map(Self::Attribute).or((group == LAYERS).then_some(Self::Layer));
        within.map(|part| (root, part)).into_iter().chain((name == MATRIX).then_some((parent, Self::Layer)))
    }
}
