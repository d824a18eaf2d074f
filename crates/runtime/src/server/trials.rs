//! Some faults show only in what the program prints, and only if something goes another way: if
//! threads run in another order, if a result is not there before the host has waited for it, or if
//! unwritten memory holds other junk.
//!
//! Running the program again could append to its files twice, or find its input gone. So it is
//! copied when that first matters. When the real run is over, sealed copies of that spare run on
//! from there, one for each way. `shim/spare.c` has the other half.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rangemap::RangeMap;

use super::endings::{Difference, Ending};
use super::questions::{Doubt, Question, Way};
use super::{Server, Setting};
use crate::calls::{Gpu, Table};
use crate::errors::{Failure, Result};
use crate::host::{Connection, Host, Message, Origin, Protection};
use crate::memory::Unwatched;
use crate::work::Orders;

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// A trial may take so many times as long as the real run did, and so many seconds more.
const SLOWDOWN: u64 = 10;
const SPARE_SECONDS: u64 = 20;
/// The first thing that a trial sends, once it is sealed.
const IS_A_TRIAL: u64 = 2;

pub(super) struct Spare {
    socket: UnixStream,
    /// The GPU and the program's pages as they were, and what the call under way returns.
    gpu: Gpu,
    protected: RangeMap<u64, Protection>,
    result: Option<u64>,
    made: Instant,
    /// Each with the call whose work raised it.
    pub questions: Vec<(Question, Origin)>,
}

impl Server<'_> {
    /// Gives the new spare, if the program could be copied.
    pub(super) fn leave_spare(&mut self, result: Option<u64>) -> Result<Option<&mut Spare>> {
        let Self { gpu, host, setting, spares, .. } = self;
        let path = setting.folder.join(format!("spare-{}-{}", host.process.id, spares.len()));
        let listener = host.process.can_be_copied().then(|| UnixListener::bind(&path).ok());
        let Some(listener) = listener.flatten() else { return Ok(None) };
        if !host.program.leave_spare(path.as_os_str().as_bytes())? {
            return Ok(None);
        }
        listener.set_nonblocking(true)?;
        let made = Instant::now();
        while made.elapsed() < TIME_TO_CONNECT {
            if let Ok((socket, _)) = listener.accept() {
                Connection::new(socket.try_clone()?).receive::<Message>()?;
                let (gpu, protected) = (gpu.clone(), host.program.protected.clone());
                spares.push(Spare { socket, gpu, protected, result, made, questions: Vec::new() });
                return Ok(spares.last_mut());
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(None)
    }
}

impl Spare {
    /// Runs the trials, and logs what they show. The real run has ended at `ended`.
    pub fn answer(self, real: &mut Host, ended: Instant, table: &Table, setting: &Setting) {
        let usual = Way { order: setting.order.unwrap_or_default(), changed: None };
        for (question, origin) in &self.questions {
            if real.log().has_faults() {
                return;
            }
            let run = |way| self.run(way, ended - self.made, real.runtime_version, table, setting);
            let judged = judge(usual, &question.ways(usual), &run).transpose();
            let Some(judged) = judged.filter(|_| !setting.tools.was_interrupted()) else {
                continue;
            };
            let is_answered = judged.is_ok();
            let finding = match question.finding(&origin.name, judged) {
                finding if finding.line.is_some() => finding,
                finding => real.at_line_of(origin, finding),
            };
            if is_answered { real.log().add(finding) } else { real.log().unanswered.push(finding) }
        }
    }

    /// One trial. The spare is waiting for the result of its last call, which starts it.
    fn run(
        &self,
        way: Way,
        real_time: Duration,
        runtime_version: Option<u32>,
        table: &Table,
        setting: &Setting,
    ) -> Result<Ending> {
        let mut program = Connection::new(self.socket.try_clone()?);
        program.finish_call(Some(SPARE_SECONDS + SLOWDOWN * real_time.as_secs()))?;
        if program.receive::<u64>()? != IS_A_TRIAL {
            return Err(Failure::Stop);
        }
        program.protected = self.protected.clone();
        let mut host = Host::new(program, setting.tools.clone(), Arc::new(Mutex::default()));
        host.runtime_version = runtime_version;
        let mut server = Server::new(self.gpu.clone(), host, table, setting);
        server.has_begun = true;
        server.gpu.queue.engine.orders = Orders::Only(way.order);
        for doubt in Doubt::ALL {
            let is_changed = way.changed == Some(doubt);
            *doubt.state(&mut server.gpu) =
                if is_changed { Unwatched::Changed } else { Unwatched::AsItIs };
        }
        // This outlasts any `sleep` of the real run's.
        server.gpu.queue.callbacks.pause += real_time;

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
                let mut ending = Ending::new(wait_status as i32, &output, cells)?;
                ending.take_faults(&server.host.log());
                let callbacks = &server.gpu.queue.callbacks;
                ending.may_print_its_timing = callbacks.may_be_timed;
                return Ok(ending);
            }
            served = server.answer(&call);
        }
    }
}

/// The way whose ending differs most from the usual one's.
fn judge(
    usual: Way,
    others: &[Way],
    run: &dyn Fn(Way) -> Result<Ending>,
) -> Result<Option<(Way, Difference)>> {
    // A seal or a missing input may change the ending too, so a sealed run is the measure.
    let first = run(usual)?;
    if let Some(race) = first.race_with_late_callbacks() {
        return Ok(Some((usual, race)));
    }
    if !first.has_succeeded() {
        return Err(Failure::Stop);
    }
    let (mut again, mut found) = (None, None);
    for &way in others {
        let other = run(way)?;
        if first.compare(&other).is_none() {
            continue;
        }
        let again = match &again {
            Some(ending) => ending,
            None => again.insert(run(usual)?),
        };
        match Ending::compare_steady_parts([&first, again], [&other, &run(way)?]) {
            None => {}
            Some(slight @ Difference::MayBeMeant(_)) => found = found.or(Some((way, slight))),
            Some(difference) => return Ok(Some((way, difference))),
        }
    }
    Ok(found)
}
