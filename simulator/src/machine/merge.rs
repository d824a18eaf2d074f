//! Adds up what the blocks did. Those that ran side by side are taken in the order of the grid, so
//! the outcome does not depend on which CPU thread was first.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::coverage::Coverage;
use super::record::{Record, hull};
use super::touched::Touched;
use super::{access_of, actor, keep_if_new};
use crate::memory::{Global, GranuleAccess};
use crate::program::Program;
use crate::progress::Monitor;
use crate::race::{Conflict, Ledger, Stamp};
use crate::{Access, Fault, Footprint, Launch, Outcome, Problem, Site, Space, Timeout};

/// For each global array, by number, and each kind of access, the bytes that it reached.
pub(super) type Spans = BTreeMap<(usize, Access), Range<u64>>;

/// What a launch did in one order.
pub(super) struct Run {
    pub outcome: Outcome,
    /// It holds the stores, which are not in memory yet.
    pub ledger: Ledger,
    /// The bytes among them that stay unwritten, each as its array's number and an offset.
    pub padding: Vec<(usize, u64)>,
    pub spans: Spans,
    pub touched: Touched,
    pub coverage: Coverage,
    /// The races that it would have, if the values that were written had differed.
    pub same_values: Vec<Fault>,
}

pub(super) struct Merger<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub global: &'a Global<'a>,
    pub monitor: Option<&'a Monitor<'a>>,
    /// The number of blocks merged.
    merged: u64,
    pub wrote_unwatched: bool,
    pub spans: Spans,
    ledger: Ledger,
    pub padding: Vec<(usize, u64)>,
    /// The pairs of instructions whose conflict is reported, and whether the values were the same.
    raced: FxHashSet<(usize, usize, bool)>,
    same_values: Vec<Fault>,
    touched: Touched,
    coverage: Coverage,
    footprints: BTreeMap<u32, Footprint>,
    sites: BTreeMap<(usize, Space), Site>,
    pub outcome: Outcome,
    halted: bool,
}

impl<'a> Merger<'a> {
    pub fn new(
        program: &'a Program,
        launch: &'a Launch,
        global: &'a Global<'a>,
        monitor: Option<&'a Monitor<'a>>,
    ) -> Self {
        Self {
            program,
            launch,
            global,
            monitor,
            merged: 0,
            wrote_unwatched: false,
            spans: Spans::new(),
            ledger: Ledger::new(program.granule(Space::Global)),
            padding: Vec::new(),
            raced: FxHashSet::default(),
            sites: BTreeMap::new(),
            same_values: Vec::new(),
            touched: Touched::default(),
            coverage: Coverage::new(program),
            footprints: BTreeMap::new(),
            outcome: Outcome { order: launch.order.unwrap_or_default(), ..Outcome::default() },
            halted: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.halted || self.merged == self.launch.blocks_to_run()
    }

    pub fn finish(self) -> Run {
        let Self { mut outcome, ledger, padding, spans, touched, coverage, same_values, .. } = self;
        outcome.sites = self.sites.into_values().collect();
        outcome.footprints = self.footprints.into_values().collect();
        Run { outcome, ledger, padding, spans, touched, coverage, same_values }
    }

    pub fn merge(&mut self, record: Record) {
        if self.halted {
            return;
        }
        record.faults.into_iter().for_each(|fault| keep_if_new(&mut self.outcome.faults, fault));
        record.same_values.into_iter().for_each(|fault| keep_if_new(&mut self.same_values, fault));
        self.merge_accesses(record.block, &record.accesses);
        self.padding.extend(record.padding);
        self.touched.add(record.touched);
        self.coverage.add(&record.coverage);
        self.footprints.extend(record.footprint.map(|footprint| (record.block, footprint)));
        for (array, access, bytes) in record.spans {
            let span = self.spans.entry((array, access)).or_insert(bytes.clone());
            *span = hull(span, &bytes);
        }
        for (key, site) in record.sites {
            match self.sites.entry(key) {
                Entry::Occupied(entry) => entry.into_mut().absorb(site),
                Entry::Vacant(entry) => drop(entry.insert(site)),
            }
        }
        self.print(&record.printed);

        let outcome = &mut self.outcome;
        record.early_exits.into_iter().for_each(|exit| keep_if_new(&mut outcome.early_exits, exit));
        outcome.timeout = record.timeout;
        outcome.activity += record.activity;
        outcome.barriers += record.barriers;
        outcome.steps += record.steps;
        self.merged += 1;
        (self.halted, self.wrote_unwatched) = (record.halted, record.wrote_unwatched);

        if !self.halted && outcome.steps > self.launch.launch_steps {
            self.time_out(
                record.block,
                Timeout::LongLaunch { blocks_done: self.merged },
                self.launch.launch_steps,
            );
        } else if !self.is_done() && self.monitor.is_some_and(Monitor::was_stopped) {
            self.time_out(record.block, Timeout::Stopped, self.outcome.steps);
        }
    }

    pub fn merge_accesses(&mut self, block: u32, accesses: &[GranuleAccess]) {
        if self.launch.runs_beside_host {
            self.outcome.sharing.flags.extend(self.flags_among(accesses));
        }
        for access in accesses {
            if let Some(conflict) = self.ledger.record(block, access) {
                self.report(conflict, block, access);
            }
        }
    }

    #[cold]
    fn report(&mut self, conflict: Conflict, block: u32, access: &GranuleAccess) {
        let (Conflict::Race(other) | Conflict::SameValue(other)) = conflict;
        let (program, own) = (self.program, access.stamp);
        let is_same_value = matches!(conflict, Conflict::SameValue(_));
        if !self.raced.insert((own.pc(), other.pc(), is_same_value))
            || is_same_value && program.stores_constants([own.pc(), other.pc()])
        {
            return;
        }
        let actor =
            |block, stamp: Stamp| actor(program, self.launch, block, stamp.thread(), stamp.pc());
        let address = self.global.array(access.array as usize).address + access.offset;
        let problem = Problem::Race(access_of(program, own), access_of(program, other));
        let fault = Fault::new(problem, actor(block, own), Some(actor(other.time(), other)));
        let faults = if is_same_value { &mut self.same_values } else { &mut self.outcome.faults };
        keep_if_new(faults, Fault { place: Some(self.global.place(address)), ..fault });
    }

    fn time_out(&mut self, block: u32, why: Timeout, steps: u64) {
        let by = actor(self.program, self.launch, block, 0, 0);
        let fault = Fault::new(Problem::Timeout(steps), by, None);
        self.outcome.faults.push(fault);
        (self.outcome.timeout, self.halted) = (Some(why), true);
    }

    fn print(&mut self, text: &str) {
        let Outcome { printed, printed_too_much, .. } = &mut self.outcome;
        for character in text.chars() {
            *printed_too_much |= printed.len() + character.len_utf8() > self.launch.printed_bytes;
            if *printed_too_much {
                break;
            }
            printed.push(character);
        }
    }
}
