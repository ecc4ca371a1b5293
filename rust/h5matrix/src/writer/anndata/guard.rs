//! Keeps an AnnData loadable when objects in it are deleted, moved or extended, and warns if other calls break it.

use std::collections::{BTreeMap, BTreeSet};

use super::shapes::{Inspector, MALFORMED, MISALIGNED};
use crate::error::{Error, Result, bail, ensure, error};
use crate::format::text;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::anndata::layout::{COLUMN_ORDER, Encoding, is_slot};
use crate::object::join;
use crate::pipeline::Output;
use crate::writer::Writer;
use crate::writer::attribute::encode_attribute;
use crate::writer::tree::{AttributesOf, Node, ROOT, names};

/// The group in which a frame of 0.7 keeps the categories of its columns.
const OLD_CATEGORIES: &str = "__categories";

/// Where a name lies in an AnnData, or in a data frame outside of any. The root of that is the group above it.
struct Place<'p> {
    is_in_anndata: bool,
    root_path: String,
    /// The path from the root.
    part: Vec<&'p str>,
    /// The root, and then the groups on that path as far as they exist.
    groups: Vec<usize>,
}

/// The `column-order` that frames get, by their nodes.
type Orders = BTreeMap<usize, Vec<String>>;

impl Inspector<'_> {
    /// The nearest AnnData or MuData above the last name of `path`, or else a data frame. A path that cannot be followed is left to the call to refuse.
    fn place_of<'p>(&mut self, path: &'p str) -> Option<Place<'p>> {
        let (mut names, mut groups) = (names(path), vec![ROOT]);
        for name in names.split_last()?.1 {
            let Ok(Some(next)) = self.writer.tree.follow(groups[groups.len() - 1], name) else { break };
            groups.push(next);
        }
        let anndata = groups.iter().rposition(|&group| self.is_root(group));
        let depth = anndata.or_else(|| groups[1..].iter().position(|&group| self.lists_columns(group)))?;
        let part = names.split_off(depth);
        let root_path = format!("/{}", names.join("/"));
        Some(Place { is_in_anndata: anndata.is_some(), root_path, part, groups: groups.split_off(depth) })
    }

    /// Whether this is a data frame. Other groups are spared the reading of their strings.
    fn lists_columns(&mut self, node: usize) -> bool {
        AttributesOf(&self.writer.tree, node).has(COLUMN_ORDER).unwrap_or(false)
            && matches!(self.encoding(node), Ok(Some(Encoding::Frame)))
    }

    /// Refuses to take a name that the AnnData needs. If it is a column, notes the new order, and gives its position.
    fn leave(&mut self, place: &Place<'_>, orders: &mut Orders) -> Result<Option<(usize, usize)>> {
        self.check_modalities_stay(place.groups[0], &place.part)?;
        let is_frame = matches!(place.part[..], ["obs" | "var"]);
        ensure!(
            !is_frame,
            InvalidArgument,
            "anndata cannot load the file without it; replace it, or delete its columns"
        );
        // Before 0.8, raw did not say what it is.
        let is_of_raw = place.is_in_anndata && matches!(place.part[..], ["raw", "X" | "var"]);
        ensure!(!is_of_raw, InvalidArgument, "it is a part of raw; replace it, or delete all of raw");
        for (depth, &group) in place.groups.iter().enumerate().skip(1) {
            let (name, rest) = (place.part[depth - 1], place.part[depth..].join("/"));
            match self.encoding(group)? {
                Some(Encoding::Frame) => {
                    let Ok((index, columns)) = self.names_in(group) else { continue };
                    // anndata stores a column whose name has a slash in a group.
                    let goes = |column: &str| {
                        column.strip_prefix(&rest).is_some_and(|end| end.is_empty() || end.starts_with('/'))
                    };
                    ensure!(
                        !goes(&index),
                        InvalidArgument,
                        "it is the index of {name:?}; to change the names, replace it"
                    );
                    for column in
                        columns.iter().map(|column| format!("{OLD_CATEGORIES}/{column}")).filter(|path| goes(path))
                    {
                        let is_used = self.find(group, &column)?.is_some();
                        ensure!(
                            !is_used,
                            InvalidArgument,
                            "a column of {name:?} has its categories there; delete that first"
                        );
                    }
                    if let Some(position) = columns.iter().position(|column| goes(column)) {
                        orders.insert(group, columns.iter().filter(|column| !goes(column)).cloned().collect());
                        return Ok(Some((group, position)));
                    }
                }
                Some(encoding) if encoding == Encoding::Awkward || encoding.members().contains(&&*rest) => {
                    bail!(
                        InvalidArgument,
                        "it is a part of the {} {name:?}; delete, move or replace all of that",
                        encoding.name()
                    )
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Refuses an object that does not fit its new place, and notes the new order if it becomes a column. `column` is
    /// the frame and the position that it has had.
    fn arrive(
        &mut self,
        place: &Place<'_>,
        node: usize,
        column: Option<(usize, usize)>,
        orders: &mut Orders,
    ) -> Result<()> {
        for (depth, &group) in place.groups.iter().enumerate().skip(1) {
            match (self.encoding(group)?, &place.part[depth..]) {
                (Some(Encoding::Frame), &[name]) => {
                    let (rows, (index, columns)) = (self.frame_rows(group)?, self.names_in(group)?);
                    ensure!(
                        name != index,
                        InvalidArgument,
                        "that is the index; to change the names, replace the frame"
                    );
                    self.check_column(node, rows)?;
                    let order = orders.entry(group).or_insert(columns);
                    if !order.iter().any(|listed| listed == name) {
                        let position = column.filter(|column| column.0 == group).map_or(order.len(), |column| column.1);
                        order.insert(position, name.into());
                    }
                    return Ok(());
                }
                (None | Some(Encoding::Dict | Encoding::Raw), _) => {}
                (Some(encoding), _) => {
                    bail!(WrongKind, "that is within the {} {:?}", encoding.name(), place.part[depth - 1])
                }
            }
        }
        self.check_moved(place.groups[0], &place.part, node)
    }

    /// The AnnData that a change to the object at `path`, or to its members, can have broken.
    fn affected_by(&mut self, path: &str, node: Option<usize>) -> Option<(usize, String)> {
        let gains_members = |&node: &usize| !self.writer.tree.nodes[node].links.is_empty();
        if let Some(node) = node.filter(gains_members).filter(|&node| self.is_root(node)) {
            return Some((node, path.into()));
        }
        // Most files have no such name, and are spared the search.
        let is_aligned = |name: &str| is_slot(name) && name != "uns";
        path.split('/').any(is_aligned).then_some(())?;
        let place = self.place_of(path).filter(|place| place.is_in_anndata && is_aligned(place.part[0]))?;
        Some((place.groups[0], place.root_path))
    }

    /// The fault of a data frame or a sparse matrix in `uns` whose array at `path` has gained rows on its own.
    fn uneven_entry(&mut self, path: &str) -> Option<Error> {
        path.split('/').any(|name| name == "uns").then_some(())?;
        let place = self.place_of(path).filter(|place| place.is_in_anndata && place.part[0] == "uns")?;
        let (depth, error) = place.groups.iter().enumerate().skip(2).find_map(|(depth, &group)| {
            self.shaped(group).err().filter(|error| error.kind() == MISALIGNED).map(|error| (depth, error))
        })?;
        Some(error.in_object(join(&place.root_path, &place.part[..depth].join("/"))))
    }

    /// The first fault of each part, as an error that names it.
    fn faults(&mut self, root: usize, path: &str) -> Vec<Error> {
        let parts = self.writer.tree.members(root).unwrap_or_default();
        let fault = |(name, node): (bytes::Bytes, usize)| {
            let error = self.check_part(root, &[&text(&name)], node).err()?;
            [MALFORMED, MISALIGNED].contains(&error.kind()).then(|| error.in_object(join(path, &text(&name))))
        };
        parts.into_iter().filter_map(fault).collect()
    }

    /// The members that a frame of the AnnData has gained, and does not list.
    fn hidden_columns(&mut self, root: usize, frame: &str) -> Option<Vec<String>> {
        let frame = self.find(root, frame).ok()??;
        let (index, columns) = self.names_in(frame).ok()?;
        let known = BTreeSet::from_iter(columns.iter().chain([&index]).flat_map(|name| name.split('/').next()));
        let gained = self.writer.tree.nodes[frame].links.iter().filter(|(_, (_, member))| member.is_some());
        Some(
            gained
                .map(|(name, _)| text(name))
                .filter(|name| !known.contains(&**name) && name != OLD_CATEGORIES)
                .collect(),
        )
    }
}

impl Writer {
    /// Has `change` delete the name `path`, or move it to `new_path`, unless that would break an AnnData.
    pub(in crate::writer) fn keeping_anndata(
        &mut self,
        path: &str,
        new_path: Option<&str>,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if new_path.is_some_and(|new_path| names(new_path) == names(path)) {
            return change(self);
        }
        let (to, orders) = self.change(path, |writer, output| {
            let (member, mut orders) = (writer.tree.link_at(path)?.2, Orders::new());
            let mut inspector = writer.inspect(output);
            let from = inspector.place_of(path);
            let column = from.as_ref().map(|from| inspector.leave(from, &mut orders)).transpose()?.flatten();
            let to = new_path.and_then(|new_path| inspector.place_of(new_path));
            if let (Some(to), Some(new_path)) = (&to, new_path) {
                let node = match inspector.writer.tree.node_of(&member)? {
                    Some(node) => Ok(node),
                    None => Err(error!(WrongKind, "a link that is moved may lead elsewhere")),
                };
                let arrived = node.and_then(|node| inspector.arrive(to, node, column, &mut orders));
                arrived.map_err(|error| error.within(format_args!("anndata could not load it as {new_path}")))?;
            }
            let encode = |(frame, order): (usize, Vec<String>)| {
                encode_attribute(&mut writer.heap, output, COLUMN_ORDER, order.into()).map(|order| (frame, order))
            };
            Ok((to, orders.into_iter().map(encode).collect::<Result<Vec<_>>>()?))
        })?;
        self.atomically(|writer| {
            to.map_or(Ok(()), |to| writer.make_dicts_above(&to.root_path, &to.part))?;
            change(writer)
                .map(|()| orders.into_iter().for_each(|(frame, order)| writer.tree.set_attribute(frame, order)))
        })?;
        if let Some(new_path) = new_path {
            let moved = |extended: &String| {
                Some([&names(new_path), names(extended).strip_prefix(&names(path)[..])?].concat().join("/"))
            };
            self.extended.extend(Vec::from_iter(self.extended.iter().filter_map(moved)));
        }
        Ok(())
    }

    /// Whether `path` lies in a data frame, or in a part of an AnnData that goes with `obs` and `var`.
    pub(in crate::writer) fn is_aligned_in_anndata(&mut self, output: &Output, path: &str) -> bool {
        let place = self.inspect(output).place_of(path);
        place.is_some_and(|place| !place.is_in_anndata || is_slot(place.part[0]) && place.part[0] != "uns")
    }

    /// Refuses to delete an attribute that anndata needs.
    pub(in crate::writer) fn check_anndata_attribute(
        &mut self,
        output: &Output,
        path: &str,
        node: usize,
        name: &str,
    ) -> Result<()> {
        let mut inspector = self.inspect(output);
        if inspector.is_root(node) || inspector.lists_columns(node) || inspector.place_of(path).is_some() {
            let is_needed = Encoding::needs_attribute(inspector.encoding(node)?, name);
            ensure!(
                !is_needed,
                InvalidArgument,
                "anndata needs the attribute {name:?}; delete or replace the whole object"
            );
        }
        Ok(())
    }

    /// Before a commit, refuses an AnnData in which only some parts have been extended. It warns of other faults.
    pub(in crate::writer) fn check_anndata(&mut self, output: &Output) -> Result<()> {
        // Nothing can be read back from a file that is joined from parts.
        if !output.gap().is_empty() {
            return Ok(());
        }
        let (file, extended) = (self.shared.name.clone(), self.extended.clone());
        let is_changed = |node: &Node| !node.links.is_empty() || !node.attributes.is_empty();
        let nodes = self.tree.nodes.iter().enumerate().filter(|(_, node)| is_changed(node));
        let changed = Vec::from_iter(nodes.filter_map(|(number, node)| Some((number, node.path.clone()?))));
        let (mut inspector, mut roots) = (self.inspect(output), BTreeMap::new());
        let remedy = "nothing was committed, since all parts of an AnnData must gain the same rows";
        inspector.trusts_file = true;
        for (node, path) in changed {
            inspector.warn_of_changed_modalities(node, &path);
            roots.extend(inspector.affected_by(&path, Some(node)).map(|(root, path)| (root, (path, false))));
        }
        for path in extended {
            if let Some(fault) = inspector.uneven_entry(&path) {
                return Err(fault.about(remedy));
            }
            roots.extend(inspector.affected_by(&path, None).map(|(root, path)| (root, (path, true))));
        }
        for (root, (path, is_extended)) in roots {
            let mut faults = inspector.faults(root, &path);
            if let Some(position) = faults.iter().position(|fault| is_extended && fault.kind() == MISALIGNED) {
                return Err(faults.swap_remove(position).about(remedy));
            }
            let reader = if inspector.is_mudata(root)? || inspector.is_modality(root) { "mudata" } else { "anndata" };
            for fault in faults {
                log::warn!("{}, so {reader} will not load the file", fault.in_file(&file));
            }
            for frame in ["obs", "var", "raw/var"] {
                for name in inspector.hidden_columns(root, frame).unwrap_or_default() {
                    let path = join(&path, frame);
                    log::warn!(
                        "{file}: {path}: anndata will not show {name:?}, which is not in column-order; use add_column"
                    );
                }
            }
        }
        Ok(())
    }
}
