//! What a file comes to, and how a failure is put into words.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use checker::Checked;
use diagnostic::Verdict;
use serde::{Deserialize, Serialize};
use simulator::limits::PRINTED_BYTES;
use terminal::printable;

/// As much of a kernel's own output as is worth reading.
const SHOWN_LINES: usize = 20;
const SHOWN_COLUMNS: usize = 200;

/// What a file comes to. No text in it holds anything of the student's that a terminal would obey.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Judgement {
    /// Why it is not sound at every size, if it is not: one sentence, then the details.
    pub failure: Option<String>,
    /// For each goal, a sentence for each thing that it misses; empty if it earns nothing at all.
    pub misses: Vec<Vec<String>>,
    /// The annotated source and any faults, for a terminal; empty if there was nothing to check.
    pub view: String,
    /// Its estimated time in words, if a goal is about that.
    pub speed: Option<String>,
    /// The check that `view` shows. It stays in the process that made it.
    #[serde(skip)]
    pub checked: Option<Arc<Checked>>,
}

impl Judgement {
    /// A file that could not be checked at all.
    pub fn refusal(why: &anyhow::Error) -> Self {
        Self { failure: Some(printable(&format!("{why:#}"))), ..Self::default() }
    }

    /// The first sentence of [`failure`](Self::failure).
    pub fn headline(&self) -> Option<&str> {
        self.failure.as_ref()?.lines().next()
    }

    /// How many goals are met, counting from the first.
    pub fn goals_met(&self) -> usize {
        self.misses.iter().take_while(|misses| misses.is_empty()).count()
    }

    /// The same, with the check that its view was made from.
    pub(super) fn showing(self, checked: Checked) -> Self {
        Self { checked: (!self.view.is_empty()).then(|| Arc::new(checked)), ..self }
    }

    /// What is wrong with one launch, or `None` if it is sound. It also shortens what was printed.
    pub(super) fn of_fault(checked: &mut Checked) -> Result<Option<Self>> {
        ensure!(
            !checked.printed_too_much,
            "the kernel printed more than {} KiB; take out its printf, or print from one thread",
            PRINTED_BYTES >> 10
        );
        // A starter's report would be a screenful about cells that were never written.
        if checked.verdict == Verdict::Wrong && is_idle(checked) {
            let why = anyhow!("at {}, the kernel stores nothing", checked.shape);
            return Ok(Some(Self::refusal(&why)));
        }
        checked.printed = abridged(&checked.printed);
        Ok((checked.verdict != Verdict::Ok).then(|| Self {
            failure: Some(format!("{}\n{}", in_a_sentence(checked), checked.describe_findings())),
            view: checked.to_string(),
            ..Self::default()
        }))
    }
}

fn is_idle(checked: &Checked) -> bool {
    let mut outcomes = checked.launches().map(|(_, outcome)| outcome);
    outcomes.all(|it| it.sites.is_empty() && it.faults.is_empty() && it.printed.is_empty())
}

fn in_a_sentence(checked: &Checked) -> String {
    let what = match checked.verdict {
        Verdict::CompileError => return "the file does not compile".into(),
        Verdict::Wrong => "gives a wrong result",
        Verdict::Race => "has a race",
        Verdict::Uninitialized => "uses a value that nothing wrote",
        Verdict::OutOfBounds => "reaches outside an array",
        Verdict::Misaligned => "makes a misaligned access",
        Verdict::BarrierDivergence => "has a barrier that some threads miss",
        Verdict::Timeout => "does not finish",
        _ => "cannot be simulated",
    };
    format!("at {}, the kernel {what}", checked.shape)
}

fn abridged(printed: &str) -> String {
    let mut lines: Vec<String> = printed
        .lines()
        .take(SHOWN_LINES)
        .map(|line| line.chars().take(SHOWN_COLUMNS).collect())
        .collect();
    if let more @ 1.. = printed.lines().count() - lines.len() {
        lines.push(format!("... and {more} more lines, which `episodes check` shows"));
    }
    lines.join("\n")
}
