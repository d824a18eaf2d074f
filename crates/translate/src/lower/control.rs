//! Branches, and the values that pass along them.

use std::collections::BTreeSet;

use super::Lowerer;
use super::memory::parts_in_memory;
use super::signature::{RESULT, parameter_place};
use crate::ir::{Block, Instruction, Kind, Operation, Type};
use crate::ptx::{Class, Operand, Register, label};
use crate::{Result, refusal};

impl<'a> Lowerer<'a> {
    /// A phi has registers of its own, which each block before it fills. Its value is a copy of
    /// those, since a loop fills them again while the value may still be needed.
    pub(super) fn phi(&mut self, phi: &'a Instruction) -> Result<Vec<Operand>> {
        let registers = self.registers_of_phi(phi)?;
        Ok(self.read_registers(registers))
    }

    pub(super) fn read_registers(&mut self, registers: Vec<Register>) -> Vec<Operand> {
        registers.into_iter().map(|it| self.code.copied(it.class, it.into()).into()).collect()
    }

    fn registers_of_phi(&mut self, phi: &'a Instruction) -> Result<Vec<Register>> {
        if !self.variables.contains_key(phi.name.as_str()) {
            let registers = match phi.operation.ty {
                Type::Pointer(_) => {
                    vec![
                        self.code
                            .register(Class::of_address(self.facts.space_of_result(&phi.name))),
                    ]
                }
                ref ty => self.registers_for(ty)?,
            };
            self.variables.insert(&phi.name, registers);
        }
        Ok(self.variables[phi.name.as_str()].clone())
    }

    fn fill_phis_after(&mut self, block: &'a Block) -> Result<()> {
        for next in block.successors().iter().collect::<BTreeSet<_>>() {
            for phi in &self.block_at(next).instructions {
                let Kind::Phi(labels) = &phi.operation.kind else { break };
                let position = labels.iter().position(|label| *label == block.label);
                let position = position.ok_or_else(|| refusal("a phi that lacks a block"))?;
                let value = &phi.operation.operands[position];
                let parts = match value.ty {
                    Type::Pointer(_) => {
                        vec![self.pointer_in(value, self.facts.space_of_result(&phi.name))?]
                    }
                    _ => self.parts(value)?,
                };
                for (to, from) in self.registers_of_phi(phi)?.into_iter().zip(parts) {
                    self.code.copy(to, from);
                }
            }
        }
        Ok(())
    }

    fn block_at(&self, label: &str) -> &'a Block {
        &self.function.blocks[self.blocks[label] - 1]
    }

    /// The last instruction of a block.
    pub(super) fn leave(&mut self, block: &'a Block, operation: &'a Operation) -> Result<()> {
        self.fill_phis_after(block)?;
        let targets: Vec<_> =
            block.successors().iter().map(|it| self.blocks[it.as_str()]).collect();
        match (&operation.kind, &operation.operands[..], &targets[..]) {
            (Kind::Branch(_), [test], &[yes, no]) => {
                let test = self.scalar(test)?;
                let (guard, taken, other) =
                    if yes == self.code.block + 1 { ("@!", no, yes) } else { ("@", yes, no) };
                self.code.emit(format!("{guard}$0 bra $1;"), Vec::new(), vec![test, label(taken)]);
                self.jump(other);
            }
            (Kind::Switch(_), [value, cases @ ..], &[default, ref others @ ..]) => {
                for (case, &target) in cases.iter().zip(others) {
                    let operands = [self.scalar(value)?, self.scalar(case)?];
                    let test = self.compare_integers("eq", value.ty.bits(), operands)?;
                    self.code.emit("@$0 bra $1;", Vec::new(), vec![test, label(target)]);
                }
                self.jump(default);
            }
            (Kind::Branch(_), [], &[target]) => self.jump(target),
            (Kind::Return, result, _) => {
                for value in result {
                    let (place, parts) = (parameter_place(RESULT, &value.ty), self.parts(value)?);
                    self.write(&place, &parts_in_memory(&value.ty)?, parts);
                }
                self.code.emit("ret;", Vec::new(), Vec::new());
            }
            // Only undefined behaviour leads here, and that must not pass for a good run.
            _ => self.code.emit("trap;", Vec::new(), Vec::new()),
        }
        Ok(())
    }

    fn jump(&mut self, target: usize) {
        if target != self.code.block + 1 {
            self.code.emit("bra $0;", Vec::new(), vec![label(target)]);
        }
    }

    /// Passes a `#pragma unroll 1` on to the assembler, at the head of its loop.
    pub(super) fn keep_loop_rolled(&mut self, head: &Block) {
        let jumps_back = |block: &Block| {
            block.instructions.last().is_some_and(|last| last.forbids_unrolling)
                && block.successors().contains(&head.label)
        };
        if self.function.blocks[self.code.block - 1..].iter().any(jumps_back) {
            self.code.emit(".pragma \"nounroll\";", Vec::new(), Vec::new());
        }
    }
}
