//! Which instructions ran, and what follows from that.

use std::collections::BTreeMap;

use crate::program::{Instruction, Op, Program, WarpgroupOp};
use crate::{Location, Space, Uncounted};

/// One bit for each instruction.
#[derive(Default)]
pub(super) struct Coverage(Vec<u64>);

impl Coverage {
    pub fn new(program: &Program) -> Self {
        Self(vec![0; program.code.len().div_ceil(64)])
    }

    #[inline(always)]
    pub fn note(&mut self, pc: usize) {
        self.0[pc / 64] |= 1 << (pc % 64);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    fn has(&self, pc: usize) -> bool {
        self.0[pc / 64] >> (pc % 64) & 1 == 1
    }

    pub fn instructions<'a>(&self, program: &'a Program) -> impl Iterator<Item = &'a Instruction> {
        (0..program.code.len()).filter(|&pc| self.has(pc)).map(|pc| &program.code[pc])
    }

    pub fn lines_never_run(&self, program: &Program) -> Vec<u32> {
        let mut has_run = BTreeMap::new();
        for (pc, instruction) in program.code.iter().enumerate() {
            // A branch that no lane took was still reached, and an end that none did is no work.
            let only_steers = matches!(instruction.op, Op::Branch(_) | Op::Return | Op::Exit);
            if let Some(line) = instruction.location.source_line.filter(|&line| line > 0)
                && (self.has(pc) || !only_steers)
            {
                *has_run.entry(line).or_default() |= self.has(pc);
            }
        }
        has_run
            .into_iter()
            .filter_map(|(line, has_run): (_, bool)| (!has_run).then_some(line))
            .collect()
    }

    pub fn uncounted(&self, program: &Program) -> Vec<(Location, Uncounted)> {
        let described = self.instructions(program).filter_map(|instruction| {
            let is_parameter = instruction.opcode.contains(".param");
            let kind = match &instruction.op {
                Op::Warpgroup(WarpgroupOp::Multiply(_)) => Uncounted::Wgmma,
                Op::Load { at, .. } if at.space == Some(Space::Constant) && !is_parameter => {
                    Uncounted::Constant
                }
                Op::BulkCopy(_) => Uncounted::BulkCopy,
                _ => return None,
            };
            Some((instruction.location, kind))
        });
        described.collect()
    }
}
