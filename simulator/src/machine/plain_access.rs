//! The usual load or store, done a warp at a time: it is not atomic, and all its bytes are defined.
//! Kernels spend most of their time here. `access` has the general case.

use super::access::Element;
use super::block::Block;
use super::transfer::{Part, Storage, Transfer};
use crate::Space;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, WARP, members};
use crate::memory::{WORD, load_words};
use crate::program::{Operand, Semantics};
use crate::race::Kind;

impl Block<'_> {
    /// The one value that every lane gets, if this loads a parameter or a constant by its name.
    pub fn load_constant(&mut self, Transfer { at, lanes, global, .. }: Transfer) -> Option<u64> {
        let (Some(Space::Constant), Operand::Constant(base)) = (at.space, at.base.operand) else {
            return None;
        };
        let address = base.wrapping_add(at.offset);
        let array = global.own_variable(address).filter(|array| array.is_constant)?;
        let offset = usize::try_from(address.checked_sub(array.address)?).ok()?;
        if offset.saturating_add(at.bytes) > array.bytes.len() || !offset.is_multiple_of(at.bytes) {
            return None;
        }
        self.record.steps += 2 + u64::from(lanes.count_ones());
        Some(array.read(offset, at.bytes).bits as u64)
    }

    /// Does the load and returns `true`, unless it needs the general case.
    #[inline(always)]
    pub fn load_plainly(&mut self, part: &Part, ty: Type, elements: &mut [Element]) -> bool {
        let (Part { lanes, positions, .. }, at) = (*part, part.transfer.at);
        let (values, undefined) = match part.storage {
            Storage::Unwatched(array) if array.is_all_written() => (&array.bytes[..], None),
            Storage::Shared if at.semantics == Semantics::Plain => self.shared.bytes().parts(),
            Storage::Overlay if at.semantics == Semantics::Plain => {
                self.overlay.memory.bytes().parts()
            }
            Storage::Local if at.semantics == Semantics::Plain && at.bytes == ty.bytes() => {
                return match at.bytes {
                    4 => self.load_locally::<4>(part, ty, &mut elements[0].values),
                    8 => self.load_locally::<8>(part, ty, &mut elements[0].values),
                    _ => false,
                };
            }
            _ => return false,
        };
        let (mut words, width) = ([[0; WARP]; 2], at.bytes.min(WORD));
        for (skipped, word) in (0..at.bytes).step_by(WORD).zip(&mut words) {
            if undefined.is_some_and(|bytes| {
                load_words(&bytes[skipped..], positions, lanes, width, word) != 0
            }) {
                return false;
            }
            load_words(&values[skipped..], positions, lanes, width, word);
        }
        for (bit, element) in (0..8 * at.bytes).step_by(ty.bits as usize).zip(elements) {
            // Lanes outside this part are zero in `words`, and keep what they have.
            for (value, word) in element.values.iter_mut().zip(&words[bit / 64]) {
                *value |= ty.extend(word >> (bit % 64));
            }
        }
        let stamp = self.stamp(part, 0, Kind::Read);
        if let Some(memory) = part.storage.watched(&mut self.shared, &mut self.overlay) {
            for (lane, write) in
                memory.read_for_warp(positions, lanes, at.bytes, stamp, &self.clock)
            {
                self.report_race(part, lane, write);
            }
        }
        true
    }

    /// A build with no optimiser spends most of its time on such loads and stores.
    fn load_locally<const N: usize>(&self, part: &Part, ty: Type, values: &mut Lanes) -> bool {
        let locals = &self.warps[part.transfer.path.warp].locals;
        members(part.lanes).all(|lane| {
            let datum = locals[lane].read(part.positions[lane] as usize, N);
            values[lane] = ty.extend(datum.bits as u64);
            datum.undefined == 0
        })
    }

    fn store_locally<const N: usize>(&mut self, part: &Part, values: &Lanes) {
        let locals = &mut self.warps[part.transfer.path.warp].locals;
        for lane in members(part.lanes) {
            let word = values[lane] & u64::MAX >> (8 * (WORD - N));
            let changed = locals[lane].replace::<N>(part.positions[lane] as usize, word);
            self.memory_changes += u64::from(changed != 0);
        }
    }

    /// Does the store and returns `true`, unless it needs the general case.
    #[inline(always)]
    pub fn store_plainly(&mut self, part: &Part, ty: Type, elements: &[Element]) -> bool {
        let (at, stamp) = (part.transfer.at, self.stamp(part, 0, Kind::Write));
        let is_plain = at.semantics == Semantics::Plain
            && elements.iter().all(|element| element.undefined.is_none());
        if is_plain && let (Storage::Local, [element]) = (part.storage, elements) {
            match at.bytes {
                4 => self.store_locally::<4>(part, &element.values),
                8 => self.store_locally::<8>(part, &element.values),
                _ => return false,
            }
            return true;
        }
        let memory = part.storage.watched(&mut self.shared, &mut self.overlay);
        let Some(memory) = memory.filter(|_| is_plain) else { return false };

        let mut words = [[0; WARP]; 2];
        for (bit, element) in (0..).step_by(ty.bits as usize).zip(elements) {
            for (word, value) in words[bit / 64].iter_mut().zip(&element.values) {
                *word |= (value & ty.mask()) << (bit % 64);
            }
        }
        let (changed, races) =
            memory.write_for_warp(part.positions, part.lanes, at.bytes, &words, stamp, &self.clock);
        self.note_change(part, changed);
        races.into_iter().for_each(|(lane, other)| self.report_race(part, lane, other));
        true
    }
}
