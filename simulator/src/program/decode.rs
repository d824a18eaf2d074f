//! Decodes one instruction. One that is not known in full becomes `Op::Unsupported`, which stops
//! the kernel if it ever runs.

use super::build::{Builder, CARRY};
use super::operands::parts;
use super::{Instruction, Op, Operand, Source, transfer, validity};
use crate::Space;
use crate::arithmetic::{self, Opcode, Operation, Type};
use crate::error::{Error, Result, invalid};
use crate::memory::address;
use crate::syntax::{self, Operand as Written};

pub(super) enum Refusal {
    Unsupported,
    /// It is not valid PTX, for this reason.
    Invalid(String),
    Error(Error),
}

pub(super) type Decoded<T> = std::result::Result<T, Refusal>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(super) fn undeclared(name: &str) -> Refusal {
    Refusal::Invalid(format!("`{name}` is not declared"))
}

pub(super) fn supported<T>(known: Option<T>) -> Decoded<T> {
    known.ok_or(Refusal::Unsupported)
}

impl Builder<'_> {
    pub fn decode(&mut self, written: &syntax::Instruction) -> Result<Instruction> {
        validity::check(written, self.module.target)?;
        let location = written.location;
        let mut guard = None;
        let mut opcode = Opcode::new(&written.opcode);
        let decoded = written
            .guard
            .as_ref()
            .map(|guard| self.source(guard, Type::PREDICATE))
            .transpose()
            .and_then(|decoded| {
                guard = decoded;
                let op = self.op(&mut opcode, &written.operands)?;
                self.address_of_local_array(written).unwrap_or(Ok(op))
            });
        let op = match decoded {
            Ok(op) if opcode.is_all_taken() => op,
            Ok(_) | Err(Refusal::Unsupported) => Op::Unsupported(self.describe(written)),
            Err(Refusal::Invalid(why)) => return Err(invalid(location.ptx_line, why)),
            Err(Refusal::Error(error)) => return Err(error),
        };
        let (opcode, no_unroll) = (written.opcode.clone(), written.no_unroll);
        Ok(Instruction { guard, op, location, opcode, no_unroll })
    }

    /// The opcode, with any special register or outside function that it names.
    fn describe(&self, written: &syntax::Instruction) -> String {
        let outsiders = written.operands.iter().filter_map(|operand| match operand {
            Written::Name(name, _) if self.look_up(name).is_none() => Some(name.as_str()),
            _ => None,
        });
        let words: Vec<_> = std::iter::once(written.opcode.as_str()).chain(outsiders).collect();
        words.join(" ").chars().take(120).collect()
    }

    fn op(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        match (opcode.name, operands) {
            ("ld" | "ldu", [to, at, ..]) => self.load(opcode, to, at),
            ("st", [at, from, ..]) => self.store(opcode, at, from),
            ("atom", [to, at, from @ ..]) => self.atomic(opcode, self.targets(to)?, at, from),
            ("red", [at, from @ ..]) => self.atomic(opcode, Vec::new(), at, from),
            ("cp", _) => self.async_copy(opcode, operands),
            ("mbarrier", _) => self.mbarrier(opcode, operands),
            ("ldmatrix" | "stmatrix" | "movmatrix" | "mma" | "wmma", _) => {
                self.matrix(opcode, operands)
            }
            ("wgmma" | "setmaxnreg", _) => self.warpgroup(opcode, operands),
            ("createpolicy", [to, ..]) => {
                opcode.discard(|_| true);
                self.compute(arithmetic::offset_by(0), to, &[Written::Integer(0)])
            }
            ("membar" | "fence", []) => supported(transfer::fence(opcode)),
            ("bra" | "brx" | "call" | "ret" | "exit" | "trap", _) => self.jump(opcode, operands),
            ("bar", [mask]) if opcode.take("warp") => self.sync_warp(opcode, mask),
            ("bar" | "barrier", _) => self.barrier(opcode, operands),
            ("shfl" | "vote" | "match" | "redux" | "elect", [to, from @ .., mask]) => {
                self.collective(opcode, to, from, mask)
            }
            ("activemask", [to]) if opcode.take("b32") => Ok(Op::ActiveMask(self.target(to)?)),
            // Launches never overlap here, so `griddepcontrol` has nothing to wait for.
            ("prefetch" | "prefetchu" | "nanosleep" | "griddepcontrol", _) => {
                opcode.discard(|_| true);
                Ok(Op::Nothing)
            }
            ("mov", [to, Written::Vector(from)]) => {
                let operation = opcode.take_type().and_then(|ty| arithmetic::pack(ty, from.len()));
                self.compute(supported(operation)?, to, from)
            }
            ("mov", [to @ Written::Vector(_), from @ ..]) => {
                let operation =
                    opcode.take_type().and_then(|ty| arithmetic::unpack(ty, parts(to).len()));
                self.compute(supported(operation)?, to, from)
            }
            ("cvta" | "isspacep", [to, from @ ..]) => {
                self.compute(supported(address_operation(opcode))?, to, from)
            }
            (_, [to, from @ ..]) => {
                let operation =
                    supported(arithmetic::decode(opcode).filter(|_| opcode.is_all_taken()))?;
                // Only a conversion may keep a narrow value in a wide register.
                if opcode.name != "cvt" {
                    self.check_widths(from, operation.inputs.iter().copied())?;
                    self.check_widths(parts(to), operation.outputs.iter().map(|output| output.ty))?;
                }
                if !matches!(opcode.name, "mov" | "cvt") {
                    from.iter().try_for_each(|operand| self.check_not_special(operand))?;
                }
                self.compute(operation, to, from)
            }
            _ => Err(Refusal::Unsupported),
        }
    }

    fn compute(&mut self, operation: Operation, to: &Written, from: &[Written]) -> Decoded<Op> {
        let named_inputs = operation.inputs.len() - usize::from(operation.reads_carry);
        let mut to = self.targets(to)?;
        to.extend(operation.writes_carry.then_some(Some(CARRY)));
        if from.len() != named_inputs || to.len() > operation.outputs.len() {
            return Err(Refusal::Unsupported);
        }
        let mut from = self.sources(from, &operation.inputs)?;
        let carry =
            Source { operand: Operand::Register(CARRY), ty: Type::PREDICATE, negated: false };
        from.extend(operation.reads_carry.then_some(carry));
        Ok(Op::Compute { operation, from, to })
    }

    pub fn sources(&mut self, written: &[Written], types: &[Type]) -> Decoded<Vec<Source>> {
        written.iter().zip(types).map(|(operand, &ty)| self.source(operand, ty)).collect()
    }
}

pub(super) fn space(modifier: &str) -> Option<Space> {
    match modifier {
        "global" => Some(Space::Global),
        // With no clusters, a cluster's shared memory is that of its only block.
        "shared" | "shared::cta" | "shared::cluster" => Some(Space::Shared),
        "local" => Some(Space::Local),
        "const" => Some(Space::Constant),
        _ => None,
    }
}

fn address_operation(opcode: &mut Opcode) -> Option<Operation> {
    let space = if opcode.take("param") { Space::Constant } else { opcode.take_with(space)? };
    if opcode.name == "isspacep" {
        let test = move |generic| address::resolve(None, generic).0 == space;
        return (space != Space::Constant).then(|| arithmetic::within_window(test));
    }
    let window = address::window(space);
    opcode.take("u64").then(|| {
        arithmetic::offset_by(if opcode.take("to") { window.wrapping_neg() } else { window })
    })
}
