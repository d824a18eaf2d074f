//! The launches in `crates/estimate/timings`, compiled and ready to estimate or to time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use checker::{Plan, Subject, Unjudged};
use common::gpu::Gpu;
use common::validate::Fill;
use compiler::source::Includes;
use compiler::{Compiler, Source};
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{LaunchConfig, PushKernelArg};
use diagnostic::Listing;
use launch::{Launch, Shape};
use serde::{Deserialize, Serialize};

/// A kernel that takes `(out, in, n)`, with buffers of `size` x `size` elements.
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub file: String,
    pub defines: String,
    pub block: String,
    pub grid: String,
    pub shared_bytes: usize,
    pub size: usize,
    /// `None` until it has been timed on that card.
    pub h100_us: Option<f64>,
    pub h200_us: Option<f64>,
    pub h100_estimate_us: f64,
    pub h200_estimate_us: f64,
}

/// A CSV file, and the folder of the same name that has its kernels.
pub struct Set {
    folder: PathBuf,
    pub rows: Vec<Row>,
}

impl Set {
    pub fn read(name: &str) -> Self {
        let folder =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/estimate/timings").join(name);
        let mut reader = csv::Reader::from_path(folder.with_extension("csv")).unwrap();
        Self { rows: reader.deserialize().map(Result::unwrap).collect(), folder }
    }

    pub fn write(&self) {
        let mut writer = csv::Writer::from_path(self.folder.with_extension("csv")).unwrap();
        self.rows.iter().for_each(|row| writer.serialize(row).unwrap());
    }

    pub fn plans(&self, compiler: &Compiler) -> Vec<Plan> {
        self.rows.iter().map(|row| row.plan(&self.folder, compiler).unwrap()).collect()
    }
}

impl Row {
    fn plan(&self, folder: &Path, compiler: &Compiler) -> Result<Plan> {
        let define = |it: &str| format!("#define {}\n", it.replacen('=', " ", 1));
        let mut text: String = self.defines.split_whitespace().map(define).collect();
        text += &std::fs::read_to_string(folder.join(&self.file).with_extension("cu"))?;
        let source = Source::new(text.clone(), Includes::None);
        let subject =
            Subject::new(Listing::cuda(&self.file, &text), compiler.build(&source, None)?);

        let Self { block, grid, shared_bytes, .. } = self;
        let options = format!(
            "--block {block} --grid {grid} --shared-bytes {shared_bytes} --args out,in,rows"
        );
        subject.program(None)?.plan(
            &Launch::of_options(&options)?,
            &Unjudged,
            Shape::square(self.size),
        )
    }
}

/// The microseconds of one launch, with random floats from 0 to 1 in both buffers.
pub fn time(gpu: &Gpu, plan: &Plan) -> Result<f64> {
    let period: Vec<f32> =
        (0..1 << 20).map(|at| Fill::Scrambled.value(at) as f32 / u32::MAX as f32).collect();
    let buffer = |index: usize| {
        let periods = plan.buffers[index].bytes().div_ceil(size_of_val(&period[..]));
        gpu.stream().clone_htod(&period.repeat(periods))
    };
    let (mut out, input, n) = (buffer(0)?, buffer(1)?, plan.shape.rows as i32);
    let function = gpu.load(plan.program.ptx(), plan.program.symbol())?;
    let shared_bytes = plan.shared_bytes as u32;
    function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes as i32)?;
    let config = LaunchConfig {
        grid_dim: plan.grid.into(),
        block_dim: plan.block.into(),
        shared_mem_bytes: shared_bytes,
    };
    let timing = gpu.time(0, || {
        let mut launch = gpu.stream().launch_builder(&function);
        // SAFETY: the plan checked that the kernel takes these arguments.
        unsafe { launch.arg(&mut out).arg(&input).arg(&n).launch(config) }?;
        Ok(())
    })?;
    Ok(timing.median_us)
}
