//! What an instruction of the host touches. A segmentation fault gives only its first address.

use std::collections::HashMap;
use std::ops::Range;

use yaxpeax_x86::amd64::{InstDecoder, Opcode};

use crate::host::Host;

const LONGEST_INSTRUCTION: usize = 15;

/// The instructions that have faulted, by their addresses.
#[derive(Clone, Default)]
pub(super) struct Instructions(HashMap<u64, Instruction>);

#[derive(Clone)]
struct Instruction {
    width: u64,
    /// Whether it repeats itself to copy a run of bytes.
    copies_a_run: bool,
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
}

impl Instructions {
    /// Also gives the addresses that the instruction touches.
    pub fn step(&mut self, host: &mut Host, instruction: u64, address: u64) -> (Step, Range<u64>) {
        let known = self.0.entry(instruction).or_insert_with(|| {
            decode(host, instruction).unwrap_or(Instruction {
                width: 1,
                copies_a_run: false,
                end: 0,
            })
        });
        let walks_an_array = known.end == address && !known.copies_a_run;
        known.end = address + known.width;
        (Step { instruction, walks_an_array }, address..known.end)
    }
}

fn decode(host: &mut Host, instruction: u64) -> Option<Instruction> {
    let code =
        (instruction != 0).then(|| host.program.read_bytes(instruction, LONGEST_INSTRUCTION));
    let decoded = InstDecoder::default().decode_slice(&code?.ok()?).ok()?;
    let width = decoded.mem_size()?.bytes_size()?.into();
    Some(Instruction { width, copies_a_run: decoded.opcode() == Opcode::MOVS, end: 0 })
}
