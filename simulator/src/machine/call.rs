//! Calls and returns.

use super::Step;
use super::block::Block;
use super::warp::{Frame, Path};
use crate::lanes::{Mask, first, lanes_where, members};
use crate::memory::{Datum, Global};
use crate::program::{Callee, Op};
use crate::{Problem, Use, limits};

impl Block<'_> {
    pub fn call(
        &mut self,
        callee: &Callee,
        results: &[usize],
        arguments: &[usize],
        path: &mut Path,
        lanes: Mask,
        global: &Global,
    ) -> Step {
        match callee {
            Callee::Pointer { address, functions } => {
                let addresses = self.defined(address, Use::Address, path, lanes, global).0;
                for (address, function) in functions {
                    let calling = lanes & lanes_where(|lane| addresses[lane] == *address);
                    if calling != 0 {
                        self.enter(
                            *function,
                            results.len(),
                            arguments,
                            path.split(calling, path.frame.pc),
                        )?;
                    }
                }
                if lanes & path.lanes == 0 {
                    return Ok(());
                }
                let message =
                    "this calls through a pointer that leads to no device function of its type";
                self.halt(Problem::Trap(message.into()), path, lanes & path.lanes)
            }
            &Callee::Function(function) => {
                self.enter(function, results.len(), arguments, path.split(lanes, path.frame.pc))
            }
            Callee::Printf => {
                for lane in members(lanes) {
                    let [format, values] =
                        [0, 1].map(|index| self.argument(arguments[index], path, lane));
                    let bits = self.printf(format, values, path, lane, global).into();
                    let result = self.start_of(results[0], &path.frame);
                    self.warps[path.warp].locals[lane].write(
                        result,
                        4,
                        Datum { bits, undefined: 0 },
                    );
                }
                Ok(())
            }
            Callee::AssertFail => {
                let lane = first(lanes);
                let condition =
                    self.string_at(self.argument(arguments[0], path, lane), path, lane, global);
                self.halt(Problem::Trap(format!("the assertion `{condition}` failed")), path, lanes)
            }
        }
    }

    fn start_of(&self, slot: usize, frame: &Frame) -> usize {
        frame.first_byte + self.program.functions[frame.function].slots[slot].offset
    }

    /// An 8-byte argument.
    fn argument(&self, slot: usize, path: &Path, lane: usize) -> u64 {
        self.warps[path.warp].locals[lane].read(self.start_of(slot, &path.frame), 8).bits as u64
    }

    fn enter(
        &mut self,
        function: usize,
        results: usize,
        arguments: &[usize],
        mut path: Path,
    ) -> Step {
        let caller = path.frame;
        let (outer, inner) =
            (&self.program.functions[caller.function], &self.program.functions[function]);
        let frame = Frame {
            pc: inner.entry,
            function,
            first_register: caller.first_register + outer.registers,
            first_byte: caller.first_byte + outer.frame_bytes,
            first_slot: caller.first_slot + outer.slots.len(),
        };
        let (registers, bytes) =
            (frame.first_register + inner.registers, frame.first_byte + inner.frame_bytes);
        for (needed, limit, what) in [
            (path.callers.len() + 1, limits::CALL_DEPTH, "call depth"),
            (registers, self.launch.most_registers(), "number of registers"),
            (bytes, limits::LOCAL_BYTES, "local memory in bytes"),
        ] {
            if needed > limit {
                let message =
                    format!("this call takes the {what} over the simulator's limit of {limit}");
                return self.halt(Problem::Limit(message), &path, path.lanes);
            }
        }
        self.warps[path.warp].registers.unset(frame.first_register..registers, path.lanes);
        for lane in members(path.lanes) {
            self.warps[path.warp].locals[lane].reset(frame.first_byte, bytes, self.launch.junk);
        }
        self.record.steps += (16 + inner.frame_bytes / 8 + path.callers.len()) as u64;
        for (parameter, &argument) in (results..).zip(arguments) {
            self.copy_slot(&path, (argument, &caller), (parameter, &frame));
        }
        path.callers.push(caller);
        path.frame = frame;
        self.warps[path.warp].ready.push(path);
        Ok(())
    }

    pub fn return_to_caller(&mut self, mut path: Path) {
        let Some(caller) = path.callers.pop() else { return };
        if let Op::Call { results, .. } = &self.program.code[caller.pc].op {
            for (result, &destination) in results.iter().enumerate() {
                self.copy_slot(&path, (result, &path.frame), (destination, &caller));
            }
        }
        path.frame = Frame { pc: caller.pc + 1, ..caller };
        self.warps[path.warp].ready.push(path);
    }

    fn copy_slot(&mut self, path: &Path, from: (usize, &Frame), to: (usize, &Frame)) {
        let bytes = self.program.functions[from.1.function].slots[from.0].bytes;
        let (from, to) = (self.start_of(from.0, from.1), self.start_of(to.0, to.1));
        members(path.lanes)
            .for_each(|lane| self.warps[path.warp].locals[lane].copy_within(from, to, bytes));
        self.record.steps += 8;
    }
}
