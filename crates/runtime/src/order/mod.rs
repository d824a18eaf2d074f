//! What a real GPU is sure to do before what.
//!
//! Work in one lane is in order. A lane is a stream, or one branch of a graph. Work in two lanes is
//! in order only if an event, an edge, the default stream or a wait by the host comes between.

mod uses;

use std::collections::{BTreeMap, HashMap};

pub(crate) use uses::{Bytes, Clash, Use, Uses};

pub(crate) type Lane = u64;

/// One piece of work: its lane, and its number among all the program's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub lane: Lane,
    number: u64,
}

/// Some work, and all that is sure to come before it. For each lane it holds the number of the
/// last such work, so it is a vector clock.
#[derive(Debug, Clone, Default)]
pub(crate) struct Clock(BTreeMap<Lane, u64>);

impl Clock {
    pub fn join(&mut self, other: &Self) {
        for (&lane, &number) in &other.0 {
            let known = self.0.entry(lane).or_default();
            *known = number.max(*known);
        }
    }

    pub fn has(&self, ticket: Ticket) -> bool {
        self.0.get(&ticket.lane).is_some_and(|&number| number >= ticket.number)
    }

    fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.0.iter().map(|(&lane, &number)| Ticket { lane, number })
    }
}

/// The place of one piece of work in the order.
#[derive(Debug, Clone)]
pub(crate) struct Turn {
    pub ticket: Ticket,
    /// What is done before it begins, apart from what the host has waited for.
    pub after: Clock,
}

impl Turn {
    /// What is done once it has ended.
    pub fn done(&self) -> Clock {
        let mut done = self.after.clone();
        done.0.insert(self.ticket.lane, self.ticket.number);
        done
    }
}

/// How a lane takes turns with the default stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocking {
    /// It is the default stream, which waits for every blocking lane.
    Legacy,
    /// It waits for the default stream.
    Yes,
    No,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Lanes {
    /// What is done when each lane's latest work is.
    latest: HashMap<Lane, Clock>,
    /// The same for the default stream, and for all blocking lanes together.
    legacy: Clock,
    blocking: Clock,
    /// What the host has waited for, besides all work up to the number `all_done`.
    waited_for: Clock,
    all_done: u64,
    count: u64,
}

impl Lanes {
    /// What is done when a lane's latest work is.
    pub fn done(&self, lane: Lane, blocking: Blocking) -> Clock {
        let mut done = self.latest.get(&lane).cloned().unwrap_or_default();
        if blocking == Blocking::Legacy {
            done.join(&self.blocking);
        }
        done
    }

    /// What new work in a lane would have to wait for.
    pub fn before_next(&self, lane: Lane, blocking: Blocking) -> Clock {
        let mut before = self.done(lane, blocking);
        if blocking == Blocking::Yes {
            before.join(&self.legacy);
        }
        before
    }

    /// Takes the next place in a lane, and no earlier one than after `also`.
    pub fn take_turn(&mut self, lane: Lane, blocking: Blocking, also: &Clock) -> Turn {
        let mut after = self.before_next(lane, blocking);
        after.join(also);
        self.drop_what_is_done(&mut after);
        self.count += 1;
        let turn = Turn { ticket: Ticket { lane, number: self.count }, after };
        let done = turn.done();
        match blocking {
            Blocking::Legacy => (self.legacy, self.blocking) = (done.clone(), Clock::default()),
            Blocking::Yes => self.blocking.join(&done),
            Blocking::No => {}
        }
        self.latest.insert(lane, done);
        turn
    }

    pub fn host_waits_for(&mut self, done: &Clock) {
        self.waited_for.join(done);
    }

    pub fn host_waits_for_all(&mut self) {
        *self = Self { all_done: self.count, count: self.count, ..Self::default() };
    }

    pub fn was_waited_for(&self, ticket: Ticket) -> bool {
        ticket.number <= self.all_done || self.waited_for.has(ticket)
    }

    /// The last work of each lane in a clock that the host has not waited for.
    pub fn unfinished(&self, clock: &Clock) -> impl Iterator<Item = Ticket> {
        clock.tickets().filter(|&ticket| !self.was_waited_for(ticket))
    }

    /// This keeps clocks small in a program that makes many streams.
    fn drop_what_is_done(&self, clock: &mut Clock) {
        clock.0.retain(|&lane, &mut number| !self.was_waited_for(Ticket { lane, number }));
    }
}

#[cfg(test)]
mod tests {
    use super::Blocking::{Legacy, No, Yes};
    use super::*;

    #[test]
    fn the_default_stream_orders_blocking_streams_and_no_others() {
        let (mut lanes, nothing) = (Lanes::default(), Clock::default());
        let [blocking, lone, beside, legacy, later, later_lone] =
            [(1, Yes), (2, No), (3, Yes), (0, Legacy), (3, Yes), (4, No)]
                .map(|(lane, blocking)| lanes.take_turn(lane, blocking, &nothing));
        assert!(!beside.after.has(blocking.ticket));
        assert!(legacy.after.has(blocking.ticket) && !legacy.after.has(lone.ticket));
        assert!(later.after.has(blocking.ticket) && !later_lone.after.has(legacy.ticket));

        lanes.host_waits_for(&later.done());
        assert!(lanes.was_waited_for(blocking.ticket) && !lanes.was_waited_for(lone.ticket));
    }
}
