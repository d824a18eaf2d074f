//! What is known at one point of the host's code, and how two paths to that point are joined.

use std::collections::BTreeMap;
use std::rc::Rc;

use launch::Role;

use super::number::{Number, Size};
use super::value::{Place, Type, Value};

#[derive(Clone, PartialEq)]
pub struct Variable<'a> {
    /// A global one has its namespaces in front.
    pub name: Rc<str>,
    pub kind: Rc<Type>,
    pub value: Value<'a>,
}

/// A test that the path to here has passed or failed.
#[derive(Clone, PartialEq)]
pub struct Condition {
    /// `None` if the result is known only when the program runs.
    pub test: Option<Number>,
    pub holds: bool,
    /// Where it stands in the program.
    pub at: usize,
}

#[derive(Clone, PartialEq)]
pub struct State<'a> {
    /// The global variables, and then those of each function that is being followed.
    pub variables: Vec<Variable<'a>>,
    /// What each allocation holds, where that is known.
    pub contents: BTreeMap<usize, Role>,
    pub conditions: Vec<Condition>,
    /// What is being returned.
    pub result: Value<'a>,
    /// False after a `return`, a `break` or an `exit`.
    pub is_reached: bool,
}

/// Why two paths differ.
pub struct Fork<'f> {
    /// What is true on the first and false on the second, if that is known.
    pub test: Option<Number>,
    /// As in "depends on a branch on line 7".
    pub reason: &'f dyn Fn() -> String,
}

impl Condition {
    /// A number that is not zero just if the condition is met.
    pub fn number(&self) -> Option<Number> {
        self.test.clone()?.with(if self.holds { "!=" } else { "==" }, 0.into())
    }
}

impl<'a> State<'a> {
    pub fn new() -> Self {
        let (variables, contents, conditions) = Default::default();
        Self { variables, contents, conditions, result: Value::Unset, is_reached: true }
    }

    /// Takes the path away, and leaves one that nothing reaches.
    pub fn leave(&mut self) -> Self {
        let left = self.clone();
        self.is_reached = false;
        left
    }

    pub fn get(&self, place: &Place) -> Option<Value<'a>> {
        let whole = self.variables.get(place.variable)?.value.clone();
        place.members.iter().try_fold(whole, |value, key| value.member(key))
    }

    pub fn is_array(&self, place: &Place) -> bool {
        let variable = self.variables.get(place.variable);
        place.members.is_empty() && variable.is_some_and(|it| it.kind.elements.is_some())
    }

    pub fn set(&mut self, place: &Place, value: Value<'a>) {
        if let Some(variable) = self.variables.get_mut(place.variable) {
            variable.value.set_member(&place.members, value);
        }
    }

    /// Joins another path to this one. `describe` says where a byte of the program is.
    pub fn join(&mut self, other: Self, describe: &dyn Fn(usize) -> String) {
        if !self.is_reached || !other.is_reached {
            return if other.is_reached {
                *self = other
            };
        }
        let shared = self.conditions.iter().zip(&other.conditions).take_while(|(a, b)| a == b);
        let shared = shared.count();
        let (ours, theirs) = (self.conditions.split_off(shared), &other.conditions[shared..]);
        let split_at_one_test = matches!((ours.first(), theirs.first()),
            (Some(a), Some(b)) if a.test == b.test && a.at == b.at);
        let deciding = if split_at_one_test { &ours[..1] } else { &ours[..] };
        let is_known = deciding.iter().all(|condition| condition.test.is_some());
        let at = ours.iter().chain(theirs).next().map_or(0, |condition| condition.at);
        let reason = || format!("depends on a branch{}", describe(at));
        self.merge(&other, &Fork { test: all_of(deciding).filter(|_| is_known), reason: &reason });

        let known = |list: &[Condition]| list.iter().filter(|it| it.test.is_some()).count();
        if !(split_at_one_test && known(&ours[1..]) + known(&theirs[1..]) == 0) {
            let either = all_of(&ours).zip(all_of(theirs)).and_then(|(a, b)| a.with("||", b));
            self.conditions.extend(either.map(|it| Condition { test: Some(it), holds: true, at }));
        }
    }

    /// Keeps of each value what holds on both paths.
    pub fn merge(&mut self, other: &Self, fork: &Fork) {
        for (ours, theirs) in self.variables.iter_mut().zip(&other.variables) {
            if ours.value != theirs.value {
                ours.value = fork.choose(&ours.name, &ours.value, &theirs.value);
            }
        }
        self.result = fork.choose("the result", &self.result, &other.result);
        match fork.side() {
            Some(true) => {}
            Some(false) => self.contents.clone_from(&other.contents),
            None => self.contents.retain(|key, role| other.contents.get(key) == Some(role)),
        }
    }
}

/// The known ones among some conditions, as one number.
fn all_of(conditions: &[Condition]) -> Option<Number> {
    let mut known = conditions.iter().filter_map(Condition::number);
    let first = known.next()?;
    known.try_fold(first, |all, next| all.with("&&", next))
}

impl Fork<'_> {
    /// Whether the first path is taken, if the program always takes the same.
    fn side(&self) -> Option<bool> {
        Some(self.test.as_ref()?.only_value()?.is_true())
    }

    fn choose<'a>(&self, name: &str, first: &Value<'a>, second: &Value<'a>) -> Value<'a> {
        match (first, second, &self.test, self.side()) {
            _ if first == second => first.clone(),
            // To use a variable that was never set would be a fault of the host's.
            (Value::Unset, set, ..) | (set, Value::Unset, ..) => set.clone(),
            (Value::Record(ours), Value::Record(theirs), ..) => {
                let shared = ours.iter().filter_map(|(key, ours)| {
                    Some((key, self.choose(&format!("{name}.{key}"), ours, theirs.get(key)?)))
                });
                Value::record(shared)
            }
            (Value::Number(_), Value::Number(_), Some(test), _) => {
                Value::apply("?", &[Value::Number(test.clone()), first.clone(), second.clone()])
            }
            (.., Some(is_first)) => if is_first { first } else { second }.clone(),
            (Value::Unknown(_), ..) => first.clone(),
            (_, Value::Unknown(_), ..) => second.clone(),
            _ => (with_default(first, second).or_else(|| with_default(second, first)))
                .unwrap_or_else(|| Value::unknown(format!("`{name}` {}", (self.reason)()))),
        }
    }
}

/// In `int n = 1024; if (argc > 1) n = atoi(argv[1]);`, the size is open and has a value too.
fn with_default<'a>(default: &Value<'a>, input: &Value<'a>) -> Option<Value<'a>> {
    let (Value::Number(own), Value::Number(input)) = (default, input) else { return None };
    let value = own.own_value()?.whole();
    let is_input = |size: &Size| size.is_open && size.source.starts_with(INPUT);
    match input {
        Number::Size(size) if is_input(size) && size.value.is_none_or(|known| known == value) => {
            let size = Size { value: Some(value), ..Size::clone(size) };
            Some(Value::Number(Number::Size(size.into())))
        }
        // Not every value can be had through `1 << atoi(argv[1])`, so the default must do.
        _ => input
            .sizes()
            .iter()
            .any(|it| is_input(it) && it.value.is_none())
            .then(|| default.clone()),
    }
}

/// How the source of a size begins if the user types it.
pub const INPUT: &str = "input ";
