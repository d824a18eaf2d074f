//! Times work on the GPU's own clock, with the host's launch latency kept out.

use std::time::Duration;

use anyhow::Result;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{LaunchConfig, PushKernelArg};
use serde::{Deserialize, Serialize};

use super::{Gpu, explain};

/// How every time is taken, in words that go into each record.
pub const METHOD: &str = "CUDA events around batches of launches queued behind a spinning kernel; \
    20 ms of warm-up, then the median of 21 batches of about 2 ms; spread is the interquartile \
    range over the median; GB/s is decimal, bytes read plus bytes written";

const WARM_UP: Duration = Duration::from_millis(20);
const BATCH: Duration = Duration::from_millis(2);
const BATCHES: usize = 21;
/// A batch hides the cost of its events, and must fit in the driver's queue.
const FEWEST_LAUNCHES: u64 = 4;
const MOST_LAUNCHES: u64 = 256;
const HOLD_PER_LAUNCH: Duration = Duration::from_micros(10);
const HOLD_ATTEMPTS: u32 = 4;

/// How long one launch takes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The median, in microseconds.
    pub median_us: f64,
    /// The interquartile range, in percent of the median.
    pub spread_percent: f64,
    /// Bytes read plus bytes written, in 10^9 a second.
    pub gbs: f64,
    /// Operations in 10^9 a second, if its speed is counted in those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gflops: Option<f64>,
}

impl Timing {
    /// The speed, in its [unit](Self::unit).
    pub fn rate(&self) -> f64 {
        self.gflops.unwrap_or(self.gbs)
    }

    /// What its speed is counted in.
    pub fn unit(&self) -> &'static str {
        if self.gflops.is_some() { "GFLOP/s" } else { "GB/s" }
    }

    /// Its speed in percent of another, to one decimal.
    pub fn percent_of(&self, other: &Self) -> f64 {
        (1000.0 * self.rate() / other.rate()).round() / 10.0
    }

    /// The same time, with its speed counted in this many operations a launch.
    pub fn with_operations(self, operations: u64) -> Self {
        Self { gflops: Some((operations as f64 / self.median_us).round() / 1e3), ..self }
    }

    /// Sums up the seconds that a launch took in each of some batches.
    pub fn of(mut seconds: Vec<f64>, bytes_moved: usize) -> Self {
        seconds.sort_by(f64::total_cmp);
        let [low, median, high] =
            [1, 2, 3].map(|quarter| seconds[(seconds.len() - 1) * quarter / 4]);
        let round = |value: f64, scale: f64| (value * scale).round() / scale;
        Self {
            median_us: round(median * 1e6, 1000.0),
            spread_percent: round(100.0 * (high - low) / median, 100.0),
            gbs: round(bytes_moved as f64 / median / 1e9, 1000.0),
            gflops: None,
        }
    }
}

impl Gpu {
    /// Times `enqueue`, which queues one launch that reads and writes `bytes_moved` in all.
    pub fn time(
        &self,
        bytes_moved: usize,
        mut enqueue: impl FnMut() -> Result<()>,
    ) -> Result<Timing> {
        // The first launch loads the kernel, and the rest bring the clocks up.
        self.time_batch(1, &mut enqueue)?;
        let one = self.time_batch(1, &mut enqueue)?.max(Duration::from_micros(1));
        let launches_in = |time: Duration| time.div_duration_f64(one).ceil() as u64;
        self.time_launches(launches_in(WARM_UP), &mut enqueue)?;

        let launches = launches_in(BATCH).clamp(FEWEST_LAUNCHES, MOST_LAUNCHES);
        let batches = (0..BATCHES)
            .map(|_| Ok(self.time_batch(launches, &mut enqueue)?.as_secs_f64() / launches as f64));
        Ok(Timing::of(batches.collect::<Result<_>>()?, bytes_moved))
    }

    /// The GPU's time for any number of launches.
    pub(crate) fn time_launches(
        &self,
        launches: u64,
        mut enqueue: impl FnMut() -> Result<()>,
    ) -> Result<Duration> {
        let batches = (0..launches)
            .step_by(MOST_LAUNCHES as usize)
            .map(|done| (launches - done).min(MOST_LAUNCHES));
        batches.map(|launches| self.time_batch(launches, &mut enqueue)).sum()
    }

    fn time_batch(
        &self,
        launches: u64,
        enqueue: &mut impl FnMut() -> Result<()>,
    ) -> Result<Duration> {
        self.ensure_it_is_real()?;
        // cudarc's default event cannot time.
        let mark =
            || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)).map_err(explain);
        let mut elapsed = Duration::ZERO;
        // Under a profiler every launch waits, so no hold is long enough: stop after a few.
        for attempt in 0..HOLD_ATTEMPTS {
            self.hold(HOLD_PER_LAUNCH * (launches as u32 + 10) * 4u32.pow(attempt))?;
            let start = mark()?;
            (0..launches).try_for_each(|_| enqueue())?;
            let end = mark()?;
            let queued_in_time = !start.is_complete();
            elapsed =
                Duration::from_secs_f32(start.elapsed_ms(&end).map_err(explain)?.max(0.0) / 1e3);
            if queued_in_time {
                break;
            }
        }
        Ok(elapsed)
    }

    fn hold(&self, time: Duration) -> Result<()> {
        let nanoseconds = time.as_nanos() as u64;
        let one_thread =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: `hold` takes one 64-bit number and touches no memory.
        unsafe { self.stream.launch_builder(&self.hold).arg(&nanoseconds).launch(one_thread) }
            .map_err(explain)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Timing;

    #[test]
    fn one_slow_batch_moves_neither_the_median_nor_the_spread() {
        let timing = Timing::of(vec![0.5, 0.0021, 0.002, 0.0019, 0.0018], 6_000_000_000);
        assert_eq!((timing.median_us, timing.spread_percent, timing.gbs), (2000.0, 10.0, 3000.0));
        assert_eq!(timing.with_operations(100_000_000_000).rate(), 50_000.0);
    }
}
