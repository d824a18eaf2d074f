//! Runs one block, and keeps what a [`History`](crate::history::History) needs of each instruction.

use super::Halt;
use super::block::Block;
use super::transfer::Part;
use super::warp::{Frame, Path};
use crate::arithmetic::Spread;
use crate::history::{Event, Reached};
use crate::lanes::{Lanes, Mask, WARP, first, lanes_where};
use crate::memory::Global;
use crate::memory::address::LOCAL;
use crate::program::{Callee, Op, Program, Source};
use crate::{Access, Launch, Memory, Place, Space};

/// The first `limit` events of a block, and whether those are all.
pub(crate) fn events(
    program: &Program,
    launch: &Launch,
    memory: &Memory,
    index: u32,
    limit: usize,
) -> (Vec<Event>, bool) {
    let mut global = Global::new(&program.variables, &launch.arguments, memory);
    global.watches_everything = true;
    let (mut block, mut events) = (Block::new(program, launch, None), Vec::new());
    let mut room = limit;
    block.run_with(index, &global, |block, path| {
        let mut event = block.event_before(path);
        (block.requests, block.reached) = (Some(Vec::new()), Some(Vec::new()));
        let step = block.step(path, &global);
        event.requests = block.requests.take().unwrap_or_default();
        event.reached.extend(block.reached.take().unwrap_or_default());
        // One bulk copy has as many pieces as thousands of other instructions.
        room = room.saturating_sub(event.reached.len().max(1));
        events.extend((event.lanes != 0).then_some(event));
        if room == 0 { Err(Halt) } else { step }
    });
    (events, room > 0)
}

impl Block<'_> {
    /// Takes note of the bytes that the running instruction reaches, if a history is being kept.
    #[inline(always)]
    pub fn note_reached(&mut self, part: &Part) {
        if self.reached.is_some() {
            self.keep_reached(part);
        }
    }

    #[cold]
    fn keep_reached(&mut self, &Part { transfer, lanes, space, addresses, .. }: &Part) {
        let place = self.place(space, addresses[first(lanes)], transfer.path, transfer.global);
        let reached = Reached::new(transfer.access, space, place, lanes, |lane| {
            addresses[lane]..addresses[lane] + transfer.bytes(lane) as u64
        });
        self.reached.get_or_insert_default().push(reached);
    }

    /// What must be seen before the instruction runs, since it may overwrite its own operands.
    fn event_before(&self, path: &Path) -> Event {
        let instruction = &self.program.code[path.frame.pc];
        let values = |source: &Source| -> Lanes {
            let mut values = [0; WARP];
            self.fetch(source, path, path.lanes, &mut values);
            values
        };
        let guard = instruction.guard.as_ref().map(values);
        let lanes = path.lanes & lanes_where(|lane| guard.is_none_or(|guard| guard[lane] != 0));
        let operands = match &instruction.op {
            Op::Compute { operation, from, .. }
                if matches!(operation.spread, Spread::InPlace | Spread::Moved(_)) =>
            {
                &from[..]
            }
            Op::Collective(collective) => &collective.from,
            _ => &[],
        };
        Event {
            warp: path.warp,
            pc: path.frame.pc,
            lanes,
            first_register: path.frame.first_register,
            operands: operands.iter().map(values).collect(),
            requests: Vec::new(),
            reached: self.passed_slots(&instruction.op, path, lanes),
        }
    }

    /// A call copies its arguments to the callee's slots, and a return copies the results back.
    fn passed_slots(&self, op: &Op, path: &Path, lanes: Mask) -> Vec<Reached> {
        let slots_of = |frame: &Frame| &self.program.functions[frame.function].slots;
        let (own, slots) = (path.frame.first_slot, slots_of(&path.frame));
        let pairs: Vec<(usize, usize)> = match (op, path.callers.last()) {
            (Op::Call { callee: Callee::Printf | Callee::AssertFail, .. }, _) => Vec::new(),
            (Op::Call { results, arguments, .. }, _) => {
                arguments.iter().copied().zip(own + slots.len() + results.len()..).collect()
            }
            (Op::Return, Some(caller)) => match &self.program.code[caller.pc].op {
                Op::Call { results, .. } => {
                    results.iter().map(|slot| caller.first_slot + slot).enumerate().collect()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        let sides = pairs.into_iter().flat_map(|(from, to)| {
            [(Access::Read, own + from), (Access::Write, to)].map(|(access, slot)| {
                let (space, start) = (Space::Local, LOCAL.start_of(slot));
                let place = Place { space, array: None, offset: 0 };
                Reached::new(access, space, place, lanes, |_| {
                    start..start + slots[from].bytes as u64
                })
            })
        });
        sides.collect()
    }
}
