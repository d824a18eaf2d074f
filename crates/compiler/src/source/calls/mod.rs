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
mod program;
mod state;
mod statements;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use launch::Formula;

use super::syntax::{Function, Item, Node, Preprocessed};
pub use launches::Found;
use program::Program;
use value::Value;
use walk::{Frame, Walk};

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
    /// Declares the globals, and follows each function that the walk would not enter by a call.
    fn everything(&mut self, items: &'a [Item<'a>]) {
        self.globals = usize::MAX;
        for item in items {
            self.frame =
                Frame { namespace: &item.namespace, start: usize::MAX, ..Frame::default() };
            item.tree.parts().for_each(|part| self.declaration(part, &item.namespace));
        }
        self.globals = self.state.variables.len();
        let start = self.state.clone();
        let program = self.program;
        let mut waiting: Vec<_> = program.launching_functions().collect();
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
