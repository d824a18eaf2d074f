//! The load that kernels spend most of their time in. It has the pattern of addresses that its
//! instruction had before, and it reads memory that is not being written. So one look at the ends
//! of the pattern checks every lane. `access` has the general case, and gives the same results.

use super::block::Block;
use super::pattern::{HALF_WARP, Pattern, Shape};
use super::transfer::Transfer;
use super::undefined::Undefined;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, Mask, WARP, members};
use crate::memory::{address, gather};
use crate::program::{Operand, Semantics, Target};
use crate::race::{Kind, Stamp, Synchronization};
use crate::{Access, Space};

/// More reads than this are not put off, which bounds their memory.
const MOST_PUT_OFF: usize = 4096;

/// Reads of shared memory that its history has not been told of. Until a thread writes, none of
/// them can race. And once the block has passed a barrier, they can be forgotten.
#[derive(Default)]
pub(super) struct PutOffReads {
    reads: Vec<PutOffRead>,
    /// Whether shared memory was written since the last barrier.
    has_write: bool,
}

struct PutOffRead {
    positions: [u32; WARP],
    lanes: Mask,
    bytes: usize,
    /// The stamp that lane 0 would have.
    first: Stamp,
}

impl PutOffReads {
    pub fn forget(&mut self) {
        self.reads.clear();
        self.has_write = false;
    }
}

impl Block<'_> {
    /// Does the load and returns `Some`, unless it needs the general case.
    #[inline(always)]
    pub fn load_quickly(&mut self, transfer: Transfer, ty: Type, to: &[Target]) -> Option<()> {
        let Transfer { at, path, lanes, global, .. } = transfer;
        let (pc, Operand::Register(base)) = (path.frame.pc, at.base.operand) else { return None };
        let pattern = self.patterns[pc].as_deref()?;
        let bases = self.warps[path.warp].registers.get(path.frame.first_register + base, lanes)?;
        let width = address::width_mask(at.space);
        let written = bases[pattern.lowest_lane].wrapping_add(at.offset) & width;
        let (space, lowest) = address::resolve(at.space, written);
        let is_plain = at.semantics == Semantics::Plain
            || at.semantics == Semantics::ReadOnly && space == Space::Global;
        let is_aligned = pattern.is_aligned && lowest & (at.bytes as u64 - 1) == 0;
        if !(is_plain
            && is_aligned
            && self.requests.is_none()
            && pattern.fits(space, lanes, bases, width))
        {
            return None;
        }

        let located = self.locate(space, lowest, path, global)?;
        let start = usize::try_from(located.offset).ok()?;
        let last = start.checked_add(u32::try_from(pattern.greatest_distance).ok()? as usize)?;
        let end = last.checked_add(at.bytes).filter(|&end| end as u64 <= located.len)?;
        let span = located.position + start..located.position + end;
        let source = match located.global {
            Some((number, array)) if array.is_plain_data() && !global.is_watched(number) => {
                &array.bytes[span.clone()]
            }
            None if self.can_put_off_reads() => {
                let (values, undefined) = self.shared.bytes().parts();
                let undefined = &undefined?[span.clone()];
                if is_any_set(undefined, &pattern.distances, at.bytes) {
                    return None;
                }
                &values[span.clone()]
            }
            _ => return None,
        };

        // A request that is the worst of its instruction so far must be kept as an example.
        let pattern = self.patterns[pc].as_deref_mut()?;
        let cost = (*pattern.cost(lowest))?;
        let site = self
            .record
            .sites
            .get_mut(&(pc, space))
            .filter(|site| cost.waste() <= site.worst_waste)?;
        site.requests += 1;
        site.cost += cost;

        let warp = &mut self.warps[path.warp];
        warp.note_access(lanes, path.position());
        for (index, target) in to.iter().enumerate() {
            let Some(register) = target.map(|it| path.frame.first_register + it) else { continue };
            let bytes = &source[index * ty.bytes()..];
            if lanes == Mask::MAX {
                read_elements(bytes, pattern, ty, to.len(), warp.registers.overwrite(register));
            } else {
                let mut values = [0; WARP];
                read_elements(bytes, pattern, ty, to.len(), &mut values);
                warp.registers.write(register, lanes, &values, &Undefined::NONE);
            }
        }
        if let Some((number, _)) = located.global {
            self.record.note_use(number, Access::Read, start as u64..end as u64);
            if self.launch.has_exact_spans {
                let offsets = members(lanes).map(|lane| start as u64 + pattern.distances[lane]);
                self.record.touched.note(number, Access::Read, offsets, at.bytes);
            }
        } else {
            let mut positions = [span.start as u32; WARP];
            for (position, &distance) in positions.iter_mut().zip(&pattern.distances) {
                *position = position.wrapping_add(distance as u32);
            }
            let first = Stamp::new(self.clock.now(), path.at(0), Kind::Read, true);
            self.put_off.reads.push(PutOffRead { positions, lanes, bytes: at.bytes, first });
        }
        self.record.steps += self.steps_of_access(at, lanes, true);
        Some(())
    }

    /// Anything finer than a block's barrier could order reads that were put off, and an
    /// asynchronous copy can write across a barrier.
    #[inline(always)]
    fn can_put_off_reads(&self) -> bool {
        self.program.synchronization == Synchronization::Block
            && !self.program.copies_asynchronously
            && !self.put_off.has_write
            && self.put_off.reads.len() < MOST_PUT_OFF
    }

    /// Tells the history of shared memory about the reads that were put off, before `next`.
    pub fn catch_up_on_reads(&mut self, next: Access) {
        for PutOffRead { positions, lanes, bytes, first } in self.put_off.reads.drain(..) {
            self.shared.read_for_warp(&positions.map(u64::from), lanes, bytes, first, &self.clock);
        }
        self.put_off.has_write |= next != Access::Read;
    }
}

/// Each lane's first element, of the `count` that it loads. An idle lane's distance is zero, so it
/// reads too.
#[inline(always)]
fn read_elements(bytes: &[u8], pattern: &Pattern, ty: Type, count: usize, words: &mut Lanes) {
    #[inline(always)]
    fn read<const N: usize>(bytes: &[u8], pattern: &Pattern, count: usize, words: &mut Lanes) {
        let elements = bytes.as_chunks::<N>().0;
        let at = |distance: u64| gather(&elements[distance as usize / N]) as u64;
        for (half, words) in words.as_chunks_mut::<HALF_WARP>().0.iter_mut().enumerate() {
            let distances = &pattern.distances[half * HALF_WARP..][..HALF_WARP];
            match pattern.halves[half] {
                Shape::Same => *words = [at(distances[0]); HALF_WARP],
                Shape::Consecutive if count == 1 => {
                    let run = &elements[distances[0] as usize / N..][..HALF_WARP];
                    for lane in 0..HALF_WARP {
                        words[lane] = gather(&run[lane]) as u64;
                    }
                }
                _ => {
                    for lane in 0..HALF_WARP {
                        words[lane] = at(distances[lane]);
                    }
                }
            }
        }
    }
    match ty.bytes() {
        1 => read::<1>(bytes, pattern, count, words),
        2 => read::<2>(bytes, pattern, count, words),
        4 => read::<4>(bytes, pattern, count, words),
        _ => read::<8>(bytes, pattern, count, words),
    }
    if ty.is_signed() {
        words.iter_mut().for_each(|word| *word = ty.extend(*word));
    }
}

/// Whether any of the `len` bytes at any of the distances is not zero.
#[inline(always)]
fn is_any_set(bytes: &[u8], distances: &Lanes, len: usize) -> bool {
    /// Up to this many bytes, it is quickest to look at all of them.
    const SHORT: usize = 512;
    let any = |bytes: &[u8]| bytes.iter().fold(0, |all, byte| all | byte) != 0;
    let any_at = |&distance: &u64| any(&bytes[distance as usize..][..len]);
    (bytes.len() > SHORT || any(bytes)) && distances.iter().any(any_at)
}
