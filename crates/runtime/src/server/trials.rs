//! Some faults show only in what the program prints, and only if something goes another way: if
//! threads run in another order, or if a result is not there before the host has waited for it.
//!
//! Running the program again could append to its files twice, or find its input gone. So it is
//! copied when that first matters. When the real run is over, sealed copies of that spare run on
//! from there, one for each way. `shim/spare.c` has the other half.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use diagnostic::{Diagnostic, Verdict};
use rangemap::RangeMap;
use simulator::Order;

use super::endings::{Difference, Ending};
use super::{Server, Setting};
use crate::calls::{Gpu, Table};
use crate::errors::{Failure, Result};
use crate::host::{Connection, Host, Message, Origin, Protection};
use crate::memory::{Unguarded, WAIT_FIRST};
use crate::work::Orders;

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// A trial may take so many times as long as the real run did, and so many seconds more.
const SLOWDOWN: u64 = 10;
const SPARE_SECONDS: u64 = 20;
/// The first thing that a trial sends, once it is sealed.
const IS_A_TRIAL: u64 = 2;

/// What a spare is there to find out.
pub(super) enum Question {
    /// Whether the next launch's threads may run in these orders too.
    Orders(Vec<Order>),
    /// Whether the host reads results too early, where no page can be protected.
    EarlyReads,
}

/// How one trial goes.
#[derive(Clone, Copy)]
struct Way {
    order: Order,
    unguarded: Unguarded,
}

pub(super) struct Spare {
    socket: UnixStream,
    /// The GPU and the program's pages as they were, and what the call under way returns.
    gpu: Gpu,
    protected: RangeMap<u64, Protection>,
    result: Option<u64>,
    question: Question,
    /// The call whose work raised it.
    origin: Origin,
    made: Instant,
}

impl Server<'_> {
    /// Says whether the program could be copied.
    pub(super) fn leave_spare(&mut self, question: Question, result: Option<u64>) -> Result<bool> {
        let Self { gpu, host, setting, spares, .. } = self;
        let path = setting.folder.join(format!("spare-{}-{}", host.process.id, spares.len()));
        let listener = UnixListener::bind(&path).ok().filter(|_| host.process.can_be_copied());
        let Some(listener) = listener else { return Ok(false) };
        if !host.program.leave_spare(path.as_os_str().as_bytes())? {
            return Ok(false);
        }
        listener.set_nonblocking(true)?;
        let made = Instant::now();
        while made.elapsed() < TIME_TO_CONNECT {
            if let Ok((socket, _)) = listener.accept() {
                let origin = match question {
                    Question::Orders(_) => gpu.queue.next_launch().unwrap_or_default(),
                    Question::EarlyReads => host.origin.clone(),
                };
                let (gpu, protected) = (gpu.clone(), host.program.protected.clone());
                spares.push(Spare { socket, gpu, protected, result, question, origin, made });
                return Ok(true);
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(false)
    }
}

impl Spare {
    /// Runs the trials, and logs what they show.
    pub fn answer(self, real: &mut Host, table: &Table, setting: &Setting) {
        let usual = Way { order: setting.order.unwrap_or_default(), unguarded: Unguarded::Result };
        let others = match &self.question {
            Question::Orders(orders) => {
                orders.iter().map(|&order| Way { order, ..usual }).collect()
            }
            Question::EarlyReads => vec![Way { unguarded: Unguarded::Junk, ..usual }],
        };
        let seconds = SPARE_SECONDS + SLOWDOWN * self.made.elapsed().as_secs();
        let run = |way| self.run(way, seconds, real.runtime_version, table, setting);
        let judged = self.judge(usual, &others, &run).transpose();
        let Some(judged) = judged.filter(|_| !setting.tools.was_interrupted()) else { return };
        let diagnostic = match &self.question {
            Question::Orders(orders) => about_orders(&self.origin.name, orders[0], judged),
            Question::EarlyReads => about_early_reads(&self.origin.name, judged),
        };
        real.blame(&self.origin, diagnostic);
    }

    /// The way whose ending differs most from the usual one's.
    fn judge(
        &self,
        usual: Way,
        others: &[Way],
        run: &dyn Fn(Way) -> Result<Ending>,
    ) -> Result<Option<(Way, Difference)>> {
        Connection::new(self.socket.try_clone()?).receive::<Message>()?;
        // A seal or a missing input may change the ending too, so a sealed run is the measure.
        let first = run(usual)?;
        if !first.has_succeeded() {
            return Err(Failure::Stop);
        }
        let (mut again, mut found) = (None, None);
        for &way in others {
            let other = run(way)?;
            if first.compare(&other).is_none() {
                continue;
            }
            // What differs between two runs that go the same way is a time, or is random.
            let again = match &again {
                Some(ending) => ending,
                None => again.insert(run(usual)?),
            };
            match first.steady_part(again).compare(&other.steady_part(&run(way)?)) {
                Some(difference @ Difference::Matters(_)) => return Ok(Some((way, difference))),
                difference => found = found.or(difference.map(|it| (way, it))),
            }
        }
        Ok(found)
    }

    /// One trial. The spare is waiting for the result of its last call, which starts it.
    fn run(
        &self,
        way: Way,
        seconds: u64,
        runtime_version: Option<u32>,
        table: &Table,
        setting: &Setting,
    ) -> Result<Ending> {
        let mut program = Connection::new(self.socket.try_clone()?);
        program.finish_call(Some(seconds))?;
        if program.receive::<u64>()? != IS_A_TRIAL {
            return Err(Failure::Stop);
        }
        program.protected = self.protected.clone();
        let mut host = Host::new(program, setting.tools.clone(), Arc::new(Mutex::default()));
        host.runtime_version = runtime_version;
        let mut server = Server { gpu: self.gpu.clone(), host, table, setting, spares: Vec::new() };
        server.gpu.queue.engine.orders = Orders::Only(way.order);
        server.gpu.memory().unguarded = way.unguarded;

        let mut served = server.finish_call(self.result);
        let cells = server.gpu.memory().checksum_in_any_order();
        loop {
            match served {
                Err(Failure::Stop) => server.host.program.exit()?,
                other => other?,
            }
            let call = server.host.next_call()?;
            if call.function() == "trialEnded" {
                let [wait_status, output, output_bytes, ..] = call.arguments;
                let Host { program, .. } = &mut server.host;
                program.protected.clear();
                let output = program.read_bytes(output, output_bytes as usize)?;
                let has_faults = server.host.log().has_faults();
                return Ending::new(wait_status as i32, has_faults, &output, cells);
            }
            served = server.answer(&call);
        }
    }
}

fn about_orders(name: &str, first: Order, judged: Result<(Way, Difference)>) -> Diagnostic {
    let depends = format!("what `{name}` writes depends on the order of its threads");
    match judged {
        Ok((Way { order, .. }, Difference::Matters(what))) => {
            let help = "a GPU runs blocks and warps in any order; replay this one with --order";
            Diagnostic::fault(Verdict::Race, format!("{depends}, and in another order {what}"))
                .with_help(format!("{help} {order}"))
        }
        Ok((Way { order, .. }, Difference::MayBeMeant(what))) => Diagnostic::warning(
            "order",
            format!("with `{name}`'s threads in another order, {what}"),
        )
        .with_help(format!("that is fine if any order will do; see it with --order {order}")),
        Err(_) => {
            let failure = "a copy of the program could not run to its end in another order";
            Diagnostic::warning("order", format!("{depends}, and {failure}"))
                .with_help(format!("run it yourself with --order {first}"))
        }
    }
}

fn about_early_reads(name: &str, judged: Result<(Way, Difference)>) -> Diagnostic {
    match judged {
        Ok((_, Difference::Matters(what) | Difference::MayBeMeant(what))) => {
            let message = format!(
                "the host reads what `{name}` or later work writes, without waiting for it: if \
                 that comes late, {what}"
            );
            Diagnostic::fault(Verdict::Race, message).with_help(WAIT_FIRST)
        }
        Err(_) => {
            let message = format!(
                "`{name}` writes memory that cannot be watched, and a copy of the program could \
                 not run to its end, so whether the host waits for it was not checked"
            );
            let help = "allocate it with `cudaMallocHost`, or register only whole pages";
            Diagnostic::fault(Verdict::Unsupported, message).with_help(help)
        }
    }
}
