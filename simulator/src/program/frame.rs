//! Tells a function's local arrays apart, so that an index which strays from one is a fault.
//!
//! Compilers pool them in one variable, the depot. `%SPL` holds its address and `%SP` its generic
//! one. Each array's address is then made by `add.u64 %rd1, %SPL, 16`, which shows where it starts.

use std::collections::BTreeSet;

use super::build::Builder;
use super::decode::Decoded;
use super::{Op, Operand, Slot, Source};
use crate::Space;
use crate::arithmetic::{self, Type};
use crate::memory::address;
use crate::syntax::{Instruction, Operand as Written, Statement};

pub(super) const DEPOT: &str = "__local_depot";
/// What reports call a depot, and one array in it.
pub(super) const VARIABLES: &str = "variables";
const ARRAY: &str = "array";

/// A function with more arrays keeps them pooled, so that addresses do not run out.
const MOST_ARRAYS: usize = 256;

/// The register and the number that an instruction adds, if it makes an address in the depot.
fn depot_offset(instruction: &Instruction) -> Option<(&str, usize)> {
    match (instruction.opcode.as_str(), &instruction.operands[..]) {
        ("add.u64", [_, Written::Name(base, 0), Written::Integer(offset)])
            if base == "%SP" || base == "%SPL" =>
        {
            Some((base, usize::try_from(*offset).ok()?))
        }
        _ => None,
    }
}

impl Slot {
    /// Whether it holds a function's own variables, and not the arguments or results of a call.
    pub fn is_in_depot(&self) -> bool {
        [VARIABLES, ARRAY].contains(&&*self.name)
    }
}

impl Builder<'_> {
    /// Gives each array a slot of its own, which lies inside the depot's. That is the latest slot.
    pub fn split_depot(&mut self, body: &[Statement]) {
        let slots = &mut self.function.slots;
        let Some(depot) = slots.last().cloned() else { return };
        let offsets = body.iter().filter_map(|statement| match statement {
            Statement::Instruction(instruction) => depot_offset(instruction),
            _ => None,
        });
        // With no optimiser, `%SP` is used in the same way.
        let is_start = |base| base == "%SPL" || self.module.target.is_debug;
        let starts = offsets.filter(|&(base, offset)| is_start(base) && offset < depot.bytes);
        let bounds: BTreeSet<_> =
            starts.map(|(_, offset)| offset).chain([0, depot.bytes]).collect();
        if !(3..=MOST_ARRAYS).contains(&bounds.len()) {
            return;
        }
        for (&start, &end) in bounds.iter().zip(bounds.iter().skip(1)) {
            self.local_arrays.push((start, slots.len()));
            let (offset, misalignment) = (depot.offset + start, start % 16);
            slots.push(Slot { name: ARRAY.into(), offset, bytes: end - start, misalignment });
        }
    }

    /// The instruction, if it makes the address of one of those arrays.
    pub fn address_of_local_array(&mut self, written: &Instruction) -> Option<Decoded<Op>> {
        let (base, offset) = depot_offset(written)?;
        let &(start, slot) = self.local_arrays.iter().rfind(|(start, _)| *start <= offset)?;
        let past_round = (offset - start).wrapping_add(self.function.slots[slot].misalignment);
        let operand = Operand::Slot(slot, past_round as u64);
        let from = vec![Source { operand, ty: Type::U64, negated: false }];
        let window = if base == "%SP" { address::window(Space::Local) } else { 0 };
        let operation = arithmetic::offset_by(window);
        Some(self.target(&written.operands[0]).map(|to| Op::Compute {
            operation,
            from,
            to: vec![to],
        }))
    }
}
