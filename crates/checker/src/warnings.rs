//! What is worth knowing about a kernel, but leaves its verdict alone.

use diagnostic::{Diagnostic, Listing};
use launch::Build;
use simulator::Outcome;

use crate::{Simulation, line_of};

const WARP: u64 = 32;
/// A launch is nearly serial if this few blocks or threads make this many requests for each warp.
const FEW_BLOCKS: usize = 2;
const FEW_THREADS: u64 = 256;
const MANY_REQUESTS: u64 = 100;
/// Threads are mostly idle if only one in so many works. In a small launch that does not matter.
const MOSTLY: u64 = 4;
const MANY_THREADS: u64 = 2048;

/// What the compiler said, and what it never compiled.
pub(crate) fn of_build(build: &Build) -> Vec<Diagnostic> {
    let templates = build.templates.iter().map(|name| {
        Diagnostic::warning("template", format!("the template `{name}` was not checked"))
            .with_help(format!("give its arguments, as in --kernel '{name}<...>'"))
    });
    build.warnings.iter().cloned().chain(templates).collect()
}

/// What an output that passed still shows.
pub(crate) fn of_output(simulation: &Simulation) -> Vec<Diagnostic> {
    let not_numbers = simulation.not_numbers.iter().filter(|_| simulation.is_sound());
    let warning = |(name, count): &(String, usize)| {
        let message = format!("{count} elements of `{name}` are NaN, for inputs from 0 to 1");
        Diagnostic::warning("not-a-number", message)
            .with_help("look for 0 / 0, or the root or logarithm of a negative number")
    };
    not_numbers.map(warning).collect()
}

/// What a launch that found no fault still shows.
pub(crate) fn of_outcome(outcome: &Outcome, listing: &Listing) -> Vec<Diagnostic> {
    let returns = outcome.early_exits.first().map(|exit| {
        let help = "a thread that has returned counts as arrived, so this works, but it is easily \
                    broken: let every thread reach the barrier, and put the `if` around the loads \
                    and stores";
        let line = line_of(listing, exit.by.location);
        Diagnostic::warning("barrier", exit.to_string()).at(line).with_help(help)
    });
    returns.into_iter().chain(nearly_serial(outcome).or_else(|| idle_lanes(outcome))).collect()
}

fn nearly_serial(outcome: &Outcome) -> Option<Diagnostic> {
    let (working, counters) = (outcome.activity.working_threads, outcome.counters());
    let requests = counters.global_load_requests + counters.global_store_requests;
    let is_narrow = outcome.footprints.len() <= FEW_BLOCKS || working <= FEW_THREADS;
    let is_serial = is_narrow && working > 0 && requests >= MANY_REQUESTS * working.div_ceil(WARP);
    let threads = match working {
        1 => "1 thread makes".into(),
        _ => format!("{working} threads make"),
    };
    let message =
        format!("the launch is nearly serial: {threads} all {requests} requests to global memory");
    let help =
        "a GPU needs thousands of threads, in many blocks, to be fast; give each thread less to do";
    is_serial.then(|| Diagnostic::warning("serial", message).with_help(help))
}

fn idle_lanes(outcome: &Outcome) -> Option<Diagnostic> {
    let activity = outcome.activity;
    let lanes = activity.thread_instructions.checked_div(activity.warp_instructions)?;
    let message = if activity.threads < MANY_THREADS || activity.working_threads == 0 {
        return None;
    } else if MOSTLY * activity.working_threads <= activity.threads {
        format!("only {} of {} threads touch memory", activity.working_threads, activity.threads)
    } else if MOSTLY * lanes <= WARP {
        format!("on average only {lanes} of a warp's {WARP} lanes are at work")
    } else {
        return None;
    };
    let help = "an idle lane costs as much as a busy one; use blocks of whole warps, and give \
                every thread a share";
    Some(Diagnostic::warning("idle-lanes", message).with_help(help))
}
