//! A variant is declared once. Running, testing, benching, grading and the book follow from it.

use anyhow::{Context, Result, ensure};
use checker::validate::{Mismatch, Operation};
use checker::{Budget, Check, Checked, Plan, Program, Simulation, Subject, Workload};
use diagnostic::{Listing, Verdict};
use launch::{Boxes, Build, Expect, Launch, Shape};

use crate::Kernel;
use crate::gpu::{Gpu, Timing, Validated};
use crate::record::{HEADLINE_SIDE, SIMULATED_SIDE, Yardstick};
use crate::size::common_multiple;

/// Counts and faults show on a matrix of about this side, which is soon simulated.
const SMALL_SIDE: u64 = 256;

/// One kernel, the way it is launched, and what it is for.
#[derive(Clone)]
pub struct Variant {
    name: &'static str,
    kernel: &'static Kernel,
    entry: &'static str,
    launch: Launch,
    /// The part of the launch that a `const fn` cannot build, as options of `episodes check`.
    options: &'static str,
    /// The launches that come before it, in the same form.
    earlier: &'static [&'static str],
    workload: &'static dyn Workload,
    is_ragged: bool,
}

/// Declaring one.
impl Variant {
    /// The function `entry` of `kernel`, as a 32 x 8 block that transposes a 32 x 32 tile.
    pub const fn new(name: &'static str, kernel: &'static Kernel, entry: &'static str) -> Self {
        let workload = &Operation::Transpose;
        Self {
            name,
            kernel,
            entry,
            launch: Launch::new(),
            options: "",
            earlier: &[],
            workload,
            is_ragged: false,
        }
    }

    /// Takes the whole launch of another variant, its workload and its shapes.
    pub const fn launched_like(mut self, other: &Self) -> Self {
        // A `const fn` cannot clone.
        self.launch.block = other.launch.block;
        self.launch.tile = other.launch.tile;
        self.launch.shared_bytes = other.launch.shared_bytes;
        self.launch.element_bytes = other.launch.element_bytes;
        self.launch.tma_box = other.launch.tma_box;
        self.launch.swizzle = other.launch.swizzle;
        self.launch.copy = other.launch.copy;
        self.options = other.options;
        self.workload = other.workload;
        self.is_ragged = other.is_ragged;
        self
    }

    /// The same variant, from another text of its kernel.
    pub const fn with_kernel(mut self, kernel: &'static Kernel) -> Self {
        self.kernel = kernel;
        self
    }

    /// Sets the threads along x and y.
    pub const fn block(mut self, x: u32, y: u32) -> Self {
        self.launch.block = Some([x, y, 1]);
        self
    }

    /// Sets the rows and columns that one block covers.
    pub const fn tile(mut self, rows: usize, cols: usize) -> Self {
        self.launch.tile = Some(Shape::new(rows as u64, cols as u64));
        self
    }

    /// Sets the bytes of dynamic shared memory.
    pub const fn shared_bytes(mut self, bytes: usize) -> Self {
        self.launch.shared_bytes = Some(bytes);
        self
    }

    /// Takes elements of 1 or 2 bytes instead of floats.
    pub const fn element_bytes(mut self, bytes: usize) -> Self {
        assert!(matches!(bytes, 1 | 2 | 4), "an element has 1, 2 or 4 bytes");
        self.launch.element_bytes = Some(bytes);
        self
    }

    /// Sets the box, and the bytes of its swizzle, for each matrix that is passed as a tensor map.
    pub const fn tma_box(mut self, rows: usize, cols: usize, swizzle: usize) -> Self {
        self.launch.tma_box = Some(Boxes::all(Shape::new(rows as u64, cols as u64)));
        self.launch.swizzle = Some(swizzle);
        self
    }

    /// Adds options of `episodes check`, such as `--grid` or `--args`. They win over the others.
    pub const fn options(mut self, options: &'static str) -> Self {
        self.options = options;
        self
    }

    /// Launches other kernels of the same file first, each with these options of `episodes check`.
    /// Buffers with the same name in `--args` are the same buffer.
    pub const fn after(mut self, earlier: &'static [&'static str]) -> Self {
        self.earlier = earlier;
        self
    }

    /// Does this job instead of a transpose.
    pub const fn does(mut self, workload: &'static dyn Workload) -> Self {
        self.workload = workload;
        self.launch.copy = false;
        self
    }

    /// Expects a copy instead of a transpose.
    pub const fn copies(self) -> Self {
        let mut copy = self.does(&Operation::Copy);
        copy.launch.copy = true;
        copy
    }

    /// Takes any rows and columns, not just squares of whole tiles.
    pub const fn ragged(mut self) -> Self {
        self.is_ragged = true;
        self
    }
}

/// What was declared, and what follows from it.
impl Variant {
    /// What reports call it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its file.
    pub fn kernel(&self) -> &'static Kernel {
        self.kernel
    }

    /// Its function's name.
    pub fn entry(&self) -> &'static str {
        self.entry
    }

    /// How it is launched, without its [options](Self::options) and its workload's.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// How it is launched, with those too.
    pub fn full_launch(&self) -> Result<Launch> {
        let [own, of_job] = [self.options, self.workload.options()].map(Launch::of_options);
        let launch = own?.or(self.launch.clone()).or(of_job?);
        Ok(Launch { kernel: Some(self.entry.into()), ..launch })
    }

    /// The options of each launch that comes before its own.
    pub fn earlier(&self) -> &'static [&'static str] {
        self.earlier
    }

    /// All that it declares as text.
    pub(crate) fn written_options(&self) -> impl Iterator<Item = &'static str> {
        self.earlier.iter().copied().chain([self.options]).filter(|text| !text.is_empty())
    }

    /// The words after `episodes check FILE` that launch its kernel and judge it. Paths start at
    /// the workspace's root.
    pub fn check_options(&self) -> Result<Vec<String>> {
        let launch = self.full_launch()?;
        let mut options = format!("--kernel {} {launch}", self.entry).replace(", ", ",");
        if !launch.args.is_empty() {
            let items: Vec<_> = launch.args.iter().map(ToString::to_string).collect();
            options += &format!(" --args {}", items.join(","));
        }
        if let Some(Expect::Reference(path)) = &launch.expect {
            let size = self.workload.size_at(SIMULATED_SIDE).as_option();
            options += &format!(" --expect {} --size {size}", path.display());
        }
        Ok(options.split(' ').map(String::from).collect())
    }

    /// What it is for.
    pub fn workload(&self) -> &'static dyn Workload {
        self.workload
    }

    /// Whether it takes any rows and columns.
    pub fn is_ragged(&self) -> bool {
        self.is_ragged
    }

    /// The number that a side must be a multiple of, if it takes only squares of whole tiles.
    /// A workload whose matrix is no square refuses by itself the shapes that it cannot take.
    pub(crate) fn step(&self) -> Option<u64> {
        let usual = self.workload.size_at(HEADLINE_SIDE);
        (!self.is_ragged && usual.rows == usual.cols).then(|| self.side_of_whole_tiles())
    }

    /// The side of the smallest square that its tiles fill.
    pub(crate) fn side_of_whole_tiles(&self) -> u64 {
        let tile = self.launch.tile();
        common_multiple(tile.rows.max(1), tile.cols.max(1))
    }

    /// A few tiles each way, with the same ragged edges as `shape`. A job that computes says by
    /// itself how much of it is soon simulated.
    pub(crate) fn small_like(&self, shape: Shape) -> Shape {
        if self.workload.moves().is_none() {
            return self.workload.size_at(SIMULATED_SIDE);
        }
        let period = SMALL_SIDE.next_multiple_of(self.side_of_whole_tiles());
        let shrink = |side: u64| side.min(period + side % period);
        Shape::new(shrink(shape.rows), shrink(shape.cols))
    }

    /// Its code as the file is now.
    pub fn program(&self) -> Result<Program> {
        Program::new(self.kernel.ptx()?, Some(self.entry))
            .with_context(|| format!("cannot use {}", self.kernel.name()))
    }

    /// Its launch over one matrix.
    pub fn plan(&self, shape: Shape) -> Result<Plan> {
        let (subject, earlier, check) = self.declared()?;
        subject.program(None).with_context(|| format!("cannot use {}", self.kernel.name()))?;
        subject.plan_as_declared(&earlier, &check, shape)
    }

    /// Its file, its earlier launches and its own, as the checker takes them.
    fn declared(&self) -> Result<(Subject, Vec<Launch>, Check<'static>)> {
        let listing = Listing::cuda(self.kernel.name(), self.kernel.source()?.text());
        let build = Build::of_ptx(self.kernel.ptx()?, Some(self.entry));
        let earlier = self.earlier.iter().map(|options| Launch::of_options(options));
        let mut check = Check::new(self.full_launch()?, self.workload);
        if self.workload.moves().is_some() {
            check.budget = Budget::MOVING;
        }
        Ok((Subject::new(listing, Ok(build)), earlier.collect::<Result<_>>()?, check))
    }

    /// What its speed at `shape` is given in percent of.
    pub fn yardstick(&self, shape: Shape) -> Result<Option<Yardstick>> {
        Ok(Yardstick::of(&self.plan(shape)?, self.workload))
    }
}

/// Running one.
impl Variant {
    /// Validates and counts it on the simulator.
    pub fn simulate(&self, shape: Shape) -> Result<Simulation> {
        self.plan(shape)?.simulate(self.workload)
    }

    /// The same, with a verdict and the report of `episodes check`.
    pub fn check(&self, shape: Shape) -> Result<Checked> {
        let (subject, earlier, check) = self.declared()?;
        subject.check_as_declared(&earlier, &check, shape)
    }

    /// An edited kernel that loops for ever would hang the card, so the simulator sees it first,
    /// on a small matrix like `shape`.
    pub fn ensure_safe_to_launch(&self, shape: Shape) -> Result<()> {
        let checked = self.check(self.small_like(shape))?;
        // The GPU can judge what the simulator has no model of.
        let is_safe = matches!(checked.verdict, Verdict::Ok | Verdict::Unsupported);
        ensure!(is_safe, "`{}` is faulty\n{}", self.name, checked.describe_findings());
        Ok(())
    }

    /// Validates it on the GPU.
    pub fn validate_on<'gpu>(
        &self,
        gpu: &'gpu Gpu,
        shape: Shape,
    ) -> Result<Result<Validated<'gpu>, Mismatch>> {
        gpu.validate(&self.plan(shape)?, self.workload)
    }

    /// Validates it on the GPU, and times it. A wrong result is an error.
    pub fn time_on(&self, gpu: &Gpu, shape: Shape) -> Result<Timing> {
        let validated = self.validate_on(gpu, shape)?;
        validated.with_context(|| format!("`{}` is wrong at {shape}", self.name))?.time()
    }
}
