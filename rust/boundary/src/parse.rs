//! Reads the table.

use crate::table::{BUILT_INS, Call, Definition, Field, Kind, Name, Object, Table, Type, Variant};

pub(crate) fn table(text: &'static str) -> Table {
    let (mut parser, mut table) = (Parser { text, rest: text }, Table::default());
    while !parser.skip_blanks().is_empty() {
        match parser.word() {
            "object" => table.objects.push(parser.object()),
            "enum" => table.definitions.push(parser.definition(Kind::Enum)),
            "record" => table.definitions.push(parser.definition(Kind::Record)),
            "choice" => table.definitions.push(parser.definition(Kind::Choice)),
            "calls" => {
                let module = parser.word();
                table.calls.extend(parser.list("{", "}", |parser| parser.call(module)));
            }
            "to_java" => table.to_java.extend(parser.list("{", "}", Parser::type_name)),
            "to_rust" => table.to_rust.extend(parser.list("{", "}", Parser::type_name)),
            _ => parser.expected("a declaration"),
        }
    }
    table
}

struct Parser {
    text: &'static str,
    rest: &'static str,
}

impl Parser {
    fn object(&mut self) -> Object {
        match (self.word(), self.existing("rust"), self.existing("java")) {
            (name, Some(rust), Some(java)) => Object { name, rust, java },
            _ => self.expected("the object's type in Rust and in Java"),
        }
    }

    fn definition(&mut self, kind: Kind) -> Definition {
        let (name, rust, java) = (self.word(), self.existing("rust"), self.existing("java"));
        let variants = match kind {
            Kind::Record => vec![Variant { name, java: None, fields: self.list("{", "}", Self::field) }],
            Kind::Enum | Kind::Choice => self.list("{", "}", |parser| parser.variant(kind)),
        };
        if variants.len() > 256 {
            self.expected("at most 256 variants, since a tag is one byte");
        }
        Definition { kind, name, rust, java, variants }
    }

    fn variant(&mut self, kind: Kind) -> Variant {
        let (name, java) = (self.word(), self.take("=").then(|| self.quoted()));
        let has_fields = kind == Kind::Choice && self.skip_blanks().starts_with('{');
        Variant { name, java, fields: if has_fields { self.list("{", "}", Self::field) } else { Vec::new() } }
    }

    fn call(&mut self, module: Name) -> Call {
        let is_checked = !self.take("unchecked ");
        let (name, parameters) = (self.word(), self.list("(", ")", Self::field));
        Call { module, name, is_checked, parameters, result: self.take("->").then(|| self.type_name()) }
    }

    fn field(&mut self) -> Field {
        let name = self.word();
        self.require(":");
        Field { name, of: self.type_name() }
    }

    fn type_name(&mut self) -> Type {
        let name = self.token(|next| next.is_ascii_alphanumeric() || "[]".contains(next));
        let around = match name {
            "Vec" => Type::List,
            "Option" => Type::Optional,
            "Box" => Type::Boxed,
            _ => return BUILT_INS.iter().find(|it| it.name == name).map_or(Type::Named(name), Type::BuiltIn),
        };
        self.require("<");
        let inner = self.type_name();
        self.require(">");
        around(Box::new(inner))
    }

    /// Reads `side = "..."`, if that comes next.
    fn existing(&mut self, side: &str) -> Option<Name> {
        self.take(side).then(|| {
            self.require("=");
            self.quoted()
        })
    }

    /// Reads items that are separated by commas. One may follow the last item too.
    fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        self.require(open);
        while !self.take(close) {
            items.push(item(self));
            if !self.take(",") {
                self.require(close);
                break;
            }
        }
        items
    }

    fn quoted(&mut self) -> Name {
        self.require("\"");
        let text = self.token(|next| next != '"');
        self.require("\"");
        text
    }

    fn word(&mut self) -> Name {
        self.token(|next| next.is_ascii_alphanumeric() || next == '_')
    }

    fn token(&mut self, belongs: impl Fn(char) -> bool) -> Name {
        let rest = self.skip_blanks();
        self.rest = rest.trim_start_matches(belongs);
        match &rest[..rest.len() - self.rest.len()] {
            "" => self.expected("a name"),
            token => token,
        }
    }

    fn take(&mut self, text: &str) -> bool {
        self.skip_blanks().strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, text: &str) {
        if !self.take(text) {
            self.expected(&format!("`{text}`"));
        }
    }

    /// Moves past white space and comments, and gives what follows.
    fn skip_blanks(&mut self) -> &'static str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        self.rest
    }

    fn expected(&self, what: &str) -> ! {
        let line = 1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count();
        panic!("table.txt, line {line}: expected {what}")
    }
}

#[cfg(test)]
mod tests {
    use super::table;

    #[test]
    fn the_fingerprint_follows_the_declarations_and_not_the_comments() {
        let plain = table("record A { x: i32, y: i32 }").fingerprint();
        assert_eq!(plain, table("// A point.\nrecord A {\n  x: i32, // across\n  y: i32,\n}").fingerprint());
        assert_ne!(plain, table("record A { y: i32, x: i32 }").fingerprint());
        assert_ne!(plain, table("record A { x: i32, y: i64 }").fingerprint());
    }

    #[test]
    #[should_panic(expected = "table.txt, line 2: expected `:`")]
    fn a_fault_names_its_line() {
        table("enum A { B }\nrecord C { d i32 }");
    }

    #[test]
    #[should_panic(expected = "there is no enum, record or choice Missing")]
    fn an_undeclared_type_is_refused() {
        table("calls a { b() -> Vec<Missing> }").sent_to_java();
    }
}
