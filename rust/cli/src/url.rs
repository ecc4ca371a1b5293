//! Arguments that are URLs. A URL may hold secrets, so none is printed whole.

use std::path::Path;

use clap::error::ContextValue;
use clap::{Arg, Command};

use crate::terminal::usage_error;

/// The text, if it starts with a scheme. A single letter would be one of Windows's drives.
pub fn as_url(argument: &Path) -> Option<&str> {
    let text = argument.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    (scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(text)
}

pub fn refuse_as_output(out: &Path) {
    if as_url(out).is_some() {
        usage_error("OUT cannot be a URL; write a local file, and upload that");
    }
}

/// Lets no argument whose name ends in PATH be a URL, since the errors about an object quote its path.
pub fn refusing_as_paths(command: Command) -> Command {
    let is_path = |argument: &Arg| {
        argument.get_value_names().is_some_and(|names| names.iter().any(|name| name.ends_with("PATH")))
    };
    let parse = |text: &str| match as_url(text.as_ref()) {
        Some(_) => Err("this is the path of an object in the file, such as /group/data, and cannot be a URL"),
        None => Ok(text.to_owned()),
    };
    command.mut_subcommands(|subcommand| {
        subcommand.mut_args(|argument| if is_path(&argument) { argument.value_parser(parse) } else { argument })
    })
}

/// Keeps a complaint about a misplaced argument from quoting a URL.
pub fn hidden_in(mut error: clap::Error) -> clap::Error {
    let is_url = |value: &ContextValue| matches!(value, ContextValue::String(text) if as_url(text.as_ref()).is_some());
    let quoted: Vec<_> = error.context().filter(|(_, value)| is_url(value)).map(|(kind, _)| kind).collect();
    for kind in quoted {
        error.insert(kind, ContextValue::String("<URL>".into()));
    }
    error
}
