//! Cuts a program into its top-level items: functions, types and variables.
//!
//! Brackets alone decide where an item ends, and each is parsed by itself. So a mistake in one, or
//! a macro from a missing header, cannot spoil the others.

use std::ops::Range;

use super::preprocess::Preprocessed;
use super::tokens::{Kind, blank};
use super::tree::{Node, parse};

/// Words that say nothing about what is declared. The grammar knows only some of them.
const ATTRIBUTES: &str = "__forceinline__ __noinline__ __inline__ __grid_constant__ __restrict \
    __restrict__ __host__ __device__ __global__ __constant__ __managed__ __shared__";
const ATTRIBUTES_WITH_BRACKETS: &str = "__launch_bounds__ __attribute__ __align__ __declspec \
    __builtin_align__ __cluster_dims__ __maxnreg__ alignas _Pragma";

/// One declaration or definition.
pub struct Item<'a> {
    /// The numbers of its tokens.
    pub pieces: Range<usize>,
    /// The words before its first brace.
    pub head: Vec<&'a str>,
    /// The namespaces around it, as in `tools::fast::`.
    pub namespace: String,
    /// A kernel's body is left out of it.
    pub tree: Node<'a>,
    text: &'a str,
    /// The text as the parser is given it.
    code: String,
}

impl<'a> Item<'a> {
    /// Its tree, even with a kernel's body.
    pub fn whole_tree(&self, program: &Preprocessed) -> Node<'a> {
        parse(self.text, program.starts[self.pieces.start], &self.code)
    }

    pub fn runs_on_the_device(&self) -> bool {
        self.is_kernel() || self.head.contains(&"__device__")
    }

    pub fn is_kernel(&self) -> bool {
        self.head.contains(&"__global__")
    }
}

pub fn items<'a>(program: &'a Preprocessed) -> Vec<Item<'a>> {
    let words: Vec<&str> = program.pieces.iter().map(|piece| &*piece.text).collect();
    let (mut items, mut scopes) = (Vec::new(), Vec::<String>::new());
    let (mut start, mut at) = (0, 0);
    while at < words.len() {
        let head = &words[start..at];
        let is_end = match (words[at], scope_opened_by(head)) {
            ("{", Some(scope)) => {
                scopes.push(scope);
                start = at + 1;
                false
            }
            ("}", _) => {
                scopes.pop();
                start = at + 1;
                false
            }
            ("{", None) => {
                at = closing(&words, at);
                !goes_on_after_brace(program, &words, at + 1)
            }
            ("(", _) => {
                at = closing(&words, at);
                is_unknown_macro(head, words.get(at + 1))
            }
            (word, _) => word == ";",
        };
        at += 1;
        if (is_end || at == words.len()) && start < at {
            items.push(item(program, &words, start..at, scopes.concat()));
            start = at;
        }
    }
    items
}

fn item<'a>(
    program: &'a Preprocessed,
    words: &[&'a str],
    pieces: Range<usize>,
    namespace: String,
) -> Item<'a> {
    let start = program.starts[pieces.start];
    let offset = |piece: usize| program.starts.get(piece).unwrap_or(&program.text.len()) - start;
    let text = &program.text[start..][..offset(pieces.end)];
    let head: Vec<_> = words[pieces.clone()].iter().copied().take_while(|it| *it != "{").collect();
    let (attributes, bracketed): (Vec<_>, Vec<_>) = (
        ATTRIBUTES.split_whitespace().collect(),
        ATTRIBUTES_WITH_BRACKETS.split_whitespace().collect(),
    );
    let mut code = text.to_string();
    let (words, mut at) = (&words[..pieces.end], pieces.start);
    while at < pieces.end {
        let first = at;
        let starts_a_statement = at > 0 && matches!(words[at - 1], ";" | "{" | "}" | ")");
        if starts_a_statement && is_capitals(words[at]) && words.get(at + 1) == Some(&"(") {
            let next = closing(words, at + 1) + 1;
            let is_followed = words
                .get(next)
                .is_some_and(|it| *it == "}" || program.pieces[next].kind == Kind::Word);
            // A macro from a missing header may need no `;` after it.
            if is_followed {
                code.replace_range(offset(next) - 1..offset(next), ";");
            }
        }
        if bracketed.contains(&words[at]) && words.get(at + 1) == Some(&"(") {
            at = closing(words, at + 1);
        }
        at += 1;
        if at > first + 1 || attributes.contains(&words[first]) {
            blank(&mut code, offset(first)..offset(at));
        }
    }
    // A kernel's body may well be broken, and that must not hide the kernel.
    let tree = match head.contains(&"__global__") && head.len() < pieces.len() {
        true => parse(text, start, &format!("{}{{}}", &code[..offset(pieces.start + head.len())])),
        false => parse(text, start, &code),
    };
    Item { pieces, head, namespace, tree, text, code }
}

/// What `namespace a {` or `extern "C" {` adds to the names inside it.
fn scope_opened_by(head: &[&str]) -> Option<String> {
    match head {
        ["extern", _] | ["namespace"] => Some(String::new()),
        ["namespace", name @ ..] | ["inline", "namespace", name @ ..] if name.len() < 16 => {
            Some(name.concat() + "::")
        }
        _ => None,
    }
}

/// A function ends with its brace. These do not: `struct {...} a;` and `Box() : a{1}, b{2} {}`.
fn goes_on_after_brace(program: &Preprocessed, words: &[&str], next: usize) -> bool {
    match &words[next..] {
        [";" | "," | "{" | "*" | "(" | ">" | "__attribute__", ..] => true,
        [_, ";" | "," | "[" | "=", ..] => {
            program.pieces[next].kind == Kind::Word && words[next] != "auto"
        }
        _ => false,
    }
}

/// Whether `head(...)` is a macro from a missing header, which needs no `;` after it.
fn is_unknown_macro(head: &[&str], next: Option<&&str>) -> bool {
    matches!(head, [name] if is_capitals(name)) && !matches!(next, Some(&("{" | ";")))
}

fn is_capitals(word: &str) -> bool {
    word.len() > 1 && word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase)
}

/// Where the bracket that opens at `open` closes, or else the last word.
fn closing(words: &[&str], open: usize) -> usize {
    let (closer, mut depth) = (if words[open] == "(" { ")" } else { "}" }, 0);
    let found = words[open..].iter().position(|&word| {
        depth += i32::from(word == words[open]) - i32::from(word == closer);
        depth == 0
    });
    found.map_or(words.len() - 1, |offset| open + offset)
}
