//! The report on a program: each kernel once, the host's mistakes, and one verdict.

use std::fmt::{self, Display, Formatter};
use std::process::ExitStatus;

use checker::{ERASED_NOTE, KernelReport};
use diagnostic::{Diagnostic, Listing, Verdict, render};
use estimate::Estimate;
use launch::Architecture;
use serde::Serialize;
use simulator::Order;
use terminal::{BAD, BOLD, GOOD, paint, printable};

use crate::host::{Tools, short_name, text_of};
use crate::log::{KernelLog, Log};

const FORMAT_VERSION: u32 = 1;
/// The text shows this many of the host's findings, and of its warnings. The JSON has them all.
const MOST_SHOWN: usize = 8;
/// Sound PTX is listed only for a program with few kernels, and a kernel with few accesses.
const MOST_PTX_KERNELS: usize = 8;
const MOST_PTX_ACCESSES: usize = 24;
const LONGEST_NAME: usize = 100;
/// A shell gives this and the number of a signal as the status of a program that the signal ended.
const ENDED_BY_SIGNAL: i32 = 128;
const SIGPIPE: i32 = 13;

#[derive(Serialize)]
pub(super) struct Report {
    format_version: u32,
    verdict: Verdict,
    /// `None` if the program did not run, or was stopped.
    exit_status: Option<i32>,
    architecture: String,
    findings: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    kernels: Vec<Kernel>,
    #[serde(skip)]
    ending: String,
    #[serde(skip)]
    was_cut_short: bool,
}

#[derive(Serialize)]
struct Kernel {
    #[serde(flatten)]
    report: KernelReport,
    file: Option<String>,
    launches: u64,
    simulated_launches: u64,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: usize,
    estimate: Option<Estimate>,
    #[serde(skip)]
    is_listed: bool,
}

impl Kernel {
    fn of(mut log: KernelLog, tools: &dyn Tools, kernels: usize) -> Self {
        let file = log.source_file.as_deref();
        let source = file.and_then(|file| Some((short_name(file), text_of(file)?)));
        let listing = match &source {
            Some((name, text)) => Listing::cuda(name, text),
            None => Listing::ptx("PTX", &log.ptx),
        };
        let is_the_users = match file.filter(|_| source.is_some()) {
            Some(file) => tools.is_the_users(file),
            None => kernels <= MOST_PTX_KERNELS && log.outcome.sites.len() <= MOST_PTX_ACCESSES,
        };
        let is_erased = log.outcome.faults.is_empty() && !log.erased_faults.is_empty();
        if is_erased {
            log.outcome.faults = log.erased_faults;
            (log.outcome.order, log.estimate) = (Order::Forward, None);
        }
        let (name, order) = (simulator::demangle(&log.symbol), log.outcome.order);
        let mut report = KernelReport::new(listing, &name, &log.launch, log.outcome);
        // The user can do nothing about the style of a library's kernels, such as Thrust's.
        report.warnings.retain(|_| is_the_users);
        if let Some(first) = report.findings.first_mut().filter(|_| is_erased) {
            first.message += ERASED_NOTE;
        }
        if let Some(first) = report.findings.first_mut().filter(|_| order != Order::Forward) {
            first.message +=
                &format!("\nthe threads ran in another order: replay it with --order {order}");
        }
        Self {
            is_listed: is_the_users || report.verdict != Verdict::Ok,
            report,
            file: source.map(|(name, _)| name),
            launches: log.launches,
            simulated_launches: log.simulated,
            grid: log.launch.grid(),
            block: log.launch.block(),
            shared_bytes: log.launch.dynamic_shared_bytes(),
            estimate: log.estimate,
        }
    }

    fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        self.report.findings.iter().chain(&self.report.warnings).map(|diagnostic| Diagnostic {
            kernel: Some(self.report.kernel.clone()),
            file: self.file.clone(),
            ..diagnostic.clone()
        })
    }

    fn summary(&self) -> String {
        let name: String = printable(&self.report.kernel).chars().take(LONGEST_NAME).collect();
        let launches = counted(self.launches, "launch", "launches");
        let mut line = format!("{} `{name}`: {launches}", painted(self.report.verdict));
        if let repeats @ 1.. = self.launches - self.simulated_launches {
            line += &format!(", of which {repeats} only repeated another");
        }
        if self.report.verdict == Verdict::Interrupted && self.launches > 1 {
            line += "; only the last did not get to its end";
        }
        if let Some(estimate) = &self.estimate {
            line += &format!("\n   {estimate}");
        }
        line
    }
}

impl Report {
    pub fn new(architecture: &Architecture) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            verdict: Verdict::Ok,
            exit_status: None,
            architecture: architecture.to_string(),
            findings: Vec::new(),
            warnings: Vec::new(),
            kernels: Vec::new(),
            ending: "the program did not run".into(),
            was_cut_short: false,
        }
    }

    pub fn add(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            let is_warning = diagnostic.verdict() == Verdict::Ok;
            let list = if is_warning { &mut self.warnings } else { &mut self.findings };
            if !list.contains(&diagnostic) {
                list.push(diagnostic);
            }
        }
    }

    /// `why_no_call` is the advice for a command that never called CUDA.
    pub fn add_run(
        &mut self,
        status: ExitStatus,
        mut log: Log,
        tools: &dyn Tools,
        why_no_call: &str,
    ) {
        self.add(std::mem::take(&mut log.diagnostics));
        self.add(log.unanswered.drain(..).filter(|_| status.success()));
        let count = log.kernels.len();
        for kernel in log.kernels.drain(..) {
            let was_cut_short = log.interrupted_kernels.contains(&kernel.symbol);
            let mut kernel = Kernel::of(kernel, tools, count);
            if was_cut_short && kernel.report.verdict == Verdict::Ok {
                kernel.report.verdict = Verdict::Interrupted;
            }
            self.add(kernel.diagnostics());
            self.kernels.push(kernel);
        }
        if self.kernels.is_empty() && self.findings.is_empty() && !tools.was_interrupted() {
            let warning = Diagnostic::warning("no-kernel", "no kernel ran, so none was checked");
            self.add([if log.was_called { warning } else { warning.with_help(why_no_call) }]);
        }
        self.add(notes_on(&log, status));

        let code = status.code().or(signal_of(status).map(|signal| ENDED_BY_SIGNAL + signal));
        let pipe_was_closed = code == Some(ENDED_BY_SIGNAL + SIGPIPE);
        self.was_cut_short = tools.was_interrupted() || pipe_was_closed;
        (self.exit_status, self.ending) = match status.code() {
            _ if tools.was_interrupted() => (None, "the rest was not checked".into()),
            _ if log.stopped => (None, "the program was stopped".into()),
            _ if pipe_was_closed => {
                (code, "its output was closed, so the rest was not checked".into())
            }
            Some(0) => (code, "the program succeeded".into()),
            Some(failure) => (code, format!("the program failed with exit status {failure}")),
            None => (code, format!("the program crashed with {status}")),
        };
    }

    pub fn conclude(mut self) -> Self {
        self.findings.sort_by_key(|finding| finding.verdict().depth());
        self.verdict = match self.findings.first() {
            Some(finding) => finding.verdict(),
            None if self.was_cut_short => Verdict::Interrupted,
            None if self.exit_status == Some(0) => Verdict::Ok,
            None => Verdict::Wrong,
        };
        // After another fault, the host's use of unwritten memory is most likely only its result.
        if self.verdict != Verdict::Uninitialized {
            self.findings
                .retain(|it| it.kernel.is_some() || it.verdict() != Verdict::Uninitialized);
        }
        self
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }
}

/// What a reader must know so as not to misread the program's own output.
fn notes_on(log: &Log, status: ExitStatus) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    if log.read_event_times {
        let message =
            "the times from CUDA's events are estimates for an H100, and were not measured";
        let help = "they are too short, since no estimate could be made for some launches";
        let help = log.has_untimed_launches.then(|| help.into());
        notes.push(Diagnostic { help, ..Diagnostic::warning("times", message) });
    }
    if log.used_blas {
        let message =
            "cuBLAS's results were computed on the host, so it has no time to compare with";
        let help = log.read_event_times.then(|| "that is why events around it give `nan`".into());
        notes.push(Diagnostic { help, ..Diagnostic::warning("cublas", message) });
    }
    if log.used_random_numbers {
        let message = "cuRAND's arrays were filled with other random numbers than a GPU draws";
        notes.push(Diagnostic::warning("curand", message));
    }
    if let Some(order) = log.order_taken.filter(|_| !status.success()) {
        let message =
            format!("a result depends on the order of threads, and this run took --order {order}");
        let help = "if the program succeeds with --order forward, it relies on an order that no \
                    GPU promises";
        notes.push(Diagnostic::warning("order", message).with_help(help));
    }
    notes
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for kernel in self.kernels.iter().filter(|kernel| kernel.is_listed) {
            writeln!(f, "{}\n", kernel.report.to_string().trim_end())?;
        }
        for (list, what) in [(&self.warnings, "warnings"), (&self.findings, "errors")] {
            let of_the_host: Vec<_> = list.iter().filter(|it| it.kernel.is_none()).collect();
            of_the_host
                .iter()
                .take(MOST_SHOWN)
                .try_for_each(|it| writeln!(f, "{}\n", shown(it)))?;
            if let more @ 1.. = of_the_host.len().saturating_sub(MOST_SHOWN) {
                writeln!(f, "and {more} more {what}, which --report lists\n")?;
            }
        }
        if !self.kernels.is_empty() {
            self.kernels.iter().try_for_each(|kernel| writeln!(f, "{}", kernel.summary()))?;
            let note = "the kernels ran on the simulator, so any times that the program printed \
                        were not measured on a GPU";
            writeln!(f, "\n{} {note}", paint(BOLD, "note:"))?;
        }
        let faults = match self.findings.len() {
            0 => "no fault was found".into(),
            count => counted(count as u64, "finding", "findings"),
        };
        write!(f, "{}: {}; {faults}", painted(self.verdict), self.ending)
    }
}

/// With the line from its own file.
fn shown(diagnostic: &Diagnostic) -> String {
    let file = diagnostic.file.as_deref();
    let listing = file.and_then(|file| Some(Listing::cuda(file, &text_of(file.as_ref())?)));
    render(std::slice::from_ref(diagnostic), listing.as_ref()).unwrap_or_default()
}

fn painted(verdict: Verdict) -> String {
    paint(if verdict == Verdict::Ok { GOOD } else { BAD }, verdict)
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

#[cfg(unix)]
fn signal_of(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}
