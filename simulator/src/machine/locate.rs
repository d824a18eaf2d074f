//! From the lanes' addresses to the arrays that they lie in. An address in no array is a fault.

use super::block::Block;
use super::transfer::{Part, Storage, Transfer};
use super::warp::Path;
use crate::cost::Request;
use crate::lanes::{Lanes, Mask, WARP, first, lanes_where, members};
use crate::memory::address::{self, LOCAL};
use crate::memory::{Array, Global};
use crate::program::{Address, Slot};
use crate::{Access, Place, Problem, Space, Use};

/// The steps that it takes to watch one more sector of global memory. So the step budget also
/// bounds the memory that a block takes.
const NEW_SECTOR_STEPS: u64 = 8;

/// The array that an address lies in or near.
pub(super) struct Located<'a> {
    /// The address's distance from the start of the array.
    pub offset: i64,
    pub len: u64,
    /// Where the array starts in shared or local memory.
    pub position: usize,
    /// The array and its number, if it is in global or constant memory.
    pub global: Option<(usize, &'a Array)>,
}

impl Block<'_> {
    /// Calls `act` on the lanes whose addresses are valid, reports the others, and counts the
    /// request.
    #[inline(always)]
    pub fn for_each_part(&mut self, transfer: Transfer, mut act: impl FnMut(&mut Self, &Part)) {
        let Transfer { at, access, path, lanes, global, .. } = transfer;
        let (mut addresses, lanes) = match transfer.addresses {
            Some(addresses) => {
                (addresses.map(|address| address & address::width_mask(at.space)), lanes)
            }
            None => self.addresses_of(at, path, lanes, global),
        };

        let (mut pending, sectors_before) = (lanes, self.overlay.sectors());
        // The lanes in global and in shared memory, and where the first one's array starts.
        let (mut in_global, mut in_shared) = ((0, 0), (0, 0));
        while pending != 0 {
            let leader = first(pending);
            let (space, address) = address::resolve(at.space, addresses[leader]);
            let Some(located) = self.check_address(transfer, leader, space, address) else {
                pending &= !(1 << leader);
                continue;
            };
            // The other lanes are valid too if they are aligned and inside the same array.
            let start = addresses[leader] - located.offset as u64;
            let mut positions = addresses.map(|address| address.wrapping_sub(start));
            let lanes =
                pending & (fitting(&positions, &addresses, located.len, at.bytes) | 1 << leader);
            pending &= !lanes;

            let window = addresses[leader] - address;
            if window != 0 {
                members(lanes).for_each(|lane| addresses[lane] -= window);
            }
            let storage = self.storage_of(&located, transfer, space, lanes, &mut positions);
            if matches!(storage, Storage::Shared) {
                self.catch_up_on_reads(access);
            }
            let counted = match storage {
                Storage::Shared => Some(&mut in_shared),
                Storage::Local | Storage::Unwatched(Array { is_constant: true, .. }) => None,
                Storage::Overlay | Storage::Unwatched(_) => Some(&mut in_global),
            };
            if let Some((active, first_start)) = counted {
                *first_start = if *active == 0 { start - window } else { *first_start };
                *active |= lanes;
            }
            let (addresses, positions) = (&addresses, &positions);
            let part = Part { transfer, lanes, space, storage, addresses, positions };
            if !transfer.is_only_counted {
                self.note_reached(&part);
            }
            act(self, &part);
        }

        self.record.steps += self.steps_of_access(at, lanes, in_global.0 | in_shared.0 != 0);
        if self.overlay.sectors() > sectors_before {
            self.record.steps +=
                (self.overlay.sectors() - sectors_before) as u64 * NEW_SECTOR_STEPS;
            self.record.steps_at_advance = self.record.steps;
        }
        for (space, (active, start)) in [(Space::Global, in_global), (Space::Shared, in_shared)] {
            if active != 0 && (transfer.addresses.is_none() || transfer.is_only_counted) {
                let request = Request { access, bytes: at.bytes, active, addresses };
                self.count(space, &request, start, path);
            }
        }
    }

    #[inline(always)]
    pub fn steps_of_access(&self, at: &Address, lanes: Mask, is_counted: bool) -> u64 {
        let granule = self.overlay.memory.granule().min(self.shared.granule());
        let per_lane = if is_counted { at.bytes >> granule.ilog2() >> 1 } else { 0 };
        2 + u64::from(lanes.count_ones()) * (1 + per_lane as u64)
    }

    /// Each lane's address, and the lanes in which it is defined.
    #[inline(always)]
    pub fn addresses_of(
        &mut self,
        at: &Address,
        path: &Path,
        lanes: Mask,
        global: &Global,
    ) -> (Lanes, Mask) {
        let (mut addresses, lanes) = self.defined(&at.base, Use::Address, path, lanes, global);
        let width = address::width_mask(at.space);
        addresses.iter_mut().for_each(|address| *address = address.wrapping_add(at.offset) & width);
        (addresses, lanes)
    }

    /// The array that one lane reaches, or `None` once its fault is reported.
    fn check_address<'g>(
        &mut self,
        transfer: Transfer<'g>,
        lane: usize,
        space: Space,
        address: u64,
    ) -> Option<Located<'g>> {
        let Transfer { at, access, path, global, .. } = transfer;
        let located = self.locate(space, address, path, global);
        let located = located.filter(|located| located.holds(transfer.bytes(lane)));
        let array = located.as_ref().and_then(|located| Some(located.global?.1));
        let problem = match array {
            _ if located.is_none() => Problem::OutOfBounds(access, at.bytes),
            Some(array) if array.is_freed => Problem::UseAfterFree(access),
            _ if address & (at.bytes as u64 - 1) != 0 => Problem::Misaligned(access, at.bytes),
            Some(array) if array.is_constant && access != Access::Read => {
                Problem::OutOfBounds(access, at.bytes)
            }
            _ => return located,
        };
        self.report_stray(problem, transfer, lane, space, address);
        None
    }

    /// Reports the lanes whose addresses are not valid, and moves nothing.
    pub fn check_addresses(&mut self, transfer: Transfer) {
        let Transfer { at, path, lanes, global, .. } = transfer;
        let (addresses, lanes) = self.addresses_of(at, path, lanes, global);
        for lane in members(lanes) {
            let (space, address) = address::resolve(at.space, addresses[lane]);
            self.check_address(transfer, lane, space, address);
        }
    }

    /// Turns the lanes' offsets into their array into positions in its storage.
    #[inline(always)]
    fn storage_of<'g>(
        &mut self,
        located: &Located<'g>,
        transfer: Transfer,
        space: Space,
        lanes: Mask,
        offsets: &mut Lanes,
    ) -> Storage<'g> {
        let Some((number, array)) = located.global else {
            offsets.iter_mut().for_each(|at| *at = at.wrapping_add(located.position as u64));
            return if space == Space::Shared { Storage::Shared } else { Storage::Local };
        };
        let (lowest, highest) = extremes(offsets, lanes);
        self.record.note_use(
            number,
            transfer.access,
            lowest..array.len.min(highest + transfer.at.bytes as u64),
        );
        if self.launch.has_exact_spans {
            // Only a copy's lanes can each move fewer bytes than the instruction says.
            let mut pending = lanes;
            while pending != 0 {
                let bytes = transfer.bytes(first(pending));
                let alike = pending & lanes_where(|lane| transfer.bytes(lane) == bytes);
                let offsets = members(alike).map(|lane| offsets[lane]);
                self.record.touched.note(number, transfer.access, offsets, bytes);
                pending &= !alike;
            }
        }
        if array.is_constant || !transfer.global.is_watched(number) {
            return Storage::Unwatched(array);
        }
        for lane in members(lanes) {
            offsets[lane] = self.overlay.position(number, array, offsets[lane]) as u64;
        }
        Storage::Overlay
    }

    #[inline(always)]
    pub fn locate<'g>(
        &self,
        space: Space,
        address: u64,
        path: &Path,
        global: &'g Global,
    ) -> Option<Located<'g>> {
        if let Space::Shared | Space::Local = space {
            return self.variable_at(space, address, path).map(|(_, located)| located);
        }
        let (number, array) = global.find(address)?;
        let offset = address.wrapping_sub(array.address) as i64;
        Some(Located { offset, len: array.len, position: 0, global: Some((number, array)) })
    }

    /// The shared or local variable that an address lies in or near.
    fn variable_at(
        &self,
        space: Space,
        address: u64,
        path: &Path,
    ) -> Option<(&Slot, Located<'static>)> {
        if space == Space::Shared {
            let (index, offset) = self.program.shared_slot(address)?;
            let slot = &self.program.shared[index];
            let len = if index == 0 { self.launch.shared_bytes } else { slot.bytes } as u64;
            return Some((slot, Located { offset, len, position: slot.offset, global: None }));
        }
        let (index, offset) = LOCAL.split(address);
        let frame = path.frames().rfind(|frame| frame.first_slot <= index)?;
        let slot = self.program.functions[frame.function].slots.get(index - frame.first_slot)?;
        let (offset, position) =
            (offset - slot.misalignment as i64, frame.first_byte + slot.offset);
        Some((slot, Located { offset, len: slot.bytes as u64, position, global: None }))
    }

    pub fn place(&self, space: Space, address: u64, path: &Path, global: &Global) -> Place {
        if let Space::Global | Space::Constant = space {
            return global.place(address);
        }
        match self.variable_at(space, address, path) {
            Some((slot, Located { len, offset, .. })) => {
                Place { space, array: Some((slot.name.clone(), len)), offset }
            }
            None => Place { space, array: None, offset: address as i64 },
        }
    }

    /// What lies at a generic address, unchecked and uncounted: for `printf` and `assert`.
    pub fn inspect(
        &mut self,
        generic: u64,
        bytes: usize,
        path: &Path,
        lane: usize,
        global: &Global,
    ) -> Option<u64> {
        let (space, address) = address::resolve(None, generic);
        let located = self.locate(space, address, path, global)?;
        if !located.holds(bytes) || located.offset % bytes as i64 != 0 {
            return None;
        }
        self.record.steps += 1;
        let position = located.position.wrapping_add(located.offset as usize);
        let datum = match located.global {
            Some((_, array)) if array.is_freed => return None,
            Some((number, array)) => {
                let offset = located.offset as u64;
                self.record.note_use(number, Access::Read, offset..offset + bytes as u64);
                if self.launch.has_exact_spans {
                    self.record.touched.note(number, Access::Read, [offset].into_iter(), bytes);
                }
                if global.is_watched(number) {
                    let position = self.overlay.position(number, array, offset);
                    self.overlay.memory.peek(position, bytes)
                } else {
                    array.read(position, bytes)
                }
            }
            None if space == Space::Shared => self.shared.peek(position, bytes),
            None => self.warps[path.warp].locals[lane].read(position, bytes),
        };
        Some(datum.bits as u64)
    }
}

impl Located<'_> {
    pub fn holds(&self, bytes: usize) -> bool {
        u64::try_from(self.offset).is_ok_and(|offset| offset + bytes as u64 <= self.len)
    }
}

/// The lanes whose `bytes` are aligned and lie inside an array of `len`.
#[inline(always)]
fn fitting(offsets: &Lanes, addresses: &Lanes, len: u64, bytes: usize) -> Mask {
    let Some(last) = len.checked_sub(bytes as u64) else { return 0 };
    // An offset outside the array makes one of these negative. Testing all lanes at once is faster.
    let outside = |lane: usize| (offsets[lane] | last.wrapping_sub(offsets[lane])) >> 63;
    let wrong = |lane: usize| outside(lane) | addresses[lane] & (bytes as u64 - 1);
    let all_fit = (0..WARP).fold(0, |any, lane| any | wrong(lane)) == 0;
    if all_fit { Mask::MAX } else { lanes_where(|lane| wrong(lane) == 0) }
}

#[inline(always)]
fn extremes(offsets: &Lanes, lanes: Mask) -> (u64, u64) {
    let offsets = members(lanes).map(|lane| offsets[lane]);
    offsets.fold((u64::MAX, 0), |(lowest, highest), at| (lowest.min(at), highest.max(at)))
}
