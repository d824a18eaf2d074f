//! The numbered notes at the end of a module, such as `!7 = !DILocation(line: 8, scope: !6)`.

use std::collections::HashMap;

use super::tokens::{Tokens, unquote_text};

/// A longer chain of inlined calls is cut short.
const DEEPEST: usize = 1000;

#[derive(Default)]
pub struct Metadata<'a>(HashMap<u32, Tokens<'a>>);

/// A place in the source.
#[derive(Debug, Clone, PartialEq)]
pub struct Point {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// 7, for `!7`.
pub fn number(token: &str) -> Option<u32> {
    token.strip_prefix('!')?.parse().ok()
}

impl<'a> Metadata<'a> {
    pub fn add(&mut self, mut line: Tokens<'a>) {
        if let Some(number) = number(line.take()) {
            self.0.insert(number, line);
        }
    }

    /// Where some code was written, after the calls that it was inlined through: the outermost
    /// comes first. Code that the optimiser merged from several lines has no point of its own.
    pub fn points(&self, location: u32) -> Vec<Point> {
        let chain = std::iter::successors(Some(location), |&it| self.link(it, "inlinedAt"));
        let mut points: Vec<_> = chain.take(DEEPEST).filter_map(|it| self.point(it)).collect();
        points.reverse();
        points
    }

    /// Whether the notes on a loop say that it must not be unrolled.
    pub fn forbids_unrolling(&self, the_loop: u32) -> bool {
        let tokens = |note| self.0.get(&note).map_or(&[][..], Tokens::rest);
        let mut notes = tokens(the_loop).iter().filter_map(|token| number(token));
        notes.any(|note| tokens(note).contains(&"!\"llvm.loop.unroll.disable\""))
    }

    fn point(&self, location: u32) -> Option<Point> {
        let count = |name| self.field(location, name)?.parse().ok();
        // A function's note names its file. An instruction's names a scope that does.
        let file = self.link(location, "file");
        let file = file.or_else(|| self.link(self.link(location, "scope")?, "file"))?;
        let path = unquote_text(self.field(file, "filename")?);
        Some(Point {
            file: path.rsplit('/').next()?.into(),
            line: count("line").filter(|&line| line > 0)?,
            column: count("column").unwrap_or(0),
        })
    }

    fn field(&self, note: u32, name: &str) -> Option<&'a str> {
        self.0.get(&note)?.after(&[name, ":"])
    }

    fn link(&self, note: u32, name: &str) -> Option<u32> {
        number(self.field(note, name)?)
    }
}
