//! Which bytes each kind of instruction makes a byte of its result from.

use super::{Byte, Event, Origin, Reached};
use crate::Access;
use crate::arithmetic::{MOST_INPUTS, Operation, Spread};
use crate::lanes::{Lanes, WARP, contains};
use crate::machine::source_lane;
use crate::program::{Collective, MatrixAction, MatrixOp, Op, Operand, Source, Target};

const REGISTER_BYTES: usize = 8;

/// The lane that wrote `byte` in this event, and from what. `None` if no lane did.
pub(super) fn of(byte: Byte, event: &Event, op: &Op) -> Option<(usize, Origin)> {
    if let Byte::Register(thread, register, byte) = byte {
        let (lane, register) = (thread % WARP, register - event.first_register);
        let origin = || Lane { event, lane }.of_register(op, register, byte);
        return contains(event.lanes, lane).then(|| (lane, origin().unwrap_or(Origin::Unknown)));
    }
    let stores = event.reached.iter().enumerate().filter(|(_, it)| it.access != Access::Read);
    let (index, (lane, offset)) =
        stores.rev().find_map(|(index, it)| Some((index, event.lane_at(it, byte)?)))?;
    let origin = Lane { event, lane }.of_memory(op, index, offset);
    Some((lane, origin.unwrap_or(Origin::Unknown)))
}

/// One lane of an event.
#[derive(Clone, Copy)]
struct Lane<'a> {
    event: &'a Event,
    lane: usize,
}

impl Lane<'_> {
    fn of_register(self, op: &Op, register: usize, byte: usize) -> Option<Origin> {
        let position = |targets: &[Target]| targets.iter().rposition(|it| *it == Some(register));
        let loaded = |index: usize, bytes: usize| {
            // The bytes above a narrow element only extend it.
            let offset = (byte < bytes).then_some(index * bytes + byte);
            Origin::Moved(Vec::from_iter(offset.and_then(|it| self.read(&self.event.reached, it))))
        };
        match op {
            Op::Compute { operation, from, to } => {
                Some(self.computed(operation, from, position(to)?, byte))
            }
            Op::Load { ty, to, .. } => Some(loaded(position(to)?, ty.bytes())),
            Op::Atomic(atomic) => Some(loaded(position(&atomic.to)?, atomic.from[0].ty.bytes())),
            Op::Collective(collective) if position(&collective.to)? == 0 => {
                self.shuffled(collective, byte)
            }
            Op::Matrix(op) => self.of_fragment(op, position(&op.to)?, byte),
            _ => None,
        }
    }

    /// The lane wrote the byte at `offset` in the part of the access that has this `index`.
    fn of_memory(self, op: &Op, index: usize, offset: usize) -> Option<Origin> {
        let reached = &self.event.reached;
        let copied = |from| Some(Origin::Moved(Vec::from_iter(self.read(from, offset))));
        match op {
            Op::Store { from, .. } => {
                let bytes = from[0].ty.bytes();
                Some(self.moved(from.get(offset / bytes)?, offset % bytes))
            }
            Op::Atomic(atomic) => {
                let operands = atomic.from.iter().flat_map(|source| self.bytes_of(source));
                Some(Origin::Computed(operands.collect()))
            }
            Op::AsyncCopy(_) => copied(reached),
            // These copy several pieces, and each is read just before it is written.
            Op::BulkCopy(_) | Op::Call { .. } | Op::Return => {
                copied(&reached[index.saturating_sub(1)..index])
            }
            Op::Matrix(op) => {
                let MatrixAction::MoveRows { transposed, .. } = op.action else { return None };
                let (matrix, row, col) = (self.lane / 8, self.lane % 8, offset / 2);
                let (group, along) = if transposed { (col, row) } else { (row, col) };
                let holder = Self { lane: 4 * group + along / 2, ..self };
                Some(holder.moved(op.from.get(matrix)?, 2 * (along % 2) + offset % 2))
            }
            _ => None,
        }
    }

    /// The byte at `offset` in what the lane read, unless it read fewer.
    fn read(self, among: &[Reached], offset: usize) -> Option<Byte> {
        among.iter().filter(|it| it.access != Access::Write).find_map(|reached| {
            let address = reached.addresses_of(self.lane)?.clone().nth(offset)?;
            Some(self.event.byte(reached.space, self.lane, address))
        })
    }

    /// An operand's bytes, if it is a register.
    fn bytes_of(self, source: &Source) -> Vec<Byte> {
        let Operand::Register(register) = source.operand else { return Vec::new() };
        let bytes = 0..source.ty.bits.div_ceil(8) as usize;
        bytes.map(|byte| self.event.register(self.lane, register, byte)).collect()
    }

    fn moved(self, source: &Source, byte: usize) -> Origin {
        Origin::Moved(Vec::from_iter(self.bytes_of(source).get(byte).copied()))
    }

    fn computed(
        self,
        operation: &Operation,
        from: &[Source],
        output: usize,
        byte: usize,
    ) -> Origin {
        let all_of = |sources: &[Source]| sources.iter().flat_map(|it| self.bytes_of(it)).collect();
        let (data, steering) = match operation.spread {
            Spread::InPlace => (from, &[][..]),
            Spread::Moved(steering) => from.split_at(steering.min(from.len())),
            _ => return Origin::Computed(all_of(from)),
        };
        // To see which bytes matter, each of 32 lanes runs it with another of them turned over.
        let value = |input: usize| self.event.operands.get(input).map_or(0, |it| it[self.lane]);
        let result = |turned: fn(usize, usize) -> u64| {
            let inputs: [Lanes; MOST_INPUTS] = std::array::from_fn(|input| {
                std::array::from_fn(|trial| value(input) ^ turned(input, trial))
            });
            operation.outputs[output].evaluate(&inputs).map(|it| it.to_le_bytes()[byte])
        };
        let usual = result(|_, _| 0)[0];
        let trials = result(|input, trial| {
            u64::from(trial / REGISTER_BYTES == input) * (0xff << (8 * (trial % REGISTER_BYTES)))
        });

        let (mut sources, mut is_unchanged) = (Vec::new(), false);
        for (input, source) in data.iter().enumerate() {
            for (index, source) in self.bytes_of(source).into_iter().enumerate() {
                if trials[input * REGISTER_BYTES + index] != usual {
                    sources.push(source);
                    is_unchanged |= value(input).to_le_bytes()[index] == usual;
                }
            }
        }
        match sources[..] {
            // A choice between constants, say, depends only on what steers it.
            [] => Origin::Computed(all_of(steering)),
            _ if is_unchanged => Origin::Moved(sources),
            _ => Origin::Computed(sources),
        }
    }

    fn shuffled(self, collective: &Collective, byte: usize) -> Option<Origin> {
        let [_, distances, controls] = &self.event.operands[..] else { return None };
        let (distance, control) = (distances[self.lane], controls[self.lane]);
        let lane = source_lane(collective.kind, self.lane, distance, control).unwrap_or(self.lane);
        // A lane that arrives by another path may pass another register.
        contains(self.event.lanes, lane)
            .then(|| Self { lane, ..self }.moved(&collective.from[0], byte))
    }

    /// In the registers, four lanes share each row of an 8 x 8 matrix of 2-byte elements.
    fn of_fragment(self, op: &MatrixOp, matrix: usize, byte: usize) -> Option<Origin> {
        let (group, along) = (self.lane / 4, 2 * (self.lane % 4) + byte / 2);
        match op.action {
            MatrixAction::MoveRows { transposed, .. } if byte < 4 => {
                let (row, col) = if transposed { (along, group) } else { (group, along) };
                let reader = Self { lane: 8 * matrix + row, ..self };
                Some(Origin::Moved(vec![reader.read(&self.event.reached, 2 * col + byte % 2)?]))
            }
            MatrixAction::Transpose if byte < 4 => {
                let holder = Self { lane: 4 * along + group / 2, ..self };
                Some(holder.moved(op.from.first()?, 2 * (group % 2) + byte % 2))
            }
            _ => None,
        }
    }
}
