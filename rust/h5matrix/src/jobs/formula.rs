//! Keeps a spreadsheet from running text as a formula, in a way that an import can undo.
//!
//! Such text gets an apostrophe in front. So does text that would be mistaken for the result, and nothing else.

pub(crate) const ESCAPE: char = '\'';

/// A negative number is no formula, and may well be a name, such as a latitude.
pub(crate) fn needs_escape(text: &str) -> bool {
    let bare = text.trim_start_matches(ESCAPE);
    let is_number =
        |digits: &str| digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') && digits.parse::<f64>().is_ok();
    bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !bare.strip_prefix('-').is_some_and(is_number)
}

/// The text that an export wrote as `cell`.
pub(crate) fn unescaped(cell: &str) -> &str {
    cell.strip_prefix(ESCAPE).filter(|rest| needs_escape(rest)).unwrap_or(cell)
}

#[test]
fn all_text_comes_back_and_only_formulas_change() {
    for text in ["=A1", "+1", "-", "-1+2", "-inf", "@x", "\tx", "\rx", "'=A1", "''-x"] {
        assert!(needs_escape(text), "{text:?}");
        assert_eq!(unescaped(&format!("{ESCAPE}{text}")), text);
    }
    for text in ["", "'", "''", "'tis", "a=b", "-5", "-.5e-3", "'-5", "NA"] {
        assert!(!needs_escape(text), "{text:?}");
        assert_eq!(unescaped(text), text);
    }
}
