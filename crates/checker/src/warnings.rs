//! What is worth knowing about a kernel, but leaves its verdict alone.

use compiler::Build;
use serde::Serialize;
use simulator::Outcome;

use crate::Listing;

const WARP: u64 = 32;
/// A launch is nearly serial if this few blocks or threads make this many requests for each warp.
const FEW_BLOCKS: usize = 2;
const FEW_THREADS: u64 = 256;
const MANY_REQUESTS: u64 = 100;
/// Threads are mostly idle if only one in so many works. In a small launch that does not matter.
const MOSTLY: u64 = 4;
const MANY_THREADS: u64 = 2048;

/// Something that is legal, but likely not what its author wants.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// What kind it is, as a word or two joined by hyphens.
    pub kind: &'static str,
    /// Where it is, from 1.
    pub line: Option<u32>,
    /// What was seen.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Warning {
    /// A warning about no line in particular.
    pub fn new(kind: &'static str, message: String, help: Option<String>) -> Self {
        Self { kind, line: None, message, help }
    }

    /// The same warning, about one line.
    pub fn at(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }
}

/// What the compiler said, and what it never compiled.
pub(crate) fn of_build(build: &Build, architecture: &str) -> Vec<Warning> {
    let said = build.warnings.iter();
    let mut warnings: Vec<_> =
        said.map(|it| Warning::new("compiler", it.message.clone(), None).at(it.line)).collect();
    if build.depends_on_architecture {
        warnings.push(Warning::new(
            "architecture",
            format!(
                "the file tests `__CUDA_ARCH__`, and only its code for {architecture} was checked"
            ),
            Some("check the other branches too, with --arch sm_80 or --arch sm_90".into()),
        ));
    }
    warnings.extend(build.templates.iter().map(|name| {
        Warning::new(
            "template",
            format!("the template `{name}` was not checked"),
            Some(format!("give its arguments, as in --kernel '{name}<...>'")),
        )
    }));
    warnings
}

/// What a launch that found no fault still shows.
pub(crate) fn of_outcome(outcome: &Outcome, listing: &Listing) -> Vec<Warning> {
    let around_a_barrier = outcome.early_exit.iter().map(|exit| {
        let help = "this works on current GPUs because those threads do nothing more, but it is easily broken: let every thread reach the barrier, and put the `if` around the loads and stores";
        Warning::new("barrier", exit.to_string(), Some(help.into())).at(crate::line_of(listing, exit.by.location))
    });
    around_a_barrier.chain(nearly_serial(outcome).or_else(|| idle_lanes(outcome))).collect()
}

fn nearly_serial(outcome: &Outcome) -> Option<Warning> {
    let (working, counters) = (outcome.activity.working_threads, outcome.counters());
    let requests = counters.global_load_requests + counters.global_store_requests;
    let is_narrow = outcome.footprints.len() <= FEW_BLOCKS || working <= FEW_THREADS;
    (is_narrow && working > 0 && requests >= MANY_REQUESTS * working.div_ceil(WARP)).then(|| {
        let threads = if working == 1 { "1 thread makes".into() } else { format!("{working} threads make") };
        Warning::new(
            "serial",
            format!("the launch is nearly serial: {threads} all {requests} requests to global memory"),
            Some("a GPU needs thousands of threads, in many blocks, to be fast; give each thread less to do".into()),
        )
    })
}

fn idle_lanes(outcome: &Outcome) -> Option<Warning> {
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
    let help = "an idle lane costs as much as a busy one; use blocks of whole warps, and give every thread a share";
    Some(Warning::new("idle-lanes", message, Some(help.into())))
}
