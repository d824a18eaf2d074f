//! What the walk needs to know of the whole program: which constants the kernels are compiled
//! with, and which functions lead to a launch.

use std::collections::HashSet;

use launch::Call;

use super::Found;
use crate::source::syntax::{Function, Node, Preprocessed};

/// Through how many functions `main` may reach a launch.
const LONGEST_CHAIN: usize = 16;
/// How many tokens a kernel's name may have, with the arguments of its template.
const LONGEST_NAME: usize = 64;

pub struct Program<'a> {
    pub code: &'a Preprocessed<'a>,
    pub functions: &'a [Function<'a>],
    /// The names and the macros that the code for the device uses. A kernel is compiled with the
    /// value of such a constant, so no launch can vary it.
    pub device_words: HashSet<&'a str>,
    pub device_macros: HashSet<&'a str>,
    /// The names of the functions that launch a kernel, or name one that does.
    launchers: HashSet<&'a str>,
}

impl<'a> Program<'a> {
    pub fn new(code: &'a Preprocessed<'a>, functions: &'a [Function<'a>]) -> Self {
        let (mut device_words, mut device_macros) = (HashSet::new(), HashSet::new());
        for function in functions.iter().filter(|it| it.item.runs_on_the_device()) {
            let parameters = function.parameter_names();
            for piece in &code.pieces[function.item.pieces.clone()] {
                device_macros.extend(piece.constant.map(|(name, _)| name));
                if !parameters.iter().flatten().any(|name| *name == piece.text) {
                    device_words.insert(&*piece.text);
                }
            }
        }
        let launchers = HashSet::new();
        let mut program = Self { code, functions, device_words, device_macros, launchers };
        // Each round finds the callers of those that the last one found.
        for _ in 0..LONGEST_CHAIN {
            let found: HashSet<_> =
                program.launching_functions().map(Function::base_name).collect();
            if found == program.launchers {
                break;
            }
            program.launchers = found;
        }
        program
    }

    pub fn launching_functions(&self) -> impl Iterator<Item = &'a Function<'a>> {
        self.functions.iter().filter(|it| !it.item.is_kernel() && self.may_launch(it.node))
    }

    /// Whether some code launches a kernel, or names a function that does.
    pub fn may_launch(&self, node: &Node) -> bool {
        node.text.contains("<<") && node.descendants().any(|it| it.kind == "kernel_call_syntax")
            || node.text.split(' ').any(|word| self.launchers.contains(word))
    }

    pub fn is_called(&self, function: &Function) -> bool {
        let name = function.base_name();
        let mut others = self.functions.iter().filter(|other| other.node != function.node);
        others.any(|other| {
            let code = other.node.field("body").unwrap_or(other.node);
            code.text.split(' ').any(|word| word == name)
        })
    }

    /// Some code, and the functions that launch a kernel for it.
    pub fn with_their_callees(&self, mut code: Vec<&'a Node<'a>>) -> Vec<&'a Node<'a>> {
        let mut rest: Vec<_> =
            self.functions.iter().filter(|it| self.launchers.contains(it.base_name())).collect();
        let mut next = 0;
        while let Some(node) = code.get(next) {
            let words: HashSet<_> = node.text.split(' ').collect();
            code.extend(rest.extract_if(.., |it| words.contains(it.base_name())).map(|it| it.node));
            next += 1;
        }
        code
    }

    /// As in " on line 7". Empty for a place in a header.
    pub fn describe(&self, byte: usize) -> String {
        self.code.line_at(byte).map(|line| format!(" on line {line}")).unwrap_or_default()
    }

    fn word(&self, piece: usize) -> &str {
        self.code.pieces.get(piece).map_or("", |piece| &piece.text)
    }

    /// Editors often write `<<<` as `<< <`.
    pub fn is_site(&self, piece: usize) -> bool {
        let words = [piece.wrapping_sub(1), piece, piece + 1].map(|at| self.word(at));
        matches!(words, [_, "<<<", _] | [_, "<<", "<"]) && words[0] != "operator"
    }

    /// A launch that the walk did not get to.
    pub fn unread_launch(&self, site: usize, reason: &str) -> Found {
        let start = self.code.starts[site];
        let before = (0..site).rev().take(LONGEST_NAME).map(|at| self.word(at));
        let mut statement = before.take_while(|word| !matches!(*word, ";" | "{" | "}"));
        let kernel = statement.find_map(|word| {
            let is_it = |it: &Function| !it.is_instance && it.base_name() == word;
            self.functions.iter().position(|it| it.item.is_kernel() && is_it(it))
        });
        let call = Call {
            symbol: None,
            line: self.code.line_at(start),
            grid: Err(reason.into()),
            block: Err(reason.into()),
            shared_bytes: Err(reason.into()),
            arguments: Vec::new(),
            conditions: Vec::new(),
            sizes: Vec::new(),
        };
        Found { kernel, instance: None, call }
    }
}
