//! What each name in a function stands for.

use rustc_hash::FxHashMap;

use super::Slot;
use super::build::Builder;
use super::frame::{DEPOT, VARIABLES};
use crate::error::{Result, within};
use crate::limits;
use crate::syntax::{Operand, Statement, Storage, Variable};

pub(super) type Scope<'a> = FxHashMap<&'a str, Binding<'a>>;

#[derive(Clone, Copy)]
pub(super) enum Binding<'a> {
    Register(usize, &'a Variable),
    /// A row of registers that are declared together, as `%r<count>`. They are numbered from this
    /// register on.
    Family(usize, &'a Variable),
    Slot(usize),
    Variable(&'a Variable),
    Label(usize),
    JumpTable(&'a [Operand]),
}

impl<'a> Builder<'a> {
    /// Binds all that a scope declares up front, since a branch may come before its label.
    pub fn open_scope(&mut self, statements: &'a [Statement]) -> Result<()> {
        let mut scope = Scope::default();
        let mut pc = self.program.code.len();
        for statement in statements {
            match statement {
                Statement::Declare(variable) => {
                    let binding = self.declare(variable)?;
                    if variable.storage == Storage::Local && variable.name.starts_with(DEPOT) {
                        self.split_depot(statements);
                    }
                    scope.insert(&variable.name, binding)
                }
                Statement::Label(name) => scope.insert(name, Binding::Label(pc)),
                Statement::JumpTable(name, labels) => {
                    scope.insert(name, Binding::JumpTable(labels))
                }
                _ => None,
            };
            pc += instructions_in(statement);
        }
        self.scopes.push(scope);
        Ok(())
    }

    pub fn declare(&mut self, variable: &'a Variable) -> Result<Binding<'a>> {
        let function = &mut self.function;
        Ok(match variable.storage {
            Storage::Register => {
                let first = self.next_register;
                self.next_register = first.saturating_add(variable.family.unwrap_or(1));
                within(self.next_register, limits::REGISTERS, "the number of registers")?;
                function.registers = function.registers.max(self.next_register);
                match variable.family {
                    Some(_) => Binding::Family(first, variable),
                    None => Binding::Register(first, variable),
                }
            }
            Storage::Local | Storage::Parameter => {
                let offset = function.frame_bytes;
                function.frame_bytes = offset.saturating_add(variable.bytes.max(1));
                within(
                    function.frame_bytes,
                    limits::LOCAL_BYTES,
                    "a thread's local memory in bytes",
                )?;
                if variable.storage == Storage::Local {
                    self.program.local_bytes += variable.bytes;
                }
                // Compilers pool a function's arrays in one variable with a made-up name.
                let name =
                    if variable.name.starts_with(DEPOT) { VARIABLES } else { &variable.name };
                function.slots.push(Slot {
                    name: name.into(),
                    offset,
                    bytes: variable.bytes,
                    misalignment: 0,
                });
                Binding::Slot(function.slots.len() - 1)
            }
            _ => Binding::Variable(variable),
        })
    }

    pub fn look_up(&self, name: &str) -> Option<Binding<'a>> {
        let family = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let index = name[family.len()..].parse::<usize>().ok();
        self.scopes.iter().rev().find_map(|scope| match (scope.get(family), index) {
            (Some(&Binding::Family(first, variable)), Some(index))
                if Some(index) < variable.family =>
            {
                Some(Binding::Register(first + index, variable))
            }
            _ => scope.get(name).copied(),
        })
    }
}

fn instructions_in(statement: &Statement) -> usize {
    match statement {
        Statement::Instruction(_) => 1,
        Statement::Scope(inner) => inner.iter().map(instructions_in).sum(),
        _ => 0,
    }
}
