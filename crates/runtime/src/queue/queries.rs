//! When a question such as `cudaStreamQuery` is answered with success.
//!
//! A loop that asks until the work is ready has waited for it. Code that asks and goes on has not,
//! and nor has a loop that gives up after a few tries. So the answer comes late.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::order::{Clock, Ticket};

/// Each place in the program hears "not ready" this often at first. After that, it hears it once
/// for each piece of work.
const FIRST_QUESTIONS: u32 = 100;
/// A loop that sleeps between its questions need not go on for longer than this.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// By the instructions that led to the question.
#[derive(Clone, Default)]
pub(super) struct Queries(HashMap<Vec<u64>, Place>);

#[derive(Clone)]
struct Place {
    asked_about: Clock,
    questions: u32,
    first_asked: Instant,
}

impl Queries {
    /// Notes a question about `work`, and tells whether its `unfinished` parts may now be ready.
    pub fn ask(
        &mut self,
        callers: Vec<u64>,
        work: &Clock,
        mut unfinished: impl Iterator<Item = Ticket>,
    ) -> bool {
        let place = self.0.entry(callers).or_insert_with(|| Place {
            asked_about: Clock::default(),
            questions: 0,
            first_asked: Instant::now(),
        });
        let has_waited =
            place.questions >= FIRST_QUESTIONS || place.first_asked.elapsed() >= LONGEST_WAIT;
        let is_due = unfinished.all(|it| has_waited && place.asked_about.has(it));
        place.asked_about.join(work);
        place.questions = place.questions.saturating_add(1);
        is_due
    }
}
