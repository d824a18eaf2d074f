//! Runs a launch: shares its blocks among CPU threads, and puts their stores into memory.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::block::Block;
use super::merge::{Merger, Run};
use super::{schedule, trials};
use crate::memory::Global;
use crate::program::Program;
use crate::progress::Monitor;
use crate::{Access, Launch, Memory, Outcome, Span};

/// Workers pause after about this many steps each, so that unmerged records stay small.
const WAVE_STEPS: u64 = 200_000;

pub(crate) fn run(
    program: &Program,
    launch: &Launch,
    memory: &mut Memory,
    monitor: Option<&Monitor>,
) -> Outcome {
    let mut global = Global::new(&program.variables, &launch.arguments, memory);
    // A flag that the kernel only reads is of interest too.
    global.watches_everything = launch.runs_beside_host;
    let mut first = run_once(program, launch, &mut global, monitor);
    if first.outcome.faults.is_empty() {
        first.outcome.faults.extend(trials::try_other_inputs(program, launch, memory, &first));
    }
    if first.outcome.faults.is_empty() && launch.order.is_none() {
        trials::try_other_orders(program, launch, &mut global, monitor, &mut first);
    }
    let Run { mut outcome, ledger, padding, spans, touched, coverage, .. } = first;
    outcome.lines_never_run = coverage.lines_never_run(program);
    outcome.uncounted = coverage.uncounted(program);

    let spans = match launch.has_exact_spans {
        true => touched.into_runs(),
        false => spans.into_iter().map(|((array, access), bytes)| (array, access, bytes)).collect(),
    };
    let is_open = outcome.faults.is_empty() && !outcome.orders_that_differ.is_empty();
    let holds_back = launch.needs_agreement && is_open;

    let mut changed = BTreeSet::new();
    ledger.into_stores(|array, offset, bytes| {
        // The kernel's own variables end with the launch.
        if let Some(buffer) = memory.buffer_of_array(array).filter(|_| !holds_back) {
            changed.extend(memory.store(buffer, offset, bytes).then_some(buffer));
        }
    });
    // After a fault, such a byte may be its doing, and would only be reported again.
    for (array, offset) in padding.into_iter().filter(|_| !holds_back && outcome.faults.is_empty())
    {
        if let Some(buffer) = memory.buffer_of_array(array) {
            memory.unwrite(buffer, offset as usize..offset as usize + 1);
        }
    }
    for (array, access, bytes) in spans {
        let Some(buffer) = memory.buffer_of_array(array) else { continue };
        outcome.read.extend((access != Access::Write).then_some(buffer));
        outcome.written.extend((access != Access::Read).then_some(buffer));
        outcome.spans.push(Span { buffer, access, bytes });
    }
    outcome.read.dedup();
    outcome.written.dedup();
    outcome.changed = changed.into_iter().collect();
    outcome
}

/// Runs the launch in one order, and leaves memory as it was.
pub(super) fn run_once(
    program: &Program,
    launch: &Launch,
    global: &mut Global,
    monitor: Option<&Monitor>,
) -> Run {
    // Most arrays are only read, and memory that nobody writes cannot race. So watch only those
    // known to be written, and start again on finding another. That nearly always happens at once.
    loop {
        monitor.inspect(|monitor| monitor.restart());
        let mut merger = Merger::new(program, launch, global, monitor);
        if program.blocks_communicate {
            schedule::run_in_turns(&mut merger);
        } else {
            run_in_parallel(&mut merger);
        }
        if !merger.wrote_unwatched {
            return merger.finish();
        }
        let stores = merger.spans.into_keys().filter(|&(_, access)| access != Access::Read);
        global.outputs.extend(stores.map(|(array, _)| array));
    }
}

/// This thread merges one wave of blocks while the others start on the next.
fn run_in_parallel(merger: &mut Merger) {
    let Merger { program, launch, global, monitor, .. } = *merger;
    let workers = launch.blocks_to_run().min(launch.workers as u64);
    let new_block = || Block::new(program, launch, monitor);
    let mut own_block = new_block();
    let mut other_blocks: Vec<_> = (1..workers).map(|_| new_block()).collect();
    let next = AtomicU64::new(0);
    let mut unmerged = Vec::new();
    while !merger.is_done() {
        let spent = AtomicU64::new(0);
        let work = |block: &mut Block| {
            let mut records = Vec::new();
            while spent.load(Relaxed) < WAVE_STEPS * workers {
                let index = next.fetch_add(1, Relaxed);
                if index >= launch.blocks_to_run() {
                    break;
                }
                let record = block.run_alone(launch.nth_block(index), global);
                if record.halted {
                    // No later block counts, so start no more.
                    next.store(launch.blocks_to_run(), Relaxed);
                }
                spent.fetch_add(record.steps, Relaxed);
                records.push((index, record));
            }
            records
        };
        std::thread::scope(|scope| {
            let has_work = next.load(Relaxed) < launch.blocks_to_run();
            let helpers = other_blocks.iter_mut().filter(|_| has_work);
            let others: Vec<_> = helpers.map(|block| scope.spawn(|| work(block))).collect();
            unmerged.sort_by_key(|(index, _)| *index);
            unmerged.drain(..).for_each(|(_, record)| merger.merge(record));
            if !merger.is_done() {
                unmerged = work(&mut own_block);
            }
            for other in others {
                unmerged
                    .extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
        });
    }
}
