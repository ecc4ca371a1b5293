//! Reads Python's pickles, protocols 0 to 5, as data. Nothing is imported or called: a call stays a node that
//! names its function and arguments.

use std::collections::HashMap;

use crate::error::{Result, bail, ensure, error};
use crate::storage::memory::reserve;

/// A node's place in its [`Pickle`]. Nodes may be shared, and may hold themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Id(usize);

#[derive(Debug, PartialEq)]
pub(super) enum Node<'a> {
    None,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    Bytes(&'a [u8]),
    Tuple(Vec<Id>),
    /// A list or a set.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dictionary(Vec<Id>),
    /// A function or class, by its name within its module.
    Global(String),
    Call {
        function: Id,
        arguments: Id,
        state: Option<Id>,
    },
}

/// The nodes lie side by side, so that neither parsing nor dropping them recurses. Whoever follows them must bound
/// the depth.
pub(super) struct Pickle<'a> {
    nodes: Vec<Node<'a>>,
    pub root: Id,
    /// The length of the encoded form.
    pub size: usize,
}

impl<'a> Pickle<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        let root = machine.run();
        let root =
            root.map_err(|error| error.within(format_args!("pickle at byte {}", bytes.len() - machine.rest.len())))?;
        Ok(Self { nodes: machine.nodes, root, size: bytes.len() })
    }

    pub(super) fn node(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.0]
    }

    /// The entries of a tuple, a list, or a NumPy array of objects.
    pub(super) fn items(&self, id: Id) -> Option<&[Id]> {
        let listed = |id: Id| match self.node(id) {
            Node::Tuple(items) | Node::List(items) => Some(&items[..]),
            _ => None,
        };
        match self.call(id) {
            Some(("_reconstruct", _, Some(state))) => listed(*listed(state)?.last()?),
            _ => listed(id),
        }
    }

    /// The function's name, the arguments and the state.
    pub(super) fn call(&self, id: Id) -> Option<(&str, &[Id], Option<Id>)> {
        let &Node::Call { function, arguments, state } = self.node(id) else { return None };
        match (self.node(function), self.node(arguments)) {
            (Node::Global(name), Node::Tuple(arguments)) => Some((name, arguments, state)),
            _ => None,
        }
    }

    pub(super) fn text(&self, id: Id) -> Option<&str> {
        match self.node(id) {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value under a string in a dictionary.
    pub(super) fn get(&self, id: Id, key: &str) -> Option<Id> {
        let Node::Dictionary(entries) = self.node(id) else { return None };
        entries.chunks_exact(2).rfind(|entry| self.text(entry[0]) == Some(key)).map(|entry| entry[1])
    }
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    nodes: Vec<Node<'a>>,
    stack: Vec<Id>,
    /// Heights of the stack.
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Machine<'a> {
    fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        taken.ok_or_else(|| error!(Corrupt, "it ends early"))
    }

    fn unsigned(&mut self, size: u64) -> Result<u64> {
        Ok(self.take(size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn counted(&mut self, size: u64) -> Result<&'a [u8]> {
        let length = self.unsigned(size)?;
        self.take(length)
    }

    fn line(&mut self) -> Result<&'a [u8]> {
        let line = self.take(self.rest.iter().position(|&byte| byte == b'\n').map_or(u64::MAX, |end| end as u64))?;
        self.take(1).map(|_| line)
    }

    fn parsed<T: std::str::FromStr>(&mut self) -> Result<T> {
        let line = String::from_utf8_lossy(self.line()?);
        line.trim_end_matches('L').parse().map_err(|_| error!(Corrupt, "a number is malformed or too large"))
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(|| error!(Corrupt, "the stack is empty"))
    }

    fn pop(&mut self, count: usize) -> Result<Vec<Id>> {
        ensure!(count <= self.stack.len(), Corrupt, "the stack is empty");
        Ok(self.stack.split_off(self.stack.len() - count))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|height| self.stack.len().checked_sub(height));
        self.pop(count.ok_or_else(|| error!(Corrupt, "a mark is missing"))?)
    }

    fn extend_top(&mut self, more: Vec<Id>) -> Result<()> {
        let top = self.top()?;
        // The entries of other objects say nothing about a label.
        if let Node::List(items) | Node::Dictionary(items) = &mut self.nodes[top.0] {
            reserve(items, more.len() as u64)?;
            items.extend(more);
        }
        Ok(())
    }

    fn run(&mut self) -> Result<Id> {
        loop {
            let code = self.take(1)?[0];
            if code == b'.' {
                return self.top();
            }
            reserve(&mut self.stack, 1)?;
            match self.construct(code)? {
                Some(node) => {
                    reserve(&mut self.nodes, 1)?;
                    self.stack.push(Id(self.nodes.len()));
                    self.nodes.push(node);
                }
                None => self.rearrange(code)?,
            }
        }
    }

    /// The operations that make a node.
    fn construct(&mut self, code: u8) -> Result<Option<Node<'a>>> {
        let text = |bytes| Node::Text(String::from_utf8_lossy(bytes).into_owned());
        Ok(Some(match code {
            b'N' => Node::None,
            0x88 | 0x89 => Node::Boolean(code == 0x88),
            b'I' if self.rest.starts_with(b"00\n") || self.rest.starts_with(b"01\n") => {
                Node::Boolean(self.line()? == b"01")
            }
            b'I' | b'L' => Node::Integer(self.parsed()?),
            b'J' => Node::Integer(signed(self.take(4)?)?),
            b'K' => Node::Integer(self.unsigned(1)?.into()),
            b'M' => Node::Integer(self.unsigned(2)?.into()),
            0x8A => Node::Integer(signed(self.counted(1)?)?),
            0x8B => Node::Integer(signed(self.counted(4)?)?),
            b'F' => Node::Float(self.parsed()?),
            b'G' => Node::Float(f64::from_bits(self.unsigned(8)?.swap_bytes())),
            b'S' => text(&unquoted(self.line()?)),
            b'V' => Node::Text(unescaped(self.line()?)),
            b'U' | 0x8C => text(self.counted(1)?),
            b'T' | b'X' => text(self.counted(4)?),
            0x8D => text(self.counted(8)?),
            b'C' => Node::Bytes(self.counted(1)?),
            b'B' => Node::Bytes(self.counted(4)?),
            0x8E | 0x96 => Node::Bytes(self.counted(8)?),
            b')' => Node::Tuple(Vec::new()),
            0x85..=0x87 => Node::Tuple(self.pop(usize::from(code - 0x84))?),
            b't' => Node::Tuple(self.pop_to_mark()?),
            b']' | 0x8F => Node::List(Vec::new()),
            b'l' | 0x91 => Node::List(self.pop_to_mark()?),
            b'}' => Node::Dictionary(Vec::new()),
            b'd' => Node::Dictionary(self.pop_to_mark()?),
            b'c' => Node::Global(self.line().and_then(|_module| self.line()).map(short_name)?),
            0x93 => {
                let name = self.pop(2)?[1];
                match &self.nodes[name.0] {
                    Node::Text(name) => Node::Global(short_name(name.as_bytes())),
                    _ => bail!(Corrupt, "a name is not a string"),
                }
            }
            b'R' | 0x81 | 0x92 => {
                let parts = self.pop(if code == 0x92 { 3 } else { 2 })?;
                Node::Call { function: parts[0], arguments: parts[1], state: None }
            }
            _ => return Ok(None),
        }))
    }

    /// The operations on the stack, the memo and existing nodes.
    fn rearrange(&mut self, code: u8) -> Result<()> {
        match code {
            0x80 => ensure!(self.unsigned(1)? <= 5, Unsupported, "protocols after 5 are not supported"),
            0x95 => _ = self.take(8)?,
            b'(' => {
                reserve(&mut self.marks, 1)?;
                self.marks.push(self.stack.len());
            }
            b'0' if self.marks.last() == Some(&self.stack.len()) => _ = self.marks.pop(),
            b'0' => _ = self.pop(1)?,
            b'1' => _ = self.pop_to_mark()?,
            b'2' => self.stack.push(self.top()?),
            b'a' | b's' => self.pop(if code == b'a' { 1 } else { 2 }).and_then(|more| self.extend_top(more))?,
            b'e' | b'u' | 0x90 => self.pop_to_mark().and_then(|more| self.extend_top(more))?,
            b'b' => {
                let (new, top) = (self.pop(1)?[0], self.top()?);
                if let Node::Call { state, .. } = &mut self.nodes[top.0] {
                    *state = Some(new);
                }
            }
            b'p' | b'q' | b'r' | 0x94 => {
                let key = if code == 0x94 { self.memo.len() as u64 } else { self.key(code - b'p')? };
                self.memo.try_reserve(1).map_err(|_| error!(TooLarge, "it does not fit in memory"))?;
                self.memo.insert(key, self.top()?);
            }
            b'g' | b'h' | b'j' => {
                let key = self.key(code - b'g')?;
                self.stack.push(*self.memo.get(&key).ok_or_else(|| error!(Corrupt, "nothing is kept under {key}"))?);
            }
            _ => bail!(Unsupported, "the operation {code:#04x} is not supported"),
        }
        Ok(())
    }

    /// A key of the memo: as text, in one byte, or in four.
    fn key(&mut self, form: u8) -> Result<u64> {
        match form {
            0 => self.parsed(),
            1 => self.unsigned(1),
            _ => self.unsigned(4),
        }
    }
}

/// One string can be made a name any number of times, so only its start is kept.
fn short_name(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(64)]).into_owned()
}

/// An integer in little-endian two's complement.
pub(super) fn signed(bytes: &[u8]) -> Result<i128> {
    ensure!(bytes.len() <= 16, Unsupported, "integers beyond 128 bits are not supported");
    let sign = if bytes.last().is_some_and(|&byte| byte >= 0x80) { -1 } else { 0 };
    Ok(bytes.iter().rfold(sign, |value, &byte| value << 8 | i128::from(byte)))
}

fn hexadecimal(digits: Option<&[u8]>) -> Option<u32> {
    digits?.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))
}

/// Latin-1 with `\u` and `\U` for everything else.
fn unescaped(mut line: &[u8]) -> String {
    let mut text = String::new();
    while let [first, rest @ ..] = line {
        let digits = match (first, rest.first()) {
            (b'\\', Some(b'u')) => 4,
            (b'\\', Some(b'U')) => 8,
            _ => 0,
        };
        match hexadecimal(rest.get(1..=digits)).filter(|_| digits > 0) {
            Some(code) => {
                text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
                line = &rest[1 + digits..];
            }
            None => {
                text.push((*first).into());
                line = rest;
            }
        }
    }
    text
}

/// The bytes of a string literal of Python 2.
fn unquoted(line: &[u8]) -> Vec<u8> {
    let (mut rest, mut bytes) = (line.get(1..line.len().saturating_sub(1)).unwrap_or_default(), Vec::new());
    while !rest.is_empty() {
        let (byte, length) = match rest {
            [b'\\', b'x', ..] => hexadecimal(rest.get(2..4)).map_or((b'\\', 1), |byte| (byte as u8, 4)),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (*byte, 2),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}
