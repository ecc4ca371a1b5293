//! Names an option in a message as the caller would write it.

use crate::element::ElementType;

/// Who runs an import.
#[derive(Clone, Copy, Debug, Default)]
pub enum Caller {
    /// `skip_lines(2)`
    #[default]
    Rust,
    /// `skipLines(2)`
    Java,
    /// `--skip-lines 2`
    Command,
}

/// An option that a message suggests. Without its value, the caller has to choose one.
#[derive(Clone, Copy)]
pub(super) enum Setting<'a> {
    Format,
    Append,
    Replace,
    Type(Option<ElementType>),
    Encoding(&'a str),
    Delimiter(char),
    Decimal(char),
    Thousands(char),
    /// The text is in quotes already.
    Missing(&'a str),
    SkipLines(Option<u64>),
    HasHeader(bool),
    RowNames(bool),
    KeepEmpty(bool),
    PadRows,
    Table,
}

impl Caller {
    /// An option whose name is one word, and so the same for all.
    pub(super) fn name(self, word: &str) -> String {
        match self {
            Self::Rust | Self::Java => format!("{word}(...)"),
            Self::Command => format!("--{word}"),
        }
    }

    pub(super) fn spell(self, setting: Setting<'_>) -> String {
        match self {
            Self::Rust | Self::Java => self.call(setting),
            Self::Command => flag(setting),
        }
    }

    fn call(self, setting: Setting<'_>) -> String {
        let is_java = matches!(self, Self::Java);
        let mark = |mark: char| format!("{mark:?}");
        let (rust, java, argument) = match setting {
            Setting::Format => ("format", "format", "...".into()),
            Setting::Append => ("append", "append", String::new()),
            Setting::Replace => ("replace", "replace", String::new()),
            Setting::Type(None) => ("stored_as", "storedAs", "...".into()),
            Setting::Type(Some(kind)) if is_java => ("stored_as", "storedAs", kind.to_string().to_uppercase()),
            Setting::Type(Some(kind)) => ("stored_as", "storedAs", format!("{kind:?}")),
            Setting::Encoding(label) => ("encoding", "encoding", format!("{label:?}")),
            Setting::Delimiter(given) => ("delimiter", "delimiter", mark(given)),
            Setting::Decimal(given) => ("decimal", "decimal", mark(given)),
            Setting::Thousands(given) => ("thousands", "thousands", mark(given)),
            Setting::Missing(text) => ("missing", "missing", if is_java { text.into() } else { format!("&[{text}]") }),
            Setting::SkipLines(count) => {
                ("skip_lines", "skipLines", count.map_or("...".into(), |count| count.to_string()))
            }
            Setting::HasHeader(answer) => ("has_header", "hasHeader", answer.to_string()),
            Setting::RowNames(answer) => ("row_names", "rowNames", answer.to_string()),
            Setting::KeepEmpty(answer) => ("keep_empty", "keepEmpty", answer.to_string()),
            Setting::PadRows => ("pad_rows", "padRows", String::new()),
            Setting::Table => ("table", "table", String::new()),
        };
        format!("{}({argument})", if is_java { java } else { rust })
    }
}

fn flag(setting: Setting<'_>) -> String {
    match setting {
        Setting::Format => "--format csv, tsv, npy or mtx".into(),
        Setting::Append => "--append".into(),
        Setting::Replace => "--replace".into(),
        Setting::Type(None) => "--type".into(),
        Setting::Type(Some(kind)) => format!("--type {kind}"),
        Setting::Encoding(label) => format!("--encoding {label}"),
        Setting::Delimiter(mark) => format!("--delimiter {}", shell_word(mark)),
        Setting::Decimal(mark) => format!("--decimal {}", shell_word(mark)),
        Setting::Thousands(mark) => format!("--thousands {}", shell_word(mark)),
        Setting::Missing(text) => format!("--missing {text}"),
        Setting::SkipLines(None) => "--skip-lines".into(),
        Setting::SkipLines(Some(count)) => format!("--skip-lines {count}"),
        Setting::HasHeader(true) => "--has-header".into(),
        Setting::HasHeader(false) => "--no-header".into(),
        Setting::RowNames(true) => "--row-names".into(),
        Setting::RowNames(false) => "--no-row-names".into(),
        Setting::KeepEmpty(true) => "--keep-empty".into(),
        Setting::KeepEmpty(false) => "--skip-empty".into(),
        Setting::PadRows => "--pad-rows".into(),
        Setting::Table => "--table".into(),
    }
}

fn shell_word(mark: char) -> String {
    match mark {
        '\t' => "tab".into(),
        ' ' => "space".into(),
        '\'' => "\"'\"".into(),
        ',' | '.' => mark.into(),
        _ => format!("'{mark}'"),
    }
}
