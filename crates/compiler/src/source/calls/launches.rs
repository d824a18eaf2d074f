//! Makes a [`Call`] of what is known at a `<<<...>>>`.

use launch::{Call, Formula, Known, Passed};

use super::declarations::instance;
use super::formulas::{Sizes, why_it_has_no_value};
use super::functions::Argument;
use super::number::{Number, Size};
use super::state::Condition;
use super::value::{Type, Value};
use super::walk::{Frame, Walk};
use crate::source::syntax::{Function, Node};

/// One launch, before a compiler has given its kernel a symbol.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    /// Which of the program's functions the kernel is, if that is known.
    pub kernel: Option<usize>,
    /// For a template, the instance, if its arguments are known: `flip<float, 32>`.
    pub instance: Option<String>,
    pub call: Call,
}

/// The numbers of a launch, by what they are for.
struct Numbers {
    grid: Vec<Number>,
    block: Vec<Number>,
    /// The kernel's whole arguments.
    given: Vec<Number>,
    /// Those that are no formula: a template's arguments, and fractions.
    fixed: Vec<Number>,
    /// The bytes of buffers and of shared memory.
    bytes: Vec<Number>,
}

impl<'a> Walk<'a> {
    /// `settings` is the `<<<...>>>`.
    pub fn launch(
        &mut self,
        settings: &'a Node<'a>,
        kernel: &Value<'a>,
        arguments: &[Argument<'a>],
    ) {
        let values: Vec<_> = settings.parts().map(|part| self.evaluate(part)).collect();
        let (function, written) = match kernel {
            Value::Function(name, written) => (self.overload(name, arguments), &written[..]),
            _ => (None, &[][..]),
        };
        let (mut template, passed) = self.pass(function, written, arguments);
        // A template may take any number of arguments for its last parameter.
        template.extend(written.iter().skip(template.len()).cloned());

        let given: Vec<_> = passed.iter().map(|(value, _)| value).collect();
        let call = Call {
            line: self.program.code.line_at(settings.start),
            ..self.describe(&values, &template, &given)
        };
        if call.is_never_made() {
            self.skip(settings);
        } else if self.is_recording && !self.is_exhausted() {
            let all = self.program.functions;
            let kernel = function.and_then(|it| all.iter().position(|own| own.node == it.node));
            let is_template = |function: &&Function| !function.template_parameters.is_empty();
            let instance =
                function.filter(is_template).and_then(|it| instance(&it.name, &template));
            self.reached.insert(settings.start);
            self.record(Found { kernel, instance, call });
        }
        for (value, _) in passed.iter().filter(|(_, kind)| !kind.is_const) {
            self.lose_track_of(value, "a kernel");
        }
    }

    fn describe(&self, settings: &[Value], template: &[Value], arguments: &[&Value]) -> Call {
        let [grid, block] = [0, 1].map(|index| sides(settings.get(index).unwrap_or(&Value::Unset)));
        let shared_bytes = settings.get(2).map_or(Ok(0.into()), Value::number);
        let mut numbers = Numbers {
            grid: grid.iter().flatten().cloned().collect(),
            block: block.iter().flatten().cloned().collect(),
            fixed: template.iter().flat_map(Value::number).collect(),
            bytes: shared_bytes.iter().cloned().collect(),
            given: Vec::new(),
        };
        for value in arguments {
            match value {
                Value::Number(number) if number.is_fraction() => numbers.fixed.push(number.clone()),
                Value::Number(number) => numbers.given.push(number.clone()),
                Value::Memory { allocation, .. } => {
                    numbers.bytes.extend(self.allocations[*allocation].bytes.clone());
                }
                _ => {}
            }
        }
        let conditions = self.state.conditions.iter().flat_map(Condition::number);
        let conditions: Vec<_> = conditions.filter(|test| numbers.decide(test)).collect();
        let sizes = Sizes::new(&numbers.sizes(&conditions));
        let formulas = |sides: Known<[Number; 3]>| {
            let [x, y, z] = sides?.map(|side| sizes.formula(&side));
            Ok([x?, y?, z?])
        };
        Call {
            symbol: None,
            line: None,
            grid: formulas(grid),
            block: formulas(block),
            shared_bytes: shared_bytes.and_then(|bytes| sizes.formula(&bytes)),
            arguments: arguments.iter().map(|value| self.passed(value, &sizes)).collect(),
            conditions: conditions.iter().filter_map(|test| condition(test, &sizes)).collect(),
            sizes: sizes.into_list(),
        }
    }

    /// The arguments of the kernel's template, and each of its own as its parameter holds it.
    fn pass(
        &mut self,
        kernel: Option<&'a Function<'a>>,
        written: &[Value<'a>],
        arguments: &[Argument<'a>],
    ) -> (Vec<Value<'a>>, Vec<(Value<'a>, Type)>) {
        let mut passed: Vec<_> =
            arguments.iter().map(|it| (it.value.clone(), Type::default())).collect();
        let Some(kernel) = kernel else { return (Vec::new(), passed) };
        let mut template = Vec::new();
        self.in_frame(Frame { namespace: &kernel.item.namespace, ..Frame::default() }, |walk| {
            template = walk.bind_template(kernel, written, arguments);
            for (parameter, value) in kernel.template_parameters.iter().zip(&mut template) {
                // A plain number would not do for an `enum`.
                let kind = walk.declared_type(parameter, None);
                if let Some(number) = value.number().ok().and_then(|number| number.only_value())
                    && !kind.is_whole()
                    && kind.base != "auto"
                {
                    *value =
                        Value::Function(format!("({}){}", kind.base, number.whole()), Vec::new());
                }
            }
            let defaults = kernel.parameters.iter().skip(arguments.len());
            let defaults = defaults.flat_map(|parameter| parameter.field("default_value"));
            passed.extend(defaults.map(|default| (walk.evaluate(default), Type::default())));
            for (parameter, (value, kind)) in kernel.parameters.iter().zip(&mut passed) {
                *kind = walk.declared_type(parameter, parameter.field("declarator"));
                kind.pointers +=
                    parameter.declarators().filter(|it| it.kind == "array_declarator").count();
                *value = value.clone().converted(kind);
                if matches!(value, Value::Outside(_)) && kind.pointers == 0 {
                    *value = Value::unread(parameter.declared().unwrap_or(parameter));
                }
            }
            Type::default()
        });
        (template, passed)
    }

    fn passed(&self, value: &Value, sizes: &Sizes) -> Passed {
        let known = match value {
            Value::Memory { allocation, is_start } => {
                let own = &self.allocations[*allocation];
                let name = if own.name.is_empty() { "memory" } else { &own.name };
                let buffer = Passed::Buffer {
                    name: self.unique_name(name, *allocation),
                    bytes: own.bytes.as_ref().and_then(|bytes| sizes.formula(bytes).ok()),
                    role: self.state.contents.get(allocation).copied(),
                };
                is_start.then_some(buffer).ok_or(format!("it points into the middle of `{name}`"))
            }
            Value::Outside(name) => {
                Ok(Passed::Buffer { name: name.clone(), bytes: None, role: None })
            }
            Value::Number(number) if number.is_fraction() => (number.own_value())
                .map(|value| Passed::Fraction(value.fraction()))
                .ok_or_else(|| why_it_has_no_value(number)),
            Value::Record(_) => Err("it is a struct".into()),
            Value::Address(_) => Err("it points to a variable, and not to an allocation".into()),
            value => value.number().and_then(|number| sizes.formula(&number)).map(Passed::Whole),
        };
        known.unwrap_or_else(Passed::Unknown)
    }

    /// A helper that allocates gives many buffers one name, so all but the first get a number.
    fn unique_name(&self, name: &str, allocation: usize) -> String {
        let own = &self.allocations[allocation].name;
        match self.allocations[..allocation].iter().filter(|other| other.name == *own).count() {
            0 => name.into(),
            earlier => format!("{name} ({})", earlier + 1),
        }
    }

    /// A launch that is made again counts once, with what its buffers held the first time.
    fn record(&mut self, found: Found) {
        self.steps += self.found.len();
        let new = found.essence();
        if self.found.iter().all(|(_, earlier)| *earlier != new) {
            self.found.push((found, new));
        }
    }
}

impl Found {
    /// What is left without its place, and without the names and the contents of its buffers.
    fn essence(&self) -> Self {
        let mut bare = self.clone();
        (bare.call.line, bare.call.conditions) = Default::default();
        let mut names = Vec::new();
        for argument in &mut bare.call.arguments {
            if let Passed::Buffer { name, role, .. } = argument {
                names.push(std::mem::take(name));
                // It matters whether two arguments are one buffer.
                *name = names.iter().filter(|it| Some(*it) == names.last()).count().to_string();
                *role = None;
            }
        }
        bare
    }
}

impl Numbers {
    /// False for a test that the user can meet whatever the launch is, as in `if (mode == 2)`.
    fn decide(&self, test: &Number) -> bool {
        let all = [&self.grid, &self.block, &self.given, &self.fixed, &self.bytes];
        let own: Vec<_> = all.into_iter().flatten().flat_map(Number::sizes).collect();
        test.sizes().iter().all(|size| !size.is_open || own.iter().any(|it| it.is(size)))
    }

    /// The sizes that stay names: those that the kernel is given, and those with no value.
    fn sizes<'n>(&'n self, conditions: &'n [Number]) -> Vec<&'n Size> {
        let sizes_in = |numbers: &'n [Number]| numbers.iter().flat_map(Number::sizes);
        let is_among = |size: &Size, list: &[&Size]| list.iter().any(|it| it.is(size));
        let given: Vec<_> = sizes_in(&self.given).collect();
        let formulas = [&self.given[..], &self.grid, &self.block, &self.bytes, conditions];
        let mut fixed: Vec<_> = sizes_in(&self.fixed).collect();
        fixed.extend(formulas.into_iter().flatten().flat_map(Sizes::needed_as_values));
        fixed.extend(sizes_in(&self.block).filter(|size| !is_among(size, &given)));

        // The user who sets both the grid and the size is the one who makes them fit.
        let is_apart =
            |size: &&Size| size.is_open && !is_among(size, &given) && !is_among(size, &fixed);
        let has_open = given.iter().any(|size| size.is_open);
        let is_loose = has_open && sizes_in(&self.grid).any(|size| is_apart(&size));
        let open = sizes_in(&self.grid).filter(|size| size.is_open);
        let is_fixed = |size: &Size| is_among(size, &fixed) || is_loose && size.is_open;
        given.iter().copied().chain(open).filter(|size| !is_fixed(size)).collect()
    }
}

/// The sides of a grid or a block.
fn sides(value: &Value) -> Known<[Number; 3]> {
    let sides = value.clone().converted(&Type::named("dim3"));
    let [x, y, z] = ["x", "y", "z"].map(|axis| sides.member(axis).unwrap_or(Value::Unset).number());
    Ok([x?, y?, z?])
}

/// `None` if it always holds, or if no formula can say it.
fn condition(test: &Number, sizes: &Sizes) -> Option<Formula> {
    if test.only_value().is_some_and(|value| !value.is_true()) {
        return Some(Formula::Number(0));
    }
    sizes.formula(test).ok().filter(|formula| !matches!(formula, Formula::Number(1..)))
}
