//! Reports an address that is not valid, with what made it so where that can be told.

use super::block::Block;
use super::transfer::Transfer;
use crate::lanes::WARP;
use crate::memory::address::{self, HOST_ADDRESSES};
use crate::program::{MatrixAction, Op};
use crate::{Cause, Place, Problem, Space};

/// An index that is merely a row or two too low lies nearer to its array than this.
const FAR_BYTES: i64 = 1 << 20;

impl Block<'_> {
    #[cold]
    pub fn report_stray(
        &mut self,
        problem: Problem,
        transfer: Transfer,
        lane: usize,
        space: Space,
        address: u64,
    ) {
        let Transfer { at, path, global, .. } = transfer;
        self.report_against(problem.clone(), path.at(lane), None, |block| {
            let place = block.place(space, address, path, global);
            let cause = match problem {
                _ if block.is_unused_lane(transfer, lane) => Some(Cause::UnusedLane),
                Problem::Misaligned(..) => place.blames_its_array(at.bytes as u64),
                _ if block.is_in_wrong_space(transfer, lane, &place) => Some(Cause::GenericAddress),
                Problem::OutOfBounds(..) if has_wrapped(&place) => Some(Cause::IndexOverflow),
                _ => None,
            };
            (Some(place), cause)
        });
    }

    fn is_unused_lane(&self, transfer: Transfer, lane: usize) -> bool {
        let Op::Matrix(op) = &self.program.code[transfer.path.frame.pc].op else { return false };
        matches!(op.action, MatrixAction::MoveRows { .. })
            && lane >= 8 * (op.to.len() + op.from.len())
    }

    /// Whether the address is in no array, but would be in one if it were of the other kind.
    fn is_in_wrong_space(&self, transfer: Transfer, lane: usize, place: &Place) -> bool {
        let Transfer { at, path, global, .. } = transfer;
        let mut bases = [0; WARP];
        self.fetch(&at.base, path, 1 << lane, &mut bases);
        let written = bases[lane].wrapping_add(at.offset);
        let meant = match at.space {
            Some(Space::Shared) if written >= HOST_ADDRESSES => address::resolve(None, written),
            None if u32::try_from(written).is_ok() => (Space::Shared, written),
            _ => return false,
        };
        let Place { array, offset, .. } = self.place(meant.0, meant.1, path, global);
        place.array.is_none() && array.is_some_and(|(_, len)| (0..len as i64).contains(&offset))
    }
}

impl Place {
    /// The cause of an address that is no multiple of `alignment`, if its offset is one.
    pub(super) fn blames_its_array(&self, alignment: u64) -> Option<Cause> {
        (self.array.is_some() && self.offset % alignment as i64 == 0)
            .then_some(Cause::ArrayAlignment)
    }
}

/// Whether a 32-bit index that passed 2^31 and turned negative would lead here.
fn has_wrapped(place: &Place) -> bool {
    let Some((_, len)) = place.array else { return false };
    [1, 2, 4, 8, 16].into_iter().any(|element_bytes: i64| {
        let lowest = i64::from(i32::MIN) * element_bytes;
        (lowest..-FAR_BYTES).contains(&place.offset) && place.offset - 2 * lowest < len as i64
    })
}
