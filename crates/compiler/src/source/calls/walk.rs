//! The walk through the host's code, and the names that it meets.

use std::collections::HashSet;
use std::ops::Range;

use super::launches::Found;
use super::number::Number;
use super::program::Program;
use super::state::{State, Variable};
use super::value::{Place, Type, Value};
use crate::source::syntax::{Node, base_name};

/// The work that one file may take. After that every launch that is left is unknown.
const MOST_STEPS: usize = 300_000;
/// How many expressions and statements may be open at once, through all calls.
const DEEPEST: usize = 150;

pub struct Walk<'a> {
    pub program: &'a Program<'a>,
    pub state: State<'a>,
    pub frame: Frame<'a>,
    /// How many of the variables are global. While those are declared, all are.
    pub globals: usize,
    pub allocations: Vec<Allocation>,
    /// Each launch, and its [`essence`](Found::essence).
    pub found: Vec<(Found, Found)>,
    /// The byte of each `<<<` that the walk has got to.
    pub reached: HashSet<usize>,
    /// The code that some path has passed by, since it was known not to run.
    pub skipped: Vec<&'a Node<'a>>,
    /// False while a loop is tried out, to learn what it changes.
    pub is_recording: bool,
    /// The names of functions whose calls could not be followed.
    pub unfollowed: HashSet<String>,
    pub steps: usize,
    depth: usize,
}

/// The function that is being followed.
#[derive(Default)]
pub struct Frame<'a> {
    pub namespace: &'a str,
    /// Its first variable.
    pub start: usize,
    /// The variables around it, if it is a lambda.
    pub captured: Vec<Range<usize>>,
    /// The paths that wait for the end of the function, of a loop, and of a loop's round.
    pub returns: Vec<State<'a>>,
    pub breaks: Vec<State<'a>>,
    pub continues: Vec<State<'a>>,
}

/// Some memory, on the device or on the host.
pub struct Allocation {
    pub name: String,
    pub bytes: Option<Number>,
    /// For a vector, how many elements it has.
    pub elements: Option<Number>,
}

impl<'a> Walk<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (frame, allocations, found, reached, skipped, unfollowed, globals, steps, depth) =
            Default::default();
        let (state, is_recording) = (State::new(), true);
        Self {
            program,
            state,
            frame,
            globals,
            allocations,
            found,
            reached,
            skipped,
            is_recording,
            unfollowed,
            steps,
            depth,
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps > MOST_STEPS
    }

    /// Does one step of work, unless the path has ended or the work is past its bounds.
    pub fn step<T>(&mut self, node: &'a Node<'a>, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.steps += if self.depth < DEEPEST { 1 } else { MOST_STEPS };
        if !self.state.is_reached {
            self.skip(node);
        }
        if self.is_exhausted() || !self.state.is_reached {
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    pub fn skip(&mut self, node: &'a Node<'a>) {
        if self.is_recording && !self.skipped.contains(&node) {
            self.skipped.push(node);
        }
    }

    /// Whether some code launches a kernel, or calls a function or a lambda that may.
    pub fn may_launch(&self, node: &Node) -> bool {
        let is_lambda = |name: &Node| {
            matches!(
                self.look_up(name.text),
                Some(Variable {
                    value: Value::Lambda(..) | Value::Function(..) | Value::Reference(_),
                    ..
                })
            )
        };
        self.program.may_launch(node)
            || node.descendants().flat_map(|it| it.field("function")).any(is_lambda)
    }

    /// A copy of the path, to follow later.
    pub fn fork(&mut self) -> State<'a> {
        self.steps += (self.state.variables.len() + self.state.contents.len()) / 16;
        self.state.clone()
    }

    pub fn join(&mut self, other: State<'a>) {
        self.state.join(other, &|at| self.program.describe(at));
    }

    /// Forgets afterwards the variables that `work` declares.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.state.variables.len();
        let result = work(self);
        self.state.variables.truncate(count);
        result
    }

    pub fn declare(&mut self, name: &str, kind: Type, value: Value<'a>) {
        let value =
            if kind.pointers > 0 { value } else { self.held_by(name, value.converted(&kind)) };
        self.state.variables.push(Variable { name: name.into(), kind: kind.into(), value });
    }

    pub fn assign(&mut self, place: &Place, value: Value<'a>) {
        let value = match self.state.variables.get(place.variable) {
            Some(whole) if whole.kind.pointers > 0 => value,
            Some(whole) if place.members.is_empty() => {
                self.held_by(&whole.name, value.converted(&whole.kind))
            }
            Some(whole) if whole.kind.base == "dim3" && whole.kind.elements.is_none() => {
                Value::apply("int", &[value])
            }
            _ => self.held_by(&self.name_of(place), value),
        };
        self.state.set(place, value);
    }

    /// A whole constant becomes a size, unless the kernels are compiled with it.
    pub fn held_by(&self, name: &str, value: Value<'a>) -> Value<'a> {
        let is_global = self.globals == usize::MAX && self.frame.start == usize::MAX;
        match value {
            Value::Number(number)
                if is_global && self.program.device_words.contains(base_name(name)) =>
            {
                Value::Number(number.own_value().map_or(number, Number::Constant))
            }
            Value::Number(number) => Value::Number(number.named(name)),
            value => value,
        }
    }

    pub fn name_of(&self, place: &Place) -> String {
        let whole = self.state.variables.get(place.variable).map_or("", |it| &it.name);
        place.members.iter().fold(whole.into(), |name, member| format!("{name}.{member}"))
    }

    /// The variables that the code here can see, the nearest last.
    pub fn visible(&self) -> Vec<Range<usize>> {
        let own = self.frame.start..self.state.variables.len();
        self.frame.captured.iter().cloned().chain([own]).collect()
    }

    pub fn look_up(&self, name: &str) -> Option<&Variable<'a>> {
        self.state.variables.get(self.index_of(name)?)
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        let variables = &self.state.variables;
        let is_it = |&index: &usize| variables.get(index).is_some_and(|it| *it.name == *name);
        self.visible().into_iter().flatten().rev().find(is_it).or_else(|| {
            let globals = variables.iter().take(self.globals).map(|global| &*global.name);
            self.meant_by(name, globals).pop()
        })
    }

    /// The positions of those among some full names that `written` means here.
    pub fn meant_by<'n>(&self, written: &str, names: impl Iterator<Item = &'n str>) -> Vec<usize> {
        let written = written.trim_start_matches("::");
        let homes = names.enumerate().filter_map(|(index, name)| {
            let home = name.strip_suffix(written)?;
            (home.is_empty() || home.ends_with("::")).then_some((index, home))
        });
        let homes: Vec<_> = homes.collect();
        let around = homes.iter().map(|it| it.1).filter(|it| self.frame.namespace.starts_with(it));
        // Failing those, `using namespace` may have brought it here.
        let only = homes.first().map(|it| it.1).filter(|&home| homes.iter().all(|it| it.1 == home));
        let home = around.max_by_key(|home| home.len()).or(only);
        homes.iter().filter(|it| Some(it.1) == home).map(|it| it.0).collect()
    }

    /// Gives up on every variable that some code names.
    pub fn forget_all_in(&mut self, node: &Node, reason: &str) {
        for name in node.descendants().filter(|it| it.kind == "identifier") {
            let own = self.index_of(name.text).filter(|&index| index >= self.globals);
            if let Some(variable) = own.map(|index| &mut self.state.variables[index]) {
                variable.value = Value::unknown(format!("`{}` {reason}", name.text));
            }
        }
    }
}
