//! An estimate as a person reads it.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use anyhow::Result;
use checker::Plan;
use compiler::source::read_text;
use estimate::{Estimate, KnownError, Microseconds, Occupancy};
use terminal::{ACCENT, BOLD, DIM, SLOW, Table, bar, paint, printable};

/// The characters that stand for the largest limit.
const BAR: f64 = 30.0;
const QUOTED_CHARACTERS: usize = 110;
const NEARLY_ALL: f64 = 0.8;

pub struct Page<'a> {
    plan: &'a Plan,
    estimate: &'a Estimate,
    source: String,
    is_ptx: bool,
}

impl<'a> Page<'a> {
    pub fn new(file: &Path, plan: &'a Plan, estimate: &'a Estimate) -> Result<Self> {
        let source = read_text(file, simulator::limits::PTX_BYTES)?;
        Ok(Self { plan, estimate, source, is_ptx: kernel_file::is_ptx(file) })
    }

    fn launch(&self) -> String {
        let Plan { program, shape, grid, block, .. } = self.plan;
        let extent = |size: &[u32; 3]| {
            let axes = size.iter().rposition(|&along| along > 1).map_or(1, |last| last + 1);
            size[..axes].iter().map(u32::to_string).collect::<Vec<_>>().join("x")
        };
        printable(&format!(
            "`{}` at {shape}: a grid of {}, and blocks of {} threads\n{}",
            program.name(),
            extent(grid),
            extent(block),
            self.plan.describe_arguments()
        ))
    }

    fn limits(&self) -> Table {
        let Estimate { limit: largest, limits, .. } = self.estimate;
        let mut table = Table::new("<><");
        table.header(["limit", "time it needs"]);
        for (limit, time) in limits.iter() {
            let style = if limit == *largest { SLOW } else { ACCENT };
            let name = if limit == *largest { paint(BOLD, limit) } else { limit.to_string() };
            let shown = if time > 0.0 { Microseconds(time).to_string() } else { "-".into() };
            table.row([name, shown, paint(style, bar(BAR * time / limits.get(*largest)))]);
        }
        table
    }

    /// No output is checked, so a grid that covers a part of the matrix would just look fast.
    fn unused_input(&self) -> Option<String> {
        let inputs = self.plan.buffers.iter().filter(|buffer| buffer.role.is_input());
        let (input, used) = (inputs.map(|it| it.bytes()).max()? as f64, self.estimate.bytes);
        (used < NEARLY_ALL * input).then(|| {
            format!(
                "It reads and writes only {:.0}% as many bytes as its input has; see --tile and --grid.",
                100.0 * used / input
            )
        })
    }

    /// The number and the text of a line of the file.
    fn line(&self, source_line: Option<u32>, ptx_line: Option<u32>) -> Option<(u32, String)> {
        let number = if self.is_ptx { ptx_line } else { source_line }?;
        let text = self.source.lines().nth((number as usize).checked_sub(1)?)?.trim();
        Some((number, printable(text).chars().take(QUOTED_CHARACTERS).collect()))
    }
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Estimate { limit, advice, occupancy, parallelism, caveats, .. } = self.estimate;
        writeln!(f, "{}\n", paint(DIM, self.launch()))?;
        writeln!(
            f,
            "Estimated for the {}: {}, {} of the ceiling, limited by {}.\n",
            printable(&self.estimate.card),
            paint(BOLD, Microseconds(self.estimate.microseconds)),
            paint(BOLD, self.estimate.percent_in_words()),
            paint(BOLD, limit),
        )?;
        writeln!(f, "{}\n", self.limits())?;

        if let Some((number, text)) = self.line(advice.line, advice.ptx_line) {
            writeln!(f, "{} {text}", paint(BOLD, format!("line {number}:")))?;
        }
        writeln!(f, "{}\n", advice.text)?;

        let Occupancy { percent, blocks_per_sm, warps_per_sm, capped_by, .. } = occupancy;
        writeln!(
            f,
            "Occupancy: {percent:.0}%, capped by {capped_by}. Blocks on an SM: {blocks_per_sm}. Warps: {warps_per_sm}. Waves: {:.2}.",
            parallelism.waves
        )?;
        writeln!(
            f,
            "A thread takes about {} registers, and a block {} bytes of shared memory.\n",
            occupancy.block.registers, occupancy.block.shared_bytes
        )?;

        if let Some(warning) = self.unused_input() {
            writeln!(f, "{} {warning}", paint(SLOW, "Is this the right launch?"))?;
        }
        for caveat in caveats {
            let place = self.line(caveat.line, caveat.ptx_line);
            let place = place.map(|(number, _)| format!(", on line {number}")).unwrap_or_default();
            writeln!(f, "{} {}{place}.", paint(SLOW, "This may be far off:"), caveat.cause)?;
        }
        let KnownError { median_percent, nine_in_ten_percent, .. } = self.estimate.known_error;
        let error = format!(
            "This is an estimate, not a measurement, and the output was not checked. On kernels that the \
             model\nhad not seen, half of the estimates were within {median_percent}% of the measured time, \
             and 9 in 10 within {nine_in_ten_percent}%."
        );
        write!(f, "{}", paint(DIM, error))
    }
}
