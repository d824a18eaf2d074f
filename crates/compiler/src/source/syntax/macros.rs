//! Replaces macros by what they stand for.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::tokens::{Kind, Token};

/// A few macros can stand for any amount of text. Past this many tokens none is replaced.
const MOST_TOKENS: usize = 400_000;
/// How deep one macro may stand in the arguments of another.
const DEEPEST: usize = 64;

/// A token of the code that the compiler would parse.
#[derive(Debug, Clone)]
pub struct Piece<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    /// Which of the program's files it is written in.
    pub file: usize,
    /// The bytes there: its own, or those of the whole use of the macro that gave it.
    pub written: Range<usize>,
    /// The innermost macro without parameters that gave it, and a number for that use of it.
    pub constant: Option<(&'a str, usize)>,
    /// A macro's name in its own expansion is never replaced.
    is_final: bool,
}

impl<'a> Piece<'a> {
    pub fn new(token: &Token<'a>, file: usize) -> Self {
        let (kind, text, written) = (token.kind, token.text.into(), token.range());
        Self { kind, text, file, written, constant: None, is_final: false }
    }
}

struct Macro<'a> {
    name: &'a str,
    /// `None` if it is used without brackets.
    parameters: Option<Vec<&'a str>>,
    /// Whether the last parameter takes all the remaining arguments.
    is_variadic: bool,
    body: Vec<Token<'a>>,
}

/// The macros that are defined at one point of a program.
#[derive(Default)]
pub struct Macros<'a> {
    defined: HashMap<&'a str, Rc<Macro<'a>>>,
    /// Those being replaced, each with the number of waiting tokens that are not its own.
    active: Vec<(&'a str, usize)>,
    tokens_made: usize,
    depth: usize,
}

impl<'a> Macros<'a> {
    /// `line` is what follows `#define`.
    pub fn define(&mut self, line: &[Token<'a>]) {
        let Some((name, mut body)) = line.split_first() else { return };
        let (mut parameters, mut is_variadic) = (None, false);
        if body.first().is_some_and(|next| next.text == "(" && next.start == name.range().end) {
            let Some(close) = body.iter().position(|token| token.text == ")") else { return };
            let list = body[1..close].split(|token| token.text == ",").flat_map(<[_]>::first);
            let name = |it: &Token<'a>| if it.text == "..." { "__VA_ARGS__" } else { it.text };
            parameters = Some(list.map(name).collect());
            is_variadic = body[close - 1].text == "...";
            body = &body[close + 1..];
        }
        let definition = Macro { name: name.text, parameters, is_variadic, body: body.to_vec() };
        self.defined.insert(name.text, definition.into());
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Whether some macro was left as it stood, because the text grew too long.
    pub fn gave_up(&self) -> bool {
        self.tokens_made > MOST_TOKENS
    }

    pub fn expand(&mut self, mut waiting: Vec<Piece<'a>>) -> Vec<Piece<'a>> {
        let (mut done, outer) = (Vec::new(), self.active.len());
        waiting.reverse();
        self.depth += 1;
        while let Some(mut piece) = waiting.pop() {
            while self.active[outer..].last().is_some_and(|(_, rest)| waiting.len() < *rest) {
                self.active.pop();
            }
            let found = self.defined.get(&*piece.text).cloned();
            piece.is_final |= found.is_some() && self.active.iter().any(|it| it.0 == piece.text);
            let is_allowed = !piece.is_final && !self.gave_up() && self.depth <= DEEPEST;
            let used = found.filter(|_| is_allowed);
            match used.and_then(|used| Some((self.replace(&used, &piece, &mut waiting)?, used))) {
                Some((replacement, used)) => {
                    self.active.push((used.name, waiting.len()));
                    waiting.extend(replacement.into_iter().rev());
                }
                None => done.push(piece),
            }
        }
        self.depth -= 1;
        self.active.truncate(outer);
        done
    }

    /// The macro's body, with the arguments that it takes from `waiting`. `None` if it has none.
    fn replace(
        &mut self,
        used: &Macro<'a>,
        name: &Piece<'a>,
        waiting: &mut Vec<Piece<'a>>,
    ) -> Option<Vec<Piece<'a>>> {
        let (arguments, end) = match used.parameters {
            Some(_) => self.take_arguments(used, waiting)?,
            None => (Vec::new(), name.written.end),
        };
        self.tokens_made += 1 + self.active.len() / 8;
        let constant = used.parameters.is_none().then_some((used.name, self.tokens_made));
        let mut result: Vec<Piece> = Vec::new();
        let mut last_was_empty = false;
        for (index, token) in used.body.iter().enumerate() {
            if matches!(token.text, "#" | "##") || self.gave_up() {
                continue;
            }
            let before = index.checked_sub(1).map_or("", |before| used.body[before].text);
            let after = used.body.get(index + 1).map_or("", |after| after.text);
            let parameter = used.parameters.iter().flatten().position(|it| *it == token.text);
            let argument = parameter.map(|at| arguments.get(at).cloned().unwrap_or_default());
            let own = Piece { constant, ..Piece::new(token, name.file) };
            let mut pieces = match argument {
                None => vec![own],
                // What a string says matters to no launch.
                Some(_) if before == "#" => {
                    vec![Piece { kind: Kind::Literal, text: "\"\"".into(), ..own }]
                }
                Some(argument) if before == "##" || after == "##" => argument,
                Some(argument) => self.expand(argument),
            };
            let is_empty = pieces.is_empty();
            if let Some(last) = result.last_mut().filter(|_| before == "##" && !last_was_empty) {
                match (&*last.text, is_empty) {
                    // `, ##__VA_ARGS__` loses its comma if there are no more arguments.
                    (",", true) => drop(result.pop()),
                    (",", false) | (_, true) => {}
                    _ => {
                        last.text.to_mut().push_str(&pieces.remove(0).text);
                        last.is_final = false;
                        self.tokens_made += last.text.len();
                    }
                }
            }
            last_was_empty = is_empty && (before != "##" || last_was_empty);
            self.tokens_made += pieces.len();
            result.extend(pieces);
        }
        let written = name.written.start..end.max(name.written.end);
        result.iter_mut().for_each(|piece| piece.written = written.clone());
        Some(result)
    }

    /// The arguments in the brackets that `waiting` starts with, and where those end.
    fn take_arguments(
        &mut self,
        used: &Macro,
        waiting: &mut Vec<Piece<'a>>,
    ) -> Option<(Vec<Vec<Piece<'a>>>, usize)> {
        waiting.last().filter(|next| next.text == "(")?;
        let count = used.parameters.as_ref()?.len();
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        for (at, piece) in waiting.iter().enumerate().rev().skip(1) {
            self.tokens_made += 1;
            let takes_the_rest = used.is_variadic && arguments.len() + 1 >= count;
            match &*piece.text {
                ")" if depth == 0 => {
                    let end = piece.written.end;
                    arguments.push(argument);
                    waiting.truncate(at);
                    return Some((arguments, end));
                }
                "," if depth == 0 && !takes_the_rest => {
                    arguments.push(std::mem::take(&mut argument));
                }
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    argument.push(piece.clone());
                }
            }
        }
        None
    }
}
