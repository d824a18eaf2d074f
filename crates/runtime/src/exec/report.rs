//! The report on a program: each kernel once, the host's mistakes, and one verdict.

use std::fmt::{self, Display, Formatter};
use std::process::ExitStatus;

use crate::{KernelLog, Log, Shape};
use checker::KernelReport;
use compiler::Architecture;
use compiler::nvcc::{Nvcc, Said};
use diagnostic::{Listing, Verdict};
use estimate::Estimate;
use serde::Serialize;
use terminal::{BAD, BOLD, GOOD, paint, printable};

use super::finding::Finding;
use super::lines::{short_name, text_of};

/// The text shows this many of the host's findings, and of its warnings. The JSON has them all.
const MOST_SHOWN: usize = 8;
/// Sound PTX is listed only for a program with few kernels, and a kernel with few accesses.
const MOST_PTX_KERNELS: usize = 8;
const MOST_PTX_ACCESSES: usize = 24;

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    verdict: Verdict,
    /// `None` if the program did not run, or was stopped. A signal counts as 128 and its number.
    exit_status: Option<i32>,
    architecture: String,
    findings: Vec<Finding>,
    warnings: Vec<Finding>,
    kernels: Vec<Kernel>,
    #[serde(skip)]
    ending: String,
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
    fn of(log: KernelLog, nvcc: Option<&Nvcc>, kernels: usize) -> Self {
        let Shape { grid, block, shared_bytes } = log.shape;
        let source =
            log.source_file.as_deref().and_then(|file| Some((short_name(file), text_of(file)?)));
        let listing = match &source {
            Some((name, text)) => Listing::cuda(name, text),
            None => Listing::ptx("PTX", &log.ptx),
        };
        let is_the_users = match (&log.source_file, &source) {
            (Some(file), Some(_)) => !nvcc.is_some_and(|nvcc| nvcc.owns(file)),
            _ => kernels <= MOST_PTX_KERNELS && log.outcome.sites.len() <= MOST_PTX_ACCESSES,
        };
        let name = simulator::demangle(&log.symbol);
        let mut report = KernelReport::new(
            listing,
            &name,
            &simulator::Launch::new(grid, block).shared_bytes(shared_bytes),
            log.outcome,
        );
        // The user can do nothing about the style of a library's kernels, such as Thrust's.
        report.warnings.retain(|_| is_the_users);
        Self {
            is_listed: is_the_users || report.verdict != Verdict::Ok,
            report,
            file: source.map(|(name, _)| name),
            launches: log.launches,
            simulated_launches: log.simulated,
            grid,
            block,
            shared_bytes,
            estimate: log.estimate,
        }
    }

    fn findings_and_warnings(&self) -> impl Iterator<Item = Finding> {
        let faults = self.report.findings.iter().map(|it| Finding {
            line: it.line,
            other_line: it.other_line,
            ..Finding::new(it.verdict(), it.message.clone(), it.help.as_deref())
        });
        let warnings = self.report.warnings.iter();
        let warnings = warnings.map(|it| Finding {
            line: it.line,
            ..Finding::warning(it.kind.to_string().leak(), it.message.clone(), it.help.as_deref())
        });
        faults.chain(warnings).map(|it| Finding {
            kernel: Some(self.report.kernel.clone()),
            file: self.file.clone(),
            ..it
        })
    }

    fn summary(&self) -> String {
        let name: String = printable(&self.report.kernel).chars().take(100).collect();
        let mut line = format!(
            "{} `{name}`: {}",
            painted(self.report.verdict),
            counted(self.launches, "launch", "launches")
        );
        if self.simulated_launches < self.launches {
            line += &format!(
                ", of which {} only repeated another",
                self.launches - self.simulated_launches
            );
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
            format_version: 1,
            verdict: Verdict::Ok,
            exit_status: None,
            architecture: architecture.to_string(),
            findings: Vec::new(),
            warnings: Vec::new(),
            kernels: Vec::new(),
            ending: "the program did not run".into(),
        }
    }

    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            let list = if finding.verdict() == Verdict::Ok {
                &mut self.warnings
            } else {
                &mut self.findings
            };
            if !list.contains(&finding) {
                list.push(finding);
            }
        }
    }

    pub fn add_compilers_messages(&mut self, said: Said) {
        self.add(said.errors.into_iter().map(Finding::of_compilers_error));
        self.add(said.warnings.into_iter().map(Finding::of_compilers_warning));
    }

    pub fn add_run(
        &mut self,
        status: ExitStatus,
        log: Log,
        nvcc: Option<&Nvcc>,
        was_interrupted: bool,
    ) {
        if was_interrupted {
            self.add([Finding::new(
                Verdict::Timeout,
                "the run was interrupted, so the rest was not checked".into(),
                None,
            )]);
        }
        self.add(log.mistakes.into_iter().map(Finding::of_mistake));
        let kernels = log.kernels.len();
        for kernel in log.kernels.into_iter().map(|kernel| Kernel::of(kernel, nvcc, kernels)) {
            self.add(kernel.findings_and_warnings());
            self.kernels.push(kernel);
        }
        if self.kernels.is_empty() && self.findings.is_empty() {
            let help = "`exec` can stand in only for a driver that the program loads as libcuda.so";
            let message = "the program ran no kernel, so none was checked".into();
            self.add([Finding::warning("no-kernel", message, (!log.was_called).then_some(help))]);
        }
        if log.read_event_times {
            let left_out = "they are too short, since no estimate could be made for some launches";
            let message =
                "the times from CUDA's events are estimates for an H100, and were not measured";
            self.add([Finding::warning(
                "times",
                message.into(),
                log.has_untimed_launches.then_some(left_out),
            )]);
        }
        (self.exit_status, self.ending) = match status.code() {
            _ if log.stopped || was_interrupted => (None, "the program was stopped".into()),
            Some(0) => (Some(0), "the program succeeded".into()),
            Some(code) => (Some(code), format!("the program failed with exit status {code}")),
            None => (
                signal_of(status).map(|signal| 128 + signal),
                format!("the program crashed with {status}"),
            ),
        };
    }

    pub fn conclude(mut self) -> Self {
        self.findings.sort_by_key(|finding| finding.verdict().depth());
        let otherwise = if self.exit_status == Some(0) { Verdict::Ok } else { Verdict::Wrong };
        self.verdict = self.findings.first().map_or(otherwise, Finding::verdict);
        // After another fault, a copy of unwritten memory is most likely only its result.
        if self.verdict != Verdict::Uninitialized {
            self.findings
                .retain(|it| it.kernel.is_some() || it.verdict() != Verdict::Uninitialized);
        }
        self
    }

    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Ok
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for kernel in self.kernels.iter().filter(|kernel| kernel.is_listed) {
            writeln!(f, "{}\n", kernel.report.to_string().trim_end())?;
        }
        for (list, what) in [(&self.warnings, "warnings"), (&self.findings, "errors")] {
            let of_the_host: Vec<_> =
                list.iter().filter(|finding| finding.kernel.is_none()).collect();
            of_the_host
                .iter()
                .take(MOST_SHOWN)
                .try_for_each(|finding| writeln!(f, "{finding}\n"))?;
            if of_the_host.len() > MOST_SHOWN {
                writeln!(
                    f,
                    "and {} more {what}, which --report lists\n",
                    of_the_host.len() - MOST_SHOWN
                )?;
            }
        }
        if !self.kernels.is_empty() {
            self.kernels.iter().try_for_each(|kernel| writeln!(f, "{}", kernel.summary()))?;
            let note = "the kernels ran on the simulator, so any times that the program printed were not measured on a GPU";
            writeln!(f, "\n{} {note}", paint(BOLD, "note:"))?;
        }
        let faults = match self.findings.len() {
            0 => "no fault was found".into(),
            count => counted(count as u64, "finding", "findings"),
        };
        write!(f, "{}: {}; {faults}", painted(self.verdict), self.ending)
    }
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
