//! The four usual mistakes with TMA, and what the simulator says of each.

use anyhow::Result;
use common::{Device, Experiment, Kernel, Shape, Sheet, Variant, kernel};

static KERNEL: Kernel = kernel!("mistakes", "tma.cuh");

pub const EXPERIMENT: Experiment =
    Experiment::on_request("mistakes", "makes the four usual mistakes", run);

/// Each mistake, the function that makes it, and the side of the matrix.
const MISTAKES: [(&str, &str, u64); 5] = [
    ("none", "right", 64),
    ("a missing wait", "no_wait", 64),
    ("a missing proxy fence", "no_fence", 64),
    ("a tile not aligned to 1,024 bytes", "misaligned", 64),
    ("a stride that is no multiple of 16", "right", 63),
];

/// A faulty kernel may hang a card, so these run only on the simulator.
fn run(_: Device, _: Shape) -> Result<Sheet> {
    let title = "The usual mistakes with TMA, on the simulator (expected failures)";
    let mut sheet = Sheet::new(title, &["mistake", "verdict"]);
    let mut reports = Vec::new();
    for (mistake, entry, side) in MISTAKES {
        let (verdict, report) = judge(entry, side)?;
        sheet.row([mistake.into(), verdict.into()]);
        reports.extend((!report.is_empty()).then(|| format!("With {mistake}:\n{report}")));
    }
    Ok(sheet.conclude(reports.join("\n\n")))
}

/// The verdict, and the reason for it.
fn judge(entry: &'static str, side: u64) -> Result<(String, String)> {
    let variant = Variant::new(entry, &KERNEL, entry).tma_box(32, 32, 128);
    // If the file was edited and does not compile, that is none of the four.
    variant.program()?;
    Ok(match variant.check(Shape::square(side)) {
        Ok(checked) => (checked.verdict.to_string(), checked.describe_findings()),
        Err(refusal) => ("not launched".into(), format!("error: {refusal:#}")),
    })
}
