//! The links of a group, whether it is old-style (a symbol table) or new-style (link messages).

use super::link::Link;
use super::object_header::{ObjectHeader, kind};
use super::symbol_table::SymbolTable;
use super::{Container, link_info};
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
