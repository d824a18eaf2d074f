//! Loads and stores.

use super::block::Block;
use super::transfer::{Part, Transfer};
use super::undefined::Undefined;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, WARP, members};
use crate::memory::Datum;
use crate::program::{Semantics, Source, Target};
use crate::race::Kind;
use crate::{Space, Use};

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
            [_, _] | [_, _, _, _] => self.load_elements::<4>(transfer, ty, to),
            _ => self.load_elements::<8>(transfer, ty, to),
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
            part.for_each_piece(|skipped, piece| {
                block.read_piece(piece, ty, &mut elements[skipped / ty.bytes()..]);
            });
        });
        elements
    }

    fn read_piece(&mut self, part: &Part, ty: Type, elements: &mut [Element]) {
        let at = part.transfer.at;
        if !at.semantics.is_strong() && self.load_plainly(part, ty, elements) {
            return;
        }
        self.note_reads(part);
        for lane in members(part.lanes) {
            let datum = self.peek(part, lane, at.bytes);
            for (shift, element) in (0..8 * at.bytes).step_by(ty.bits as usize).zip(&mut *elements)
            {
                element.values[lane] = ty.extend((datum.bits >> shift) as u64);
                let undefined = ty.extend((datum.undefined >> shift) as u64);
                if undefined != 0 {
                    let origin = self.origin(part, lane, u128::from(undefined) << shift);
                    element.undefined.mark(lane, undefined, origin);
                }
            }
        }
        if matches!(at.semantics, Semantics::Volatile | Semantics::Atomic) {
            self.read_flags(part);
        }
    }

    pub fn store(&mut self, transfer: Transfer, from: &[Source]) {
        match from {
            [_] => self.store_elements::<1>(transfer, from),
            [_, _] | [_, _, _, _] => self.store_elements::<4>(transfer, from),
            _ => self.store_elements::<8>(transfer, from),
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
        self.for_each_part(transfer, |block, part| {
            part.for_each_piece(|skipped, piece| {
                let count = piece.transfer.at.bytes / ty.bytes();
                block.write_piece(piece, ty, &elements[skipped / ty.bytes()..][..count]);
            });
        });
    }

    fn write_piece(&mut self, part: &Part, ty: Type, elements: &[Element]) {
        let Transfer { at, path, global, .. } = part.transfer;
        if self.store_plainly(part, ty, elements) {
            return;
        }
        let kind = match at.semantics {
            Semantics::Atomic => Kind::AtomicWrite,
            Semantics::Volatile => Kind::VolatileWrite,
            _ => Kind::Write,
        };
        if kind.is_strong() {
            self.clock.tick();
        }
        for lane in members(part.lanes) {
            let mut datum = Datum::default();
            for (index, element) in (0..).zip(elements) {
                let placed = |bits: u64| u128::from(bits & ty.mask()) << (index * ty.bits);
                datum.bits |= placed(element.values[lane]);
                if let Some((bits, origin)) = element.undefined.of(lane) {
                    datum.undefined |= placed(bits);
                    self.keep_origin(part, lane, placed(bits), origin);
                    match part.space {
                        Space::Global if origin.may_be_padding() => self.overlay.has_padding = true,
                        Space::Global => {
                            self.report_undefined(Use::Stored, origin, path, lane, global)
                        }
                        _ => {}
                    }
                }
            }
            self.write(part, lane, datum, self.stamp(part, lane, kind));
        }
        if kind.is_strong() {
            self.set_flags(part);
        }
    }
}
