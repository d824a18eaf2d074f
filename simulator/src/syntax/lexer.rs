//! Splits PTX into words, strings and punctuation.

use crate::error::{Error, Result, invalid};

pub(super) struct Tokens<'a> {
    /// Each token with its line.
    tokens: Vec<(&'a str, u32)>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut tokens = split(text)?;
        tokens.retain(|(token, _)| !token.starts_with("/*"));
        Ok(Self { tokens, next: 0 })
    }

    /// The token `ahead` places on, or the empty string at the end.
    pub fn peek_at(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.next + ahead).map_or("", |token| token.0)
    }

    pub fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    pub fn line(&self) -> u32 {
        self.tokens.get(self.next).or(self.tokens.last()).map_or(1, |token| token.1)
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.next += 1;
        token
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn name(&mut self) -> Result<String> {
        match self.peek().chars().next() {
            Some(start) if is_word(start) && start != '.' && !start.is_ascii_digit() => {
                Ok(self.take().into())
            }
            _ => Err(self.expected("a name")),
        }
    }

    pub fn at_number(&self) -> bool {
        self.peek().starts_with(|start: char| start.is_ascii_digit())
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let number = integer(self.peek()).and_then(|number| number.try_into().ok());
        let number = number.ok_or_else(|| self.expected("a whole number in range"))?;
        self.take();
        Ok(number)
    }

    /// Skips up to and including the next `end`.
    pub fn skip_past(&mut self, end: &str) -> Result<()> {
        while !self.peek().is_empty() && self.peek() != end {
            self.take();
        }
        self.expect(end)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            "" => "the end of the file".into(),
            token => format!("`{}`", token.chars().take(40).collect::<String>().escape_debug()),
        };
        invalid(self.line(), format!("expected {what}, found {found}"))
    }
}

/// Each token with its line. A `/* comment */` is one token, and a `// comment` is none.
pub(super) fn split(mut text: &str) -> Result<Vec<(&str, u32)>> {
    let mut tokens = Vec::new();
    let mut line = 1;
    while let Some(start) = text.chars().next() {
        let (length, keep) = match start {
            '/' if text.starts_with("//") => (text.find('\n').unwrap_or(text.len()), false),
            '/' if text.starts_with("/*") => {
                let end = text[2..].find("*/");
                (end.ok_or_else(|| invalid(line, "this comment never ends"))? + 4, true)
            }
            '"' => {
                let end = text[1..].find(['"', '\n']);
                (end.ok_or_else(|| invalid(line, "this string never ends"))? + 2, true)
            }
            _ if is_word(start) => (word_length(text), true),
            _ => (start.len_utf8(), !start.is_whitespace()),
        };
        let (token, rest) = text.split_at(length);
        if keep {
            tokens.push((token, line));
        }
        line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
        text = rest;
    }
    Ok(tokens)
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%' | '.')
}

/// An opcode keeps its modifiers (`ld.L1::evict_last.f32`); directives split (`.reg` `.b32`).
fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut end = 1;
    loop {
        match bytes[end..] {
            [b':', b':', ..] => end += 2,
            [b'.', ..] if bytes[0] == b'.' => return end,
            [byte, ..] if is_word(byte.into()) => end += 1,
            _ => return end,
        }
    }
}

pub(super) fn integer(word: &str) -> Option<u64> {
    let word = word.strip_suffix('U').unwrap_or(word);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}
