//! Messages for people. Text from a file never reaches the terminal as control characters.

use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, StdoutLock, Write as _};
use std::ops::ControlFlow;

use clap::error::ErrorKind;
use h5matrix::ReadOptions;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Whether a character could move the cursor, or reorder or break the line that it is on.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Shows text with such characters escaped.
pub struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut escaped = String::new();
        for character in self.0.to_string().chars() {
            if is_unsafe(character) {
                escaped.extend(character.escape_default())
            } else {
                escaped.write_char(character)?
            }
        }
        f.pad(&escaped)
    }
}

pub type Stdout = BufWriter<StdoutLock<'static>>;

pub fn stdout() -> Stdout {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Whether the program that read the output has gone.
pub fn is_closed_pipe(error: &io::Error) -> bool {
    /// The one of Windows's three codes for this that the standard library does not know.
    const PIPE_NOT_CONNECTED: i32 = 233;
    error.kind() == io::ErrorKind::BrokenPipe || cfg!(windows) && error.raw_os_error() == Some(PIPE_NOT_CONNECTED)
}

/// JSON itself escapes only the controls below the space.
pub fn write_json(out: &mut Stdout, json: &str) -> io::Result<()> {
    json.chars().try_for_each(|character| match is_unsafe(character) {
        true => write!(out, "\\u{:04x}", u32::from(character)),
        false => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
    })
}

pub fn complain(message: impl Display) {
    // With standard error gone there is no one left to tell.
    let _ = writeln!(io::stderr(), "h5matrix: {}", Escaped(message));
}

/// Sends the library's warnings to standard error.
pub fn show_warnings() {
    struct Warnings;
    impl log::Log for Warnings {
        fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
            metadata.target().starts_with("h5matrix")
        }

        fn log(&self, record: &log::Record<'_>) {
            if self.enabled(record.metadata()) {
                complain(format_args!("warning: {}", record.args()));
            }
        }

        fn flush(&self) {}
    }
    if log::set_logger(&Warnings).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// A bar that shows only if standard error is a terminal, and vanishes when it is dropped.
pub fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left");
    ProgressBar::new(1)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

/// A callback for progress that moves `bar`.
pub fn moving(bar: &ProgressBar) -> impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + use<> {
    let bar = bar.clone();
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
        ControlFlow::Continue(())
    }
}

/// Options under which a read moves `bar`.
pub fn shown_by(bar: &ProgressBar) -> ReadOptions {
    ReadOptions::default().progress(moving(bar))
}

/// Ends the command as the parser of arguments does, with the exit code 2.
pub fn usage_error(message: impl Display) -> ! {
    clap::Error::raw(ErrorKind::ValueValidation, format!("{}\n", Escaped(message))).exit()
}

/// Reports faults as they come, so that one does not hide the rest of a file.
#[derive(Default)]
pub struct Faults(u64);

impl Faults {
    pub fn report(&mut self, error: &h5matrix::Error) {
        self.0 += 1;
        complain(error);
    }

    pub fn into_outcome(self, file: &h5matrix::File) -> anyhow::Result<()> {
        anyhow::ensure!(self.0 == 0, "{}: {} of its parts could not be read", file.name(), self.0);
        Ok(())
    }
}

/// Lists items with commas between them.
pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A count with its noun, which takes an s in the plural.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
