//! How long one block lives if it has the card to itself.
//!
//! Its warps run side by side, each on a clock of its own, and the one that can go on soonest
//! always goes next. They take turns at the SM's units, and wait for each other at barriers.

mod latency;
mod loads;
mod mbarriers;
mod units;
mod warp;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use card::Card;

use super::Tally;
use super::caches::Traffic;
use crate::code::Code;
use crate::sample::Trace;
use latency::Latency;
use mbarriers::Mbarriers;
use units::Units;
use warp::{Next, Warp};

/// One block's life, in cycles.
#[derive(Default)]
pub(crate) struct Lifetime {
    pub cycles: f64,
    /// The cycles until an average warp ends.
    pub of_a_warp: f64,
    /// The cycles that an average warp spends waiting for each load.
    pub waits: Tally,
    /// If blocks wait for each other: the cycles from its first poll until others see its answer.
    pub turn: f64,
}

/// When a value is ready, and the load from global memory that it waited for, if any.
#[derive(Clone, Copy, Default)]
struct Ready {
    at: f64,
    load: Option<usize>,
}

impl Ready {
    fn at(at: f64) -> Self {
        Self { at, load: None }
    }

    fn after(self, cycles: f64) -> Self {
        Self { at: self.at + cycles, ..self }
    }

    fn or_later(self, other: Self) -> Self {
        if other.at > self.at { other } else { self }
    }
}

/// What the warps of a block have in common.
struct Sm<'a> {
    code: &'a Code,
    card: &'a Card,
    /// The registers of each thread, and the warps of the block.
    registers: u32,
    warps: f64,
    latency: Latency<'a>,
    units: Units,
    mbarriers: Mbarriers,
    waits: Tally,
}

/// The warps that have not ended, by their numbers.
#[derive(Default)]
struct Queues {
    /// With the bits of the time at which each can go on, which sort as the times do.
    running: BinaryHeap<Reverse<(u64, usize)>>,
    at_a_barrier: Vec<usize>,
    at_an_mbarrier: Vec<usize>,
}

impl Lifetime {
    pub(super) fn of(
        code: &Code,
        registers: u32,
        card: &Card,
        (trace, traffic): (&Trace, &Traffic),
        from_dram: &Tally,
    ) -> Self {
        let mut sm = Sm {
            code,
            card,
            registers,
            warps: trace.warps.len() as f64,
            latency: Latency::new(card, from_dram),
            units: Units::default(),
            mbarriers: Mbarriers::new(code, trace),
            waits: Tally::default(),
        };
        let mut warps: Vec<_> = (0..trace.warps.len())
            .map(|number| Warp::new(code, number, &trace.warps[number], &traffic.beyond[number]))
            .collect();
        let (mut queues, mut woken) = (Queues::default(), Vec::from_iter(0..warps.len()));
        loop {
            woken.drain(..).for_each(|number| queues.add(number, warps[number].prepare(&sm)));
            if let Some(Reverse((_, number))) = queues.running.pop() {
                warps[number].issue(&mut sm);
                woken.push(number);
                if sm.mbarriers.has_news() {
                    woken.append(&mut queues.at_an_mbarrier);
                }
            } else if !queues.at_a_barrier.is_empty() {
                warp::pass_barrier(&mut warps, &queues.at_a_barrier, &sm);
                woken.append(&mut queues.at_a_barrier);
            } else if !queues.at_an_mbarrier.is_empty() {
                sm.mbarriers.stop_waiting();
                woken.append(&mut queues.at_an_mbarrier);
            } else {
                break;
            }
        }
        let lives = warps.iter().map(|warp| warp.life);
        Self {
            cycles: lives.clone().fold(0.0, f64::max),
            of_a_warp: lives.sum::<f64>() / sm.warps,
            waits: sm.waits,
            turn: warps.iter().map(|warp| warp.turn).fold(0.0, f64::max),
        }
    }
}

impl Queues {
    fn add(&mut self, number: usize, next: Next) {
        match next {
            Next::At(time) => self.running.push(Reverse((time.to_bits(), number))),
            Next::Barrier => self.at_a_barrier.push(number),
            Next::Mbarrier => self.at_an_mbarrier.push(number),
            Next::End => {}
        }
    }
}
