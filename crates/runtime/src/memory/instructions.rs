//! What an instruction of the host touches. A segmentation fault gives only its first address.

use std::collections::HashMap;
use std::ops::Range;

use yaxpeax_x86::amd64::{InstDecoder, Opcode};

use crate::host::Host;

const LONGEST_INSTRUCTION: usize = 15;
const MASKED: [Opcode; 4] =
    [Opcode::VMASKMOVPS, Opcode::VMASKMOVPD, Opcode::VPMASKMOVD, Opcode::VPMASKMOVQ];

/// The instructions that have faulted, by their addresses.
#[derive(Clone, Default)]
pub(super) struct Instructions(HashMap<u64, Instruction>);

#[derive(Clone)]
struct Instruction {
    width: u8,
    /// Whether it repeats itself to copy a run of bytes.
    copies_a_run: bool,
    /// Whether a mask may keep it from some of its bytes.
    is_masked: bool,
    /// Where its latest touch has ended.
    end: u64,
}

/// One touch by one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// It is 0 on any processor but x86.
    pub instruction: u64,
    /// It goes on where it last ended, as in a loop over an array.
    pub walks_an_array: bool,
    /// It has faulted before.
    pub is_repeated: bool,
    /// The bytes that it is sure to touch.
    pub sure_bytes: u32,
}

impl Instructions {
    /// Also gives the addresses that the instruction touches.
    pub fn step(&mut self, host: &mut Host, instruction: u64, address: u64) -> (Step, Range<u64>) {
        let unknown = Instruction { width: 1, copies_a_run: false, is_masked: true, end: 0 };
        let known = self.0.entry(instruction);
        let known = known.or_insert_with(|| decode(host, instruction).unwrap_or(unknown));
        let walks_an_array = known.end == address && !known.copies_a_run;
        let sure_bytes = if known.is_masked { 0 } else { known.width.into() };
        let is_repeated = known.end != 0;
        known.end = address + u64::from(known.width);
        (Step { instruction, walks_an_array, is_repeated, sure_bytes }, address..known.end)
    }
}

fn decode(host: &mut Host, instruction: u64) -> Option<Instruction> {
    let code =
        (instruction != 0).then(|| host.program.read_bytes(instruction, LONGEST_INSTRUCTION));
    let decoded = InstDecoder::default().decode_slice(&code?.ok()?).ok()?;
    let has_mask_register = decoded.prefixes.evex().is_some_and(|it| it.mask_reg() != 0);
    Some(Instruction {
        width: decoded.mem_size()?.bytes_size()?,
        copies_a_run: decoded.opcode() == Opcode::MOVS,
        is_masked: has_mask_register || MASKED.contains(&decoded.opcode()),
        end: 0,
    })
}
