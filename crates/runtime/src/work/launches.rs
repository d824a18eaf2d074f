//! A launch that has been accepted: run on the simulator, or repeated, and logged.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use simulator::{Access, Buffer, Fault, Launch, Order, Outcome, Problem, Timeout};

use super::erased::Search;
use super::{Engine, blame};
use crate::code::{Decoded, refused_by_simulator};
use crate::errors::{Code, Failure, Result};
use crate::host::Host;
use crate::log::KernelLog;
use crate::order::{Bytes, Turn, Use};

/// The size of an H100's buffer for `printf`.
pub(crate) const PRINTED_BYTES: usize = 8_650_752;
/// Only what a launch wrote goes back to the host, whose other threads may be writing the rest.
/// If that is in more runs than this, what lies between them goes too.
const MOST_RUNS_SENT: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct KernelLaunch {
    pub function: u64,
    pub launch: Launch,
}

/// In which orders a launch's threads run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Orders {
    /// As with `All`, but a launch whose orders give different results is held back and told of.
    #[default]
    AllIfTheyAgree,
    /// The launch that was held back goes on in the forward order. Then comes `All`.
    ForwardOnce,
    /// The simulator looks for faults in several, and keeps the forward order's result.
    All,
    Only(Order),
}

impl Engine {
    pub(super) fn launch(&mut self, host: &mut Host, turn: &Turn, asked: &KernelLaunch) -> Result {
        let code = self.modules.function(host, &mut self.memory, asked.function)?.code();
        asked.launch.arguments().iter().for_each(|it| self.memory.look_for_pointers(it));
        let is_exact = self.memory.fetch_for_launch(host)? || self.has_several_lanes;
        let launch = asked.launch.clone().unlimited().junk_as_zeros().printed_bytes(PRINTED_BYTES);
        let launch = if is_exact { launch.exact_spans() } else { launch };
        let planned = KernelLaunch { function: asked.function, launch };

        let outcome = match self.repeats.replay(&planned, &mut self.memory.contents) {
            Ok(outcome) => {
                host.log()
                    .kernel(&code.symbol, &code.ptx)
                    .into_iter()
                    .for_each(|it| it.launches += 1);
                outcome
            }
            Err(start) => {
                let outcome = Rc::new(self.simulate(host, asked, &planned.launch, &code)?);
                self.repeats.remember(&planned, &start, outcome.clone(), &self.memory.contents);
                outcome
            }
        };
        self.crash = outcome.faults.iter().find_map(blame::crash_of);
        // The simulator goes on after a wild address, and may print what a GPU would never reach.
        if self.crash != Some(Code::ILLEGAL_ADDRESS) && self.printed.len() < PRINTED_BYTES {
            self.printed += &outcome.printed;
        }
        self.timing.add_launch(host, asked, &code.kernel, &self.memory);
        self.note_uses(host, turn, &code, &outcome, is_exact)
    }

    fn simulate(
        &mut self,
        host: &mut Host,
        asked: &KernelLaunch,
        launch: &Launch,
        code: &Decoded,
    ) -> Result<Outcome> {
        let launch = match self.orders {
            Orders::AllIfTheyAgree => launch.clone().only_if_orders_agree(),
            Orders::ForwardOnce => launch.clone().order(Order::Forward),
            Orders::All => launch.clone(),
            Orders::Only(order) => launch.clone().order(order),
        };
        let erased_faults = self.erased_faults(host, asked, &launch, code)?;
        let number = 1 + host.log().kernels.iter().map(|kernel| kernel.launches).sum::<u64>();
        let (tools, name) = (&host.tools, &code.name);
        let (began, was_stopped) = (Instant::now(), AtomicBool::new(false));
        let ran = code.kernel.run_with_progress(&launch, &mut self.memory.contents, &|progress| {
            let answer = tools.progress(name, number, progress, began.elapsed());
            was_stopped.fetch_or(answer.is_break(), Ordering::Relaxed);
            answer
        });
        let mut outcome = ran.map_err(|error| refused_by_simulator(host, &error))?;
        let was_stopped = was_stopped.into_inner();
        let orders_differ = outcome.faults.is_empty() && !outcome.orders_that_differ.is_empty();
        match self.orders {
            Orders::AllIfTheyAgree if orders_differ && !was_stopped => {
                return Err(Failure::OrdersDiffer(outcome.orders_that_differ));
            }
            Orders::ForwardOnce => self.orders = Orders::All,
            _ => {}
        }
        // Ctrl-C is no fault of the kernel's.
        if outcome.timeout == Some(Timeout::Stopped) && host.tools.was_interrupted() {
            outcome.faults.retain(|fault| !matches!(fault.problem, Problem::Timeout(_)));
            (outcome.timeout, outcome.lines_never_run) = Default::default();
            host.log().interrupted_kernels.push(code.symbol.clone());
        }
        self.memory.check_all_was_fetched(host, &outcome)?;
        self.log_launch(host, asked, code, &outcome, was_stopped);
        if let Some(known) = host.log().kernel(&code.symbol, &code.ptx) {
            known.erased_faults.extend(erased_faults);
        }
        blame::the_host(host, &self.memory, code, &launch, &outcome);

        if was_stopped || outcome.faults.iter().any(|fault| cannot_go_on_after(&fault.problem)) {
            host.program.print(&(std::mem::take(&mut self.printed) + &outcome.printed))?;
            return Err(Failure::Stop);
        }
        Ok(outcome)
    }

    /// They are looked for only before a kernel's first launch.
    fn erased_faults(
        &mut self,
        host: &mut Host,
        asked: &KernelLaunch,
        launch: &Launch,
        code: &Decoded,
    ) -> Result<Vec<Fault>> {
        if host.log().kernel(&code.symbol, &code.ptx).is_some() {
            return Ok(Vec::new());
        }
        let handle = self.modules.function(host, &mut self.memory, asked.function)?.symbol.module;
        let module = &self.modules.load(host, &mut self.memory, handle)?;
        Ok(Search { code, module, launch, memory: &self.memory.contents }.faults(host))
    }

    fn note_uses(
        &mut self,
        host: &mut Host,
        turn: &Turn,
        code: &Decoded,
        outcome: &Outcome,
        is_exact: bool,
    ) -> Result {
        let mut touched: BTreeMap<(Buffer, Access), Vec<Range<usize>>> = BTreeMap::new();
        for span in &outcome.spans {
            touched.entry((span.buffer, span.access)).or_default().push(span.bytes.clone());
        }
        for ((buffer, access), runs) in touched {
            if self.memory.contents.is_freed(buffer) {
                continue;
            }
            let hull = runs[0].start..runs[runs.len() - 1].end;
            if access != Access::Read {
                let may_be_structures = code.signature.may_have_structures();
                self.memory.allocation(buffer).may_hold_structures |= may_be_structures;
                let sent = if runs.len() <= MOST_RUNS_SENT {
                    &runs[..]
                } else {
                    std::slice::from_ref(&hull)
                };
                for run in sent {
                    self.memory.send_to_host(host, buffer, run.clone())?;
                }
            }
            let bytes =
                if is_exact { Bytes::exactly(runs) } else { Bytes::from_first_to_last(hull) };
            // Atomics and fences of system scope are there to share memory with a running host.
            let keeps_host_out = !code.kernel.uses_system_scope();
            let new = Use { keeps_host_out, ..Use::new(turn, &host.origin, access, bytes) };
            self.memory.note_use(host, turn, buffer, new);
        }
        Ok(())
    }

    fn log_launch(
        &mut self,
        host: &Host,
        asked: &KernelLaunch,
        code: &Decoded,
        outcome: &Outcome,
        was_stopped: bool,
    ) {
        let mut log = host.log();
        if let Some(known) = log.kernel(&code.symbol, &code.ptx) {
            (known.launches, known.simulated) = (known.launches + 1, known.simulated + 1);
            if !known.prefers(outcome) {
                return known.absorb(outcome);
            }
        }
        let is_sound = outcome.faults.is_empty() && !was_stopped;
        let estimate = is_sound.then(|| self.timing.estimate(asked, &code.kernel, &self.memory));
        let mut entry = KernelLog {
            symbol: code.symbol.clone(),
            ptx: code.ptx.clone(),
            source_file: code.kernel.source_file().map(Into::into),
            launches: 1,
            simulated: 1,
            launch: asked.launch.clone(),
            outcome: outcome.clone(),
            estimate: estimate.flatten(),
            erased_faults: Vec::new(),
        };
        match log.kernel(&code.symbol, &code.ptx) {
            Some(known) => {
                entry.absorb(&known.outcome);
                entry.erased_faults = std::mem::take(&mut known.erased_faults);
                *known =
                    KernelLog { launches: known.launches, simulated: known.simulated, ..entry };
            }
            None => log.kernels.push(entry),
        }
    }
}

/// After these the launch has no result.
fn cannot_go_on_after(problem: &Problem) -> bool {
    matches!(
        problem,
        Problem::Timeout(_)
            | Problem::Unsupported(_)
            | Problem::Limit(_)
            | Problem::WaitsForLaterBlock
    )
}
