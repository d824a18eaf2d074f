//! Removes the instructions whose results nothing reads, and the copies that are not needed.
//!
//! The assembler would do both. But the simulator runs the PTX as it stands, and `wgmma` needs its
//! sums to stay in the same registers from one trip of a loop to the next.

use std::collections::BTreeSet;

use super::{Code, Instruction, Operand, Register, Role};

type Registers = BTreeSet<usize>;

impl Instruction {
    fn read_registers(&self) -> impl Iterator<Item = usize> {
        self.reads.iter().filter_map(Operand::register).map(|it| it.number)
    }

    /// To which register and from which, if it copies one.
    fn copied(&self) -> Option<(usize, usize)> {
        let from = self.read_registers().next().filter(|_| self.role == Role::Copy)?;
        Some((self.writes[0].number, from))
    }
}

impl Code {
    pub fn tidy(mut self) -> Self {
        self.remove_unread();
        let merged = self.merged_registers();
        for block in &mut self.blocks {
            for instruction in &mut block.instructions {
                let read = instruction.reads.iter_mut().filter_map(|operand| match operand {
                    Operand::Register(register) => Some(register),
                    _ => None,
                });
                let registers = instruction.writes.iter_mut().chain(read);
                registers.for_each(|it: &mut Register| it.number = merged[it.number]);
            }
            block.instructions.retain(|it| it.copied().is_none_or(|(to, from)| to != from));
        }
        self
    }

    fn instructions(&self) -> impl DoubleEndedIterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    fn remove_unread(&mut self) {
        let mut readers = vec![0usize; self.registers];
        self.instructions().flat_map(Instruction::read_registers).for_each(|it| readers[it] += 1);
        // Going backwards, the only reader of a value is removed before the value is reached.
        for block in self.blocks.iter_mut().rev() {
            block.instructions.reverse();
            block.instructions.retain(|instruction| {
                let is_needed = instruction.role == Role::Effect
                    || instruction.writes.iter().any(|it| readers[it.number] > 0);
                if !is_needed {
                    instruction.read_registers().for_each(|it| readers[it] -= 1);
                }
                is_needed
            });
            block.instructions.reverse();
        }
    }

    /// The register that takes the place of each. The two sides of a copy become one register,
    /// unless one of them is written while the other is still needed.
    fn merged_registers(&self) -> Vec<usize> {
        let mut conflicts = self.conflicts();
        let mut merged: Vec<usize> = (0..self.registers).collect();
        let root = |merged: &[usize], mut register: usize| {
            while merged[register] != register {
                register = merged[register];
            }
            register
        };
        for (to, from) in self.instructions().rev().filter_map(Instruction::copied) {
            let [mut kept, mut gone] = [to, from].map(|it| root(&merged, it));
            if kept == gone || conflicts[kept].contains(&gone) {
                continue;
            }
            if conflicts[kept].len() < conflicts[gone].len() {
                std::mem::swap(&mut kept, &mut gone);
            }
            for other in std::mem::take(&mut conflicts[gone]) {
                conflicts[other].insert(kept);
                conflicts[kept].insert(other);
            }
            merged[gone] = kept;
        }
        (0..self.registers).map(|register| root(&merged, register)).collect()
    }

    /// For each register that takes part in a copy, the others that it cannot be merged with.
    fn conflicts(&self) -> Vec<Registers> {
        let copies = self.instructions().filter_map(Instruction::copied);
        let mut is_copied = vec![false; self.registers];
        copies.flat_map(<[usize; 2]>::from).for_each(|it| is_copied[it] = true);

        let mut conflicts = vec![Registers::new(); self.registers];
        for (block, mut needed) in self.blocks.iter().zip(self.needed_after_blocks(&is_copied)) {
            for instruction in block.instructions.iter().rev() {
                let writes = instruction.writes.iter().map(|it| it.number);
                let writes: Vec<_> = writes.filter(|&it| is_copied[it]).collect();
                let reads: Vec<_> =
                    instruction.read_registers().filter(|&it| is_copied[it]).collect();
                // Text of several instructions may write a result before it has read everything.
                let overlapping = if instruction.role == Role::Effect { &reads[..] } else { &[] };
                for &written in &writes {
                    for &other in needed.iter().chain(&writes).chain(overlapping) {
                        if other != written && instruction.copied() != Some((written, other)) {
                            conflicts[written].insert(other);
                            conflicts[other].insert(written);
                        }
                    }
                }
                needed.retain(|it| !writes.contains(it));
                needed.extend(reads);
            }
        }
        conflicts
    }

    /// For each block, which of the followed registers are read later, before they are written.
    fn needed_after_blocks(&self, is_followed: &[bool]) -> Vec<Registers> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        let (mut written, mut pending) = (Vec::new(), Vec::new());
        for (number, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|&next| predecessors[next].push(number));
            let mut own = Registers::new();
            for instruction in &block.instructions {
                let from_outside = instruction
                    .read_registers()
                    .filter(|&it| is_followed[it] && !own.contains(&it));
                pending.extend(from_outside.map(|register| (number, register)));
                own.extend(instruction.writes.iter().map(|it| it.number));
            }
            written.push(own);
        }
        let mut needed = vec![Registers::new(); self.blocks.len()];
        while let Some((block, register)) = pending.pop() {
            for &before in &predecessors[block] {
                if needed[before].insert(register) && !written[before].contains(&register) {
                    pending.push((before, register));
                }
            }
        }
        needed
    }
}
