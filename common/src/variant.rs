//! A variant is declared once. Running, testing, benching, grading and the book follow from it.

use anyhow::{Context, Result};
use checker::Workload;
use compiler::stamp;

use crate::validate::Operation;
use crate::{ELEMENT_BYTES, Kernel, Launch, Plan, Program, Shape, Simulation, fingerprint};

/// One kernel and the way it is launched.
pub struct Variant {
    name: &'static str,
    kernel: &'static Kernel,
    entry: &'static str,
    launch: Launch,
    workload: &'static dyn Workload,
    ragged: bool,
}

impl Variant {
    /// The function `entry` of `kernel`, as a 32 x 8 block that transposes a 32 x 32 tile.
    pub const fn new(name: &'static str, kernel: &'static Kernel, entry: &'static str) -> Self {
        let workload = &Operation::Transpose;
        Self { name, kernel, entry, launch: Launch::new(), workload, ragged: false }
    }

    /// Takes the whole launch of another variant, and its shapes.
    pub const fn launched_like(mut self, other: &Self) -> Self {
        let Launch { block, tile, shared_bytes, element_bytes, tma_box, swizzle, copy, .. } =
            other.launch;
        (self.launch.block, self.launch.tile, self.launch.copy) = (block, tile, copy);
        (self.launch.shared_bytes, self.launch.element_bytes) = (shared_bytes, element_bytes);
        (self.launch.tma_box, self.launch.swizzle) = (tma_box, swizzle);
        (self.workload, self.ragged) = (other.workload, other.ragged);
        self
    }

    /// Sets the threads along x and y.
    pub const fn block(mut self, x: u32, y: u32) -> Self {
        self.launch.block = Some([x, y, 1]);
        self
    }

    /// Sets the rows and columns that one block covers.
    pub const fn tile(mut self, rows: usize, cols: usize) -> Self {
        self.launch.tile = Some(Shape::new(rows, cols));
        self
    }

    /// Sets the bytes of dynamic shared memory.
    pub const fn shared_bytes(mut self, bytes: usize) -> Self {
        self.launch.shared_bytes = Some(bytes);
        self
    }

    /// Moves elements of 1 or 2 bytes instead of floats.
    pub const fn element_bytes(mut self, bytes: usize) -> Self {
        assert!(matches!(bytes, 1 | 2 | 4), "an element has 1, 2 or 4 bytes");
        self.launch.element_bytes = Some(bytes);
        self
    }

    /// Sets the box, and the bytes of its swizzle, for each matrix that is passed as a tensor map.
    pub const fn tma_box(mut self, rows: usize, cols: usize, swizzle: usize) -> Self {
        (self.launch.tma_box, self.launch.swizzle) = (Some(Shape::new(rows, cols)), Some(swizzle));
        self
    }

    /// Expects a copy instead of a transpose.
    pub const fn copies(mut self) -> Self {
        (self.workload, self.launch.copy) = (&Operation::Copy, true);
        self
    }

    /// Takes any rows and columns, not just squares of whole tiles.
    pub const fn ragged(mut self) -> Self {
        self.ragged = true;
        self
    }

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

    /// How it is launched.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// What it is for.
    pub fn workload(&self) -> &'static dyn Workload {
        self.workload
    }

    /// The size of one element.
    pub fn cell_bytes(&self) -> usize {
        self.launch.element_bytes.unwrap_or(ELEMENT_BYTES)
    }

    /// Whether it takes any rows and columns.
    pub fn is_ragged(&self) -> bool {
        self.ragged
    }

    /// The matrix of floats whose copy is its ceiling at `shape`. The two have as many bytes.
    pub fn ceiling_shape(&self, shape: Shape) -> Shape {
        shape.in_floats(self.cell_bytes())
    }

    /// Its code as the file is now.
    pub fn program(&self) -> Result<Program> {
        Program::new(self.kernel.ptx()?, Some(self.entry))
            .with_context(|| format!("cannot use {}", self.kernel.name()))
    }

    /// Its launch over one matrix.
    pub fn plan(&self, shape: Shape) -> Result<Plan> {
        self.program()?.plan(&self.launch, self.workload, shape)
    }

    /// Validates and counts it on the simulator.
    pub fn simulate(&self, shape: Shape) -> Result<Simulation> {
        self.plan(shape)?.simulate(self.workload)
    }

    /// Changes with the instructions that run, or with the launch, so that no recorded speed is
    /// shown for other code. Comments, layout and the names of variables do not change it.
    pub fn fingerprint(&self) -> Result<String> {
        let code = fingerprint::of_ptx(self.kernel.ptx()?);
        Ok(recordings::first_fingerprint(&self.launched(&code)).into())
    }

    /// Whether a recording with this fingerprint is of the variant as it is now.
    pub fn has_fingerprint(&self, stored: &str) -> Result<bool> {
        Ok(self.fingerprints()?.iter().any(|own| own == stored))
    }

    /// Its fingerprint, and the one of its source text, which older recordings hold.
    pub(crate) fn fingerprints(&self) -> Result<[String; 2]> {
        Ok([self.fingerprint()?, self.launched(&stamp::text_hash(self.kernel.source()?))])
    }

    fn launched(&self, code: &str) -> String {
        fingerprint::of_parts([code, self.entry, &self.launch.to_string()])
    }
}
