//! Timing loops make one launch hundreds of times. The simulator gives the same result for the
//! same start, so a launch is simulated again only if something that it touches differs.

use std::collections::HashMap;
use std::rc::Rc;

use simulator::{Buffer, Memory, Outcome};
use xxhash_rust::xxh3::xxh3_128;

use super::KernelLaunch;

/// Past either limit, all is forgotten.
const MOST_LAUNCHES: usize = 4096;
const MOST_KEPT_BYTES: usize = 512 << 20;
/// A small launch on a large buffer is quicker to simulate than its buffer is to hash and keep.
const BYTES_HASHED_IN_A_STEP: u64 = 64;
/// Starting a launch costs about as much as this many steps.
const FEWEST_STEPS: u64 = 1000;

#[derive(Clone, Default)]
pub(super) struct Repeats {
    earlier: HashMap<KernelLaunch, Earlier>,
    kept_bytes: usize,
}

/// The last time that a launch was simulated.
#[derive(Clone)]
struct Earlier {
    outcome: Rc<Outcome>,
    touched: Vec<Touched>,
}

#[derive(Clone)]
struct Touched {
    buffer: Buffer,
    version_after: u64,
    /// Whether the launch read it and also changed it. Doing that twice is not the same as once.
    was_updated: bool,
    /// The hash of the contents before the launch.
    before: Option<u128>,
    /// The contents after the launch, if it changed them.
    after: Option<Vec<u8>>,
}

/// The hashes of some buffers before a launch.
pub(super) type Start = HashMap<Buffer, u128>;

impl Repeats {
    /// Gives memory the effect of a launch without running it, if that effect is known. Otherwise
    /// returns what [`remember`](Self::remember) needs to know about the start.
    pub fn replay(&self, launch: &KernelLaunch, memory: &mut Memory) -> Result<Rc<Outcome>, Start> {
        // Most launches never come again, so the first costs no hashes and no copies.
        let Some(earlier) = self.earlier.get(launch) else { return Err(Start::new()) };
        let is_settled = |touched: &&Touched| {
            !touched.was_updated && memory.version(touched.buffer) == touched.version_after
        };
        let unsettled: Vec<_> =
            earlier.touched.iter().filter(|touched| !is_settled(touched)).collect();
        let bytes: usize = unsettled.iter().map(|touched| memory.len(touched.buffer)).sum();
        if bytes as u64 > BYTES_HASHED_IN_A_STEP * earlier.outcome.steps.max(FEWEST_STEPS) {
            return Err(Start::new());
        }
        let hashed = |touched: &&Touched| Some((touched.buffer, hash(memory, touched.buffer)?));
        let start: Start = unsettled.iter().filter_map(hashed).collect();
        let is_as_before = |touched: &&Touched| {
            touched.before.is_some() && start.get(&touched.buffer) == touched.before.as_ref()
        };
        if !unsettled.iter().all(is_as_before) {
            return Err(start);
        }
        for touched in unsettled {
            if let Some(bytes) = &touched.after {
                memory.write(touched.buffer, 0, bytes);
            }
        }
        Ok(earlier.outcome.clone())
    }

    pub fn remember(
        &mut self,
        launch: &KernelLaunch,
        start: &Start,
        outcome: Rc<Outcome>,
        memory: &Memory,
    ) {
        if let Some(replaced) = self.earlier.remove(launch) {
            self.kept_bytes -=
                replaced.touched.iter().flat_map(|it| &it.after).map(Vec::len).sum::<usize>();
        }
        if self.earlier.len() >= MOST_LAUNCHES || self.kept_bytes >= MOST_KEPT_BYTES {
            *self = Self::default();
        }
        let mut buffers = [&outcome.read[..], &outcome.written].concat();
        buffers.sort();
        buffers.dedup();
        let describe = |buffer: Buffer| {
            let was_changed = outcome.changed.contains(&buffer);
            let can_be_kept = memory.len(buffer) <= MOST_KEPT_BYTES;
            let before =
                start.get(&buffer).copied().filter(|_| can_be_kept && is_whole(memory, buffer));
            let after = (was_changed && before.is_some()).then(|| memory.bytes(buffer).to_vec());
            self.kept_bytes += after.as_ref().map_or(0, Vec::len);
            let was_updated = was_changed && outcome.read.contains(&buffer);
            Touched { buffer, version_after: memory.version(buffer), was_updated, before, after }
        };
        let touched = buffers.into_iter().map(describe).collect();
        self.earlier.insert(launch.clone(), Earlier { outcome, touched });
    }
}

/// A hash says nothing of which bytes were written, so only a buffer that is all written has one.
fn hash(memory: &Memory, buffer: Buffer) -> Option<u128> {
    is_whole(memory, buffer).then(|| xxh3_128(memory.bytes(buffer)))
}

fn is_whole(memory: &Memory, buffer: Buffer) -> bool {
    !memory.is_freed(buffer) && memory.first_unwritten(buffer, 0..memory.len(buffer)).is_none()
}
