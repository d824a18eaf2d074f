//! What the usual functions of C, C++ and CUDA do to sizes and to memory.

use launch::Role;

use super::functions::Argument;
use super::number::Number;
use super::state::INPUT;
use super::value::{Place, Type, Value};
use super::walk::{Allocation, Walk};
use crate::source::syntax::{Node, base_name};

impl<'a> Walk<'a> {
    pub fn allocate(
        &mut self,
        name: &str,
        bytes: Option<Number>,
        elements: Option<Number>,
        holds: Option<Role>,
    ) -> Value<'a> {
        let allocation = self.allocations.len();
        self.allocations.push(Allocation { name: name.into(), bytes, elements });
        self.state.contents.extend(holds.map(|role| (allocation, role)));
        Value::Memory { allocation, is_start: true }
    }

    /// A call of a function that the file does not define.
    pub fn library_call(
        &mut self,
        node: &'a Node<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let name = base_name(node.field("function")?.text);
        let values: Vec<_> = arguments.iter().map(|argument| argument.value.clone()).collect();
        match (name, &values[..]) {
            ("min" | "fmin" | "fminf" | "MIN", [_, _]) => {
                return Some(Value::apply("min", &values));
            }
            ("max" | "fmax" | "fmaxf" | "MAX", [_, _]) => {
                return Some(Value::apply("max", &values));
            }
            ("pow" | "powf", [_, _]) => return Some(Value::apply("pow", &values)),
            ("ceilf" | "floorf" | "roundf" | "sqrtf" | "logf" | "log2f", [_]) => {
                return Some(Value::apply(&name[..name.len() - 1], &values));
            }
            ("ceil" | "floor" | "round" | "sqrt" | "log" | "log2", [_]) => {
                return Some(Value::apply(name, &values));
            }
            ("__float2half" | "__float2bfloat16" | "raw_pointer_cast" | "move", [same]) => {
                return Some(same.clone());
            }
            ("make_uint3", _) => return Some(Value::dim3(values)),
            ("atoi" | "atol" | "atoll" | "stoi" | "stol" | "stoll" | "stoul" | "stoull", _)
            | ("strtol" | "strtoll" | "strtoul" | "strtoull" | "getCmdLineArgumentInt", _) => {
                return Some(input(node.list("arguments").first()?));
            }
            ("atof" | "stof" | "stod" | "strtod" | "strtof", _) => {
                return Some(Value::apply("double", &[input(node.list("arguments").first()?)]));
            }
            ("scanf" | "fscanf" | "sscanf", _) => {
                for (value, written) in values.iter().zip(node.list("arguments")) {
                    match value {
                        Value::Address(place) => self.read_into(place, written),
                        other => self.lose_track_of(other, "the input"),
                    }
                }
            }
            ("swap", [first, second]) => {
                for (argument, value) in arguments.iter().zip([second, first]) {
                    if let Value::Reference(place) = &argument.bound {
                        self.state.set(place, value.clone());
                    }
                }
            }
            ("exit" | "_exit" | "abort" | "terminate", _) => self.state.is_reached = false,
            ("malloc", [bytes]) => {
                return Some(self.allocate("", bytes.number().ok(), None, Some(Role::Out)));
            }
            ("calloc", [_, _]) => {
                let bytes = Value::apply("*", &values).number().ok();
                return Some(self.allocate("", bytes, None, Some(Role::Zeros)));
            }
            (
                "cudaMalloc" | "cudaMallocAsync" | "cudaMallocManaged" | "cudaMallocHost"
                | "cudaHostAlloc",
                [Value::Address(place), bytes, ..],
            ) => {
                let name = self.name_of(place);
                let memory = self.allocate(&name, bytes.number().ok(), None, Some(Role::Out));
                self.state.set(place, memory);
            }
            ("cudaMemcpy" | "cudaMemcpyAsync" | "memcpy", [to, from, bytes, ..]) => {
                let role = if self.holds_zeros(from) { Role::Zeros } else { Role::In };
                self.fill(to, role, bytes, name);
            }
            ("cudaMemset" | "cudaMemsetAsync" | "memset", [to, byte, bytes, ..])
                if byte.is_zero() =>
            {
                self.fill(to, Role::Zeros, bytes, name);
            }
            ("cudaFree" | "free" | "printf" | "fprintf" | "cudaMemPrefetchAsync", _) => {}
            _ => return self.unknown_call(node, arguments),
        }
        None
    }

    /// `object.name(arguments)`
    pub fn method(&mut self, node: &'a Node<'a>, arguments: &[Argument<'a>]) -> Option<Value<'a>> {
        let callee = node.field("function")?;
        let (object, name) = (callee.field("argument")?, base_name(callee.field("field")?.text));
        match (self.evaluate(object), name) {
            (memory @ (Value::Memory { .. } | Value::Outside(_)), "data" | "get" | "data_ptr") => {
                Some(memory)
            }
            (_, "data_ptr") => Some(Value::Outside(object.spelled())),
            (Value::Memory { allocation, .. }, "size") => {
                self.allocations[allocation].elements.clone().map(Value::Number)
            }
            (Value::Record(list), "size") if list.contains_key("0") => {
                Some(Value::Number((list.len() as i64).into()))
            }
            (Value::Outside(_), _)
                if node.list("arguments").iter().all(|it| it.kind == "number_literal") =>
            {
                Some(Value::Outside(node.spelled()))
            }
            (value, _) => {
                self.lose_track_of(&value, &format!("`{name}`"));
                if let Some(place) = self.place(object).filter(|_| !matches!(name, "begin" | "end"))
                {
                    self.lose_track_of(&Value::Address(place), &format!("`{name}`"));
                }
                self.unknown_call(node, arguments)
            }
        }
    }

    /// A variable gets what the user types, or what a file holds.
    pub fn read_into(&mut self, place: &Place, written: &'a Node<'a>) {
        let variable = self.state.variables.get(place.variable);
        let is_whole =
            variable.is_some_and(|it| Type::is_whole(&it.kind) && place.members.is_empty());
        self.assign(place, if is_whole { input(written) } else { Value::unread(written) });
    }

    fn holds_zeros(&self, pointer: &Value) -> bool {
        match pointer {
            Value::Memory { allocation, .. } => {
                self.state.contents.get(allocation) == Some(&Role::Zeros)
            }
            Value::Address(place) => self.state.get(place).is_some_and(|value| value.is_zero()),
            _ => false,
        }
    }

    /// The host writes `bytes` at `pointer`. Only a write of a whole buffer tells what it holds.
    fn fill(&mut self, pointer: &Value<'a>, role: Role, bytes: &Value, writer: &str) {
        self.lose_track_of(pointer, &format!("`{writer}`"));
        if let Value::Memory { allocation, is_start: true } = *pointer {
            let own = |bytes: Option<&Number>| bytes?.own_value().map(|it| it.whole());
            let sizes = own(bytes.number().ok().as_ref())
                .zip(own(self.allocations[allocation].bytes.as_ref()));
            if sizes.is_none_or(|(written, all)| written >= all) {
                self.state.contents.insert(allocation, role);
            }
        }
    }
}

/// The size that the user gives. Each `argv[1]` is the same one, and each other use a new one.
fn input<'a>(written: &Node) -> Value<'a> {
    let is_numbered = written.list("indices").iter().any(|it| it.kind == "number_literal");
    let source = match is_numbered {
        true => format!("{INPUT}{}", written.spelled()),
        false => format!("{INPUT}{}", written.start),
    };
    Value::Number(Number::open(source, None))
}
