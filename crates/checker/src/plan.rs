//! A launch in general terms: a kernel, a grid, a block, and a value for each parameter.

use std::fmt::{self, Display, Formatter};

use anyhow::{Result, ensure};
use compiler::Element;
use simulator::{Launch, Memory, Outcome, TensorMap};

use crate::{Geometry, Item, MapLayout, Program, Request, Shape};

/// Steps for each cell on top of the fixed budget, so that a launch's grows with the matrix.
const STEPS_PER_CELL: u64 = 100;
/// The simulator needs several times this much memory.
const MOST_BYTES: usize = 1100 << 20;

/// Everything that it takes to launch a kernel.
#[derive(Clone)]
#[non_exhaustive]
pub struct Plan {
    /// The kernel.
    pub program: Program,
    /// The block, the dynamic shared memory and the tile.
    pub geometry: Geometry,
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The matrix.
    pub shape: Shape,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    pub(crate) block_steps: u64,
    /// The steps that the launch may take, besides one block's and those for its cells.
    pub(crate) spare_steps: u64,
    pub(crate) workers: Option<usize>,
}

/// What one parameter is given.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Argument {
    /// What reports call the parameter.
    pub name: String,
    /// The item of `--args` that stands for it.
    pub item: Item,
    /// The value itself.
    pub value: Value,
    /// If the kernel gets its buffer as a tensor map instead of a pointer, what the map says.
    pub tensor_map: Option<MapLayout>,
}

/// A buffer or a number.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// The address of so many elements in global memory.
    Buffer {
        /// What it holds at first.
        role: Role,
        /// The type of one element.
        element: Element,
        /// How many there are.
        elements: usize,
    },
    /// These little-endian bytes.
    Bytes(Vec<u8>),
}

/// What a buffer holds when the kernel starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Data.
    In,
    /// Nothing yet: using a value from it is a fault.
    Out,
    /// Zeros, for a kernel that adds into its output.
    Zeros,
}

/// One buffer among the arguments.
#[derive(Clone, Copy)]
pub(crate) struct Buffer<'a> {
    pub name: &'a str,
    pub role: Role,
    pub element: Element,
    pub elements: usize,
}

impl Buffer<'_> {
    pub fn bytes(&self) -> usize {
        self.elements.saturating_mul(self.element.bytes)
    }
}

impl Plan {
    pub(crate) fn new(program: &Program, request: &Request, arguments: Vec<Argument>) -> Self {
        Self {
            program: program.clone(),
            geometry: request.geometry,
            grid: request.grid.unwrap_or(request.geometry.grid(request.shape)),
            shape: request.shape,
            arguments,
            block_steps: request.block_steps,
            spare_steps: request.spare_steps,
            workers: request.workers,
        }
    }

    /// The same launch, with only the steps that a transpose needs, so that it is soon over.
    pub(crate) fn in_a_hurry(self) -> Self {
        Self { spare_steps: 0, ..self }
    }

    /// The simulator's launch, given the address of each buffer in the order of the parameters.
    pub fn launch(&self, addresses: impl IntoIterator<Item = u64>) -> Launch {
        let for_cells = STEPS_PER_CELL.saturating_mul(self.shape.cells() as u64);
        let mut launch = Launch::new(self.grid, self.geometry.block)
            .shared_bytes(self.geometry.shared_bytes)
            .budget(
                self.block_steps,
                for_cells.saturating_add(self.block_steps).saturating_add(self.spare_steps),
            );
        let mut addresses = addresses.into_iter();
        for argument in &self.arguments {
            let mut address = || addresses.next().unwrap_or(0);
            launch = match (&argument.value, argument.tensor_map) {
                (Value::Buffer { .. }, None) => launch.pointer(address()),
                // Only a misaligned address can fail here. TMA then says that this is no map.
                (Value::Buffer { .. }, Some(layout)) => {
                    launch.argument(&layout.at(address()).encode().unwrap_or([0; TensorMap::BYTES]))
                }
                (Value::Bytes(bytes), _) => launch.argument(bytes),
            };
        }
        match self.workers {
            Some(workers) => launch.workers(workers),
            None => launch,
        }
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = Buffer<'_>> {
        self.arguments.iter().filter_map(|argument| match argument.value {
            Value::Buffer { role, element, elements } => {
                Some(Buffer { name: &argument.name, role, element, elements })
            }
            Value::Bytes(_) => None,
        })
    }

    /// Refuses buffers that are too large to simulate, before they are filled.
    pub(crate) fn ensure_it_fits(&self) -> Result<()> {
        let bytes = self.buffers().map(|buffer| buffer.bytes()).fold(0, usize::saturating_add);
        ensure!(
            bytes <= MOST_BYTES,
            "the buffers take {} MiB, and at most {} are simulated; choose a smaller --size, or fewer elements in --args",
            bytes >> 20,
            MOST_BYTES >> 20
        );
        Ok(())
    }

    /// Runs it on buffers with these contents, and leaves in them what the kernel did.
    pub(crate) fn simulate(&self, contents: &mut [Vec<u8>]) -> Result<Outcome> {
        // The simulator refuses every access outside a buffer, so these need no guard zones.
        let mut memory = Memory::new();
        let place = |(buffer, bytes): (Buffer, &mut Vec<u8>)| match buffer.role {
            Role::Out => memory.unwritten(buffer.name, std::mem::take(bytes)),
            _ => memory.initialized(buffer.name, std::mem::take(bytes)),
        };
        let placed: Vec<_> = self.buffers().zip(&mut *contents).map(place).collect();
        let launch = self.launch(placed.iter().map(|buffer| buffer.address()));
        let outcome = self.program.kernel().run(&launch, &mut memory)?;
        for (bytes, buffer) in contents.iter_mut().zip(placed) {
            *bytes = memory.bytes(buffer).to_vec();
        }
        Ok(outcome)
    }

    /// The options that give this block and grid.
    pub(crate) fn options(&self) -> String {
        let [x, y, z] = self.grid;
        match self.grid {
            grid if grid == self.geometry.grid(self.shape) => self.geometry.to_string(),
            [_, 1, 1] => format!("{} --grid {x}", self.geometry),
            [_, _, 1] => format!("{} --grid {x}x{y}", self.geometry),
            _ => format!("{} --grid {x}x{y}x{z}", self.geometry),
        }
    }

    /// The value of `--args` that gives these arguments.
    pub(crate) fn items(&self) -> String {
        let items: Vec<_> = self.arguments.iter().map(|it| it.item.to_string()).collect();
        items.join(",")
    }
}

/// As `dst = out[65536] of 4 bytes`.
impl Display for Argument {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (&self.value, &self.item) {
            (Value::Buffer { role, element, elements }, _) => {
                let role = Item::Buffer(*role, Some(*elements));
                let how = if self.tensor_map.is_some() { ", as a tensor map" } else { "" };
                write!(f, "{} = {role} of {} bytes{how}", self.name, element.bytes)
            }
            (_, item) => write!(f, "{} = {item}", self.name),
        }
    }
}
