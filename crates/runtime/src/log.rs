//! What a program did, and what was wrong with it.

use std::path::PathBuf;
use std::sync::Arc;

use diagnostic::{Diagnostic, Verdict};
use estimate::Estimate;
use simulator::{Fault, Launch, Order, Outcome};

/// No reader wants more, and a loop over many sizes could make thousands.
const MOST_OF_A_KIND: usize = 64;

/// Everything that was seen while a program ran.
#[derive(Debug, Default)]
pub(crate) struct Log {
    /// Each kernel that ran, in the order of its first launch.
    pub kernels: Vec<KernelLog>,
    /// The host's faults and warnings, each once, in the order met.
    pub diagnostics: Vec<Diagnostic>,
    /// The checks that could not be made. They matter only if the program succeeds.
    pub unanswered: Vec<Diagnostic>,
    /// Whether any process called CUDA at all.
    pub was_called: bool,
    /// Whether the program asked for the time between two events.
    pub read_event_times: bool,
    /// Whether those times leave out a launch for which no estimate could be made.
    pub has_untimed_launches: bool,
    pub used_blas: bool,
    pub used_random_numbers: bool,
    /// The order that launches took in place of the usual one, though the user chose none.
    pub order_taken: Option<Order>,
    /// Whether the program was stopped before its end.
    pub stopped: bool,
    /// The symbols of the kernels that Ctrl-C cut short.
    pub interrupted_kernels: Vec<String>,
}

/// All the launches of one kernel.
#[derive(Debug)]
pub(crate) struct KernelLog {
    /// Its name in the PTX.
    pub symbol: String,
    /// The PTX of its module.
    pub ptx: Arc<str>,
    /// The file that it was written in, if the PTX says.
    pub source_file: Option<PathBuf>,
    pub launches: u64,
    /// How many of those were simulated. The others repeated an earlier launch exactly.
    pub simulated: u64,
    /// The launch that stands for all: the first with a fault, or else the largest.
    pub launch: Launch,
    /// What that launch did, with the faults of all the others added.
    pub outcome: Outcome,
    /// The estimate of that launch's time on an H100.
    pub estimate: Option<Estimate>,
    /// What a build with no optimiser showed. It is reported if there is no other fault.
    pub erased_faults: Vec<Fault>,
}

impl Log {
    /// Adds a diagnostic, unless the same line has earned it before.
    pub fn add(&mut self, new: Diagnostic) {
        let repeats = |old: &Diagnostic| match new.line {
            Some(_) => (old.line, &old.file, &old.help) == (new.line, &new.file, &new.help),
            None => old.message == new.message,
        };
        let of_its_kind = || self.diagnostics.iter().filter(|old| old.kind == new.kind);
        if of_its_kind().count() < MOST_OF_A_KIND && !of_its_kind().any(repeats) {
            self.diagnostics.push(new);
        }
    }

    pub fn has_faults(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.verdict() != Verdict::Ok)
            || self.kernels.iter().any(|kernel| !kernel.outcome.faults.is_empty())
    }

    pub fn kernel(&mut self, symbol: &str, ptx: &Arc<str>) -> Option<&mut KernelLog> {
        let same_ptx = |other: &Arc<str>| Arc::ptr_eq(ptx, other) || ptx == other;
        self.kernels.iter_mut().find(|kernel| kernel.symbol == symbol && same_ptx(&kernel.ptx))
    }
}

impl KernelLog {
    /// Whether a launch with this outcome would stand for the kernel better than the present one.
    pub fn prefers(&self, outcome: &Outcome) -> bool {
        let is_larger = outcome.steps > self.outcome.steps;
        self.outcome.faults.is_empty() && (is_larger || !outcome.faults.is_empty())
    }

    /// Takes in what another launch of the kernel found.
    pub fn absorb(&mut self, other: &Outcome) {
        add_new(&mut self.outcome.faults, &other.faults);
        add_new(&mut self.outcome.early_exits, &other.early_exits);
        self.outcome.lines_never_run.retain(|line| other.lines_never_run.contains(line));
    }
}

fn add_new(known: &mut Vec<Fault>, faults: &[Fault]) {
    let identity = |fault: &Fault| {
        (fault.problem.clone(), fault.by.location, fault.other.map(|other| other.location))
    };
    for fault in faults {
        if known.iter().all(|known| identity(known) != identity(fault)) {
            known.push(fault.clone());
        }
    }
}
