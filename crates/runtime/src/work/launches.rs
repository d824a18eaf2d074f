//! A launch that has been accepted: run on the simulator, or repeated, and logged.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use simulator::{Access, Buffer, Launch, Order, Outcome, Problem, Timeout};

use super::{Engine, blame, stalls};
use crate::code::{Decoded, refused_by_simulator};
use crate::errors::{Code, Failure, Result};
use crate::host::Host;
use crate::log::KernelLog;
use crate::memory::Memory;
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

impl KernelLaunch {
    /// The same launch on other memory is equal to this.
    pub(super) fn without_pointers(&self, memory: &Memory) -> Self {
        let is_pointer = |argument: &[u8]| {
            let address = argument.try_into().map(u64::from_le_bytes);
            address.is_ok_and(|address| memory.near(address).is_some())
        };
        let numbers = self.launch.arguments().iter().filter(|it| !is_pointer(it));
        let mut bare = self.without_arguments();
        bare.launch = numbers.fold(bare.launch, |launch, number| launch.argument(number));
        bare
    }

    pub(super) fn without_arguments(&self) -> Self {
        let Self { function, launch } = self;
        let bare = Launch::new(launch.grid(), launch.block());
        Self { function: *function, launch: bare.shared_bytes(launch.dynamic_shared_bytes()) }
    }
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
        self.look_for_news(host, turn.ticket)?;
        let code = self.modules.function(host, &mut self.memory, asked.function)?.code();
        asked.launch.arguments().iter().for_each(|it| self.memory.look_for_pointers(it));
        let reaches_the_host = self.memory.fetch_for_launch(host)?;
        let is_exact = reaches_the_host || self.has_several_lanes;
        let launch = asked.launch.clone().unlimited().junk_as_zeros().printed_bytes(PRINTED_BYTES);
        let launch = if is_exact { launch.exact_spans() } else { launch };
        let may_talk = reaches_the_host && code.kernel.may_talk_to_host();
        let launch = if may_talk { launch.beside_the_host() } else { launch };
        let launch =
            if code.signature.may_have_padding() { launch.copying_padding() } else { launch };
        let planned = KernelLaunch { function: asked.function, launch };

        let outcome = match self.repeats.replay(&planned, &mut self.memory.contents) {
            Ok(outcome) => {
                if let Some(known) = host.log().kernel(&code.symbol, &code.ptx) {
                    known.launches += 1;
                }
                outcome
            }
            Err(start) => {
                let outcome = Rc::new(self.simulate(host, &planned, &code)?);
                if code.kernel.may_wait_for_others() && stalls::only_spins(&outcome) {
                    self.note_uses(host, turn, &code, &outcome, is_exact)?;
                    return self.stall(host, turn.ticket, asked, outcome);
                }
                self.conclude(host, asked, &outcome)?;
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

    fn simulate(&mut self, host: &mut Host, it: &KernelLaunch, code: &Decoded) -> Result<Outcome> {
        let launch = match self.orders {
            Orders::AllIfTheyAgree => it.launch.clone().only_if_orders_agree(),
            Orders::ForwardOnce => it.launch.clone().order(Order::Forward),
            Orders::All => it.launch.clone(),
            Orders::Only(order) => it.launch.clone().order(order),
        };
        let number = 1 + host.log().kernels.iter().map(|kernel| kernel.launches).sum::<u64>();
        let (tools, name) = (&host.tools.clone(), &code.name);
        let listener =
            |began: Instant| move |now| tools.progress(name, number, now, began.elapsed());
        self.search_for_erased_faults(host, it, code, &listener(Instant::now()))?;
        let memory = &mut self.memory.contents;
        let ran = code.kernel.run_with_progress(&launch, memory, &listener(Instant::now()));
        let mut outcome = ran.map_err(|error| refused_by_simulator(host, &error))?;
        let orders_differ = outcome.faults.is_empty() && !outcome.orders_that_differ.is_empty();
        match self.orders {
            Orders::AllIfTheyAgree if orders_differ => {
                return Err(Failure::OrdersDiffer(outcome.orders_that_differ));
            }
            Orders::ForwardOnce => self.orders = Orders::All,
            _ => {}
        }
        // Ctrl-C is no fault of the kernel's.
        if outcome.timeout == Some(Timeout::Stopped) && host.tools.was_interrupted() {
            outcome.faults.retain(|fault| !matches!(fault.problem, Problem::Timeout(_)));
            outcome.lines_never_run.clear();
            host.log().interrupted_kernels.push(code.symbol.clone());
        }
        self.memory.check_all_was_fetched(host, &outcome)?;
        Ok(outcome)
    }

    /// Logs a launch that was simulated, and stops the program if it has no result.
    pub(super) fn conclude(&mut self, host: &mut Host, it: &KernelLaunch, ran: &Outcome) -> Result {
        let code = self.modules.function(host, &mut self.memory, it.function)?.code();
        self.log_launch(host, it, &code, ran);
        blame::the_host(host, &self.memory, &code, &it.launch, ran);
        if ran.timeout.is_some() || ran.faults.iter().any(|it| cannot_go_on_after(&it.problem)) {
            host.program.print(&(std::mem::take(&mut self.printed) + &ran.printed))?;
            return Err(Failure::Stop);
        }
        Ok(())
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
        for span in outcome.spans.iter().filter(|it| !self.memory.contents.is_freed(it.buffer)) {
            let run = span.bytes.start as usize..span.bytes.end as usize;
            touched.entry((span.buffer, span.access)).or_default().push(run);
        }
        let mut written = Vec::new();
        for ((buffer, access), runs) in touched {
            let hull = runs[0].start..runs[runs.len() - 1].end;
            if access != Access::Read {
                let may_be_structures = code.signature.may_have_structures();
                self.memory.allocation(buffer).may_hold_structures |= may_be_structures;
                let sent = if runs.len() <= MOST_RUNS_SENT { &runs } else { &vec![hull.clone()] };
                written.extend(sent.iter().map(|run| (buffer, run.clone())));
            }
            let bytes =
                if is_exact { Bytes::exactly(runs) } else { Bytes::from_first_to_last(hull) };
            self.memory.note_use(host, turn, buffer, Use::new(turn, &host.origin, access, bytes));
        }
        self.memory.note_flags(host, turn, outcome)?;
        written.into_iter().try_for_each(|(it, run)| self.memory.send_to_host(host, it, run))
    }

    fn log_launch(&mut self, host: &Host, asked: &KernelLaunch, code: &Decoded, ran: &Outcome) {
        let (mut log, erased_faults) = (host.log(), self.erased.faults_of(asked.function));
        if let Some(known) = log.kernel(&code.symbol, &code.ptx) {
            (known.launches, known.simulated) = (known.launches + 1, known.simulated + 1);
            if known.erased_faults.is_empty() {
                known.erased_faults = erased_faults.to_vec();
            }
            if !known.prefers(ran) {
                return known.absorb(ran);
            }
        }
        let is_sound = ran.faults.is_empty() && ran.timeout.is_none();
        let estimate = is_sound.then(|| self.timing.estimate(asked, &code.kernel, &self.memory));
        let (launch, outcome, estimate) = (asked.launch.clone(), ran.clone(), estimate.flatten());
        match log.kernel(&code.symbol, &code.ptx) {
            Some(known) => {
                (known.launch, known.estimate) = (launch, estimate);
                let earlier = std::mem::replace(&mut known.outcome, outcome);
                known.absorb(&earlier);
            }
            None => log.kernels.push(KernelLog {
                symbol: code.symbol.clone(),
                ptx: code.ptx.clone(),
                source_file: code.kernel.source_file().map(Into::into),
                launches: 1,
                simulated: 1,
                launch,
                outcome,
                estimate,
                erased_faults: erased_faults.to_vec(),
            }),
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
