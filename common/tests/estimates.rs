//! Times kernels that were written to be hard for the estimate, on this machine's GPU.

use std::fs;
use std::path::Path;

use anyhow::Result;
use checker::validate::Mismatch;
use checker::{Data, Plan, Program, Run, Workload};
use common::estimate::default_card;
use common::gpu::Gpu;
use compiler::source::Includes;
use compiler::{Compiler, Source};
use estimate::KNOWN_ERROR;
use estimate::accuracy::{Accuracy, Timed};
use launch::{Launch, Shape};

/// One ordinary input, and any output.
struct OnlyTimed;

impl Workload for OnlyTimed {
    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        run(&mut Data::PLAIN.fill(plan)).map(|_| None)
    }
}

fn plan(file: &Path, options: &str) -> Result<Plan> {
    let launch = Launch::of_options(options)?;
    let source = Source::new(fs::read_to_string(file)?, Includes::None);
    let build = Compiler::get()?
        .build(&source, launch.kernel.as_deref(), kernel_file::READ_VARIABLES)?
        .unwrap();
    Program::of_build(build)?.plan(&launch, &OnlyTimed, Shape::square(8192))
}

/// For a card that is not built in, set `EPISODES_CARD` to the file that `calibrate` wrote.
#[test]
#[ignore = "needs a GPU"]
fn the_harder_kernels_are_estimated_closely_on_this_card() -> Result<()> {
    let gpu = Gpu::get()?;
    let card = default_card(Some(gpu))?;
    assert_eq!(card.name, gpu.card().name, "set EPISODES_CARD to this card's file");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/estimate/timings/harder");
    let mut pairs = Vec::new();
    for row in csv::Reader::from_path(folder.with_extension("csv"))?.deserialize() {
        let Timed { file, options, .. } = row?;
        let plan = plan(&folder.join(file), &options)?;
        let estimated = estimate::of(&plan, &card)?.microseconds;
        let Ok(mut launch) = gpu.validate(&plan, &OnlyTimed)? else { panic!("{options}") };
        let measured = launch.time()?.median_us;
        println!("{}: estimated {estimated} µs, measured {measured} µs", plan.program.name());
        pairs.push((measured, estimated));
    }
    let found = Accuracy::of(pairs).unwrap();
    assert!(found.median <= 3.0 * f64::from(KNOWN_ERROR.median_percent), "{found:?}");
    Ok(())
}
