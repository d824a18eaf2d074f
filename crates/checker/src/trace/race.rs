//! Both accesses of each race.

use serde::Serialize;
use simulator::action::Action;
use simulator::{Access, Actor, Fault, Problem, Space};

use super::{Place, Thread, Tracer};
use crate::report::access_name;

const MOST_RACES: usize = 6;

/// Two accesses to one place, with nothing to order them.
#[derive(Debug, Clone, Serialize)]
pub struct Race {
    /// Where they meet.
    pub place: Option<Place>,
    /// In the order in which the simulator ran them. A GPU may run them the other way round.
    pub accesses: [RaceAccess; 2],
}

/// One side of a race.
#[derive(Debug, Clone, Serialize)]
pub struct RaceAccess {
    /// Who makes it, and where in the code.
    #[serde(flatten)]
    pub by: Thread,
    /// `load`, `store` or `atomic`.
    pub access: &'static str,
}

impl Tracer<'_> {
    /// The first race between each pair of lines.
    pub fn races(&self) -> Vec<Race> {
        let lines = |race: &Race| {
            let [one, other] = race.accesses.each_ref().map(|access| access.by.line);
            (one.min(other), one.max(other))
        };
        let mut races: Vec<Race> = Vec::new();
        for race in self.checked.faults().iter().filter_map(|fault| self.race(fault)) {
            if races.len() < MOST_RACES && races.iter().all(|kept| lines(kept) != lines(&race)) {
                races.push(race);
            }
        }
        races
    }

    fn race(&self, fault: &Fault) -> Option<Race> {
        let other = fault.other?;
        let (own, others) = match fault.problem {
            Problem::Race(own, others) => (own, others),
            Problem::StaleRead | Problem::MissingProxyFence => (Access::Read, Access::Write),
            Problem::MissingWait(own) => (own, self.access_of_copy(other, fault)?),
            _ => return None,
        };
        let side =
            |(actor, access)| RaceAccess { by: self.thread(actor), access: access_name(access) };
        let place = fault.place.as_ref().map(|place| self.place(place));
        Some(Race { place, accesses: [(other, others), (fault.by, own)].map(side) })
    }

    /// A copy reads one kind of memory and writes the other.
    fn access_of_copy(&self, copier: Actor, fault: &Fault) -> Option<Access> {
        let listing = self.plan.program.kernel().listing();
        let copy = listing.iter().find(|it| it.location == copier.location)?;
        let source = if copy.action == Action::BulkStore { Space::Shared } else { Space::Global };
        Some(if fault.place.as_ref()?.space == source { Access::Read } else { Access::Write })
    }
}
