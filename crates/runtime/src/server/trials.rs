//! Some faults show only in the program's own test, and only if threads run in another order.
//!
//! Running the program again could append to its files twice, or find its input gone. So it is
//! copied just before the first launch whose result depends on the order. When the real run is
//! over, sealed copies of that spare run on from there, one for each order. `shim/spare.c` has the
//! other half.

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
    launch: Origin,
    orders: Vec<Order>,
    made: Instant,
}

impl Spare {
    /// `None` if the program cannot be copied.
    pub fn leave(
        server: &mut Server,
        orders: Vec<Order>,
        result: Option<u64>,
    ) -> Result<Option<Self>> {
        let Server { gpu, host, setting, .. } = server;
        let path = setting.folder.join(format!("spare-{}", host.process.id));
        let listener = UnixListener::bind(&path).ok().filter(|_| host.process.can_be_copied());
        let Some(listener) = listener else { return Ok(None) };
        if !host.program.leave_spare(path.as_os_str().as_bytes())? {
            return Ok(None);
        }
        listener.set_nonblocking(true)?;
        let made = Instant::now();
        while made.elapsed() < TIME_TO_CONNECT {
            if let Ok((socket, _)) = listener.accept() {
                let launch = gpu.queue.next_launch().unwrap_or_default();
                let (gpu, protected) = (gpu.clone(), host.program.protected.clone());
                return Ok(Some(Self { socket, gpu, protected, result, launch, orders, made }));
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(None)
    }

    /// Logs what the other orders show.
    pub fn try_orders(self, real: &mut Host, table: &Table, setting: &Setting) {
        let seconds = SPARE_SECONDS + SLOWDOWN * self.made.elapsed().as_secs();
        let judged =
            self.judge(&|order| self.run(order, seconds, real.runtime_version, table, setting));
        let name = &self.launch.name;
        let diagnostic = match judged {
            _ if setting.tools.was_interrupted() => return,
            Ok(None) => return,
            Ok(Some((order, Difference::Matters(what)))) => {
                let message = format!(
                    "what `{name}` writes depends on the order of its threads, and in another \
                     order {what}"
                );
                let help = format!(
                    "a GPU runs blocks and warps in any order; replay this one with --order {order}"
                );
                Diagnostic::fault(Verdict::Race, message).with_help(help)
            }
            Ok(Some((order, Difference::MayBeMeant(what)))) => {
                let message = format!("with `{name}`'s threads in another order, {what}");
                let help =
                    format!("that is fine if any order will do; see it with --order {order}");
                Diagnostic::warning("order", message).with_help(help)
            }
            Err(_) => {
                let message = format!(
                    "what `{name}` writes depends on the order of its threads, and a copy of the \
                     program could not run to its end in another order"
                );
                let help = format!("run it yourself with --order {}", self.orders[0]);
                Diagnostic::warning("order", message).with_help(help)
            }
        };
        real.blame(&self.launch, diagnostic);
    }

    /// The order whose ending differs most from the forward order's.
    fn judge(&self, run: &dyn Fn(Order) -> Result<Ending>) -> Result<Option<(Order, Difference)>> {
        Connection::new(self.socket.try_clone()?).receive::<Message>()?;
        // A seal or a missing input may change the ending too, so a sealed run is the measure.
        let forward = run(Order::Forward)?;
        if !forward.has_succeeded() {
            return Err(Failure::Stop);
        }
        let (mut forward_again, mut found) = (None, None);
        for &order in &self.orders {
            let other = run(order)?;
            if forward.compare(&other).is_none() {
                continue;
            }
            // What differs between two runs in one order is a time, or is random.
            let forward_again = match &forward_again {
                Some(ending) => ending,
                None => forward_again.insert(run(Order::Forward)?),
            };
            let steady = forward.steady_part(forward_again);
            match steady.compare(&other.steady_part(&run(order)?)) {
                Some(difference @ Difference::Matters(_)) => return Ok(Some((order, difference))),
                difference => found = found.or(difference.map(|it| (order, it))),
            }
        }
        Ok(found)
    }

    /// One trial. The spare is waiting for the result of its last call, which starts it.
    fn run(
        &self,
        order: Order,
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
        let mut server = Server { gpu: self.gpu.clone(), host, table, setting, spare: None };
        server.gpu.queue.engine.orders = Orders::Only(order);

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
