//! What the runtime needs from outside: the assembler, the terminal and Ctrl-C.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;
use compiler::nvcc::{Nvcc, Resources};
use launch::Architecture;
use signal_hook::consts::{SIGINT, SIGTERM};
use simulator::Progress;

use super::options::Request;
use super::progress::Reporter;
use crate::host::Tools;
use crate::toolkit::Toolkit;

/// Not every endless loop can be proven so. A block is taken to be stuck after this many steps in
/// which it touches no new memory. That is 40 times what `episodes check` allows a block in all.
const STEPS_WITHOUT_ADVANCE: u64 = 1_000_000_000;
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/include", "/usr/lib"];

/// Ctrl-C, or a request to end. It stops the program, but the report is still printed.
pub(super) struct Interruption(Arc<AtomicBool>);

impl Interruption {
    pub fn watch() -> Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, flag.clone())?;
        }
        Ok(Self(flag))
    }

    pub fn happened(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(super) struct Toolbox {
    toolkit: Arc<Toolkit>,
    nvcc: Option<Nvcc>,
    /// The one that a build under the command has fetched, if there was none before.
    fetched_nvcc: OnceLock<Option<Nvcc>>,
    architecture: Architecture,
    steps_without_advance: u64,
    reporter: Mutex<Reporter>,
    pub interruption: Interruption,
}

impl Toolbox {
    pub fn new(
        request: &Request,
        toolkit: Arc<Toolkit>,
        nvcc: Option<Nvcc>,
        interruption: Interruption,
    ) -> Self {
        Self {
            toolkit,
            nvcc,
            fetched_nvcc: OnceLock::new(),
            architecture: request.architecture.clone(),
            steps_without_advance: if request.no_timeout {
                u64::MAX
            } else {
                STEPS_WITHOUT_ADVANCE
            },
            reporter: Mutex::new(Reporter::new()),
            interruption,
        }
    }

    fn nvcc(&self) -> Option<&Nvcc> {
        let fetched = || self.fetched_nvcc.get_or_init(|| Nvcc::installed().ok()?).as_ref();
        self.nvcc.as_ref().or_else(fetched)
    }
}

impl Tools for Toolbox {
    fn is_the_users(&self, file: &Path) -> bool {
        let Ok(file) = file.canonicalize() else { return false };
        let is_in = |nvcc: &Nvcc| {
            ["include", "targets", "bin"].iter().any(|it| file.starts_with(nvcc.toolkit().join(it)))
        };
        !self.toolkit.owns(&file)
            && !self.nvcc().is_some_and(is_in)
            && !SYSTEM_FOLDERS.iter().any(|folder| file.starts_with(folder))
    }

    fn resources(&self, ptx: &str, symbol: &str) -> Option<Resources> {
        // PTX for a newer card, or for one card only, can be assembled only for that card.
        let own = || ptx.split_once("\n.target ")?.1.split([',', '\n']).next()?.parse().ok();
        let assemble = |architecture: &_| self.nvcc()?.assemble(ptx, symbol, architecture).ok();
        assemble(&self.architecture).or_else(|| assemble(&own()?))
    }

    fn progress(
        &self,
        kernel: &str,
        launch: u64,
        progress: Progress,
        elapsed: Duration,
    ) -> ControlFlow<()> {
        if let Ok(mut reporter) = self.reporter.try_lock() {
            reporter.hear(kernel, launch, progress, elapsed);
        }
        let is_stuck = progress.steps_without_advance > self.steps_without_advance;
        if is_stuck || self.was_interrupted() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn host_computes(&self, call: &str) -> ControlFlow<()> {
        if let Ok(mut reporter) = self.reporter.try_lock() {
            reporter.hear_of_host(call);
        }
        if self.was_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn was_interrupted(&self) -> bool {
        self.interruption.happened()
    }
}
