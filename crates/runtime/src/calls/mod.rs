//! Answers each call. The runtime (`cuda...`) and the driver (`cu...`) mostly take the same
//! arguments, so one function usually answers both. Each file adds its own to the [`Table`].

mod blas;
mod contexts;
mod copies;
mod devices;
mod errors;
mod functions;
mod graphs;
mod launches;
mod memory;
mod modules;
mod random;
mod refusals;
mod stand_in;
mod streams;
mod table;
mod tensor_maps;

use std::collections::HashMap;

use card::Capability;
use diagnostic::{Diagnostic, Verdict};

use table::Needs;
pub(crate) use table::Table;

use crate::errors::{Code, Failure, Result};
use crate::host::{Api, Host};
use crate::memory::{COUNT_BYTES, Memory, PartialCopy};
use crate::queue::Queue;
use crate::toolkit::library_of;

/// The context that the runtime uses.
const PRIMARY_CONTEXT: u64 = 0x100;

/// The GPU that one process sees.
#[derive(Clone)]
pub(crate) struct Gpu {
    pub queue: Queue,
    capability: Capability,
    threads: HashMap<u64, Thread>,
    limits: HashMap<u32, u64>,
    /// Where the strings that were handed to the program lie.
    texts: HashMap<&'static str, u64>,
    blas: HashMap<u64, blas::Settings>,
    blas_descriptors: HashMap<u64, blas::Descriptor>,
    generators: HashMap<u64, random::Generator>,
    refusals: refusals::Refusals,
    driver_is_initialized: bool,
    /// Whether the program asked for the part of the driver that only NVIDIA's libraries know.
    wanted_private_calls: bool,
}

/// What CUDA keeps for each of the host's threads.
#[derive(Clone, Default)]
struct Thread {
    last_error: Option<Code>,
    /// The current one is last.
    contexts: Vec<u64>,
}

impl Table {
    pub fn of_all_calls() -> Self {
        let topics = [
            blas::add_calls,
            contexts::add_calls,
            copies::add_calls,
            devices::add_calls,
            errors::add_calls,
            functions::add_calls,
            graphs::add_calls,
            launches::add_calls,
            memory::add_calls,
            modules::add_calls,
            random::add_calls,
            stand_in::add_calls,
            streams::add_calls,
            tensor_maps::add_calls,
        ];
        let mut table = Self::default();
        for add_calls in topics {
            table.needs = Needs::Context;
            add_calls(&mut table);
        }
        table
    }

    /// What the current call returns.
    pub fn answer(&self, gpu: &mut Gpu, host: &mut Host, words: &[u64]) -> Result<u64> {
        let name = host.origin.name.clone();
        let Some((needs, answer)) = self.answers.get(&*name) else {
            let library = library_of(&name).map(|library| format!(" of {library}"));
            return Err(host.unsupported(&format!("`{name}`{}", library.unwrap_or_default())));
        };
        if !stand_in::OPEN_PAGES.contains(&&*name) {
            gpu.memory().close_pages(host.call.thread);
        }
        match gpu.prepare_for(host, *needs).and_then(|()| answer(gpu, host, words)) {
            Err(Failure::Returns(_)) if host.call.api == Api::Blas => {
                Ok(blas::EXECUTION_FAILED.into())
            }
            Err(Failure::Returns(code)) => Ok(gpu.remember_error(host, code).0.into()),
            Err(Failure::ReturnsStatus(status)) => Ok(status.into()),
            other => other,
        }
    }
}

impl Gpu {
    pub fn new(capability: Capability) -> Self {
        Self {
            queue: Queue::default(),
            capability,
            threads: HashMap::new(),
            limits: HashMap::new(),
            texts: HashMap::new(),
            blas: HashMap::new(),
            blas_descriptors: HashMap::new(),
            generators: HashMap::new(),
            refusals: refusals::Refusals::default(),
            driver_is_initialized: false,
            wanted_private_calls: false,
        }
    }

    pub fn memory(&mut self) -> &mut Memory {
        &mut self.queue.engine.memory
    }

    /// The thread that made the current call.
    fn thread(&mut self, host: &Host) -> &mut Thread {
        self.threads.entry(host.call.thread).or_default()
    }

    fn prepare_for(&mut self, host: &mut Host, needs: Needs) -> Result {
        if host.call.api == Api::Driver {
            Code::NOT_INITIALIZED.unless(needs < Needs::Driver || self.driver_is_initialized)?;
            let has_context = !self.thread(host).contexts.is_empty();
            Code::INVALID_CONTEXT.unless(needs < Needs::Context || has_context)?;
        } else if needs > Needs::Nothing {
            // The runtime needs no setting up: it does what a driver's user does by hand.
            self.driver_is_initialized = true;
            let contexts = &mut self.thread(host).contexts;
            contexts.extend(contexts.is_empty().then_some(PRIMARY_CONTEXT));
        }
        if needs < Needs::Context {
            return Ok(());
        }
        if self.queue.callbacks.runs_on(host.call.thread) {
            let message =
                format!("`{}` is called from a callback, and is refused", host.origin.name);
            let help = "a callback may not call CUDA: have it tell another thread to";
            host.fault(Verdict::InvalidLaunch, message, help);
            return Err(Code::NOT_PERMITTED.into());
        }
        self.queue.crash.map_or(Ok(()), |code| Err(code.into()))
    }

    fn remember_error(&mut self, host: &mut Host, code: Code) -> Code {
        // That work is not ready is an answer, and no error.
        if code == Code::NOT_READY {
            return code;
        }
        if host.call.api == Api::Runtime {
            self.thread(host).last_error = Some(code);
        }
        if !host.call.is_explained && self.queue.crash.is_none() {
            let message = format!("`{}` returns {}", host.origin.name, host.describe_error(code));
            let help = "check what each CUDA call returns, since a program goes on after an error";
            host.warn(message, help);
        }
        code
    }

    /// The address of a C string in the program, which stays valid.
    fn lasting_text(&mut self, host: &mut Host, text: &'static str) -> Result<u64> {
        if !self.texts.contains_key(text) {
            let address = host.program.map(text.len() + 1)?;
            host.program.write(address, text.as_bytes())?;
            self.texts.insert(text, address);
        }
        Ok(self.texts[text])
    }

    /// Logs the launches that were refused and never made good.
    pub fn report_refusals(&mut self, host: &mut Host) {
        self.refusals.report(host);
    }

    /// Logs what is suspect about a program that has run to its end.
    pub fn report_loose_ends(&mut self, host: &mut Host) {
        let engine = &mut self.queue.engine;
        engine.report_stalls(host);
        engine.memory.blame_first_reads(host, |_, _| true);
        if self.wanted_private_calls && engine.modules.modules.is_empty() {
            let message = "the program has NVIDIA's own CUDA runtime, which needs a real driver";
            let help = "build it under `exec` too, from a clean build: `episodes exec FILE.cu`, or \
                        `episodes exec -- make`";
            host.log().add(Diagnostic::fault(Verdict::Unsupported, message).with_help(help));
        }
        if !engine.printed.is_empty() {
            let message = "a kernel's `printf` never appears, because the program ends without \
                           waiting for the GPU";
            let help = "call `cudaDeviceSynchronize()` after the launch";
            host.log().add(Diagnostic::warning("host", message).with_help(help));
        }
        for allocation in engine.memory.allocations.values() {
            let Some(PartialCopy { bytes, by }) = &allocation.partly_fetched else { continue };
            let (name, len) = (engine.memory.name(allocation.buffer), allocation.len);
            let message = format!(
                "the copy may be too short: it takes {bytes} of the {len} bytes of `{name}`, and \
                 the host's array has room for all"
            );
            host.blame(by, Diagnostic::warning("host", message).with_help(COUNT_BYTES));
        }
    }
}
