//! Cuts C++ into words, numbers, literals, marks and comments.

use std::ops::Range;

/// Marks of more than one character, the longest first.
const LONG_MARKS: &str = "<<< >>> <<= >>= ... :: -> ++ -- << >> <= >= == != && || ## \
    += -= *= /= %= &= |= ^=";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// A string or a character.
    Literal,
    Mark,
    Comment,
    /// The end of a line that no backslash continues.
    LineEnd,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Its first byte in the text that it was cut from.
    pub start: usize,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// Any text gives tokens, even if it is not C++.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '\t']);
        while let Some(next_line) = rest.strip_prefix('\\').and_then(after_line_end) {
            rest = next_line.trim_start_matches([' ', '\t']);
        }
        let (kind, length) = first_token(rest)?;
        let token = Token { kind, text: &rest[..length], start: text.len() - rest.len() };
        rest = &rest[length..];
        Some(token)
    })
}

/// The tokens of each line, with no comments. A directive is a line that starts with `#`.
pub fn lines(text: &str) -> Vec<Vec<Token<'_>>> {
    let code: Vec<_> = tokens(text).filter(|token| token.kind != Kind::Comment).collect();
    let lines = code.split(|token| token.kind == Kind::LineEnd);
    lines.filter(|line| !line.is_empty()).map(<[Token]>::to_vec).collect()
}

/// The text with its comments blanked.
pub fn without_comments(text: &str) -> String {
    let mut code = text.to_string();
    for comment in tokens(text).filter(|token| token.kind == Kind::Comment) {
        blank(&mut code, comment.range());
    }
    code
}

/// Leaves as many bytes and as many lines, but empty.
pub fn blank(text: &mut String, part: Range<usize>) {
    let bytes = text[part.clone()].bytes();
    let empty: String = bytes.map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(part, &empty);
}

fn after_line_end(text: &str) -> Option<&str> {
    text.trim_start_matches([' ', '\t']).strip_prefix('\n')
}

/// The kind and the length of the token with which a text starts.
fn first_token(text: &str) -> Option<(Kind, usize)> {
    let up_to = |end: &str, from: usize| {
        text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
    };
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
    let first = text.chars().next()?;
    Some(match text.as_bytes() {
        [b'\n', ..] => (Kind::LineEnd, 1),
        [b'/', b'*', ..] => (Kind::Comment, up_to("*/", 2)),
        [b'/', b'/', ..] => {
            let mut ends = text.match_indices('\n').map(|(at, _)| at);
            (Kind::Comment, ends.find(|&at| !text[..at].ends_with('\\')).unwrap_or(text.len()))
        }
        [b'R', b'"', ..] => {
            let delimiter = text[2..].split(['(', '\n']).next().unwrap_or_default();
            (Kind::Literal, up_to(&format!("){delimiter}\""), 2))
        }
        [b'"' | b'\'', ..] => (Kind::Literal, quoted_length(text.as_bytes())),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        _ if is_in_word(first) => {
            (Kind::Word, text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()))
        }
        [_, b'<' | b'>' | b'=' | b'.' | b':' | b'+' | b'-' | b'&' | b'|' | b'#', ..] => {
            let long = LONG_MARKS.split_whitespace().find(|mark| text.starts_with(mark));
            (Kind::Mark, long.map_or(1, str::len))
        }
        _ => (Kind::Mark, first.len_utf8()),
    })
}

/// A quote that is never closed ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'\n' {
        if text[at] == text[0] {
            return at + 1;
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn number_length(text: &str) -> usize {
    let goes_on = |pair: &[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
        [_, next] => next.is_ascii_alphanumeric() || b"._'".contains(next),
        _ => false,
    };
    1 + text.as_bytes().windows(2).take_while(|pair| goes_on(pair)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_can_hold_each_others_marks() {
        let text = "a \"//\\\"\" '\"' /* \" */ R\"x(\")\" //)x\" 1'0e-3f<<<é // b \\\n c\n\\\n->";
        let found: Vec<_> = lines(text).concat().iter().map(|token| token.text).collect();
        let raw = "R\"x(\")\" //)x\"";
        assert_eq!(found, ["a", "\"//\\\"\"", "'\"'", raw, "1'0e-3f", "<<<", "é", "->"]);
    }
}
