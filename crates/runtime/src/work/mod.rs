//! Carries out one piece of work, once its turn has come.

mod blame;
mod copies;
mod erased;
mod fills;
mod launches;
mod repeats;
mod stalls;
mod timing;
mod unwritten;

use std::rc::Rc;

use simulator::{Access, Buffer};

pub(crate) use copies::{Copy, Direction, Extent, Side};
pub(crate) use fills::{Fill, Store};
pub(crate) use launches::{KernelLaunch, Orders, PRINTED_BYTES};
pub(crate) use stalls::Interest;
pub(crate) use timing::Moment;

use crate::blas;
use crate::code::Modules;
use crate::errors::{Code, Result};
use crate::host::{Host, HostFunction};
use crate::memory::Memory;
use crate::order::{Bytes, Turn, Use};

/// What can be put in a stream or a graph.
#[derive(Debug, Clone)]
pub(crate) enum Work {
    Copy(Copy),
    Fill(Fill),
    Store(Store),
    Launch(Rc<KernelLaunch>),
    Blas(Rc<blas::Operation>),
    /// Memory from `cudaMallocAsync` can be used from here on.
    Allocate(Buffer),
    Free(Buffer),
    /// A graph may run again, so the memory is kept. Only its contents go.
    FreeInGraph(Buffer),
    /// An event takes the time.
    Record(u64),
    Callback(HostFunction),
    Nothing,
}

/// The parts of the GPU that do the work.
#[derive(Clone, Default)]
pub(crate) struct Engine {
    pub memory: Memory,
    pub modules: Modules,
    pub timing: timing::Timing,
    pub orders: Orders,
    /// Whether the program has a way to run two pieces of work at once.
    pub has_several_lanes: bool,
    /// What kernels have printed, and how one crashed. The program sees both when it waits.
    pub printed: String,
    pub crash: Option<Code>,
    repeats: repeats::Repeats,
    stalls: Vec<stalls::Stall>,
    erased: erased::Searches,
    blas: blas::Computer,
    last_fill: Option<fills::Filled>,
}

impl Engine {
    /// `host.origin` is the call that asked for the work.
    pub fn perform(&mut self, host: &mut Host, turn: &Turn, work: &Work) -> Result {
        match work {
            // After a crash a GPU does no more.
            _ if self.crash.is_some() => Ok(()),
            Work::Copy(copy) => {
                copy.perform(host, &mut self.memory, turn)?;
                self.timing.add_copy(copy, &self.memory);
                Ok(())
            }
            Work::Fill(fill) => {
                self.timing.add_traffic(fill.extent.bytes());
                fill.perform(host, &mut self.memory, turn, &mut self.last_fill)
            }
            Work::Store(store) => store.perform(host, &mut self.memory, turn),
            Work::Launch(launch) => self.launch(host, turn, launch),
            Work::Blas(operation) => {
                self.timing.now.blas_calls += 1;
                self.blas.perform(host, &mut self.memory, turn, operation)
            }
            Work::Allocate(buffer) => {
                self.use_whole(host, turn, *buffer, "allocates");
                Ok(())
            }
            Work::Free(buffer) => {
                self.use_whole(host, turn, *buffer, "frees");
                self.memory.release(host, *buffer)
            }
            Work::FreeInGraph(buffer) => {
                self.use_whole(host, turn, *buffer, "frees");
                self.memory.contents.unwrite(*buffer, 0..self.memory.contents.len(*buffer));
                Ok(())
            }
            Work::Record(event) => {
                self.timing.record(*event);
                Ok(())
            }
            // The queue runs callbacks itself, on another thread of the program.
            Work::Callback(_) | Work::Nothing => Ok(()),
        }
    }

    /// Allocating and freeing clash with every other use, as a write to all of it would.
    fn use_whole(&mut self, host: &mut Host, turn: &Turn, buffer: Buffer, verb: &'static str) {
        let whole = Bytes::exactly(Some(0..self.memory.contents.len(buffer)));
        let write = Use::new(turn, &host.origin, Access::Write, whole);
        self.memory.note_use(host, turn, buffer, Use { verb, ..write });
    }

    /// Everything goes, but for the program's own code.
    pub fn reset(&mut self, host: &mut Host) -> Result {
        self.modules.unload_all();
        (self.repeats, self.erased, self.crash) = Default::default();
        self.memory.release_all(host)
    }
}
