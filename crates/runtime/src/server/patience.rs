//! On a GPU a wait takes time, in which the host's other threads go on. On the simulator the work is
//! over at once, so one thread could be done before the next has begun, and their race would hide.
//! So a thread that waits is held until the others have come to a stop.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::host::Host;

const SHORTEST_HOLD: Duration = Duration::from_millis(2);
const LONGEST_HOLD: Duration = Duration::from_millis(200);
/// A race between threads nearly always shows in their first rounds.
const ALL_HOLDS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Patience {
    /// By the thread that is being held.
    since: HashMap<u64, Instant>,
    spent: Duration,
}

impl Patience {
    /// Whether the current call must be made again in a moment.
    pub fn holds(&mut self, host: &Host) -> bool {
        let (name, thread) = (&host.origin.name, host.call.thread);
        let is_blocking_copy = name.contains("Memcpy") && !name.contains("Async");
        let waits = name.ends_with("Synchronize") || name.ends_with("Query") || is_blocking_copy;
        if !waits || self.spent > ALL_HOLDS || !host.process.has_several_threads() {
            return false;
        }
        let held = self.since.entry(thread).or_insert_with(Instant::now).elapsed();
        if held < SHORTEST_HOLD || held < LONGEST_HOLD && host.process.has_busy_thread(thread) {
            return true;
        }
        self.since.remove(&thread);
        self.spent += held;
        false
    }
}
