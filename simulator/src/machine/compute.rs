//! Reads operands and runs arithmetic, following undefined bits through it.

use super::block::Block;
use super::undefined::{Origin, Undefined};
use super::warp::Path;
use crate::arithmetic::{Input, MOST_INPUTS, Operation, Output, Spread};
use crate::lanes::{Lanes, Mask, WARP, first, members};
use crate::launch::coordinates;
use crate::memory::{Global, address};
use crate::program::{Operand, Source, Special, Target};
use crate::{Problem, Use};

/// Following undefined bits is slow, and the budget must reflect the time.
const UNDEFINED_STEPS: u64 = 16;

/// `clock()` only counts steps, so it measures nothing. It runs fast, so that waiting on it is
/// quick.
const TICKS_PER_STEP: u64 = 100;

impl Block<'_> {
    /// Puts an operand's value, as its type sees it, into `values`.
    #[inline]
    pub fn fetch(
        &self,
        source: &Source,
        path: &Path,
        lanes: Mask,
        values: &mut Lanes,
    ) -> Undefined {
        let stored = self.fetch_unextended(source.operand, path, lanes, values);
        let extension = source.extension();
        values.iter_mut().for_each(|value| *value = extension.apply(*value));

        let mut undefined = Undefined::NONE;
        for lane in members(stored.lanes()) {
            if let Some((bits, origin)) = stored.of(lane) {
                undefined.mark(lane, source.ty.extend(bits), origin);
            }
        }
        undefined
    }

    #[inline(always)]
    fn fetch_unextended(
        &self,
        operand: Operand,
        path: &Path,
        lanes: Mask,
        values: &mut Lanes,
    ) -> Undefined {
        let warp = &self.warps[path.warp];
        *values = match operand {
            Operand::Register(register) => {
                return warp.registers.read(path.frame.first_register + register, lanes, values);
            }
            Operand::Constant(value) => [value; WARP],
            Operand::Slot(slot, offset) => {
                [address::LOCAL.start_of(path.frame.first_slot + slot).wrapping_add(offset); WARP]
            }
            Operand::Special(special) => match special {
                Special::Thread(axis) => warp.thread[axis],
                Special::Block(axis) => {
                    [coordinates(self.index, self.launch.grid)[axis].into(); WARP]
                }
                Special::BlockSize(axis) => [self.launch.block[axis].into(); WARP],
                Special::GridSize(axis) => [self.launch.grid[axis].into(); WARP],
                Special::OfLane(function) => {
                    std::array::from_fn(|lane| function(lane as u32).into())
                }
                Special::Warp => [path.warp as u64; WARP],
                Special::Clock => [self.record.steps * TICKS_PER_STEP; WARP],
                Special::IfCooperative(value) => {
                    [if self.launch.is_cooperative { value.into() } else { 0 }; WARP]
                }
                Special::DynamicSharedBytes => [self.launch.shared_bytes as u64; WARP],
            },
        };
        Undefined::NONE
    }

    /// An operand that must be defined, and the lanes in which it is. The others are reported.
    #[inline]
    pub fn defined(
        &mut self,
        source: &Source,
        usage: Use,
        path: &Path,
        lanes: Mask,
        global: &Global,
    ) -> (Lanes, Mask) {
        let mut values = [0; WARP];
        let undefined = self.fetch(source, path, lanes, &mut values);
        let lane = first(undefined.lanes());
        if let Some((_, origin)) = undefined.of(lane) {
            self.report_undefined(usage, origin, path, lane, global);
        }
        (values, lanes & !undefined.lanes())
    }

    #[cold]
    pub fn report_undefined(
        &mut self,
        usage: Use,
        origin: Origin,
        path: &Path,
        lane: usize,
        global: &Global,
    ) {
        let (other, memory) = match origin {
            Origin::NeverSet => (None, None),
            Origin::Shuffle { pc, thread } => (Some((thread.into(), pc as usize)), None),
            Origin::Read { pc, thread, space, address, .. } => {
                (Some((thread.into(), pc as usize)), Some((space, address)))
            }
        };
        self.record.steps += UNDEFINED_STEPS;
        self.report(Problem::Uninitialized(usage), path.at(lane), other, |block| {
            memory.map(|(space, address)| block.place(space, address, path, global))
        });
    }

    #[inline(always)]
    pub fn assign(
        &mut self,
        target: Target,
        path: &Path,
        lanes: Mask,
        values: &Lanes,
        undefined: &Undefined,
    ) {
        if let Some(register) = target {
            let register = path.frame.first_register + register;
            self.warps[path.warp].registers.write(register, lanes, values, undefined);
        }
    }

    pub fn compute(
        &mut self,
        operation: &Operation,
        from: &[Source],
        to: &[Target],
        path: &Path,
        lanes: Mask,
    ) {
        self.record.steps += operation.steps - 1;
        let mut values = [[0; WARP]; MOST_INPUTS];
        let mut undefined: [Undefined; MOST_INPUTS] = Default::default();
        for (index, source) in from.iter().enumerate() {
            undefined[index] = self.fetch(source, path, lanes, &mut values[index]);
        }
        for (output, &target) in operation.outputs.iter().zip(to) {
            let mut in_result = Undefined::NONE;
            if !undefined.iter().all(Undefined::is_none) {
                self.record.steps += UNDEFINED_STEPS;
                in_result = spread(operation.spread, output, &values, &undefined, lanes);
            }
            self.assign(target, path, lanes, &output.evaluate(&values), &in_result);
        }
    }

    /// The usual case, which copies no operand: one result, from constants and defined registers.
    #[inline(always)]
    pub fn compute_quickly(
        &mut self,
        operation: &Operation,
        from: &[Source],
        to: &[Target],
        path: &Path,
        lanes: Mask,
    ) -> Option<()> {
        let &[target] = to else { return None };
        let registers = &self.warps[path.warp].registers;
        let mut inputs = [Input::constant(0); MOST_INPUTS];
        for (input, source) in inputs.iter_mut().zip(from) {
            *input = match source.operand {
                Operand::Register(register) => Input::new(
                    registers.get(path.frame.first_register + register, lanes)?,
                    source.extension(),
                ),
                Operand::Constant(value) => Input::constant(source.extension().apply(value)),
                _ => return None,
            };
        }
        let result = (operation.outputs[0].function)(&inputs);
        self.assign(target, path, lanes, &result, &Undefined::NONE);
        self.record.steps += operation.steps - 1;
        Some(())
    }
}

/// The undefined bits of a result, given those of its inputs.
fn spread(
    rule: Spread,
    output: &Output,
    values: &[Lanes; MOST_INPUTS],
    undefined: &[Undefined; MOST_INPUTS],
    lanes: Mask,
) -> Undefined {
    // An instruction that only moves bits shows where they go if run on zeros and then on ones.
    let evaluate = |bit: fn(u64, u64) -> u64| {
        output.evaluate(&std::array::from_fn(|index| {
            std::array::from_fn(|lane| bit(values[index][lane], undefined[index].bits(lane)))
        }))
    };
    let extremes = matches!(rule, Spread::Moved(_))
        .then(|| (evaluate(|value, bits| value & !bits), evaluate(|value, bits| value | bits)));

    let mut in_result = Undefined::NONE;
    for lane in members(lanes) {
        let Some((_, origin)) = undefined.iter().find_map(|input| input.of(lane)) else { continue };
        let union =
            |inputs: &[Undefined]| inputs.iter().fold(0, |all, input| all | input.bits(lane));
        let bits = match (rule, &extremes) {
            (Spread::InPlace, _) => union(undefined),
            (Spread::Upward, _) => u64::MAX << union(undefined).trailing_zeros(),
            (Spread::Halves, _) => {
                let halves = [0xffff, 0xffff_0000].into_iter();
                halves.filter(|half| union(undefined) & half != 0).sum()
            }
            (Spread::Joined, _) => {
                let (half, is_undefined) =
                    (output.ty.element(), |input: usize| undefined[input].bits(lane) != 0);
                (u64::from(is_undefined(0)) << half.bits | u64::from(is_undefined(1))) * half.mask()
            }
            (Spread::Moved(steering), Some((zeros, ones)))
                if union(&undefined[steering..]) == 0 =>
            {
                zeros[lane] ^ ones[lane]
            }
            _ => u64::MAX,
        };
        let is_only_moved = matches!(rule, Spread::InPlace | Spread::Moved(_));
        let origin = origin.padding_if(is_only_moved && origin.may_be_padding());
        in_result.mark(lane, output.ty.extend(bits), origin);
    }
    in_result
}
