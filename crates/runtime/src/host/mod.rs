//! The program that is being served: the way to it, the call that it makes, and the line to blame.

mod binary;
mod connection;
mod process;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use compiler::nvcc::Resources;
use diagnostic::{Diagnostic, Verdict};
use simulator::Progress;

pub(crate) use binary::Variable;
pub(crate) use connection::{
    Connection, Frame, HostFunction, Message, PAGE_BYTES, Protection, pages_of, words,
};
pub(crate) use process::{Process, short_name, text_of};

use crate::errors::{Code, Failure, Result};
use crate::log::Log;

/// The things that need other programs, or a terminal.
pub(crate) trait Tools: Send + Sync {
    /// Whether the user wrote this file, and not NVIDIA or the system.
    fn is_the_users(&self, file: &Path) -> bool;

    /// What the assembler makes of a kernel, if there is an assembler.
    fn resources(&self, ptx: &str, symbol: &str) -> Option<Resources>;

    /// Hears often how far the program's `launch`-th launch has come, and may stop the program.
    fn progress(
        &self,
        kernel: &str,
        launch: u64,
        progress: Progress,
        elapsed: Duration,
    ) -> ControlFlow<()>;

    /// The same for a call of cuBLAS, which is about to be computed.
    fn host_computes(&self, call: &str) -> ControlFlow<()>;

    /// Whether the user has asked to stop.
    fn was_interrupted(&self) -> bool;
}

/// Whose function a call is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Api {
    Runtime,
    Driver,
    Blas,
    /// The stand-in's own calls, and those of a library that is not simulated.
    #[default]
    Other,
}

/// The call that is being answered.
#[derive(Debug, Clone, Default)]
pub(crate) struct Call {
    pub api: Api,
    pub thread: u64,
    /// Whether stream 0 is the thread's own, as `--default-stream per-thread` asks.
    pub has_stream_per_thread: bool,
    /// Whether the log already says why it fails.
    pub is_explained: bool,
}

/// The call that asked for some work. The work may run, or be found at fault, much later.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// The function, without an ending such as `_v2`; or, for a launch, the kernel.
    pub name: Rc<str>,
    frames: Rc<[Frame]>,
}

/// A line of the host's code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Site {
    pub file: PathBuf,
    pub line: u32,
}

pub(crate) struct Host {
    pub program: Connection,
    pub process: Process,
    pub tools: Arc<dyn Tools>,
    pub log: Arc<Mutex<Log>>,
    /// The release of the runtime that the program was built with, if it was built from source.
    pub runtime_version: Option<u32>,
    pub call: Call,
    /// What is to blame for a fault that is found now: the call, or the work that is running.
    pub origin: Origin,
}

impl Host {
    pub fn new(program: Connection, tools: Arc<dyn Tools>, log: Arc<Mutex<Log>>) -> Self {
        let (process, runtime_version, call, origin) = Default::default();
        Self { program, process, tools, log, runtime_version, call, origin }
    }

    pub fn next_call(&mut self) -> Result<Message> {
        let message: Message = self.program.receive()?;
        let whole_name = message.function();
        let per_thread = whole_name.strip_suffix("_ptsz").or(whole_name.strip_suffix("_ptds"));
        // `cuMemAlloc_v2` is the second version of `cuMemAlloc`.
        let mut name = per_thread.unwrap_or(whole_name);
        for version in ["_v2", "_v3", "_v4"] {
            name = name.strip_suffix(version).unwrap_or(name);
        }
        let has_stream_per_thread = per_thread.is_some();
        let (api, thread) = (Api::of(name), message.thread);
        self.call = Call { api, thread, has_stream_per_thread, is_explained: false };
        self.origin = Origin { name: name.into(), frames: message.frames().into() };
        if std::mem::replace(&mut self.process.id, message.process) != message.process {
            self.process.look_at_loaded_files();
        }
        Ok(message)
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The innermost line of the user's that led to a call.
    pub fn site_of(&mut self, origin: &Origin) -> Option<Site> {
        self.process.site(&origin.frames, &*self.tools)
    }

    /// As in "`add` on line 12".
    pub fn describe(&mut self, origin: &Origin) -> String {
        let line = self.site_of(origin).map(|site| format!(" on line {}", site.line));
        format!("`{}`{}", origin.name, line.unwrap_or_default())
    }

    /// An error as the program would print it.
    pub fn describe_error(&self, code: Code) -> String {
        let names = code.names();
        let name = if self.call.api == Api::Driver { names.driver } else { names.runtime };
        format!("{} ({})", name.unwrap_or_default(), names.meaning)
    }

    /// The variable on the stack, or the global one, that holds this address.
    pub fn variable_at(&mut self, address: u64) -> Option<Variable> {
        self.process.variable_at(address, &self.origin.frames, &mut |at| self.program.read(at).ok())
    }

    /// Logs a diagnostic at the line of some call.
    pub fn blame(&mut self, origin: &Origin, diagnostic: Diagnostic) {
        let diagnostic = self.at_line_of(origin, diagnostic);
        self.log().add(diagnostic);
    }

    /// Logs that a check could not be made at the current call.
    pub fn cannot_check(&mut self, refusal: Diagnostic) {
        let refusal = self.at_line_of(&self.origin.clone(), refusal);
        let unanswered = &mut self.log().unanswered;
        unanswered.extend((!unanswered.contains(&refusal)).then_some(refusal));
    }

    pub fn at_line_of(&mut self, origin: &Origin, diagnostic: Diagnostic) -> Diagnostic {
        let site = self.site_of(origin);
        let file = site.as_ref().map(|site| short_name(&site.file));
        Diagnostic { file, ..diagnostic.at(site.map(|site| site.line)) }
    }

    pub fn fault(&mut self, verdict: Verdict, message: String, help: &str) {
        self.explain(Diagnostic::fault(verdict, message).with_help(help));
    }

    /// For what looks wrong, though a correct program may do it.
    pub fn warn(&mut self, message: String, help: &str) {
        self.explain(Diagnostic::warning("host", message).with_help(help));
    }

    fn explain(&mut self, diagnostic: Diagnostic) {
        self.blame(&self.origin.clone(), diagnostic);
        self.call.is_explained = true;
    }

    /// Logs a misuse of memory, for which CUDA returns "invalid value" and does nothing.
    pub fn refuse(&mut self, what_it_does: &str, help: &str) -> Failure {
        self.fault(Verdict::OutOfBounds, format!("`{}` {what_it_does}", self.origin.name), help);
        Code::INVALID_VALUE.into()
    }

    /// Stops the program. Going on without what it needs would only give findings that mislead.
    pub fn unsupported(&mut self, what: &str) -> Failure {
        let message = format!("{what} is not simulated, so the program was stopped here");
        let help = "take it out to check the rest, or run it on a GPU";
        self.fault(Verdict::Unsupported, message, help);
        Failure::Stop
    }
}

impl Origin {
    /// The instructions that led to it, the innermost first.
    pub fn callers(&self) -> impl Iterator<Item = u64> {
        self.frames.iter().map(|frame| frame.instruction)
    }

    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), frames: self.frames.clone() }
    }
}

impl Api {
    fn of(function: &str) -> Self {
        let prefix = function.trim_start_matches('_').split(char::is_uppercase).next();
        match prefix {
            Some("cuda") => Self::Runtime,
            Some("cu") => Self::Driver,
            Some("cublas") => Self::Blas,
            _ => Self::Other,
        }
    }
}
