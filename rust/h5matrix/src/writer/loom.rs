//! Keeps a Loom file loadable: each of its parts has a row or a column for each gene or cell.

use super::Writer;
use super::tree::{Body, ROOT, names};
use crate::error::{Result, ensure};
use crate::format::text;
use crate::matrix::conventions::loom::layout::{ATTRIBUTES, LAYERS, MATRIX, Part};
use crate::object::join;

impl Writer {
    /// The shape of a dataset that is stored, or was given to this writer.
    fn shape_at(&self, node: usize) -> Option<Vec<u64>> {
        match &self.tree.nodes[node].body {
            Body::Open(dataset) => Some(dataset.shape()),
            _ => Some(self.tree.dataspace(node)?.shape),
        }
    }

    /// The genes and cells of the Loom file whose root has this path, if it is one.
    fn loom_shape(&mut self, root: &str) -> Option<[u64; 2]> {
        let follow = |node, name| self.tree.follow(node, name).ok()?;
        let root = names(root).into_iter().try_fold(ROOT, follow)?;
        let [genes, cells, matrix] =
            [ATTRIBUTES[0], ATTRIBUTES[1], MATRIX].map(|name| self.tree.follow(root, name).ok().flatten());
        let has_attributes = self.tree.nodes[genes?].is_group() && self.tree.nodes[cells?].is_group();
        self.shape_at(matrix?).filter(|_| has_attributes)?.try_into().ok()
    }

    /// Whether `path` is a matrix or an attribute of a Loom file.
    pub(super) fn is_in_loom(&mut self, path: &str) -> bool {
        let path = format!("/{}", names(path).join("/"));
        Part::candidates(&path).any(|(root, _)| self.loom_shape(root).is_some())
    }

    pub(super) fn check_growth_in_loom(&mut self, path: &str) -> Result<()> {
        ensure!(
            !self.is_in_loom(path),
            InvalidArgument,
            "the matrices and attributes of a Loom file share their genes and cells, so none can gain rows"
        );
        Ok(())
    }

    /// Refuses to take one of the three names that a Loom file must have.
    pub(super) fn check_loom_keeps(&mut self, path: &str) -> Result<()> {
        let names = names(path);
        let is_needed = names.split_last().is_some_and(|(name, root)| {
            (*name == MATRIX || ATTRIBUTES.contains(name)) && self.loom_shape(&root.join("/")).is_some()
        });
        ensure!(!is_needed, InvalidArgument, "a Loom file cannot do without it; replace it, or delete what it holds");
        Ok(())
    }

    /// Before a commit, warns of the parts that do not fit in each Loom file that has gained some.
    pub(super) fn check_loom(&mut self) {
        let changed = self.tree.nodes.iter().filter(|node| !node.links.is_empty());
        let mut roots = Vec::from_iter(changed.filter_map(|node| {
            let names = names(node.path.as_deref()?);
            match names.split_last() {
                Some((name, root)) if *name == LAYERS || ATTRIBUTES.contains(name) => Some(root.join("/")),
                _ => node.links.contains_key(MATRIX.as_bytes()).then(|| names.join("/")),
            }
        }));
        roots.sort();
        roots.dedup();
        for root in roots {
            let Some(shape @ [genes, cells]) = self.loom_shape(&root) else { continue };
            for (group, first_axes) in
                [(LAYERS, &shape[..]), (ATTRIBUTES[0], &shape[..1]), (ATTRIBUTES[1], &shape[1..])]
            {
                let path = join(&format!("/{root}"), group);
                let Ok(Some(node)) = self.tree.lookup(&path) else { continue };
                for (name, member) in self.tree.members(node).unwrap_or_default() {
                    let fits = |own: Vec<u64>| if group == LAYERS { own == shape } else { own.starts_with(first_axes) };
                    if !self.shape_at(member).is_some_and(fits) {
                        log::warn!(
                            "{}: {}: it is no dataset that fits {genes} genes and {cells} cells, so loompy will not \
                             load the file",
                            self.shared.name,
                            join(&path, &text(&name))
                        );
                    }
                }
            }
        }
    }
}
