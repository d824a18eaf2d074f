//! Decodes branches, calls, barriers and the instructions that work across a warp.

use super::build::Builder;
use super::decode::{Decoded, Refusal, supported, undeclared};
use super::scope::Binding;
use super::{BARRIERS, Barrier, Callee, Collective, CollectiveKind, Op, PartialBarrier, Reduction};
use crate::arithmetic::{Fold, Opcode, Type};
use crate::error::within;
use crate::limits;
use crate::syntax::{self, Operand as Written};

impl Builder<'_> {
    pub fn jump(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        opcode.take("uni");
        match (opcode.name, operands) {
            ("ret", []) => Ok(Op::Return),
            ("exit", []) => Ok(Op::Exit),
            ("trap", []) => Ok(Op::Trap),
            ("bra", [label]) => Ok(Op::Branch(self.label(label)?)),
            ("brx", [index, Written::Name(table, 0)]) if opcode.take("idx") => {
                match self.look_up(table) {
                    Some(Binding::JumpTable(labels)) => {
                        self.cases += labels.len();
                        within(
                            self.cases,
                            limits::INSTRUCTIONS,
                            "the number of cases in jump tables",
                        )?;
                        let targets =
                            labels.iter().map(|label| self.label(label)).collect::<Decoded<_>>()?;
                        Ok(Op::Switch { index: self.source(index, Type::U32)?, targets })
                    }
                    _ => Err(Refusal::Unsupported),
                }
            }
            ("call", [Written::List(results), rest @ ..]) => self.call(results, rest),
            ("call", _) => self.call(&[], operands),
            _ => Err(Refusal::Unsupported),
        }
    }

    fn label(&self, written: &Written) -> Decoded<usize> {
        let Written::Name(name, 0) = written else { return Err(Refusal::Unsupported) };
        match self.look_up(name) {
            Some(Binding::Label(pc)) => Ok(pc),
            _ => Err(undeclared(name)),
        }
    }

    fn call(&mut self, results: &[Written], rest: &[Written]) -> Decoded<Op> {
        let (name, arguments) = match rest {
            [Written::Name(name, 0)] => (name.as_str(), &[][..]),
            // A call through a pointer also names its prototype.
            [Written::Name(name, 0), Written::List(arguments), ..] => {
                (name.as_str(), &arguments[..])
            }
            [Written::Name(name, 0), _] => (name.as_str(), &[][..]),
            _ => return Err(Refusal::Unsupported),
        };
        let (results, arguments) = (self.slots(results)?, self.slots(arguments)?);
        let sizes = |slots: &[usize]| {
            slots.iter().map(|&slot| self.function.slots[slot].bytes).collect::<Vec<_>>()
        };
        let callee = match (name, &sizes(&results)[..], &sizes(&arguments)[..]) {
            ("vprintf", [4], [8, 8]) => Callee::Printf,
            ("__assertfail", [], [8, 8, 4, 8, _]) => Callee::AssertFail,
            (_, result_sizes, argument_sizes) => {
                let fits = |function: &&syntax::Function| {
                    !function.is_kernel
                        && function.results.iter().map(|v| &v.bytes).eq(result_sizes)
                        && function.parameters.iter().map(|v| &v.bytes).eq(argument_sizes)
                };
                if let Some(Binding::Register(..)) = self.look_up(name) {
                    let fitting =
                        self.module.addressed_functions().filter(|(_, function)| fits(function));
                    let functions: Vec<_> = fitting
                        .map(|(address, function)| (address, self.number_of(function)))
                        .collect();
                    self.cases += functions.len();
                    within(self.cases, limits::INSTRUCTIONS, "the number of cases in jump tables")?;
                    Callee::Pointer { address: self.source(&rest[0], Type::U64)?, functions }
                } else {
                    let function = supported(self.definitions.get(name).copied().filter(fits))?;
                    Callee::Function(self.number_of(function))
                }
            }
        };
        Ok(Op::Call { callee, results, arguments })
    }

    fn slots(&self, names: &[Written]) -> Decoded<Vec<usize>> {
        let binding = |written: &Written| match written {
            Written::Name(name, 0) => self.look_up(name),
            _ => None,
        };
        let slots = names.iter().map(|name| match binding(name) {
            Some(Binding::Slot(slot)) => Ok(slot),
            _ => Err(Refusal::Unsupported),
        });
        slots.collect()
    }

    pub fn barrier(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        opcode.take("cta");
        let aligned = opcode.take("aligned") || opcode.name == "bar";
        if let Some(&Written::Integer(id @ BARRIERS..)) =
            operands.get(usize::from(opcode.has("red")))
        {
            return Err(Refusal::Invalid(format!(
                "a block has barriers 0 to 15, but no barrier {id}"
            )));
        }
        let form = supported(opcode.take_any(&["sync", "arrive", "red"]))?;
        let (operands, reduction) = match operands {
            [to, rest @ .., vote] if form == "red" => {
                let reduction = match (opcode.take_any(&["popc", "and", "or"]), opcode.take_type())
                {
                    (Some("popc"), Some(Type::U32)) => Reduction::Count,
                    (Some("and"), Some(Type::PREDICATE)) => Reduction::All,
                    (Some("or"), Some(Type::PREDICATE)) => Reduction::Any,
                    _ => return Err(Refusal::Unsupported),
                };
                (rest, Some((reduction, self.source(vote, Type::PREDICATE)?, self.target(to)?)))
            }
            _ if form == "red" => return Err(Refusal::Unsupported),
            _ => (operands, None),
        };
        let waits = form != "arrive";
        match operands {
            &[Written::Integer(id)] if waits => Ok(Op::Barrier(Barrier { id, aligned, reduction })),
            [id, threads @ ..] if threads.len() < 2 => {
                let threads = self.sources(threads, &[Type::U32])?.pop();
                let id = self.source(id, Type::U32)?;
                Ok(Op::PartialBarrier(PartialBarrier { id, threads, waits, reduction }))
            }
            _ => Err(Refusal::Unsupported),
        }
    }

    pub fn sync_warp(&mut self, opcode: &mut Opcode, mask: &Written) -> Decoded<Op> {
        supported(opcode.take_any(&["sync"]))?;
        let mask = self.source(mask, Type::U32)?;
        Ok(Op::Collective(Collective {
            kind: CollectiveKind::Sync,
            mask,
            from: Vec::new(),
            to: Vec::new(),
        }))
    }

    pub fn collective(
        &mut self,
        opcode: &mut Opcode,
        to: &Written,
        from: &[Written],
        mask: &Written,
    ) -> Decoded<Op> {
        supported(opcode.take_any(&["sync"]))?;
        let (ty, mode) = match opcode.name {
            "elect" => (Type::U32, ""),
            _ => (supported(opcode.take_type())?, supported(opcode.take_with(Some))?),
        };
        let (kind, types): (_, &[Type]) = match (opcode.name, mode) {
            ("shfl", "up") => (CollectiveKind::ShuffleUp, &[Type::U32; 3]),
            ("shfl", "down") => (CollectiveKind::ShuffleDown, &[Type::U32; 3]),
            ("shfl", "bfly") => (CollectiveKind::ShuffleXor, &[Type::U32; 3]),
            ("shfl", "idx") => (CollectiveKind::ShuffleIndex, &[Type::U32; 3]),
            ("vote", "all") => (CollectiveKind::All, &[Type::PREDICATE]),
            ("vote", "any") => (CollectiveKind::Any, &[Type::PREDICATE]),
            ("vote", "uni") => (CollectiveKind::Uniform, &[Type::PREDICATE]),
            ("vote", "ballot") => (CollectiveKind::Ballot, &[Type::PREDICATE]),
            ("match", "any") => (CollectiveKind::MatchAny, &[ty]),
            ("match", "all") => (CollectiveKind::MatchAll, &[ty]),
            ("redux", _) => (CollectiveKind::Reduce(supported(Fold::named(mode, ty))?), &[ty]),
            ("elect", _) => (CollectiveKind::Elect, &[]),
            _ => return Err(Refusal::Unsupported),
        };
        let to = self.targets(to)?;
        if from.len() != types.len() || to.len() > 2 {
            return Err(Refusal::Unsupported);
        }
        Ok(Op::Collective(Collective {
            kind,
            mask: self.source(mask, Type::U32)?,
            from: self.sources(from, types)?,
            to,
        }))
    }
}
