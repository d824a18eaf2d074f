//! Compares how a program ended in two trials.
//!
//! A correct program may print a sum whose last digits differ, or a list in another order. It may
//! not fail, print other words, or count other things.

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use diagnostic::{Diagnostic, Verdict};
use signal_hook::consts::{SIGALRM, SIGXFSZ};

use crate::errors::{Failure, Result};
use crate::log::Log;

/// A line with one of these words is about speed.
const ABOUT_TIME: &str = "s ms us ns µs sec secs seconds milliseconds microseconds time elapsed \
    took gb gbps gflops tflops speedup bandwidth throughput";
/// A line with a word that starts so tells how the program's own test went.
const ABOUT_A_TEST: [&str; 6] = ["bad", "err", "fail", "incorrect", "mismatch", "wrong"];
/// Whole numbers that are this close may be one sum of floats, rounded in two ways.
const ROUNDING: f64 = 1e-4;
const HAS_A_FAULT: &str = "the program has a fault";

#[derive(Clone, Default)]
pub(super) struct Ending {
    status: ExitStatus,
    has_faults: bool,
    host_fault: Option<Diagnostic>,
    /// Whether what it prints may rightly depend on when a callback ran.
    pub may_print_its_timing: bool,
    lines: Vec<String>,
    /// [`checksum_in_any_order`](crate::memory::Memory::checksum_in_any_order), after the launch.
    cells: u64,
}

#[derive(Debug, PartialEq)]
pub(super) enum Difference {
    HostFault(Diagnostic),
    Matters(String),
    MayBeMeant(String),
}

impl Difference {
    pub fn words(&self) -> &str {
        match self {
            Self::HostFault(_) => HAS_A_FAULT,
            Self::Matters(what) | Self::MayBeMeant(what) => what,
        }
    }
}

impl Ending {
    /// It fails for a trial that was ended for being too long, or for printing too much.
    pub fn new(wait_status: i32, output: &[u8], cells: u64) -> Result<Self> {
        let status = ExitStatus::from_raw(wait_status);
        if status.signal().is_some_and(|signal| [SIGALRM, SIGXFSZ].contains(&signal)) {
            return Err(Failure::Stop);
        }
        let lines = String::from_utf8_lossy(output).lines().map(Into::into).collect();
        Ok(Self { status, lines, cells, ..Self::default() })
    }

    pub fn take_faults(&mut self, log: &Log) {
        let is_sure =
            |it: &&Diagnostic| ![Verdict::Ok, Verdict::Unsupported].contains(&it.verdict());
        self.host_fault = log.diagnostics.iter().find(is_sure).cloned();
        self.has_faults = log.has_faults();
    }

    /// Callbacks come later in a trial than in the real run. A race is no doing of the seal's.
    pub fn race_with_late_callbacks(&self) -> Option<Difference> {
        self.host_fault
            .clone()
            .filter(|it| it.verdict() == Verdict::Race)
            .map(Difference::HostFault)
    }

    pub fn has_succeeded(&self) -> bool {
        self.status.success() && !self.has_faults
    }

    /// Compares two ways, each of which was run twice. A line that differs between two runs that go
    /// the same way shows a time, or is random. So no line with the same words counts.
    pub fn compare_steady_parts(usual: [&Self; 2], other: [&Self; 2]) -> Option<Difference> {
        let mut unsteady = HashSet::new();
        for pair in [usual, other] {
            let [one, again] = pair.map(|it| it.lines.iter().collect::<HashSet<_>>());
            unsteady.extend(one.symmetric_difference(&again).map(|line| words(&[line])));
        }
        let [usual, other] = [usual, other].map(|[one, again]| {
            let mut steady = one.clone();
            steady.lines.retain(|line| !unsteady.contains(&words(&[line])));
            steady.status =
                if one.status == again.status { one.status } else { Default::default() };
            steady
        });
        usual.compare(&other)
    }

    /// How another ending differs from this one, which is a success.
    pub fn compare(&self, other: &Self) -> Option<Difference> {
        if other.has_faults {
            let of_the_host = other.host_fault.clone().map(Difference::HostFault);
            return of_the_host.or(Some(Difference::Matters(HAS_A_FAULT.into())));
        }
        if !other.status.success() {
            return Some(Difference::Matters(format!("the program fails with {}", other.status)));
        }
        let [ours, theirs] = [self, other].map(Self::results);
        if are_alike(&ours, &theirs) || self.may_print_its_timing != other.may_print_its_timing {
            return None;
        }
        let line = |lines: &[&str], index: usize| match lines.get(index) {
            Some(line) => format!("`{}`", diagnostic::shown(line.trim())),
            None => "nothing".into(),
        };
        let first = (0..).find(|&it| ours.get(it) != theirs.get(it))?;
        let what =
            format!("the program prints {} for {}", line(&theirs, first), line(&ours, first));

        // If the cells only changed places, the program may be showing the first few of them.
        let [our_test, their_test] = [&ours, &theirs].map(|lines| lines_about_a_test(lines));
        let matters = self.cells != other.cells
            || words(&ours) != words(&theirs)
            || !are_alike(&our_test, &their_test);
        Some(if matters { Difference::Matters(what) } else { Difference::MayBeMeant(what) })
    }

    fn results(&self) -> Vec<&str> {
        let is_about_time = |word: &String| ABOUT_TIME.split(' ').any(|known| known == word);
        let lines = self.lines.iter().map(String::as_str);
        lines.filter(|line| !words(&[line]).iter().any(is_about_time)).collect()
    }
}

fn lines_about_a_test<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let tells = |word: &String| ABOUT_A_TEST.iter().any(|start| word.starts_with(start));
    lines.iter().copied().filter(|line| words(&[line]).iter().any(tells)).collect()
}

/// Whether they have the same words and the same whole numbers, in any order.
fn are_alike(these: &[&str], those: &[&str]) -> bool {
    let [ours, theirs] = [these, those].map(whole_numbers);
    let is_close = |(a, b): (&i64, &i64)| a.abs_diff(*b) as f64 <= ROUNDING * (*a as f64).abs();
    // A sum may be printed as `0` in one run and as `1e-7` in the other.
    let can_be_paired = ours.len() == theirs.len();
    words(these) == words(those) && (!can_be_paired || ours.iter().zip(&theirs).all(is_close))
}

/// In lower case, and sorted. The `e` of an exponent is no word, but bytes that are no text are.
fn words(lines: &[&str]) -> Vec<String> {
    let is_apart = |it: char| !it.is_alphabetic() && it != char::REPLACEMENT_CHARACTER;
    let parts = lines.iter().flat_map(|line| line.split(is_apart));
    let mut words: Vec<_> =
        parts.map(str::to_lowercase).filter(|it| !["", "e"].contains(&&**it)).collect();
    words.sort();
    words
}

/// Those that are printed without a point, sorted.
fn whole_numbers(lines: &[&str]) -> Vec<i64> {
    let is_apart = |it: char| !it.is_alphanumeric() && !"+-.".contains(it);
    let parts = lines.iter().flat_map(|line| line.split(is_apart));
    let mut numbers: Vec<_> =
        parts.filter_map(|it| it.trim_end_matches('.').parse().ok()).collect();
    numbers.sort();
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the difference matters, if there is one.
    fn matters(forward: &str, other: &str, cells_only_moved: bool) -> Option<bool> {
        let ending = |text: &str, cells| Ending::new(0, text.as_bytes(), cells).unwrap();
        let difference = ending(forward, 1).compare(&ending(other, cells_only_moved.into()));
        difference.map(|it| matches!(it, Difference::Matters(_)))
    }

    #[test]
    fn only_what_a_correct_program_cannot_print_matters() {
        assert_eq!(matters("sum 1.000001\n12 ms", "sum 0.999998\n15 ms", false), None);
        assert_eq!(matters("sum 5237760, off by 0", "sum 5237764, off by 1e-06", false), None);
        assert_eq!(matters("kept 0 2 4", "kept 4 0 2", true), None);
        assert_eq!(matters("first three: 0 2 4", "first three: 96 98 0", true), Some(false));
        assert_eq!(matters("PASSED", "FAILED", true), Some(true));
        assert_eq!(matters("errors: 0", "errors: 2047", true), Some(true));
        assert_eq!(
            matters("last cell 59997, mean 3.0", "last cell 1533, mean 0.1", false),
            Some(true)
        );
    }
}
