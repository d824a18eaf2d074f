//! Loads, stores and atomics.

use super::block::Block;
use super::locate::{Part, Storage, Transfer};
use super::undefined::Undefined;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, WARP, first, members};
use crate::memory::Datum;
use crate::program::{Atomic, Semantics, Source, Target};
use crate::race::Kind;
use crate::{Space, Use};

/// The most registers that one lane's load or store moves.
const MOST_ELEMENTS: usize = 4;

/// One register's worth of data for each lane.
pub(super) struct Element {
    pub values: Lanes,
    pub undefined: Undefined,
}

impl Element {
    pub const ZERO: Self = Self { values: [0; WARP], undefined: Undefined::NONE };
}

impl Block<'_> {
    pub fn load(&mut self, transfer: Transfer, ty: Type, to: &[Target]) {
        if let &[target] = to
            && let Some(value) = self.load_constant(transfer)
        {
            let values = [ty.extend(value); WARP];
            return self.assign(target, transfer.path, transfer.lanes, &values, &Undefined::NONE);
        }
        // One element is the usual case, and is worth a copy of the code that knows it.
        match to {
            [_] => self.load_elements::<1>(transfer, ty, to),
            _ => self.load_elements::<MOST_ELEMENTS>(transfer, ty, to),
        }
    }

    fn load_elements<const N: usize>(&mut self, transfer: Transfer, ty: Type, to: &[Target]) {
        let elements = self.read_elements::<N>(transfer, ty);
        for (&target, element) in to.iter().zip(&elements) {
            self.assign(target, transfer.path, transfer.lanes, &element.values, &element.undefined);
        }
    }

    /// Cuts each lane's bytes into elements of type `ty`.
    #[inline(always)]
    pub fn read_elements<const N: usize>(&mut self, transfer: Transfer, ty: Type) -> [Element; N] {
        let mut elements = [Element::ZERO; N];
        self.for_each_part(transfer, |block, part| {
            let is_poll = transfer.at.semantics.is_strong();
            if !is_poll && block.load_plainly(part, ty, &mut elements) {
                return;
            }
            block.note_reads(part);
            for lane in members(part.lanes) {
                let datum = block.peek(part, lane, transfer.at.bytes);
                for (shift, element) in (0..u128::BITS).step_by(ty.bits as usize).zip(&mut elements)
                {
                    element.values[lane] = ty.extend((datum.bits >> shift) as u64);
                    if datum.undefined != 0 {
                        let bits = ty.extend((datum.undefined >> shift) as u64);
                        element.undefined.mark(lane, bits, part.origin(lane));
                    }
                }
            }
            if is_poll {
                block.note_poll(part);
            }
        });
        elements
    }

    pub fn store(&mut self, transfer: Transfer, from: &[Source]) {
        match from {
            [_] => self.store_elements::<1>(transfer, from),
            _ => self.store_elements::<MOST_ELEMENTS>(transfer, from),
        }
    }

    fn store_elements<const N: usize>(&mut self, transfer: Transfer, from: &[Source]) {
        let mut elements = [Element::ZERO; N];
        for (element, source) in elements.iter_mut().zip(from) {
            element.undefined =
                self.fetch(source, transfer.path, transfer.lanes, &mut element.values);
        }
        self.write_elements(transfer, from[0].ty, &elements[..from.len().min(N)]);
    }

    /// Joins elements of type `ty` into each lane's bytes.
    #[inline(always)]
    pub fn write_elements(&mut self, transfer: Transfer, ty: Type, elements: &[Element]) {
        let Transfer { at, path, global, .. } = transfer;
        self.fence_if_releasing(transfer);
        self.for_each_part(transfer, |block, part| {
            if block.store_plainly(part, ty, elements) {
                return;
            }
            for lane in members(part.lanes) {
                let mut datum = Datum::default();
                for (index, element) in (0..).zip(elements) {
                    let placed = |bits: u64| u128::from(bits & ty.mask()) << (index * ty.bits);
                    datum.bits |= placed(element.values[lane]);
                    if let Some((bits, origin)) = element.undefined.of(lane) {
                        datum.undefined |= placed(bits);
                        if part.space == Space::Global {
                            block.report_undefined(Use::Stored, origin, path, lane, global);
                        }
                    }
                }
                // `volatile` alone cures no race. After a fence it is the usual way to set a flag.
                let is_atomic = at.semantics == Semantics::Atomic
                    || at.semantics == Semantics::Volatile
                        && block.clock.has_fenced(path.thread(lane));
                let kind = if is_atomic { Kind::AtomicWrite } else { Kind::Write };
                block.write(part, lane, datum, block.stamp(part, lane, kind));
            }
        });
    }

    /// Lanes take turns, lowest first.
    pub fn atomic(&mut self, transfer: Transfer, atomic: &Atomic) {
        let Transfer { at, path, lanes, global, .. } = transfer;
        let mut operands = [[0; WARP]; MOST_ELEMENTS];
        for (operand, source) in operands.iter_mut().zip(&atomic.from) {
            *operand = self.defined(source, Use::Stored, path, lanes, global).0;
        }
        let ty = atomic.from[0].ty;
        let mut olds = [Element::ZERO; MOST_ELEMENTS];
        let olds = &mut olds[..at.bytes / ty.bytes()];
        self.fence_if_releasing(transfer);
        self.for_each_part(transfer, |block, part| {
            let in_global = part.space == Space::Global;
            for lane in members(part.lanes) {
                if atomic.is_result_used {
                    block.clock.acquire(path.thread(lane), part.flag(lane));
                }
                let (before, mut after) = (block.peek(part, lane, at.bytes), Datum::default());
                for (index, old) in olds.iter_mut().enumerate() {
                    let shift = index as u32 * ty.bits;
                    let [bits, undefined] = [before.bits, before.undefined]
                        .map(|all| (all >> shift) as u64 & ty.mask());
                    let update = |old| {
                        (atomic.update)(old, operands[index][lane], operands[1][lane], in_global)
                    };
                    // An exchange needs no defined old value, and an `and` may clear what is not.
                    if undefined != 0 {
                        let unsure = update(bits & !undefined) ^ update(bits | undefined);
                        let unsure =
                            if atomic.is_bitwise || unsure == 0 { unsure } else { ty.mask() };
                        after.undefined |= u128::from(unsure) << shift;
                    }
                    after.bits |= u128::from(update(bits) & ty.mask()) << shift;
                    old.values[lane] = bits;
                    old.undefined.mark(lane, undefined, part.origin(lane));
                }
                if after.undefined != 0 && in_global {
                    block.report_undefined(Use::Stored, part.origin(lane), path, lane, global);
                }
                block.record.steps += 2;
                block.write(part, lane, after, block.stamp(part, lane, Kind::AtomicUpdate));
            }
            block.note_poll(part);
        });
        for (&target, old) in atomic.to.iter().zip(&*olds) {
            self.assign(target, path, lanes, &old.values, &old.undefined);
        }
    }

    #[inline(always)]
    fn fence_if_releasing(&mut self, Transfer { at, path, lanes, .. }: Transfer) {
        if let Some(scope) = at.release {
            self.fence(path, lanes, scope);
        }
    }

    /// A warp that reads one address again and again, while nothing changes, waits for a flag.
    fn note_poll(&mut self, part: &Part) {
        if !matches!(part.storage, Storage::Local) {
            let path = part.transfer.path;
            let poll = (path.frame.pc, part.addresses[first(part.lanes)], self.memory_changes);
            self.warps[path.warp].note_poll(poll);
            if part.space == Space::Global {
                self.global_poll = Some(path.at(first(part.lanes)));
            }
        }
    }
}
