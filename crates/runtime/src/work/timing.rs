//! The time that events show. The simulator has no clock, so this adds up estimates for an H100,
//! as if no two pieces of work ever ran at once.

use std::collections::HashMap;

use card::Card;
use estimate::Estimate;
use simulator::Kernel;

use super::{Copy, KernelLaunch};
use crate::host::Host;
use crate::memory::{Kind, Memory};

/// GB/s to and from an H100 80GB HBM3, measured with events around one copy of 16 MiB.
const FROM_PAGEABLE_GBS: f64 = 4.9;
const TO_PAGEABLE_GBS: f64 = 7.3;
const FROM_PINNED_GBS: f64 = 37.2;
const TO_PINNED_GBS: f64 = 42.3;
/// An estimate takes time itself. Launches that differ only in a number, such as the step of a
/// simulation, share the last one after this many.
const MOST_ESTIMATES: usize = 8;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moment {
    pub microseconds: f64,
    /// Nothing here knows how long those take.
    pub blas_calls: u64,
}

/// A launch without its pointers, and its estimate if one can be made.
type Known = (KernelLaunch, Option<Estimate>);

#[derive(Clone, Default)]
pub(crate) struct Timing {
    pub now: Moment,
    /// When each event that takes the time last did so.
    pub events: HashMap<u64, Moment>,
    /// By the launch without its arguments.
    estimates: HashMap<KernelLaunch, Vec<Known>>,
}

impl Timing {
    pub(super) fn record(&mut self, event: u64) {
        self.events.entry(event).and_modify(|moment| *moment = self.now);
    }

    /// The time for DRAM to read or write so many bytes.
    pub(super) fn add_traffic(&mut self, bytes: u64) {
        self.add_transfer(bytes, Card::h100().measured.dram_gbs);
    }

    fn add_transfer(&mut self, bytes: u64, gigabytes_a_second: f64) {
        self.now.microseconds += bytes as f64 / (1e3 * gigabytes_a_second);
    }

    pub(super) fn add_copy(&mut self, copy: &Copy, memory: &Memory) {
        let is_mapped = |address| memory.kind_at(address).map(Kind::is_mapped);
        let gigabytes_a_second = match (is_mapped(copy.from.address), is_mapped(copy.to.address)) {
            (Some(false), Some(false)) => return self.add_traffic(2 * copy.extent.bytes()),
            (None, _) => FROM_PAGEABLE_GBS,
            (_, None) => TO_PAGEABLE_GBS,
            (Some(true), _) => FROM_PINNED_GBS,
            (_, Some(true)) => TO_PINNED_GBS,
        };
        self.add_transfer(copy.extent.bytes(), gigabytes_a_second);
    }

    pub(super) fn add_launch(
        &mut self,
        host: &Host,
        it: &KernelLaunch,
        kernel: &Kernel,
        memory: &Memory,
    ) {
        // Only events can show the clock.
        if !self.events.is_empty() {
            let estimate = self.estimate(it, kernel, memory).map(|it| it.microseconds);
            host.log().has_untimed_launches |= estimate.is_none();
            self.now.microseconds += estimate.unwrap_or(Card::h100().measured.launch_us);
        }
    }

    pub(super) fn estimate(
        &mut self,
        it: &KernelLaunch,
        kernel: &Kernel,
        memory: &Memory,
    ) -> Option<Estimate> {
        let numbers = it.without_pointers(memory);
        let known = self.estimates.entry(it.without_arguments()).or_default();
        let same = known.iter().find(|(theirs, _)| *theirs == numbers);
        if let Some((_, estimate)) = same.or(known.get(MOST_ESTIMATES - 1)) {
            return estimate.clone();
        }
        let launch = it.launch.clone().unlimited().junk_as_zeros();
        let estimate = estimate::estimate(kernel, &launch, &memory.contents, Card::h100()).ok();
        known.push((numbers, estimate.clone()));
        estimate
    }
}
