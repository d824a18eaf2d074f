//! Says how far long work has come. The program shares the terminal, so these are plain lines,
//! and they grow rarer.

use std::time::{Duration, Instant};

use simulator::Progress;

const FIRST_PAUSE: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// So early in a launch, its pace says little.
const SHORT_LAUNCH: Duration = Duration::from_millis(500);

pub(super) struct Reporter {
    next: Instant,
    pause: Duration,
}

impl Reporter {
    pub fn new() -> Self {
        Self { next: Instant::now() + FIRST_PAUSE, pause: FIRST_PAUSE }
    }

    pub fn hear(&mut self, kernel: &str, launch: u64, progress: Progress, elapsed: Duration) {
        if Instant::now() < self.next {
            return;
        }
        self.pause = LONGEST_PAUSE.min(self.pause.mul_f64(1.5));
        self.next = Instant::now() + self.pause;
        let name = terminal::printable(kernel);
        let state = state(progress.blocks_done, progress.blocks, progress.steps_in_block, elapsed);
        terminal::note(format_args!("simulating launch {launch}, `{name}`: {state}"));
    }
}

fn state(done: u64, blocks: u64, steps_in_block: u64, elapsed: Duration) -> String {
    if elapsed < SHORT_LAUNCH {
        return "it has just begun, and only the program knows how many launches follow".into();
    }
    if done == 0 {
        let millions = steps_in_block / 1_000_000;
        return format!(
            "the first of {blocks} blocks has taken {millions} million steps; Ctrl-C stops it \
             and prints the report"
        );
    }
    let seconds = (elapsed.as_secs_f64() * blocks.saturating_sub(done) as f64 / done as f64).ceil();
    let left = match seconds {
        ..120.0 => format!("{seconds} s"),
        ..7200.0 => format!("{:.0} minutes", seconds / 60.0),
        _ => format!("{:.0} hours", seconds / 3600.0),
    };
    let advice = if seconds < 120.0 { "" } else { "; a smaller input is quicker to check" };
    format!("{}% of {blocks} blocks, about {left} left{advice}", 100 * done / blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_from_the_blocks_done() {
        let after_ten_seconds = |done| state(done, 1000, 5_000_000, Duration::from_secs(10));
        assert_eq!(after_ten_seconds(250), "25% of 1000 blocks, about 30 s left");
        assert!(
            after_ten_seconds(10)
                .starts_with("1% of 1000 blocks, about 16 minutes left; a smaller")
        );
        assert!(after_ten_seconds(0).contains("5 million steps"));
    }
}
