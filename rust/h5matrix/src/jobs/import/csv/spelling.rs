//! What the text of one cell means.

use std::borrow::Cow;

use super::fault::Shown;
use super::options::CsvOptions;
use super::value::integer_literal;
use crate::error::{Error, Result, error};
use crate::jobs::import::caller::{Caller, Setting};

const SPACES: [char; 4] = [' ', '\u{a0}', '\u{2009}', '\u{202f}'];
const MINUS: char = '\u{2212}';

/// Other programs' words for a missing value. They are not taken as one unasked, and are no sign of a name either.
const PLACEHOLDERS: [&str; 15] = [
    "n/a", "#n/a", "<na>", "null", "none", "\\n", "-", "--", ".", "?", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
];

pub(super) enum Meaning<'a> {
    Missing,
    Boolean(bool),
    /// The number as Rust spells it, and the nearest double.
    Number(Cow<'a, str>, f64),
    Text,
}

/// What a cell suggests about its line or column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Look {
    Empty,
    /// A value that could be a name too, such as `NA`, `inf` or `True`.
    Word,
    /// Digits, also with marks that keep them from being read, as in `1,5`, `(3)`, `5%` or `12 kg`.
    Figure,
    Name,
}

/// How a file writes numbers and missing values.
#[derive(Clone)]
pub(super) struct Spelling {
    decimal: char,
    thousands: Option<char>,
    missing: Vec<String>,
    /// Those of them that are numbers, and so are missing in any spelling.
    missing_numbers: Vec<f64>,
    /// Whether the caller has named either mark.
    pub is_stated: bool,
    /// For whom messages name the options.
    pub caller: Caller,
}

impl Spelling {
    pub(super) fn new(options: &CsvOptions, caller: Caller) -> Result<Self> {
        let thousands = options.thousands;
        let decimal = options.decimal.unwrap_or(if thousands == Some('.') { ',' } else { '.' });
        let [decimal_option, thousands_option] = ["decimal", "thousands"].map(|word| caller.name(word));
        if !matches!(decimal, '.' | ',') {
            return Err(Error::wrong_usage(format!("{decimal_option} must be '.' or ',', and not {decimal:?}")));
        }
        if !thousands.is_none_or(|mark| matches!(mark, '.' | ',' | '\'' | ' ') && mark != decimal) {
            let marks = "a point, a comma, an apostrophe or a space";
            return Err(Error::wrong_usage(format!(
                "{thousands_option} must be {marks}, and differ from {decimal_option}"
            )));
        }
        let marks = Self { is_stated: options.decimal.or(thousands).is_some(), ..Self::of_marks(decimal, thousands) };
        let missing = Vec::from_iter(options.missing.iter().map(|text| text.trim().to_owned()));
        // Beyond this, several integers have the same double, and only the text tells them apart.
        let is_distinct = |number: &f64| number.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
        let number = |text: &String| marks.number(text).filter(|it| is_distinct(it) || integer_literal(text).is_none());
        Ok(Self { missing_numbers: missing.iter().filter_map(number).collect(), missing, caller, ..marks })
    }

    fn of_marks(decimal: char, thousands: Option<char>) -> Self {
        Self {
            decimal,
            thousands,
            missing: Vec::new(),
            missing_numbers: Vec::new(),
            is_stated: true,
            caller: Caller::default(),
        }
    }

    /// Options as the caller writes them.
    pub(super) fn options<const N: usize>(&self, settings: [Setting<'_>; N]) -> [String; N] {
        settings.map(|setting| self.caller.spell(setting))
    }

    /// Whether numbers may contain this character.
    pub(super) fn uses(&self, mark: char) -> bool {
        self.decimal == mark || self.thousands == Some(mark)
    }

    /// Whether all that Rust would take for a number is that number.
    pub(super) fn is_plain(&self) -> bool {
        let is_number = |text: &String| text.parse::<f64>().is_ok_and(f64::is_finite);
        self.decimal == '.' && self.missing_numbers.is_empty() && !self.missing.iter().any(is_number)
    }

    pub(super) fn meaning<'a>(&self, cell: &'a str) -> Meaning<'a> {
        let cell = cell.trim();
        if cell.is_empty() || cell == "NA" || self.missing.iter().any(|text| text == cell) {
            return Meaning::Missing;
        }
        let number = self.respelled(cell).and_then(|text| Some((fast_float2::parse::<f64, _>(&*text).ok()?, text)));
        match number {
            Some((value, _)) if value.is_nan() || self.missing_numbers.contains(&value) => Meaning::Missing,
            Some((value, text)) => Meaning::Number(text, value),
            None if cell.eq_ignore_ascii_case("true") => Meaning::Boolean(true),
            None if cell.eq_ignore_ascii_case("false") => Meaning::Boolean(false),
            None => Meaning::Text,
        }
    }

    pub(super) fn number(&self, cell: &str) -> Option<f64> {
        if let Meaning::Number(_, value) = self.meaning(cell) { Some(value) } else { None }
    }

    /// The cell with Rust's marks, unless its own are in the wrong places.
    fn respelled<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        let mut text = Cow::Borrowed(cell);
        if !cell.is_ascii() {
            text = cell.replace(MINUS, "-").replace(SPACES, " ").replace('\u{2019}', "'").into();
        }
        if let Some(mark) = self.thousands.filter(|&mark| text.contains(mark)) {
            let (whole, rest) = text.split_at(text.find([self.decimal, 'e', 'E']).unwrap_or(text.len()));
            if rest.contains(mark) || !is_grouped(whole, mark) {
                return None;
            }
            text = text.replace(mark, "").into();
        }
        match self.decimal {
            ',' if text.contains('.') => None,
            ',' if text.contains(',') => Some(text.replace(',', ".").into()),
            _ => Some(text),
        }
    }

    pub(super) fn look(&self, cell: &str) -> Look {
        Self::look_of(cell, &self.meaning(cell))
    }

    pub(super) fn look_of(cell: &str, meaning: &Meaning<'_>) -> Look {
        let cell = cell.trim();
        match meaning {
            _ if cell.is_empty() => Look::Empty,
            Meaning::Number(..) if cell.contains(|letter: char| letter.is_ascii_digit()) => Look::Figure,
            Meaning::Text if is_figure(cell) => Look::Figure,
            Meaning::Text if !is_placeholder(cell) => Look::Name,
            _ => Look::Word,
        }
    }

    /// The options under which a cell of text would be a number.
    pub(super) fn readings(&self, cell: &str) -> Vec<String> {
        let reads =
            |decimal, thousands| matches!(Self::of_marks(decimal, thousands).meaning(cell), Meaning::Number(..));
        let mut remedies = Vec::new();
        for (decimal, name) in [(',', "comma"), ('.', "point")] {
            if reads(decimal, None) {
                remedies
                    .push(format!("if it has a decimal {name}, pass {}", self.caller.spell(Setting::Decimal(decimal))));
            }
        }
        for (mark, name) in [(',', "commas"), ('.', "points"), (' ', "spaces"), ('\'', "apostrophes")] {
            let decimal = ['.', ','].into_iter().find(|&decimal| decimal != mark && reads(decimal, Some(mark)));
            if let Some(decimal) = decimal.filter(|&decimal| !reads(decimal, None)) {
                let [thousands, comma] = self.options([Setting::Thousands(mark), Setting::Decimal(',')]);
                let more = if decimal == ',' { format!(" {comma}") } else { String::new() };
                remedies.push(format!("if {name} separate its thousands, pass {thousands}{more}"));
            }
        }
        remedies
    }

    /// Says that a cell is no number, and which options may help.
    pub(super) fn refusal(&self, cell: &str, could_be_name: bool) -> Error {
        let mut remedies = self.readings(cell);
        let divides = |mark: char| {
            let mut parts = cell.split(mark).filter(|part| !part.is_empty());
            cell.contains(mark) && parts.next_back().is_some_and(|part| self.look(part) == Look::Figure)
        };
        let delimiter = ['\t', ';', '|', ',', ' '].into_iter().find(|&mark| could_be_name && divides(mark));
        let is_explained = !remedies.is_empty() || delimiter.is_some_and(|mark| mark != ' ');
        if let Some(mark) = delimiter {
            remedies.push(format!("if it is several cells, pass {}", self.caller.spell(Setting::Delimiter(mark))));
        }
        if !is_explained {
            let shown = Shown(cell).to_string();
            let [row_names, missing, table] =
                self.options([Setting::RowNames(true), Setting::Missing(&shown), Setting::Table]);
            if could_be_name && !is_placeholder(cell) {
                remedies.push(format!("if the first column names the rows, pass {row_names}"));
            }
            remedies.push(format!("if it stands for a missing value, pass {missing}"));
            remedies.push(format!("to keep columns of text, pass {table}"));
        }
        error!(Conversion, "{} is not a number; {}", Shown(cell), remedies.join("; "))
    }
}

/// Whether this is a whole number with `mark` between its thousands. India's groups of two count too.
pub(super) fn is_grouped(number: &str, mark: char) -> bool {
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
    let mut groups = digits.split(mark);
    !digits.starts_with('0')
        && digits.chars().all(|letter| letter == mark || letter.is_ascii_digit())
        && groups.next().is_some_and(|first| (1..=3).contains(&first.len()))
        && groups.next_back().is_some_and(|last| last.len() == 3)
        && groups.all(|group| (2..=3).contains(&group.len()))
}

/// Whether a cell is digits with a needless zero in front, as codes have.
pub(super) fn is_zero_padded(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_placeholder(cell: &str) -> bool {
    PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

fn is_figure(cell: &str) -> bool {
    let is_unit = |word: &str| word.len() <= 4 && word.chars().all(|letter| letter.is_alphabetic() || letter == '°');
    let cell = cell.rsplit_once(SPACES).filter(|(_, unit)| is_unit(unit)).map_or(cell, |(number, _)| number);
    let bare = cell.trim_matches(|letter: char| "+-\u{2212}()<>~%$€£¥".contains(letter) || letter.is_whitespace());
    let is_mark = |letter: char| ".,'\u{2019}".contains(letter) || letter.is_whitespace();
    // An exponent after a decimal comma.
    let digits = bare.split_once(['e', 'E']).filter(|(_, power)| power.parse::<i16>().is_ok());
    let digits = digits.map_or(bare, |(digits, _)| digits);
    digits.contains(char::is_numeric)
        && !digits.ends_with(',')
        && digits.chars().all(|letter| letter.is_numeric() || is_mark(letter))
}
