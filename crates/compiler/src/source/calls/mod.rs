//! Reads a file's own launches, and never runs it.
//!
//! The walk starts at `main`, and at each function that launches a kernel and that nothing calls.
//! It follows calls, takes both sides of each branch, and keeps every number as a formula of the
//! program's sizes. Whatever the text does not decide is unknown, with the reason.

mod declarations;
mod expressions;
mod formulas;
mod functions;
mod launches;
mod library;
mod number;
mod state;
mod statements;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use std::collections::HashSet;

use launch::{Call, Formula};

use super::syntax::{Function, Item, Node, Preprocessed, base_name};
pub use launches::Found;
use value::Value;
use walk::{Frame, Walk};

/// What the walk needs to know of the whole program.
struct Program<'a> {
    code: &'a Preprocessed<'a>,
    functions: &'a [Function<'a>],
    /// The names and the macros that the code for the device uses. A kernel is compiled with the
    /// value of such a constant, so no launch can vary it.
    device_words: HashSet<&'a str>,
    device_macros: HashSet<&'a str>,
    /// The names of the functions that launch a kernel, or name one that does.
    launchers: HashSet<&'a str>,
}

/// Every launch in the host's code. Each `<<<` gives at least one.
pub fn read(code: &Preprocessed, items: &[Item], functions: &[Function]) -> Vec<Found> {
    let program = Program::new(code, functions);
    let mut walk = Walk::new(&program);
    if code.is_whole {
        walk.everything(items);
    }
    let on_the_host = items.iter().filter(|item| !item.is_kernel());
    let sites = on_the_host.flat_map(|item| item.pieces.clone()).filter(|&at| program.is_site(at));
    let is_cut_short = walk.is_exhausted() || !code.is_whole;
    let dead = program.with_their_callees(walk.skipped);
    let mut found: Vec<_> = walk.found.into_iter().map(|(found, _)| found).collect();
    for site in sites {
        let start = code.starts[site];
        let is_around = |node: &&Node| (node.start..node.start + node.text.len()).contains(&start);
        if is_cut_short {
            found.push(program.unread_launch(site, "the host's code is too long to follow"));
        } else if !walk.reached.contains(&start) && dead.iter().any(is_around) {
            let mut never = program.unread_launch(site, "the program never gets to it");
            never.call.conditions.push(Formula::Number(0));
            found.push(never);
        } else if !walk.reached.contains(&start) {
            found.push(program.unread_launch(site, "the code that leads to it cannot be followed"));
        }
    }
    found
}

impl<'a> Walk<'a> {
    fn everything(&mut self, items: &'a [Item<'a>]) {
        self.globals = usize::MAX;
        for item in items {
            self.frame =
                Frame { namespace: &item.namespace, start: usize::MAX, ..Frame::default() };
            item.tree.parts().for_each(|part| self.declaration(part, &item.namespace));
        }
        self.globals = self.state.variables.len();
        let start = self.state.clone();
        let on_the_host = |it: &&Function| !it.item.is_kernel() && self.program.may_launch(it.node);
        let mut waiting: Vec<_> = self.program.functions.iter().filter(on_the_host).collect();
        let program = self.program;
        while let Some(next) = waiting.iter().position(|function| {
            function.is_instance && function.node.field("body").is_none()
                || !program.is_called(function)
                || self.unfollowed.contains(function.base_name())
        }) {
            self.state = start.clone();
            self.enter_from_outside(waiting.remove(next));
        }
    }

    fn enter_from_outside(&mut self, function: &'a Function<'a>) {
        // Only at the start of `main` is it sure that no other function has changed a variable.
        let may_have_changed = self.state.variables.iter_mut().filter(|variable| {
            !variable.kind.is_const && !matches!(variable.value, Value::Type(_))
        });
        for variable in may_have_changed.filter(|_| function.name != "main") {
            variable.value = Value::unknown(format!("other code may change `{}`", variable.name));
        }
        let instance = function.node.declared().filter(|_| function.node.field("body").is_none());
        match instance.map(|name| self.evaluate(name)) {
            // `template void run<float>(...);`
            Some(Value::Function(name, written)) => {
                let template = self.functions_called(&name).into_iter().find(|it| !it.is_instance);
                template.map(|template| self.enter(template, &written, None));
            }
            _ => drop(self.enter(function, &[], None)),
        }
    }
}

impl<'a> Program<'a> {
    fn new(code: &'a Preprocessed<'a>, functions: &'a [Function<'a>]) -> Self {
        let (device_words, device_macros, launchers) = Default::default();
        let mut program = Self { code, functions, device_words, device_macros, launchers };
        for function in functions
            .iter()
            .filter(|it| it.item.is_kernel() || it.item.head.contains(&"__device__"))
        {
            let own: Vec<_> =
                function.parameters.iter().flat_map(|it| it.declared()).map(|it| it.text).collect();
            let pieces = &code.pieces[function.item.pieces.clone()];
            program
                .device_words
                .extend(pieces.iter().map(|it| &*it.text).filter(|it| !own.contains(it)));
            program.device_macros.extend(pieces.iter().flat_map(|it| it.constant).map(|it| it.0));
        }
        for _ in 0..LONGEST_CHAIN {
            let launchers = program
                .functions
                .iter()
                .filter(|it| !it.item.is_kernel() && program.may_launch(it.node));
            let names: HashSet<_> =
                launchers.flat_map(|it| it.node.declared()).map(|it| base_name(it.text)).collect();
            if std::mem::replace(&mut program.launchers, names).len() == program.launchers.len() {
                break;
            }
        }
        program
    }

    fn may_launch(&self, node: &Node) -> bool {
        node.text.contains("<<") && node.descendants().any(|it| it.kind == "kernel_call_syntax")
            || node.text.split(' ').any(|word| self.launchers.contains(word))
    }

    fn is_called(&self, function: &Function) -> bool {
        let name = function.base_name();
        let mut others = self.functions.iter().filter(|other| other.node != function.node);
        others.any(|other| {
            let code = other.node.field("body").unwrap_or(other.node);
            code.text.split(' ').any(|word| word == name)
        })
    }

    /// Some code, and the functions that launch a kernel for it.
    fn with_their_callees(&self, mut code: Vec<&'a Node<'a>>) -> Vec<&'a Node<'a>> {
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
    fn describe(&self, byte: usize) -> String {
        self.code.line_at(byte).map(|line| format!(" on line {line}")).unwrap_or_default()
    }

    fn word(&self, piece: usize) -> &str {
        self.code.pieces.get(piece).map_or("", |piece| &piece.text)
    }

    /// Editors often write `<<<` as `<< <`.
    fn is_site(&self, piece: usize) -> bool {
        let words = [piece.wrapping_sub(1), piece, piece + 1].map(|at| self.word(at));
        matches!(words, [_, "<<<", _] | [_, "<<", "<"]) && words[0] != "operator"
    }

    /// A launch that the walk did not get to.
    fn unread_launch(&self, site: usize, reason: &str) -> Found {
        let start = self.code.starts[site];
        let statement = (0..site)
            .rev()
            .map(|at| self.word(at))
            .take_while(|it| !matches!(*it, ";" | "{" | "}"));
        let is_it = |word: &str, it: &Function| {
            it.item.is_kernel() && !it.is_instance && it.base_name() == word
        };
        let kernel = statement
            .take(64)
            .find_map(|word| self.functions.iter().position(|it| is_it(word, it)));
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

/// Through how many functions `main` may reach a launch.
const LONGEST_CHAIN: usize = 16;
