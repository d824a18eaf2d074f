//! Splits one line of IR into words, strings and marks.

use std::str::FromStr;

use crate::{Refusal, Result, refusal};

pub struct Tokens<'a> {
    all: Vec<&'a str>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str) -> Self {
        let is_in_word = |it: char| it.is_ascii_alphanumeric() || "_.$%@!#+-".contains(it);
        let (mut all, mut rest) = (Vec::new(), line.trim_start());
        while let Some(first) = rest.chars().next().filter(|&first| first != ';') {
            let mut end = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
            // A string can have a prefix, as in `c"text"` and `@"a name"`. It holds no quote.
            if let Some(string) = rest[end..].strip_prefix('"') {
                end = string.find('"').map_or(rest.len(), |length| end + length + 2);
            }
            let (token, after) = rest.split_at(end.max(first.len_utf8()));
            all.push(token);
            rest = after.trim_start();
        }
        Self { all, next: 0 }
    }

    /// It is empty at the end of the line.
    pub fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> &'a str {
        self.all.get(self.next + ahead).copied().unwrap_or_default()
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.next += 1;
        token
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let number = self.peek().parse().map_err(|_| self.unexpected())?;
        self.next += 1;
        Ok(number)
    }

    /// Takes a comma that another operand follows, and not an alignment or metadata.
    pub fn has_more(&mut self) -> bool {
        let after = self.peek_at(1);
        after != "align" && !after.starts_with('!') && self.accept(",")
    }

    /// Skips to just after the `)` that closes a `(` which has been taken.
    pub fn close_parenthesis(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.take() {
                "(" => depth += 1,
                ")" => depth -= 1,
                "" => return Err(self.unexpected()),
                _ => {}
            }
        }
        Ok(())
    }

    /// The tokens that have not been taken.
    pub fn rest(&self) -> &[&'a str] {
        self.all.get(self.next..).unwrap_or_default()
    }

    /// The token after the first run of these, among those not taken.
    pub fn after(&self, run: &[&str]) -> Option<&'a str> {
        let found = self.rest().windows(run.len() + 1).find(|it| it.starts_with(run));
        found.map(|tokens| tokens[run.len()])
    }

    pub fn unexpected(&self) -> Refusal {
        refusal(format!("`{}` in `{}`", self.peek(), self.all.join(" ")))
    }
}

/// The bytes between a token's quotes, where `\0A` stands for one byte.
pub fn unquote(token: &str) -> Vec<u8> {
    let mut rest = token.split('"').nth(1).unwrap_or(token);
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = escaped.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

/// The same, as text.
pub fn unquote_text(token: &str) -> String {
    String::from_utf8_lossy(&unquote(token)).into()
}
