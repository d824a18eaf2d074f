//! Which benchmark gives each of a card's constants, and how.

use anyhow::Result;
use card::{Hardware, Measured};

const WARP: u32 = 32;
const LINE_BYTES: u32 = 128;
const SECTORS_PER_LINE: f64 = 4.0;
/// As in `benchmarks.cu`.
const PER_TRIP: f64 = 256.0;
const ACCESSES: f64 = 8.0;
const SIDE: u32 = 8192;
/// As in the two files for tensor cores. A step is 16 x 8 x 16 products in one warp.
const MMA_PER_TRIP: f64 = 32.0;
const WGMMA_PER_TRIP: f64 = 8.0;
const STEPS_IN_A_WGMMA: f64 = 16.0;
/// An SM has this many, and a warp can use only one.
const TENSOR_CORES: f64 = 4.0;
/// What a multiply-add and a hit in L1 take, on every card since Turing.
const MULTIPLY_ADD_CYCLES: f64 = 4.0;
const L1_CYCLES: f64 = 30.0;

/// One launch of a kernel in one of the `benchmarks*.cu`.
#[derive(Debug, Clone, Copy)]
pub struct Benchmark {
    pub kernel: &'static str,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    pub trips: u32,
    pub apart: u32,
    pub step: u32,
}

impl Benchmark {
    fn new(kernel: &'static str, blocks: u32, threads: u32) -> Self {
        Self { kernel, blocks, threads, shared_bytes: 0, trips: 1, apart: WARP, step: 0 }
    }

    fn warps(self) -> u32 {
        self.blocks * self.threads / WARP
    }
}

/// The bytes in each of the two buffers: several times what L2 holds.
pub fn buffer_bytes(l2_bytes: u32) -> u32 {
    l2_bytes.saturating_mul(4).max(256 << 20)
}

/// Finds a card's constants, given a way to time a launch in nanoseconds.
pub fn measure(
    hardware: &Hardware,
    (capability, l2_bytes): (u32, u32),
    time: &mut dyn FnMut(Benchmark) -> Result<f64>,
) -> Result<Measured> {
    let launch_us = time(Benchmark::new("empty", 1, WARP))? / 1e3;
    let measured = Measured { launch_us, ..Measured::default() };
    let mut calibration = Calibration { hardware, l2_bytes, time, measured };
    calibration.blocks()?;
    calibration.arithmetic()?;
    calibration.tensor_cores(capability)?;
    calibration.l2()?;
    calibration.copies()?;
    calibration.jumps()?;
    calibration.latencies()?;
    Ok(calibration.measured)
}

struct Calibration<'a> {
    hardware: &'a Hardware,
    l2_bytes: u32,
    time: &'a mut dyn FnMut(Benchmark) -> Result<f64>,
    measured: Measured,
}

impl Calibration<'_> {
    /// The nanoseconds that a launch takes more than an empty one.
    fn time(&mut self, benchmark: Benchmark) -> Result<f64> {
        Ok((self.time)(benchmark)? - self.measured.launch_us * 1e3)
    }

    /// A launch that fills every SM `waves` times.
    fn filling(&self, kernel: &'static str, waves: u32) -> Benchmark {
        let Hardware { multiprocessors, sm } = *self.hardware;
        Benchmark::new(kernel, waves * multiprocessors * (sm.threads / 256), 256)
    }

    fn blocks(&mut self) -> Result<()> {
        const ON_EACH_SM: u32 = 1024;
        let many = Benchmark::new("empty", self.hardware.multiprocessors * ON_EACH_SM, WARP);
        self.measured.block_start_ns = self.time(many)? / f64::from(many.blocks);
        // With over half of the shared memory, each block must wait for the last to end.
        let shared_bytes = self.hardware.sm.shared_bytes / 4 * 3;
        self.measured.block_turnaround_ns =
            self.time(Benchmark { shared_bytes, ..many })? / f64::from(ON_EACH_SM);
        Ok(())
    }

    fn arithmetic(&mut self) -> Result<()> {
        let chain = Benchmark { trips: 512, ..Benchmark::new("one_chain", 1, WARP) };
        let cycles = f64::from(chain.trips) * PER_TRIP * MULTIPLY_ADD_CYCLES;
        self.measured.clock_ghz = cycles / self.time(chain)?;
        self.measured.fp32_cycles = self.cycles_on_an_sm("floats")?;
        self.measured.fp64_cycles = self.cycles_on_an_sm("doubles")?;
        self.measured.special_cycles = self.cycles_on_an_sm("specials")?;
        self.measured.constant_cycles = self.cycles_on_an_sm("constants")? / f64::from(WARP);
        // One warp at one address gets one lane through on each try.
        let retries = Benchmark { trips: 16, ..Benchmark::new("retries", 1, WARP) };
        let tries = f64::from(retries.trips * WARP) * ACCESSES;
        self.measured.retry_cycles = self.time(retries)? * self.measured.clock_ghz / tries;
        self.measured.wavefront_cycles = self.cycles_on_an_sm("wavefronts")?;
        Ok(())
    }

    fn cycles_on_an_sm(&mut self, kernel: &'static str) -> Result<f64> {
        let benchmark = Benchmark { trips: 32, ..self.filling(kernel, 1) };
        let warps = benchmark.warps() / self.hardware.multiprocessors;
        let instructions = f64::from(warps * benchmark.trips) * PER_TRIP;
        Ok(self.time(benchmark)? * self.measured.clock_ghz / instructions)
    }

    /// `mma` on bfloats came with sm_80, and only sm_90 has `wgmma`.
    fn tensor_cores(&mut self, capability: u32) -> Result<()> {
        if capability >= 80 {
            let each = self.per_warp_and_trip("mma")? / MMA_PER_TRIP;
            let in_a_chain = self.per_trip_alone("mma_chain", WARP)? / MMA_PER_TRIP;
            self.measured.mma_cycles = Some(each);
            self.measured.mma_latency_cycles = Some(in_a_chain - TENSOR_CORES * each);
        }
        if capability == 90 {
            let each = self.per_warp_and_trip("wgmma")? / (WGMMA_PER_TRIP * STEPS_IN_A_WGMMA);
            let in_a_chain = self.per_trip_alone("wgmma_chain", 4 * WARP)?;
            self.measured.wgmma_cycles = Some(each);
            self.measured.wgmma_latency_cycles =
                Some(in_a_chain - TENSOR_CORES * STEPS_IN_A_WGMMA * each);
        }
        Ok(())
    }

    /// The cycles for which one warp's trip occupies an SM, with two blocks on each.
    fn per_warp_and_trip(&mut self, kernel: &'static str) -> Result<f64> {
        let sms = self.hardware.multiprocessors;
        let benchmark = Benchmark { trips: 256, ..Benchmark::new(kernel, 2 * sms, 256) };
        let trips = f64::from(benchmark.warps() / sms * benchmark.trips);
        Ok(self.time(benchmark)? * self.measured.clock_ghz / trips)
    }

    /// The cycles of a trip, if one block has the card to itself.
    fn per_trip_alone(&mut self, kernel: &'static str, threads: u32) -> Result<f64> {
        let benchmark = Benchmark { trips: 1024, ..Benchmark::new(kernel, 1, threads) };
        Ok(self.time(benchmark)? * self.measured.clock_ghz / f64::from(benchmark.trips))
    }

    fn l2(&mut self) -> Result<()> {
        // With lanes side by side, an access is one whole line. A line apart, it is 32 lines.
        let lines = f64::from(WARP);
        self.measured.l2_load_sector_ps = self.per_access("l2_loads", 1)? / SECTORS_PER_LINE;
        self.measured.l2_load_line_ps = self.per_access("l2_loads", WARP)? / lines;
        self.measured.l2_store_sector_ps = self.per_access("l2_stores", 1)? / SECTORS_PER_LINE;
        self.measured.l2_store_line_ps = self.per_access("l2_stores", WARP)? / lines;
        self.measured.l2_atomic_sector_ps = self.per_access("l2_atomics", WARP)? / lines;
        self.measured.atomic_ns = self.per_atomic("atomics")?;
        self.measured.integer_atomic_ns = self.per_atomic("integer_atomics")?;
        Ok(())
    }

    /// The nanoseconds of one thread's atomic, if all are at one address.
    fn per_atomic(&mut self, kernel: &'static str) -> Result<f64> {
        let benchmark = Benchmark::new(kernel, 512, 256);
        Ok(self.time(benchmark)? / f64::from(benchmark.warps() * WARP))
    }

    /// The picoseconds of one warp's access.
    fn per_access(&mut self, kernel: &'static str, apart: u32) -> Result<f64> {
        let benchmark = Benchmark { trips: 16, apart, ..self.filling(kernel, 2) };
        let accesses = f64::from(benchmark.warps() * benchmark.trips) * ACCESSES;
        Ok(self.time(benchmark)? * 1e3 / accesses)
    }

    /// Copies more and more, until the speed is halfway from L2's to DRAM's.
    fn copies(&mut self) -> Result<()> {
        let dram = self.copy(2.0 * f64::from(buffer_bytes(self.l2_bytes)))?;
        self.measured.dram_gbs = dram.recip();

        let step = f64::from(self.l2_bytes) / 16.0;
        let mut bytes = 5.0 * step;
        let mut before = self.copy(bytes)?;
        let halfway = (before + dram) / 2.0;
        while bytes < 2.0 * f64::from(self.l2_bytes) {
            let after = self.copy(bytes + step)?;
            if after >= halfway {
                bytes += step * ((halfway - before) / (after - before)).clamp(0.0, 1.0);
                break;
            }
            (bytes, before) = (bytes + step, after);
        }
        self.measured.l2_keeps_bytes = bytes;
        Ok(())
    }

    /// The nanoseconds for each byte of a copy that reads and writes about `bytes` in all.
    fn copy(&mut self, bytes: f64) -> Result<f64> {
        let per_block = 2.0 * 16.0 * 256.0;
        let blocks = (bytes / per_block).floor();
        Ok(self.time(Benchmark::new("copy", blocks as u32, 256))? / (blocks * per_block))
    }

    /// Copies a matrix in tiles whose rows are one line each.
    fn jumps(&mut self) -> Result<()> {
        let tiles = |kernel| Benchmark::new(kernel, (SIDE / WARP).pow(2), 256);
        let in_order = self.time(tiles("no_jumps"))?;
        let per_line = |time: f64| (time - in_order).max(0.0) * 1e3 / f64::from(SIDE * SIDE / WARP);
        self.measured.dram_read_jump_ps = per_line(self.time(tiles("reads_jump"))?);
        self.measured.dram_write_jump_ps = per_line(self.time(tiles("writes_jump"))?);
        Ok(())
    }

    fn latencies(&mut self) -> Result<()> {
        let one_warp = Benchmark::new("chase_alone", 1, WARP);
        self.measured.l2_latency_ns =
            self.latency(Benchmark { trips: 2048, step: WARP, ..one_warp })?;

        // One warp on each SM leaves DRAM nearly idle.
        let sms = self.hardware.multiprocessors;
        let idle = self.latency(self.through_dram(Benchmark { blocks: sms, ..one_warp }))?;
        self.measured.dram_latency_ns = idle;

        // A block of 32 warps waits for the slowest of 32 loads, which is five doublings. Here
        // each warp has its own stretch of memory, as each has its own row of a matrix.
        let together = self.through_dram(Benchmark::new("chase_together", 8, 32 * WARP));
        let rows = Benchmark { apart: together.trips * WARP, step: WARP, ..together };
        self.measured.dram_spread_ns = ((self.latency(rows)? - idle) / 5.0).max(0.0);

        // Enough warps to keep DRAM half busy, if they waited no longer than on an idle one.
        let per_trip = f64::from(2 * LINE_BYTES);
        let warps = (0.5 * self.measured.dram_gbs * idle / per_trip / f64::from(sms)).ceil();
        let threads = (warps as u32).clamp(1, 32) * WARP;
        let copying = self.through_dram(Benchmark::new("chase_and_store", sms, threads));
        let loaded = self.latency(copying)?;
        let busy = f64::from(copying.warps()) * per_trip / loaded / self.measured.dram_gbs;
        self.measured.dram_slowdown = ((loaded / idle - 1.0) / busy).max(0.0);
        Ok(())
    }

    /// A chase over a whole buffer, so that L2 has none of it left from the launch before.
    fn through_dram(&self, chase: Benchmark) -> Benchmark {
        let trips = buffer_bytes(self.l2_bytes) / (chase.warps() * LINE_BYTES);
        Benchmark { trips, step: chase.warps() * WARP, ..chase }
    }

    /// The wait for a load. A chase that stays in one place hits L1, and shows what else a trip
    /// takes.
    fn latency(&mut self, chase: Benchmark) -> Result<f64> {
        let kernel = if chase.kernel == "chase_and_store" { "chase_alone" } else { chase.kernel };
        let in_l1 = self.time(Benchmark { kernel, step: 0, ..chase })?;
        let longer = (self.time(chase)? - in_l1) / f64::from(chase.trips);
        Ok(longer + L1_CYCLES / self.measured.clock_ghz)
    }
}

#[cfg(test)]
mod tests {
    use card::Card;
    use estimate::Cause;
    use simulator::{Launch, Memory, Module};

    use super::*;

    /// With estimates in place of timings, the benchmarks should give back the card they were
    /// estimated for. That shows that each measures what the model takes its constant to mean.
    #[test]
    fn calibrating_the_model_gives_back_its_constants() {
        let (card, l2_bytes) = (Card::h100(), 50 << 20);
        let mut memory = Memory::new();
        let [out, input] = ["out", "in"]
            .map(|name| memory.initialized(name, vec![0; buffer_bytes(l2_bytes) as usize]));
        let mut time = |it: Benchmark| {
            let launch = Launch::new([it.blocks, 1, 1], [it.threads, 1, 1])
                .shared_bytes(it.shared_bytes as usize)
                .pointer(out.address())
                .pointer(input.address());
            let launch = launch.int(it.trips).int(it.apart).int(it.step);
            let module = Module::parse(super::super::file_of(it.kernel).ptx()?)?;
            let found = estimate::estimate(&module.kernel(it.kernel)?, &launch, &memory, card)?;
            assert!(found.caveats.iter().all(|caveat| caveat.cause != Cause::BadAddress), "{it:?}");
            Ok(found.microseconds * 1e3)
        };
        let found = serde_json::json!(measure(&card.hardware, (90, l2_bytes), &mut time).unwrap());
        for (name, expected) in serde_json::json!(card.measured).as_object().unwrap() {
            let ratio = found[name].as_f64().unwrap() / expected.as_f64().unwrap();
            assert!((0.85..1.15).contains(&ratio), "{name} is {}, not {expected}", found[name]);
        }
    }
}
