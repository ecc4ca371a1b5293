//! `completions`: the script with which a shell completes subcommands, options and file names.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix completions bash > h5matrix.bash    # source it in ~/.bashrc
  h5matrix completions zsh > _h5matrix         # put it in a folder of $fpath
  h5matrix completions fish > h5matrix.fish    # put it in ~/.config/fish/completions")]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Arguments::command(), "h5matrix", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
