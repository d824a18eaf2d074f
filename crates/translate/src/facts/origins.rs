//! Finds which memory each pointer is in. clang makes every pointer generic, even that of a shared
//! array, and leaves this to the back end.

use super::Facts;
use crate::ir::{Form, Kind, Operation, Parameter, Space, Type, Value};

/// Where a pointer comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin<'a> {
    pub space: Space,
    /// The variable or the parameter, if it is always the same one.
    pub object: Option<&'a str>,
}

impl<'a> Origin<'a> {
    /// All that a pointer's type says.
    fn of_type(ty: &Type) -> Self {
        let space = if let Type::Pointer(space) = ty { *space } else { Space::Generic };
        Self { space, object: None }
    }

    fn or(self, other: Self) -> Self {
        let space = if self.space == other.space { self.space } else { Space::Generic };
        Self { space, object: self.object.filter(|_| self.object == other.object) }
    }
}

impl<'a> Facts<'a> {
    /// The memory that a pointer is in. Its register holds an address in that space.
    pub fn space(&self, pointer: &'a Value) -> Space {
        self.origin(pointer).unwrap_or(Origin::of_type(&pointer.ty)).space
    }

    /// The same, for the result of an instruction.
    pub fn space_of_result(&self, name: &str) -> Space {
        self.origins.get(name).map_or(Space::Generic, |origin| origin.space)
    }

    /// Whether a load may go through the read-only cache: the kernel never writes through this
    /// `__restrict__` pointer, so nothing writes there at all.
    pub fn is_read_only(&self, pointer: &'a Value) -> bool {
        let Some(Origin { space: Space::Global, object: Some(name) }) = self.origin(pointer) else {
            return false;
        };
        let has = |word| self.parameter(name).is_some_and(|it| it.attributes.has(word));
        has("noalias") && has("readonly")
    }

    /// Whether two pointers can never reach the same bytes, wherever they move.
    pub(super) fn are_apart(&self, one: Origin, other: Origin) -> bool {
        let is_exclusive = |origin: Origin, name| match (self.parameter(name), origin.space) {
            (Some(parameter), _) => parameter.attributes.has("noalias"),
            // Every `extern __shared__` array is the same one.
            (_, Space::Shared) => self.module.variable(name).is_some_and(|it| it.initial.is_some()),
            (_, space) => space == Space::Local,
        };
        let are_known = one.space != Space::Generic && other.space != Space::Generic;
        are_known && one.space != other.space
            || one.object.zip(other.object).is_some_and(|(name, other_name)| {
                name != other_name && (is_exclusive(one, name) || is_exclusive(other, other_name))
            })
    }

    /// A loop's pointer depends on itself. So each pointer starts with no origin, and takes on
    /// those of its sources until nothing changes.
    pub(super) fn find_origins(&mut self) {
        for parameter in &self.function.parameters {
            self.origins.insert(&parameter.name, self.origin_of_parameter(parameter));
        }
        let pointers = self.function.instructions();
        let pointers: Vec<_> =
            pointers.filter(|it| matches!(it.operation.ty, Type::Pointer(_))).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for instruction in &pointers {
                let (name, operation) = (instruction.name.as_str(), &instruction.operation);
                let found = match operation.kind {
                    Kind::Alloca(_) => Some(Origin { space: Space::Local, object: Some(name) }),
                    _ => self.origin_of_result(operation),
                };
                let old = self.origins.get(name).copied();
                let new = found.into_iter().chain(old).reduce(Origin::or);
                has_changed |= new != old;
                self.origins.extend(new.map(|origin| (name, origin)));
            }
        }
    }

    fn origin_of_parameter(&self, parameter: &'a Parameter) -> Origin<'a> {
        let space = match (&parameter.attributes.by_value, &parameter.ty) {
            (Some(_), _) if self.stays_a_parameter(parameter) => Space::Parameter,
            (Some(_), _) => Space::Local,
            // The host can only point at global memory.
            (None, Type::Pointer(Space::Generic)) if self.function.is_kernel => Space::Global,
            (None, ty) => return Origin::of_type(ty),
        };
        Origin { space, object: Some(&parameter.name) }
    }

    /// `None` for a pointer that is undefined, or whose origin has not been found yet.
    pub(super) fn origin(&self, pointer: &'a Value) -> Option<Origin<'a>> {
        match &pointer.form {
            Form::Undefined => None,
            Form::Local(name) => self.origins.get(name.as_str()).copied(),
            Form::Expression(operation) => self.origin_of_result(operation),
            Form::Global(name) if self.module.function(name).is_none() => {
                let variable = self.module.variable(name)?;
                Some(Origin { space: variable.space, object: Some(name) })
            }
            _ => Some(Origin::of_type(&pointer.ty)),
        }
    }

    fn origin_of_result(&self, operation: &'a Operation) -> Option<Origin<'a>> {
        let sources = match &operation.kind {
            Kind::Address(_) | Kind::Freeze => &operation.operands[..1],
            Kind::Cast(name)
                if name == "addrspacecast" && operation.ty == Type::Pointer(Space::Generic) =>
            {
                &operation.operands[..]
            }
            Kind::Select => &operation.operands[1..],
            Kind::Phi(_) => &operation.operands[..],
            _ => return Some(Origin::of_type(&operation.ty)),
        };
        sources.iter().filter_map(|source| self.origin(source)).reduce(Origin::or)
    }
}
