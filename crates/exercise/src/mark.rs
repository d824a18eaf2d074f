//! The points for one exercise, and a sentence for each that was lost.

use serde::Serialize;
use terminal::{BAD, DIM, GOOD, paint, printable};

use super::{Exercise, Goal, Judgement};

/// What one file earns in one exercise.
pub struct Mark {
    /// The exercise.
    pub exercise: Exercise,
    /// What the file came to.
    pub judgement: Judgement,
    /// Which file was graded, if that is not obvious.
    pub note: Option<String>,
}

/// How one goal stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Its points are earned.
    Met,
    /// The file misses one of its limits.
    Missed,
    /// It counts once all that is above it is met.
    Waiting,
}

impl Mark {
    /// One with no note.
    pub fn new(exercise: &Exercise, judgement: Judgement) -> Self {
        Self { exercise: exercise.clone(), judgement, note: None }
    }

    /// Whether every goal is met.
    pub fn passed(&self) -> bool {
        self.judgement.goals_met() == self.exercise.goals.len()
    }

    /// The points earned.
    pub fn score(&self) -> f64 {
        points(&self.exercise.goals[..self.judgement.goals_met()])
    }

    /// The points of all the goals.
    pub fn max_score(&self) -> f64 {
        points(&self.exercise.goals)
    }

    /// The first reason for lost points, on one line.
    pub fn reason(&self) -> Option<String> {
        let misses = self.judgement.misses.get(self.judgement.goals_met());
        let misses = misses.into_iter().flatten().map(String::as_str);
        let mut reasons: Vec<_> = self.judgement.headline().into_iter().chain(misses).collect();
        reasons.dedup();
        (!reasons.is_empty()).then(|| reasons.join(", and "))
    }

    /// The same in fewer words: a goal that is unmet, without its figures.
    pub fn status(&self) -> Option<String> {
        let goal = self.exercise.goals.get(self.judgement.goals_met())?;
        let to_do = || format!("to do: {}", printable(&goal.text));
        Some(self.judgement.headline().map_or_else(to_do, String::from))
    }

    /// Each goal with how it stands, and a sentence for each limit that it misses.
    pub fn goals(&self) -> impl Iterator<Item = (&Goal, Standing, &[String])> {
        self.exercise.goals.iter().enumerate().map(|(index, goal)| {
            let misses = self.judgement.misses.get(index).map_or(&[][..], Vec::as_slice);
            let standing = match misses {
                [] if index < self.judgement.goals_met() => Standing::Met,
                [] => Standing::Waiting,
                _ => Standing::Missed,
            };
            (goal, standing, misses)
        })
    }

    /// The goals met and unmet, in colour. Under each unmet one is the reason.
    pub fn checklist(&self) -> String {
        let sound = "be exact and free of faults at every size";
        let mut lines = match self.judgement.failure {
            Some(_) => vec![format!("{} {sound}", paint(BAD, "✗"))],
            None => vec![format!("{} {sound}", paint(GOOD, "✓"))],
        };
        lines.extend(self.judgement.headline().map(indented));
        for (goal, standing, misses) in self.goals() {
            let text = printable(&goal.text);
            let worth = |earned: f64| match goal.points {
                0.0 => String::new(),
                points => format!(" ({earned}/{points})"),
            };
            lines.push(match standing {
                Standing::Met => format!("{} {text}{}", paint(GOOD, "✓"), worth(goal.points)),
                Standing::Missed => format!("{} {text}{}", paint(BAD, "✗"), worth(0.0)),
                Standing::Waiting => {
                    paint(DIM, format!("· {text}{}: counts once the above is met", worth(0.0)))
                }
            });
            lines.extend(misses.iter().map(|miss| indented(miss)));
        }
        lines.extend(self.judgement.speed.iter().map(|speed| paint(DIM, speed)));
        lines.join("\n")
    }

    /// The annotated source of a sound kernel.
    pub fn costs(&self) -> Option<&str> {
        self.judgement.failure.is_none().then(|| self.details())
    }

    /// The annotated source and any faults, or why the file could not be checked.
    pub fn details(&self) -> &str {
        let Judgement { failure, view, .. } = &self.judgement;
        let details = failure.as_ref().filter(|_| view.is_empty()).unwrap_or(view);
        // "verdict: ok" would read as a pass, and the checklist says the same with more care.
        details.rsplit_once("\nverdict: ").map_or(&**details, |(details, _)| details).trim_end()
    }

    /// The note, the checklist and the faults, as plain text.
    pub fn explanation(&self) -> String {
        let note = self.note.iter().map(|note| format!("note: {note}"));
        let faults =
            self.judgement.failure.iter().flat_map(|it| it.split_once('\n')).map(|it| it.1.into());
        let parts: Vec<_> = note.chain([self.checklist()]).chain(faults).collect();
        anstream::adapter::strip_str(&parts.join("\n\n")).to_string()
    }
}

fn indented(line: &str) -> String {
    format!("    {line}")
}

fn points(goals: &[Goal]) -> f64 {
    total(goals.iter().map(|goal| goal.points))
}

/// A sum that prints as 0.3, not as 0.30000000000000004, and never as -0.
pub fn total(points: impl IntoIterator<Item = f64>) -> f64 {
    (points.into_iter().fold(0.0, |sum, points| sum + points) * 1e6).round() / 1e6
}
