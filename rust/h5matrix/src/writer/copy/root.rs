//! Copies a group to the root, which cannot be given a new link as any other copy is.

use std::collections::{HashMap, HashSet};

use super::CopyOptions;
use crate::error::{Result, bail, ensure};
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::object_header::ObjectHeader;
use crate::format::{Container, group, text};
use crate::matrix::conventions::matlab::layout::CONTENTS as MATLAB_CONTENTS;
use crate::object::{File, Object};
use crate::pipeline::Output;
use crate::writer::Writer;
use crate::writer::scales::{CLASSIC_MARK, is_classic};
use crate::writer::tree::{IF_TAKEN, Member, ROOT, Tree};

const PIECE_BYTES: u64 = 1 << 20;

impl Writer {
    /// Makes this new file a copy of `file`.
    pub(crate) fn copy_file(&mut self, file: &File, options: &CopyOptions<'_>) -> Result<()> {
        self.copy_to_root(&file.root(), options)?;
        // Unless a reference leads nowhere, the dimension scales are as they were, and the commit is to leave them so.
        if self.ledger.referrers.is_empty() {
            self.ledger.with_dimensions.clear();
        }
        Ok(())
    }

    pub(super) fn copy_to_root(&mut self, source: &Object, options: &CopyOptions<'_>) -> Result<()> {
        let (file, header) = (source.container(), &**source.header);
        let user_block = if header.address == file.superblock.root { file.superblock.base } else { 0 };
        let is_blank = self.change("/", |writer, output| {
            ensure!(group::is_group(header), WrongKind, "only a group can be copied to the root; give the copy a name");
            writer.tree.check_unpromised("/")?;
            Ok(writer.tree.is_empty() && writer.has_written_nothing(output))
        })?;
        if !is_blank {
            return self.change("/", |writer, output| {
                writer.open_for_reading(output)?;
                let was_classic = is_classic(&writer.tree.attributes(ROOT)?);
                writer.merge_into_root(output, source, options)?;
                // The mark would hide the other file's groups from netCDF.
                if was_classic != is_classic(&attributes(file, header, None)?) {
                    writer.tree.change_attribute(ROOT, CLASSIC_MARK.into(), None);
                }
                if user_block > 0 {
                    log::warn!(
                        "{}: its user block is left out, since the copy is not a new file",
                        source.file().name()
                    );
                }
                Ok(())
            });
        }
        self.start_over(user_block)?;
        let copied = self.change("/", |writer, output| {
            copy_user_block(file, user_block, output).map_err(|error| source.blame(error).within("copying"))?;
            writer.merge_into_root(output, source, options)
        });
        copied.or_else(|error| self.start_over(0).and(Err(error)))
    }

    /// Empties a new file that has no object yet, and leaves room for a user block at its start.
    fn start_over(&mut self, user_block: u64) -> Result<()> {
        let tracks_order = self.tree.tracks_order;
        (self.tree, self.heap, self.ledger) = (Tree::new(), Default::default(), Default::default());
        self.set_track_order(tracks_order);
        self.shared.empty_output(user_block)
    }

    fn merge_into_root(&mut self, output: &Output, source: &Object, options: &CopyOptions<'_>) -> Result<()> {
        self.open_for_reading(output)?;
        let listed = |(file, header): (&Container, &ObjectHeader)| {
            Ok((group::links(file, header)?, attributes(file, header, None)?))
        };
        let (links, mut attributes) =
            listed((source.container(), &source.header)).map_err(|error| source.blame(error).within("copying"))?;
        let names: HashSet<_> = links.iter().map(|link| &link.name[..]).collect();
        if names.contains(MATLAB_CONTENTS.as_bytes()) && self.tree.member(ROOT, MATLAB_CONTENTS.as_bytes())?.is_some() {
            let staying = self.tree.members(ROOT)?.into_iter().find(|(name, _)| !names.contains(&name[..]));
            if let Some((name, _)) = staying {
                bail!(
                    AlreadyExists,
                    "both are MAT files with a group {MATLAB_CONTENTS:?}, which {:?} may need",
                    text(&name)
                );
            }
        }
        if !self.replaces {
            for link in &links {
                let is_free = self.tree.member(ROOT, &link.name)?.is_none();
                ensure!(is_free, AlreadyExists, "the name {:?} is taken; {IF_TAKEN}", text(&link.name));
            }
            let old: HashMap<_, _> =
                self.tree.attributes(ROOT)?.into_iter().map(|old| (old.name.clone(), old)).collect();
            let own = self.tree.file()?;
            for new in &attributes {
                let is_free = old.get(&new.name).is_none_or(|old| are_alike((own, old), (source.container(), new)));
                ensure!(is_free, AlreadyExists, "the attribute {:?} is taken", text(&new.name));
            }
        }

        // A root that has no header yet takes the copy's, and so all of the source's settings.
        let Some(root) = self.tree.nodes[ROOT].header().map(|root| root.address) else {
            let address = self.copier(output, source, "/")?.with(options).run()?;
            return self.tree.adopt_root(address);
        };
        let mut contents = self.copier(output, source, "/")?.with(options).run_into(root)?;
        contents.links.sort_by_key(|link| link.order);
        for link in contents.links {
            self.tree.link(ROOT, link.name, Member::Link(link.target))?;
        }
        attributes = contents.attributes;
        attributes.sort_by_key(|attribute| attribute.stored.order);
        attributes.into_iter().for_each(|attribute| self.tree.set_attribute(ROOT, attribute));
        let root = &mut self.tree.nodes[ROOT];
        (root.gained_links, root.path) = (root.gained_links.saturating_add(contents.links_to_itself), Some("/".into()));
        Ok(())
    }
}

/// Files from one program often carry the same attribute, such as netCDF's version, and nothing is lost with that.
fn are_alike(a: (&Container, &AttributeMessage), b: (&Container, &AttributeMessage)) -> bool {
    let content = |(file, attribute): (&Container, &AttributeMessage)| attribute.content(file).ok();
    content(a).is_some_and(|a| !a.0.points_into_file() && Some(a) == content(b))
}

fn copy_user_block(file: &Container, length: u64, output: &Output) -> Result<()> {
    (0..length).step_by(PIECE_BYTES as usize).try_for_each(|offset| {
        output.write_user_block(offset, &file.medium.read_vec(offset, PIECE_BYTES.min(length - offset))?)
    })
}
