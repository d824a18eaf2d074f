//! Counts each instruction's requests, and what they cost.

use std::collections::hash_map::Entry;

use super::block::Block;
use super::pattern::Pattern;
use super::warp::Path;
use crate::cost::{Cost, Request};
use crate::lanes::members;
use crate::program::{Instruction, Op};
use crate::{Access, Site, Space};

impl Block<'_> {
    /// Adds a request to its site. `start` is the address of the array that its first lane is in.
    pub fn count(&mut self, space: Space, request: &Request, start: u64, path: &Path) {
        let (&Request { access, bytes, active, .. }, pc) = (request, path.frame.pc);
        self.warps[path.warp].note_access(active, path.position());
        if let Some(requests) = &mut self.requests {
            requests.push((space, request.clone()));
        }
        // An mbarrier lies in shared memory, but to use one is to wait or to signal, not to move
        // data.
        if matches!(self.program.code[pc].op, Op::Mbarrier(_) | Op::BulkCopy(_)) {
            return;
        }
        if space == Space::Global && access != Access::Read && self.leaves_footprint() {
            let addresses = members(active).map(|lane| request.addresses[lane]);
            self.record.lowest_store = addresses.chain(self.record.lowest_store).min();
        }

        let cost = self.cost(space, request, pc);
        // Users want offsets into the array, and idle lanes hold stale bits.
        let sample = || {
            let offset = |lane| request.address(lane).map(|address| address.wrapping_sub(start));
            Box::new(Request::new(access, bytes, offset))
        };
        match self.record.sites.entry((pc, space)) {
            Entry::Occupied(entry) => {
                let site = entry.into_mut();
                site.requests += 1;
                site.cost += cost;
                if cost.waste() > site.worst_waste {
                    (site.worst, site.worst_waste) = (sample(), cost.waste());
                }
            }
            Entry::Vacant(entry) => {
                let Instruction { location, ref op, .. } = self.program.code[pc];
                let is_in_totals = space == Space::Global || !matches!(op, Op::AsyncCopy(_));
                let (worst, worst_waste) = (sample(), cost.waste());
                entry.insert(Site {
                    location,
                    space,
                    access,
                    requests: 1,
                    cost,
                    worst,
                    worst_waste,
                    is_in_totals,
                });
            }
        }
    }

    fn cost(&mut self, space: Space, request: &Request, pc: usize) -> Cost {
        let fits =
            |known: &Pattern| known.fits(space, request.active, &request.addresses, u64::MAX);
        let pattern = match &mut self.patterns[pc] {
            Some(known) if fits(known) => known,
            Some(known) => {
                **known = Pattern::new(space, request);
                known
            }
            none => none.insert(Box::new(Pattern::new(space, request))),
        };
        *pattern.cost(request.addresses[pattern.lowest_lane]).get_or_insert_with(|| match space {
            Space::Global => request.sectors(),
            _ => request.wavefronts(),
        })
    }
}
