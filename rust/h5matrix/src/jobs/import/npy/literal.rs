//! The few kinds of Python literals that the header of a `.npy` file has.

/// Records nest no deeper than HDF5's types may, and each level is a list and a tuple.
const DEEPEST: u32 = 70;

#[derive(Debug, PartialEq)]
pub(super) enum Literal {
    Text(String),
    Count(u64),
    Truth(bool),
    /// A list or a tuple.
    Items(Vec<Literal>),
    Dictionary(Vec<(Literal, Literal)>),
}

impl Literal {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut parser = Parser(text);
        parser.literal(0).filter(|_| parser.0.trim().is_empty())
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Dictionary(entries) = self else { return None };
        entries.iter().rfind(|entry| matches!(&entry.0, Self::Text(text) if text == key)).map(|entry| &entry.1)
    }

    pub(super) fn counts(&self) -> Option<Vec<u64>> {
        let Self::Items(items) = self else { return None };
        items.iter().map(|item| if let Self::Count(count) = item { Some(*count) } else { None }).collect()
    }
}

/// Holds the text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn literal(&mut self, depth: u32) -> Option<Literal> {
        let depth = Some(depth + 1).filter(|&depth| depth <= DEEPEST)?;
        if self.take("{") {
            let entry =
                |parser: &mut Self| Some((parser.literal(depth).filter(|_| parser.take(":"))?, parser.literal(depth)?));
            return self.items("}", entry).map(Literal::Dictionary);
        }
        if let Some((_, end)) = [("(", ")"), ("[", "]")].into_iter().find(|(start, _)| self.take(start)) {
            return self.items(end, |parser| parser.literal(depth)).map(Literal::Items);
        }
        if let Some((_, truth)) = [("True", true), ("False", false)].into_iter().find(|(word, _)| self.take(word)) {
            return Some(Literal::Truth(truth));
        }
        // Python 2 put u before some strings, and L after some integers.
        if let Some(start) = ["'", "\"", "u'", "u\""].into_iter().find(|start| self.take(start)) {
            return self.text(start.chars().next_back()?).map(Literal::Text);
        }
        let text = self.0.trim_start();
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        digits.parse().ok().map(Literal::Count)
    }

    fn items<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(",") {
                return self.take(end).then_some(items);
            }
        }
        Some(items)
    }

    fn text(&mut self, quote: char) -> Option<String> {
        let (mut characters, mut text) = (self.0.chars(), String::new());
        loop {
            let character = match characters.next()? {
                end if end == quote => break,
                '\\' => {
                    let escape = characters.next()?;
                    let mut coded = |digits| {
                        let code = String::from_iter(characters.by_ref().take(digits));
                        char::from_u32(u32::from_str_radix(&code, 16).ok()?)
                    };
                    match escape {
                        'n' => '\n',
                        'r' => '\r',
                        't' => '\t',
                        'x' => coded(2)?,
                        'u' => coded(4)?,
                        'U' => coded(8)?,
                        itself => itself,
                    }
                }
                plain => plain,
            };
            text.push(character);
        }
        self.0 = characters.as_str();
        Some(text)
    }
}
