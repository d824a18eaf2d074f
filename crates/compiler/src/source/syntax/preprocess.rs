//! Follows `#include`, `#define` and `#if`, to get the code that a compiler would parse.
//!
//! The result is only read. A compiler always gets the text as it was written, so a mistake here
//! cannot change a kernel.

use std::collections::HashSet;

use super::macros::{Macros, Piece};
use super::tokens::{Kind, Token, lines};
use super::tree::{Node, parse};
use crate::source::arithmetic::{self, Scalar};

/// Headers may include each other in a circle.
const MOST_INCLUDES: usize = 200;

/// A program after its preprocessor.
pub struct Preprocessed<'a> {
    /// Its tokens.
    pub pieces: Vec<Piece<'a>>,
    /// The tokens as one text, with a space after each.
    pub text: String,
    /// Where each of them starts in that text.
    pub starts: Vec<usize>,
    /// How many `#error`s it meets.
    pub errors: usize,
    /// False if its macros stand for too much text.
    pub is_whole: bool,
    files: Vec<&'a str>,
}

impl<'a> Preprocessed<'a> {
    /// `files` are names and texts, the main file first. `prelude` is read before it.
    pub fn new(files: &[(&'a str, &'a str)], prelude: &'a str) -> Self {
        let mut reader = Reader { files, ..Reader::default() };
        reader.read(0, prelude);
        reader.read(0, files[0].1);
        let (mut text, mut starts) = (String::new(), Vec::new());
        for piece in &reader.pieces {
            starts.push(text.len());
            // Some of this text is given to a compiler, where no line of it may start a directive.
            text.extend([&piece.text.replace('\n', " "), " "]);
        }
        let (is_whole, files) = (!reader.macros.gave_up(), files.iter().map(|it| it.1).collect());
        Self { pieces: reader.pieces, text, starts, errors: reader.errors, is_whole, files }
    }

    /// The number of the piece that holds this byte of the text.
    pub fn piece_at(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| start <= byte).saturating_sub(1)
    }

    /// The line where this byte of the text was written, if that is in the main file.
    pub fn line_at(&self, byte: usize) -> Option<u32> {
        let piece = self.pieces.get(self.piece_at(byte)).filter(|piece| piece.file == 0)?;
        Some(line_of(self.files[0], piece.written.start))
    }

    /// The macro that stands for just this node, as `N` does for `(1 << 10)`.
    pub fn macro_of(&self, node: &Node) -> Option<&'a str> {
        let constant = |index: usize| self.pieces.get(index)?.constant;
        let first = self.piece_at(node.start);
        let own = constant(first)?;
        let last = self.piece_at(node.start + node.text.len().saturating_sub(1));
        let is_just_it = constant(last) == Some(own)
            && constant(last + 1) != Some(own)
            && first.checked_sub(1).and_then(constant) != Some(own);
        is_just_it.then_some(own.0)
    }
}

/// The line that holds a byte of a text, from 1.
pub fn line_of(text: &str, byte: usize) -> u32 {
    1 + text.get(..byte).unwrap_or_default().matches('\n').count() as u32
}

/// Where the reader stands in one `#if`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    NoneTakenYet,
    Over,
}

#[derive(Default)]
struct Reader<'a, 'f> {
    files: &'f [(&'a str, &'a str)],
    macros: Macros<'a>,
    pieces: Vec<Piece<'a>>,
    errors: usize,
    /// The files that said `#pragma once`.
    read_once: HashSet<usize>,
    includes: usize,
}

impl<'a> Reader<'a, '_> {
    fn read(&mut self, file: usize, text: &'a str) {
        let (mut open, mut code) = (Vec::new(), Vec::new());
        for line in lines(text) {
            let is_active = open.last().is_none_or(|&branch| branch == Branch::Taken);
            if line[0].text != "#" {
                code.extend(line.iter().filter(|_| is_active).map(|it| Piece::new(it, file)));
                continue;
            }
            self.pieces.extend(self.macros.expand(std::mem::take(&mut code)));
            let [_, directive, rest @ ..] = &line[..] else { continue };
            if matches!(directive.text, "if" | "ifdef" | "ifndef") {
                open.push(if is_active { Branch::NoneTakenYet } else { Branch::Over });
            }
            match (directive.text, open.last_mut()) {
                ("if" | "ifdef" | "ifndef" | "elif" | "else", Some(branch)) => {
                    if *branch != Branch::NoneTakenYet {
                        *branch = Branch::Over;
                    } else if self.holds(directive.text, rest) {
                        *branch = Branch::Taken;
                    }
                }
                ("endif", _) => drop(open.pop()),
                _ if is_active => self.obey(file, directive.text, rest),
                _ => {}
            }
        }
        self.pieces.extend(self.macros.expand(code));
    }

    fn obey(&mut self, file: usize, directive: &str, rest: &[Token<'a>]) {
        match (directive, rest.first().map_or("", |first| first.text)) {
            ("define", _) => self.macros.define(rest),
            ("undef", name) => self.macros.undefine(name),
            ("error", _) => self.errors += 1,
            ("pragma", "once") => drop(self.read_once.insert(file)),
            ("include", name) if self.includes < MOST_INCLUDES => {
                let header = self.files.iter().position(|it| it.0 == name.trim_matches('"'));
                if let Some(header) = header.filter(|header| !self.read_once.contains(header)) {
                    self.includes += 1;
                    self.read(header, self.files[header].1);
                }
            }
            _ => {}
        }
    }

    fn holds(&mut self, directive: &str, test: &[Token<'a>]) -> bool {
        let is_defined = test.first().is_some_and(|name| self.macros.is_defined(name.text));
        match directive {
            "ifdef" => is_defined,
            "ifndef" => !is_defined,
            "else" => true,
            _ => self.value_of(test).is_some_and(Scalar::is_true),
        }
    }

    fn value_of(&mut self, test: &[Token<'a>]) -> Option<Scalar> {
        let (mut pieces, mut is_asked_about) = (Vec::new(), false);
        for token in test {
            let mut piece = Piece::new(token, 0);
            if token.kind == Kind::Word && std::mem::take(&mut is_asked_about) {
                piece.text = if self.macros.is_defined(token.text) { "1" } else { "0" }.into();
            }
            is_asked_about |= token.text == "defined";
            pieces.extend(Some(piece).filter(|_| token.text != "defined"));
        }
        let words: Vec<_> = self.macros.expand(pieces).into_iter().map(|it| it.text).collect();
        let text = format!("int test = ({});", words.join(" "));
        let tree = parse(&text, 0, &text);
        constant(tree.descendants().find(|node| node.kind == "parenthesized_expression")?)
    }
}

/// The value of the test of an `#if`. A name that is no macro counts as 0.
fn constant(node: &Node) -> Option<Scalar> {
    let part = |name| constant(node.field(name)?);
    match node.kind {
        "parenthesized_expression" => constant(node.parts().next()?),
        "unary_expression" => {
            let (operator, left) = arithmetic::as_binary(node.field("operator")?.text)?;
            arithmetic::binary(operator, left, part("argument")?)
        }
        "binary_expression" => {
            arithmetic::binary(node.field("operator")?.text, part("left")?, part("right")?)
        }
        "conditional_expression" if part("condition")?.is_true() => part("consequence"),
        "conditional_expression" => part("alternative"),
        _ => arithmetic::literal(node.text).or(Some(Scalar::Whole(0))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> String {
        let files = [("", text), ("a.h", "#pragma once\n#include \"a.h\"\nheader")];
        Preprocessed::new(&files, "#define SET 2").text.trim().into()
    }

    #[test]
    fn macros_are_replaced_as_a_compiler_would() {
        for (text, result) in [
            ("#define UP(a, b) (a + b - 1) / b\nUP(f(x, y), SET)", "( f ( x , y ) + 2 - 1 ) / 2"),
            ("#define A A + B\n#define B A\nA", "A + A"),
            ("#define F(x) x\n#define G F\nG(F(1)) F", "1 F"),
            ("#define J(a, b) a##b #a\nJ(S, ET) J(, x)", "2 \"\" x \"\""),
            ("#define P(f, ...) f(0, ##__VA_ARGS__)\nP(a) P(b, 1, 2)", "a ( 0 ) b ( 0 , 1 , 2 )"),
            ("#define N (1)\nN\n#undef N\nN", "( 1 ) N"),
            ("#include \"a.h\"\n#include \"a.h\"", "header"),
        ] {
            assert_eq!(expanded(text), result, "{text}");
        }
    }

    #[test]
    fn one_branch_of_each_test_is_taken() {
        let text = "#if defined(NO) || SET < 2\na\n#if 1\nb\n#else\nc\n#endif\n\
            #elif !defined NO && SET * 2 == 0x4u\nd\n#else\ne\n#endif\n#ifndef SET\nf\n#endif";
        assert_eq!(expanded(text), "d");
    }

    #[test]
    fn macros_that_double_for_ever_are_given_up() {
        let doubling = (0..40).map(|level| format!("#define M{level} M{0} M{0}\n", level + 1));
        let text = doubling.collect::<String>() + "M0";
        assert!(!Preprocessed::new(&[("", &text)], "").is_whole);
    }
}
