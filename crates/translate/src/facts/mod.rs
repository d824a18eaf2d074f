//! What can be learnt about a function before it is translated. A back end for GPUs learns the
//! same, and the counts of a kernel depend on it.

mod join;
mod linear;
mod origins;
mod sink;

use std::collections::{HashMap, HashSet};

pub use join::Joined;
use origins::Origin;

use crate::ir::{Form, Function, Kind, Module, Operation, Parameter, Value};

pub struct Facts<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    /// The operation that gives each local value.
    definitions: HashMap<&'a str, &'a Operation>,
    origins: HashMap<&'a str, Origin<'a>>,
    /// The `alloca`s whose address is needed. The others can be registers.
    in_memory: HashSet<&'a str>,
}

impl<'a> Facts<'a> {
    pub fn of(module: &'a Module, function: &'a Function) -> Self {
        let definitions = function.instructions().map(|it| (&*it.name, &it.operation)).collect();
        let (origins, in_memory) = Default::default();
        let mut facts = Self { module, function, definitions, origins, in_memory };
        facts.in_memory = facts.variables_in_memory();
        facts.find_origins();
        facts
    }

    /// The operation that gives a value, be it an instruction or a constant expression.
    pub fn definition(&self, value: &'a Value) -> Option<&'a Operation> {
        match &value.form {
            Form::Local(name) => self.definitions.get(name.as_str()).copied(),
            Form::Expression(operation) => Some(operation),
            _ => None,
        }
    }

    /// Whether a local variable needs memory. With no optimiser, every variable is an `alloca`.
    pub fn is_in_memory(&self, alloca: &str) -> bool {
        self.in_memory.contains(alloca)
    }

    /// A variable can stay in registers if it is only ever loaded and stored whole.
    fn variables_in_memory(&self) -> HashSet<&'a str> {
        let mut in_memory = HashSet::new();
        for operation in self.function.instructions().map(|it| &it.operation) {
            let moved = match operation.kind {
                _ if operation.attributes.has("volatile") => None,
                Kind::Load => Some(&operation.ty),
                Kind::Store => Some(&operation.operands[1].ty),
                _ => None,
            };
            for (position, operand) in operation.operands.iter().enumerate() {
                if let Some(Kind::Alloca(ty)) = self.definition(operand).map(|it| &it.kind)
                    && (position > 0 || moved != Some(ty))
                {
                    in_memory.extend(operand.local());
                }
            }
        }
        in_memory
    }

    /// Whether a kernel can read a struct right where the launch put it. If the kernel changes the
    /// struct or takes its address, each thread needs its own copy.
    pub fn stays_a_parameter(&self, parameter: &Parameter) -> bool {
        let only_reads = |operation: &'a Operation| {
            let is_copy = operation.callee().is_some_and(|name| name.starts_with("llvm.memcpy."));
            operation.operands.iter().enumerate().all(|(position, operand)| {
                self.base_of(operand).local() != Some(&parameter.name)
                    || matches!(operation.kind, Kind::Load | Kind::Address(_))
                    || is_copy && position == 1
            })
        };
        self.function.is_kernel
            && (parameter.attributes.has("nvvm.grid_constant")
                || self.function.instructions().all(|it| only_reads(&it.operation)))
    }

    fn base_of(&self, mut pointer: &'a Value) -> &'a Value {
        while let Some(Operation { kind: Kind::Address(_), operands, .. }) =
            self.definition(pointer)
        {
            pointer = &operands[0];
        }
        pointer
    }

    /// With no optimiser, every access must happen just as the text says.
    pub fn is_optimised(&self) -> bool {
        self.function.attributes.iter().all(|it| it != "optnone")
    }

    fn parameter(&self, name: &str) -> Option<&'a Parameter> {
        self.function.parameters.iter().find(|parameter| parameter.name == name)
    }
}
