//! Says how far long work has come. The program shares the terminal, so these are plain lines,
//! and they grow rarer.

use std::time::{Duration, Instant};

use simulator::Progress;

const FIRST_PAUSE: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// So early in a launch, its pace says little.
const SHORT_LAUNCH: Duration = Duration::from_millis(500);
/// A program that has run for this long gets the advice, once. So does one that is sure to.
const LONG_RUN: Duration = Duration::from_secs(15);
const ADVICE: &str = "this program is large for the simulator, which is thousands of times slower \
    than a GPU. Ctrl-C stops it and reports on every launch so far. To check it to its end, give \
    it smaller sizes or fewer rounds: most faults show at any size";

pub(super) struct Reporter {
    /// When the first work began. A build may come before that.
    began: Option<Instant>,
    /// How long after that the next line is due.
    next: Duration,
    pause: Duration,
    has_advised: bool,
    round: Round,
}

/// The simulator may start a launch again, as it does in another order. Its pace is that of the
/// latest round.
#[derive(Default)]
struct Round {
    steps: u64,
    /// How long after the launch it began.
    start: Duration,
}

impl Round {
    /// How long it has run, if the launch has run for `elapsed`.
    fn age(&mut self, steps: u64, elapsed: Duration) -> Duration {
        // Workers report a little out of order, so a small drop is no new start.
        if steps < self.steps / 2 || elapsed < self.start {
            self.start = elapsed;
        }
        self.steps = steps;
        elapsed - self.start
    }
}

impl Reporter {
    pub fn new() -> Self {
        let round = Round::default();
        Self { began: None, next: FIRST_PAUSE, pause: FIRST_PAUSE, has_advised: false, round }
    }

    pub fn hear(&mut self, kernel: &str, launch: u64, progress: Progress, elapsed: Duration) {
        let Progress { blocks_done: done, blocks, steps, steps_in_block, .. } = progress;
        let elapsed = self.round.age(steps, elapsed);
        self.tell_if_due(time_left(done, blocks, elapsed).unwrap_or_default(), || {
            let (name, state) =
                (terminal::printable(kernel), state(done, blocks, steps_in_block, elapsed));
            format!("simulating launch {launch}, `{name}`: {state}")
        });
    }

    pub fn hear_of_host(&mut self, call: &str) {
        self.tell_if_due(Duration::ZERO, || format!("computing `{call}` on the host"));
    }

    fn tell_if_due(&mut self, time_left: Duration, line: impl FnOnce() -> String) {
        let so_far = self.began.get_or_insert_with(Instant::now).elapsed();
        if so_far < self.next {
            return;
        }
        self.pause = LONGEST_PAUSE.min(self.pause.mul_f64(1.5));
        self.next = so_far + self.pause;
        terminal::note(line());
        if !self.has_advised && so_far + time_left >= LONG_RUN {
            terminal::note(ADVICE);
            self.has_advised = true;
        }
    }
}

/// Of one launch. `None` if it is too early to say.
fn time_left(done: u64, blocks: u64, elapsed: Duration) -> Option<Duration> {
    let seconds = elapsed.as_secs_f64() * blocks.saturating_sub(done) as f64 / done as f64;
    Duration::try_from_secs_f64(seconds).ok().filter(|_| elapsed >= SHORT_LAUNCH)
}

fn state(done: u64, blocks: u64, steps_in_block: u64, elapsed: Duration) -> String {
    if elapsed < SHORT_LAUNCH {
        return "it has just begun, and only the program knows how many launches follow".into();
    }
    let Some(left) = time_left(done, blocks, elapsed) else {
        let millions = steps_in_block / 1_000_000;
        return format!(
            "the first of {blocks} blocks has taken {millions} million steps; Ctrl-C stops it \
             and prints the report"
        );
    };
    let seconds = left.as_secs_f64().ceil();
    let left = match seconds {
        ..120.0 => format!("{seconds} s"),
        ..7200.0 => format!("{:.0} minutes", seconds / 60.0),
        _ => format!("{:.0} hours", seconds / 3600.0),
    };
    format!("{}% of {blocks} blocks, about {left} left", 100 * done / blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_from_the_blocks_done() {
        let after_ten_seconds = |done| state(done, 1000, 5_000_000, Duration::from_secs(10));
        assert_eq!(after_ten_seconds(250), "25% of 1000 blocks, about 30 s left");
        assert_eq!(after_ten_seconds(10), "1% of 1000 blocks, about 16 minutes left");
        assert!(after_ten_seconds(0).contains("5 million steps"));
    }

    #[test]
    fn the_pace_is_counted_from_the_latest_start() {
        let mut round = Round::default();
        let mut age = |steps, seconds| round.age(steps, Duration::from_secs(seconds)).as_secs();
        assert_eq!([age(500, 5), age(1000, 10), age(1, 11), age(300, 14)], [5, 10, 0, 3]);
    }
}
