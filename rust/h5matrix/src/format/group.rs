//! The links of a group, whether it is old-style (a symbol table) or new-style (link messages).

use super::change::Revision;
use super::dense_storage::DenseStorage;
use super::link::Link;
use super::link_info::CreationOrder;
use super::listings::Listings;
use super::object_header::{ObjectHeader, kind};
use super::superblock::NodeRanks;
use super::symbol_table::SymbolTable;
use super::symbol_table_editor::LinkChange;
use super::{Container, Space, link_info};
use crate::error::Result;

pub(crate) fn is_group(header: &ObjectHeader) -> bool {
    header.find(kind::SYMBOL_TABLE).is_some() || header.find(kind::LINK_INFO).is_some()
}

/// The table of an old-style group.
pub(crate) fn symbol_table(file: &Container, header: &ObjectHeader) -> Result<Option<SymbolTable>> {
    // A group that was converted to the new style may still carry its old message.
    if header.find(kind::LINK_INFO).is_some() {
        return Ok(None);
    }
    header.decode(file, kind::SYMBOL_TABLE, "symbol table message", SymbolTable::decode)
}

/// Sorted by name. An object that is no group has none.
pub(crate) fn links(file: &Container, header: &ObjectHeader) -> Result<Vec<Link>> {
    match Listings::of(file).filter(|_| is_group(header)) {
        Some(listings) => listings.list(file, header.address, || read_links(file, header)),
        None => read_links(file, header),
    }
}

fn read_links(file: &Container, header: &ObjectHeader) -> Result<Vec<Link>> {
    let mut links = match symbol_table(file, header)? {
        Some(table) => table.links(file)?,
        None => link_info::links(file, header, None)?,
    };
    links.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(links)
}

pub(crate) fn find(file: &Container, header: &ObjectHeader, name: &[u8]) -> Result<Option<Link>> {
    match symbol_table(file, header)? {
        Some(table) => table.find(file, name),
        None => Ok(link_info::links(file, header, Some(name))?.pop()),
    }
}

/// Makes `header` that of a group with these links and no others, in the old style if that can hold them. Gives the
/// table of such a group.
pub(crate) fn store(
    space: &mut dyn Space,
    ranks: NodeRanks,
    header: &mut ObjectHeader,
    order: CreationOrder,
    mut links: Vec<Link>,
) -> Result<Option<SymbolTable>> {
    if order.next.is_some() || !links.iter().all(Link::fits_symbol_table) {
        return link_info::store(space, header, order, &links).map(|()| None);
    }
    links.sort_by(|a, b| a.name.cmp(&b.name));
    SymbolTable::store(space, header, ranks, &links).map(Some)
}

/// Changes the links of a stored group. `order` already counts those that are new.
pub(crate) fn revise(
    file: &Container,
    (space, ranks): (&mut dyn Space, NodeRanks),
    header: &mut ObjectHeader,
    order: CreationOrder,
    mut changes: Vec<LinkChange>,
    revision: &mut Revision,
) -> Result<()> {
    changes.sort_by(|a, b| a.0.cmp(&b.0));
    if let Some(table) = symbol_table(file, header)?
        && changes.iter().all(|(_, link)| link.as_ref().is_none_or(Link::fits_symbol_table))
    {
        return table.revise(file, space, ranks, &changes, revision);
    }
    let names = Vec::from_iter(changes.iter().map(|(name, _)| name));
    let added = Vec::from_iter(changes.iter().filter_map(|(_, link)| link.clone()));
    if let Some(dense) = DenseStorage::of::<Link>(file, header)?
        && dense.revise((file, space), (header, order), (&names, &added), revision)?
    {
        return Ok(());
    }
    let mut all = links(file, header)?;
    all.retain(|link| names.binary_search(&&link.name).is_err());
    all.extend(added);
    link_info::store(space, header, order, &all)
}
