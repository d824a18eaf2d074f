//! Follows the host's statements, along both sides of each branch.

use std::mem::{replace, take};

use super::number::Number;
use super::state::{Condition, Fork, Variable};
use super::value::{Type, Value};
use super::walk::Walk;
use crate::source::syntax::Node;

/// How many rounds of a loop with known bounds are followed one by one, if it launches a kernel.
const LAUNCHING_ROUNDS: usize = 12;
/// The same, if it only does arithmetic. This finds any power of two.
const COUNTING_ROUNDS: usize = 64;

impl<'a> Walk<'a> {
    pub fn statement(&mut self, node: &'a Node<'a>) {
        self.step(node, |walk| match node.kind {
            "compound_statement" => walk.scoped(|walk| walk.each_part(node)),
            "else_clause" | "labeled_statement" | "attributed_statement" => walk.each_part(node),
            "try_statement" => walk.part(node, "body"),
            "if_statement" => walk.scoped(|walk| walk.branch(node)),
            "switch_statement" => walk.scoped(|walk| walk.switch(node)),
            "for_statement" | "for_range_loop" | "while_statement" | "do_statement" => {
                walk.scoped(|walk| walk.repeat(node));
            }
            "return_statement" => {
                walk.state.result = node.parts().fold(Value::Unset, |_, it| walk.evaluate(it));
                walk.frame.returns.push(walk.state.leave());
            }
            "break_statement" => walk.frame.breaks.push(walk.state.leave()),
            "continue_statement" => walk.frame.continues.push(walk.state.leave()),
            // Nearly every `goto` leaves for the clean-up after an error.
            "throw_statement" | "goto_statement" => walk.state.is_reached = false,
            "expression_statement" => node.parts().for_each(|it| drop(walk.evaluate(it))),
            "ERROR" => {
                let place = walk.program.describe(node.start);
                walk.forget_all_in(node, &format!("is in code that cannot be read{place}"));
            }
            kind if kind.ends_with("_expression") => drop(walk.evaluate(node)),
            _ => walk.declaration(node, ""),
        });
    }

    fn each_part(&mut self, node: &'a Node<'a>) {
        node.parts().for_each(|part| self.statement(part));
    }

    fn part(&mut self, node: &'a Node<'a>, role: &'static str) {
        node.fields(role).for_each(|part| self.statement(part));
    }

    fn branch(&mut self, node: &'a Node<'a>) {
        let Some(test) = node.field("condition") else { return };
        let otherwise = self.split(test);
        self.scoped(|walk| walk.part(node, "consequence"));
        let then = replace(&mut self.state, otherwise);
        self.scoped(|walk| walk.part(node, "alternative"));
        self.join(then);
    }

    fn switch(&mut self, node: &'a Node<'a>) {
        let Some(test) = node.field("condition") else { return };
        let (chosen, cases) = (self.evaluate(test), node.list("body"));
        // First each label takes its path from those that no earlier label took.
        let mut entries = Vec::new();
        for case in &cases {
            entries.push(case.field("value").map(|label| {
                let is_chosen = Value::apply("==", &[chosen.clone(), self.evaluate(label)]);
                let rest = self.split_by(&is_chosen, case.start);
                replace(&mut self.state, rest)
            }));
        }
        let (mut unlabelled, outer) = (Some(self.state.leave()), take(&mut self.frame.breaks));
        for (case, entry) in cases.iter().zip(entries) {
            if let Some(entry) = entry.or_else(|| unlabelled.take()) {
                self.join(entry);
            }
            let body = case.parts().skip(case.field("value").is_some().into());
            self.scoped(|walk| body.for_each(|part| walk.statement(part)));
        }
        let waiting = replace(&mut self.frame.breaks, outer).into_iter().chain(unlabelled);
        waiting.rev().for_each(|path| self.join(path));
    }

    fn repeat(&mut self, node: &'a Node<'a>) {
        let outer = (take(&mut self.frame.breaks), take(&mut self.frame.continues));
        let conditions = self.state.conditions.clone();
        let first_own = self.state.variables.len();
        self.part(node, "initializer");
        if node.kind == "do_statement" {
            self.round(node);
        }
        let is_over = match node.kind {
            "for_range_loop" => self.rounds_of_a_list(node),
            _ => self.counted_rounds(node, first_own),
        };
        if !is_over {
            self.any_round(node);
            self.state.conditions = conditions;
        }
        take(&mut self.frame.breaks).into_iter().rev().for_each(|path| self.join(path));
        (self.frame.breaks, self.frame.continues) = outer;
    }

    /// Follows the first rounds, while it is known that they run. Tells whether that was all.
    /// The loop's own variables start at `first_own`.
    fn counted_rounds(&mut self, node: &'a Node<'a>, first_own: usize) -> bool {
        let is_arithmetic = |it: &Node| {
            !matches!(
                it.kind,
                "call_expression" | "subscript_expression" | "for_statement" | "while_statement"
            )
        };
        let may_launch = self.may_launch(node);
        let rounds = match may_launch {
            true => LAUNCHING_ROUNDS,
            false if node.descendants().skip(1).all(is_arithmetic) => COUNTING_ROUNDS,
            false => 0,
        };
        for round in 0..=rounds {
            let test = node.field("condition").map(|test| self.trial(test).number());
            let Some(Ok(test)) = test else { return false };
            let Some(holds) = test.own_value().map(|it| it.is_true()) else { return false };
            if round == rounds && (holds || rounds == 0 && !test.sizes().is_empty()) {
                break;
            }
            node.fields("condition").for_each(|test| drop(self.evaluate(test)));
            // With other sizes there would be other rounds.
            self.state.conditions.push(Condition { test: Some(test), holds, at: node.start });
            if !holds {
                self.skip(node);
                return true;
            }
            let found = self.found.len();
            self.round(node);
            // A loop that only repeats its launches is not worth counting.
            if may_launch && round > 0 && self.found.len() == found {
                break;
            }
            // In `for (int n = 256; ...; n *= 2)`, each round has a size of its own.
            for own in self.state.variables.iter_mut().skip(first_own) {
                if let Value::Number(number) = &mut own.value
                    && number.sizes().iter().all(|size| *size.source == *own.name)
                    && let Some(value) = number.only_value()
                {
                    *number = Number::Constant(value).named(&own.name);
                }
            }
        }
        false
    }

    /// The value of a test such as `count--`, without its effects.
    fn trial(&mut self, test: &'a Node<'a>) -> Value<'a> {
        let before = self.fork();
        let value = self.evaluate(test);
        self.state = before;
        value
    }

    /// `for (int n : {256, 1024})`
    fn rounds_of_a_list(&mut self, node: &'a Node<'a>) -> bool {
        let Some(name) = node.field("declarator").and_then(Node::declared) else { return false };
        let kind = self.declared_type(node, node.field("declarator"));
        let list = node.field("right").and_then(|list| match self.evaluate(list) {
            Value::Address(array) => self.state.get(&array),
            list => Some(list),
        });
        match list {
            Some(Value::Record(list)) if (1..=LAUNCHING_ROUNDS).contains(&list.len()) => {
                for value in list.values() {
                    self.declare(name.text, kind.clone(), value.clone());
                    self.round(node);
                    self.state.variables.pop();
                }
                true
            }
            list => {
                // The loop may write to each element.
                list.iter().for_each(|list| self.lose_track_of(list, "a loop"));
                self.declare(name.text, Type::default(), Value::unread(name));
                false
            }
        }
    }

    /// Follows one round that stands for all the rest. What a round can change is unknown in it.
    fn any_round(&mut self, node: &'a Node<'a>) {
        let program = self.program;
        let reason = || format!("changes in the loop{}", program.describe(node.start));
        let was_recording = replace(&mut self.is_recording, false);
        // Counters surely change. To learn that by trial would double the work at each inner loop.
        for step in node
            .descendants()
            .filter(|it| matches!(it.kind, "update_expression" | "assignment_expression"))
        {
            let counter =
                step.field("argument").or(step.field("left")).filter(|_| !step.has_word("="));
            let index = counter.and_then(|it| self.index_of(it.text));
            if let Some(Variable { name, value: value @ Value::Number(_), .. }) =
                index.map(|it| &mut self.state.variables[it])
            {
                *value = Value::unknown(format!("`{name}` {}", reason()));
            }
        }
        let (may_launch, mut is_settled) = (self.may_launch(node), false);
        while !self.is_exhausted() {
            let mut start = self.fork();
            let (returns, breaks) = (self.frame.returns.len(), self.frame.breaks.len());
            self.is_recording = was_recording && is_settled;
            node.fields("condition").for_each(|test| drop(self.split(test)));
            self.round(node);
            let (end, before) = (self.state.clone(), start.variables.clone());
            if end.is_reached {
                start.merge(&end, &Fork { test: None, reason: &reason });
                // A loop that fills a buffer is taken to run.
                start.contents = end.contents;
            }
            self.state = start;
            let has_changed = self.state.variables != before;
            // Once nothing changes any more, one more round records the launches.
            let needs_another = has_changed || was_recording && may_launch;
            if is_settled || !needs_another {
                break;
            }
            is_settled = !has_changed;
            self.frame.returns.truncate(returns);
            self.frame.breaks.truncate(breaks);
        }
        self.is_recording = was_recording;
    }

    fn round(&mut self, node: &'a Node<'a>) {
        self.scoped(|walk| walk.part(node, "body"));
        let count = self.state.variables.len();
        take(&mut self.frame.continues).into_iter().rev().for_each(|path| self.join(path));
        self.state.variables.truncate(count);
        self.part(node, "update");
    }
}
