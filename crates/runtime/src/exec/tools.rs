//! What the runtime needs from outside: line numbers, the assembler and the terminal.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use crate::{CallSite, Resources, Tools};
use compiler::Architecture;
use compiler::nvcc::Nvcc;
use simulator::Progress;

use super::Options;
use super::lines::LineFinder;
use super::progress::Reporter;
use super::session::Interruption;

/// Not every endless loop can be proven so. A block is taken to be stuck after this many steps in
/// which it touches no new memory. That is 40 times what `episodes check` allows a block in all.
const STEPS_WITHOUT_ADVANCE: u64 = 1_000_000_000;

pub struct Toolbox {
    nvcc: Option<Nvcc>,
    architecture: Architecture,
    steps_without_advance: u64,
    lines: Option<Mutex<LineFinder>>,
    reporter: Mutex<Reporter>,
    pub interruption: Interruption,
}

impl Toolbox {
    /// Only a program that was built here has line numbers.
    pub fn new(
        nvcc: Option<Nvcc>,
        options: &Options,
        built: Option<&Path>,
        interruption: Interruption,
    ) -> Self {
        let lines = built.and_then(LineFinder::of).map(Mutex::new);
        Self {
            nvcc,
            architecture: options.arch.clone(),
            steps_without_advance: if options.no_timeout {
                u64::MAX
            } else {
                STEPS_WITHOUT_ADVANCE
            },
            lines,
            reporter: Mutex::new(Reporter::new()),
            interruption,
        }
    }
}

impl Tools for Toolbox {
    fn call_site(&self, return_addresses: &[u64]) -> Option<CallSite> {
        self.lines.as_ref()?.lock().ok()?.call_site(return_addresses, self.nvcc.as_ref()?)
    }

    fn resources(&self, ptx: &str, symbol: &str) -> Option<Resources> {
        let (registers, local_bytes) =
            self.nvcc.as_ref()?.assemble(ptx, symbol, &self.architecture).ok()?;
        Some(Resources { registers, local_bytes })
    }

    fn progress(
        &self,
        symbol: &str,
        launch: u64,
        progress: Progress,
        elapsed: Duration,
    ) -> ControlFlow<()> {
        if let Ok(mut reporter) = self.reporter.try_lock() {
            reporter.hear(symbol, launch, progress, elapsed);
        }
        if self.interruption.happened()
            || progress.steps_without_advance > self.steps_without_advance
        {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
