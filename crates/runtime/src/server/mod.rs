//! Plays the GPU for one process, call by call.

mod endings;
mod patience;
mod questions;
mod trials;

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use card::Capability;
use simulator::Order;

use questions::{Doubt, Question};
use trials::Spare;

use crate::calls::{Gpu, Table};
use crate::errors::{Failure, Result};
use crate::host::{Connection, Host, Message, Tools};
use crate::log::Log;
use crate::memory::Unwatched;
use crate::work::Orders;

/// What all the processes of one run share.
#[derive(Clone)]
pub(crate) struct Setting {
    pub capability: Capability,
    /// The order that the user chose, if any.
    pub order: Option<Order>,
    pub tools: Arc<dyn Tools>,
    pub log: Arc<Mutex<Log>>,
    /// For sockets.
    pub folder: PathBuf,
}

struct Server<'a> {
    gpu: Gpu,
    host: Host,
    table: &'a Table,
    setting: &'a Setting,
    spares: Vec<Spare>,
    has_begun: bool,
    patience: patience::Patience,
}

/// Answers the calls of one process until it ends, and writes down what happened.
pub(crate) fn serve(socket: UnixStream, setting: &Setting) {
    let (table, mut gpu) = (Table::of_all_calls(), Gpu::new(setting.capability));
    gpu.queue.engine.orders = setting.order.map_or(Orders::default(), Orders::Only);
    let host = Host::new(Connection::new(socket), setting.tools.clone(), setting.log.clone());
    host.log().was_called = true;
    let mut server = Server::new(gpu, host, &table, setting);

    let end = loop {
        if let Err(end) = server.host.next_call().and_then(|call| server.answer(&call)) {
            break end;
        }
    };
    let Server { mut gpu, mut host, spares, .. } = server;
    gpu.report_refusals(&mut host);
    if end != Failure::ProgramEnded {
        host.log().stopped = true;
        host.program.exit().ok();
        return;
    }
    gpu.report_loose_ends(&mut host);
    drop(gpu);
    let ended = Instant::now();
    spares.into_iter().for_each(|spare| spare.answer(&mut host, ended, &table, setting));
}

impl<'a> Server<'a> {
    fn new(gpu: Gpu, host: Host, table: &'a Table, setting: &'a Setting) -> Self {
        let (spares, has_begun, patience) = Default::default();
        Self { gpu, host, table, setting, spares, has_begun, patience }
    }

    fn answer(&mut self, call: &Message) -> Result {
        if self.patience.holds(&self.host) {
            return self.host.program.finish_call(None);
        }
        let result = match self.table.answer(&mut self.gpu, &mut self.host, &call.arguments) {
            Ok(result) => Some(result),
            Err(Failure::MustWait) => None,
            Err(failure) => return Err(failure),
        };
        // Once it has several threads, a program cannot be copied.
        if !std::mem::replace(&mut self.has_begun, true) && self.host.process.may_start_threads() {
            self.leave_spare(result)?;
        }
        self.finish_call(result)
    }

    /// Runs the work that the call has made ready, and lets the program go on.
    fn finish_call(&mut self, result: Option<u64>) -> Result {
        loop {
            match self.gpu.queue.advance(&mut self.host) {
                Ok(()) => break,
                // The log has the reason, and the call that asked for the work is long over.
                Err(Failure::Returns(_)) => {}
                Err(Failure::OrdersDiffer(orders)) => self.prepare_trials(orders, result)?,
                Err(failure) => return Err(failure),
            }
        }
        self.gpu.memory().update_veil(&mut self.host)?;
        if let Some(&doubt) =
            Doubt::ALL.iter().find(|it| *it.state(&mut self.gpu) == Unwatched::Met)
        {
            self.prepare_to_doubt(doubt, result)?;
            return self.finish_call(result);
        }
        self.gpu.memory().protect(&mut self.host)?;
        self.host.program.finish_call(result)
    }

    /// If the program cannot be copied now, an earlier copy will do.
    fn prepare_to_doubt(&mut self, doubt: Doubt, result: Option<u64>) -> Result {
        self.leave_spare(result)?;
        *doubt.state(&mut self.gpu) = match self.spares.last_mut() {
            Some(spare) => {
                spare.questions.push((Question::Doubt(doubt), self.host.origin.clone()));
                Unwatched::AsItIs
            }
            // The pages with holes can stay protected, however slow that is.
            None if doubt == Doubt::Holes => Unwatched::HasNoCopy,
            None => {
                self.host.cannot_check(doubt.refusal(&self.host.origin.name));
                Unwatched::HasNoCopy
            }
        };
        Ok(())
    }

    /// A program that cannot be copied has only this one run, so it takes another order itself.
    fn prepare_trials(&mut self, orders: Vec<Order>, result: Option<u64>) -> Result {
        let (other, launch) = (orders[0], self.gpu.queue.next_launch().unwrap_or_default());
        self.gpu.queue.engine.orders = if let Some(spare) = self.leave_spare(result)? {
            spare.questions.push((Question::Orders(orders), launch));
            Orders::ForwardOnce
        } else {
            self.host.log().order_taken = Some(other);
            Orders::Only(other)
        };
        Ok(())
    }
}
