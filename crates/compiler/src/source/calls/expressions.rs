//! Works out expressions, as far as the file alone decides them.

use launch::Role;

use super::number::Number;
use super::state::{Condition, State};
use super::value::{Place, Type, Value};
use super::walk::Walk;
use crate::source::arithmetic;
use crate::source::syntax::Node;

impl<'a> Walk<'a> {
    pub fn evaluate(&mut self, node: &'a Node<'a>) -> Value<'a> {
        let value = self.step(node, |walk| walk.expression(node)).flatten();
        match (value, self.program.code.macro_of(node)) {
            (Some(Value::Number(number)), Some(name))
                if self.program.device_macros.contains(name) =>
            {
                Value::Number(number.only_value().map_or(number, Number::Constant))
            }
            (Some(Value::Number(number)), Some(name)) => Value::Number(number.named(name)),
            (value, _) => value.unwrap_or_else(|| Value::unread(node)),
        }
    }

    /// `None` if it is of a kind that is not followed.
    fn expression(&mut self, node: &'a Node<'a>) -> Option<Value<'a>> {
        let operator = node.field("operator").map_or("", |operator| operator.text);
        Some(match node.kind {
            "number_literal" | "true" | "false" => {
                Value::Number(Number::Constant(arithmetic::literal(node.text)?))
            }
            "null" => Value::Number(0.into()),
            "identifier" | "qualified_identifier" | "template_function" => self.name(node),
            "parenthesized_expression" | "comma_expression" | "condition_clause" => {
                node.parts().fold(Value::Unset, |_, part| self.evaluate(part))
            }
            "initializer_list" => {
                Value::record(node.parts().map(|it| self.evaluate(it)).enumerate())
            }
            "cast_expression" => {
                self.evaluate(node.field("value")?).converted(&self.type_made_by(node)?)
            }
            "compound_literal_expression" => {
                let kind = self.type_made_by(node)?;
                self.construct(&kind, node.field("value")?, &kind.base)
            }
            "sizeof_expression" => Value::Number(self.size_of(node)?),
            "unary_expression" => {
                let (operator, left) = arithmetic::as_binary(operator)?;
                let right = self.evaluate(node.field("argument")?);
                Value::apply(operator, &[Value::Number(Number::Constant(left)), right])
            }
            "binary_expression" if matches!(operator, "&&" | "||" | "and" | "or") => {
                self.choice(node, |_, holds| Some(Value::Number(i64::from(holds).into())))?
            }
            "binary_expression" => self.binary(node, operator)?,
            "conditional_expression" => self.choice(node.field("condition")?, |walk, holds| {
                Some(walk.evaluate(node.field(if holds {
                    "consequence"
                } else {
                    "alternative"
                })?))
            })?,
            "assignment_expression" => {
                let right = self.evaluate(node.field("right")?);
                self.store(node.field("left")?, operator.trim_end_matches('='), right)
            }
            "update_expression" => {
                let target = node.field("argument")?;
                let before = self.evaluate(target);
                let after = self.store(target, &operator[..1], Value::Number(1.into()));
                if node.text.ends_with(operator) { before } else { after }
            }
            "pointer_expression" if operator == "&" => self.address_of(node.field("argument")?)?,
            "pointer_expression" | "field_expression" | "subscript_expression" => {
                self.element(node)?
            }
            "call_expression" => self.call(node)?,
            "lambda_expression" => Value::Lambda(node, self.visible()),
            "new_expression" => self.allocate("", None, None, None),
            "declaration" => {
                self.declaration(node, "");
                self.state.variables.last()?.value.clone()
            }
            "ERROR" => {
                self.statement(node);
                return None;
            }
            _ => return None,
        })
    }

    fn name(&mut self, node: &'a Node<'a>) -> Value<'a> {
        let spelled = node.spelled();
        let place = self.place(node);
        // The name of an array is a pointer to it.
        if let Some(array) = place.clone().filter(|_| self.type_of(node).elements.is_some()) {
            return Value::Address(array);
        }
        match place.and_then(|place| self.state.get(&place)) {
            Some(Value::Unset) if self.type_of(node).bytes().is_some() => {
                Value::unknown(format!("the file gives `{spelled}` no value"))
            }
            Some(value) => value,
            None => {
                let list = node.descendants().find(|it| it.kind == "template_argument_list");
                let arguments = list.map(|it| self.template_arguments(it)).unwrap_or_default();
                let name = spelled.split('<').next().unwrap_or_default();
                match self.functions_called(name)[..] {
                    [first, ..] => Value::Function(first.name.clone(), arguments),
                    [] => Value::unknown(format!("`{spelled}` is not set in this file")),
                }
            }
        }
    }

    fn binary(&mut self, node: &'a Node<'a>, operator: &str) -> Option<Value<'a>> {
        let (left, right) = (node.field("left")?, node.field("right")?);
        let operands = [self.evaluate(left), self.evaluate(right)];
        let is_stream = |walk: &mut Self| {
            !left.text.contains(['(', '[', '.']) && walk.type_of(left).bytes().is_none()
        };
        if operator == ">>" && operands[0].number().is_err() && is_stream(self) {
            match self.place(right) {
                Some(place) => self.read_into(&place, right),
                None => drop(self.store(right, "", Value::unread(right))),
            }
        }
        Some(combine(operator, operands))
    }

    /// `target = value`, or with an operator, `target += value`.
    fn store(&mut self, target: &'a Node<'a>, operator: &str, mut value: Value<'a>) -> Value<'a> {
        if !operator.is_empty() {
            value = combine(operator, [self.evaluate(target), value]);
        }
        if let Some(place) = self.place(target) {
            self.assign(&place, value.clone());
            return self.state.get(&place).unwrap_or(value);
        }
        // Which element is written is not known, so the write counts for all of them.
        let mut whole = target;
        while let Some(outer) = whole.field("argument").or(whole.parts().next()) {
            whole = outer;
            let place = self.place(whole);
            match (place.as_ref().and_then(|place| self.state.get(place)), place) {
                (Some(Value::Memory { allocation, .. }), _) => {
                    let holds = self.state.contents.get(&allocation);
                    let is_zeros = value.is_zero() && holds.is_some_and(|it| *it != Role::In);
                    let role = if is_zeros { Role::Zeros } else { Role::In };
                    self.state.contents.insert(allocation, role);
                }
                (Some(Value::Address(place)), _) | (_, Some(place)) => {
                    self.state.set(&place, Value::unread(target));
                }
                _ => continue,
            }
            break;
        }
        value
    }

    fn address_of(&mut self, node: &'a Node<'a>) -> Option<Value<'a>> {
        if let Some(place) = self.place(node) {
            return Some(Value::Address(place));
        }
        match (node.field("argument"), &node.list("indices")[..]) {
            (Some(array), [index]) => {
                Some(combine("+", [array, index].map(|it| self.evaluate(it))))
            }
            _ => Some(self.evaluate(node)).filter(|it| matches!(it, Value::Function(..))),
        }
    }

    /// `*p`, `p.x`, `p->x` or `p[i]`.
    fn element(&mut self, node: &'a Node<'a>) -> Option<Value<'a>> {
        if let Some(place) = self.place(node) {
            return self.state.get(&place);
        }
        node.list("indices").into_iter().for_each(|index| drop(self.evaluate(index)));
        match (self.evaluate(node.field("argument")?), node.field("field")) {
            (whole, Some(member)) => whole.member(member.text),
            (function @ Value::Function(..), None) => Some(function),
            _ => None,
        }
    }

    /// The variable or the member that some code names. This changes nothing.
    pub fn place(&mut self, node: &'a Node<'a>) -> Option<Place> {
        let mut place = match node.kind {
            "identifier" | "qualified_identifier" => {
                Place { variable: self.index_of(&node.spelled())?, members: Vec::new() }
            }
            "parenthesized_expression" => self.place(node.parts().next()?)?,
            "pointer_expression" if node.text.starts_with('&') => return None,
            "pointer_expression" | "field_expression" | "subscript_expression" => {
                self.place_inside(node)?
            }
            _ => return None,
        };
        if let Some(Value::Reference(meant)) = self.state.get(&place) {
            place = meant;
        }
        Some(place)
    }

    fn place_inside(&mut self, node: &'a Node<'a>) -> Option<Place> {
        let mut place = self.place(node.field("argument")?)?;
        let is_pointer = match self.state.get(&place) {
            Some(Value::Memory { .. }) => return None,
            Some(Value::Address(pointee)) => {
                place = pointee;
                true
            }
            _ => false,
        };
        match (node.kind, self.state.is_array(&place)) {
            ("pointer_expression", true) => {
                return Some(Place { members: vec!["0".into()], ..place });
            }
            ("pointer_expression", false) => return is_pointer.then_some(place),
            ("subscript_expression", false) if is_pointer => return None,
            _ => {}
        }
        place.members.push(match node.list("indices")[..] {
            [index] if matches!(index.kind, "identifier" | "number_literal") => {
                self.evaluate(index).number().ok()?.only_value()?.whole().to_string()
            }
            _ => node.field("field")?.text.into(),
        });
        Some(place)
    }

    /// The value that `side` gives where a test holds, and where it does not.
    fn choice(
        &mut self,
        test: &'a Node<'a>,
        side: impl Fn(&mut Self, bool) -> Option<Value<'a>>,
    ) -> Option<Value<'a>> {
        let otherwise = self.split(test);
        self.state.result = side(self, true).unwrap_or_else(|| Value::unread(test));
        let then = std::mem::replace(&mut self.state, otherwise);
        self.state.result = side(self, false).unwrap_or_else(|| Value::unread(test));
        self.join(then);
        Some(std::mem::replace(&mut self.state.result, Value::Unset))
    }

    /// Goes on along the path on which a test holds, and returns the one on which it fails.
    pub fn split(&mut self, test: &'a Node<'a>) -> State<'a> {
        let operator = test.field("operator").map_or("", |operator| operator.text);
        match (operator, &test.parts().collect::<Vec<_>>()[..]) {
            ("", [only])
                if matches!(test.kind, "parenthesized_expression" | "condition_clause") =>
            {
                self.split(only)
            }
            ("!" | "not", [opposite]) => {
                let holds = self.split(opposite);
                std::mem::replace(&mut self.state, holds)
            }
            ("&&" | "and", [left, right]) => {
                let (mut fails, fails_later) = (self.split(left), self.split(right));
                fails.join(fails_later, &|at| self.program.describe(at));
                fails
            }
            ("||" | "or", [left, right]) => {
                let goes_on = self.split(left);
                let holds = std::mem::replace(&mut self.state, goes_on);
                let fails = self.split(right);
                self.join(holds);
                fails
            }
            _ => {
                let value = self.evaluate(test).converted(&Type::named("bool"));
                self.split_by(&value, test.start)
            }
        }
    }

    /// The same, for a test that has been worked out.
    pub fn split_by(&mut self, test: &Value, at: usize) -> State<'a> {
        let mut fails = self.fork();
        match test.number().ok() {
            Some(Number::Constant(test)) if test.is_true() => fails.is_reached = false,
            Some(Number::Constant(_)) => self.state.is_reached = false,
            test => {
                fails.conditions.push(Condition { test: test.clone(), holds: false, at });
                self.state.conditions.push(Condition { test, holds: true, at });
            }
        }
        fails
    }
}

/// Arithmetic on numbers and on pointers.
fn combine<'a>(operator: &str, operands: [Value<'a>; 2]) -> Value<'a> {
    match (operator, &operands) {
        ("+" | "-", [Value::Memory { allocation, is_start }, offset]) => {
            Value::Memory { allocation: *allocation, is_start: *is_start && offset.is_zero() }
        }
        _ => Value::apply(operator, &operands),
    }
}
