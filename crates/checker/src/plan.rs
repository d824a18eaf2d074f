//! A launch with nothing left open: a kernel, a grid, a block, and a value for each parameter.

use std::sync::Arc;

use anyhow::{Result, ensure};
use launch::{Element, Formula, Item, Launch, Role, Shape};
use simulator::{Memory, Order, TensorMap, limits};

use crate::validate::POISON;
use crate::{Data, MapLayout, Program};

/// Steps for each cell on top of the fixed budget, so that a launch's grows with the matrix.
const STEPS_PER_CELL: u64 = 100;
/// The simulator needs several times this much memory.
const MOST_BYTES: u64 = 1100 << 20;

/// Everything that it takes to launch a kernel.
#[derive(Clone)]
pub struct Plan {
    /// The kernel.
    pub program: Program,
    /// The settings that this plan follows.
    pub launch: Launch,
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: usize,
    /// The matrix. A vector is one row.
    pub shape: Shape,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    /// The memory that this launch and the earlier ones work on.
    pub buffers: Vec<Buffer>,
    /// Launches that run before this one, in order, on the same buffers.
    pub earlier: Vec<Plan>,
    /// How much work the simulator may do.
    pub budget: Budget,
}

/// What one parameter is given.
#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    /// What reports call the parameter.
    pub name: String,
    /// The item of `--args` that stands for it.
    pub item: Item,
    /// The value itself.
    pub value: Value,
}

/// A buffer or a number.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// The address of the plan's buffer with this index.
    Pointer(usize),
    /// A tensor map of that buffer.
    TensorMap(usize, MapLayout),
    /// These little-endian bytes.
    Bytes(Vec<u8>),
}

/// Some global memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Buffer {
    /// What reports call it.
    pub name: String,
    /// What it holds at first.
    pub role: Role,
    /// The type of one element.
    pub element: Element,
    /// How many there are.
    pub elements: u64,
    /// Its contents, if they come from a file.
    pub given: Option<Arc<[u8]>>,
    /// Where it lies, if it is one of the file's `__constant__` or `__device__` arrays.
    pub(crate) variable: Option<simulator::Buffer>,
}

/// How hard the simulator works on one plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// The steps after which one block is said to be stuck.
    pub block_steps: u64,
    /// The steps that the whole launch may take, besides one block's and those for its cells.
    pub spare_steps: u64,
    /// The CPU threads that simulate it, each with a block's memory; `None` for every core.
    pub workers: Option<usize>,
    /// The only order of blocks and warps to run. With `None`, several are tried if they matter.
    pub order: Option<Order>,
    /// Whether to stop after the first kind of input.
    pub is_one_fill: bool,
}

/// A plan whose buffers lie in the simulator's memory.
pub struct Loaded {
    /// The memory.
    pub memory: Memory,
    /// Where each of the plan's buffers is in it.
    pub buffers: Vec<simulator::Buffer>,
    /// The simulator's launch.
    pub launch: simulator::Launch,
}

impl Budget {
    /// Enough for any sensible kernel.
    pub const USUAL: Self = Self {
        block_steps: limits::BLOCK_STEPS,
        spare_steps: limits::LAUNCH_STEPS,
        workers: None,
        order: None,
        is_one_fill: false,
    };
    /// Only the steps that a transpose needs, so that a launch that takes more is soon over.
    pub const MOVING: Self = Self { spare_steps: 0, ..Self::USUAL };
}

impl Buffer {
    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.elements.saturating_mul(self.element.bytes as u64)
    }

    /// A zero for each of its bytes. The plan must [fit](Plan::ensure_it_fits) in this machine.
    pub fn zeros(&self) -> Vec<u8> {
        vec![0; self.bytes() as usize]
    }

    /// What it holds before the kernel runs, unless it is an input.
    pub fn blank(&self) -> Vec<u8> {
        if self.role.starts_as_zeros() {
            self.zeros()
        } else {
            poison(self.element.bytes).repeat(self.elements as usize)
        }
    }
}

/// An element that no input holds. It marks what was never written.
pub(crate) fn poison(bytes: usize) -> Vec<u8> {
    match bytes {
        1 => vec![0xfd],
        4 => POISON.to_le_bytes().into(),
        _ => [0xad, 0xfe].into_iter().cycle().take(bytes).collect(),
    }
}

impl Value {
    /// The index of the buffer that it leads to.
    pub fn buffer(&self) -> Option<usize> {
        match *self {
            Self::Pointer(index) | Self::TensorMap(index, _) => Some(index),
            Self::Bytes(_) => None,
        }
    }
}

impl Plan {
    /// Puts one vector of bytes for each buffer into the simulator's memory.
    pub fn load(&self, contents: impl IntoIterator<Item = Vec<u8>>) -> Loaded {
        let mut contents = contents.into_iter();
        self.load_with(|memory, _, buffer| {
            let bytes = contents.next().unwrap_or_default();
            match buffer.variable {
                Some(variable) => {
                    memory.write(variable, 0, &bytes);
                    variable
                }
                None if buffer.role.is_unwritten() => memory.unwritten(&buffer.name, bytes),
                None => memory.initialized(&buffer.name, bytes),
            }
        })
    }

    /// Plain data in buffers that take no memory until they are touched.
    pub(crate) fn load_lazily(&self) -> Loaded {
        self.load_with(|memory, index, buffer| {
            let Buffer { name, role, given, variable, .. } = buffer;
            match (*variable, given) {
                (Some(variable), _) => variable,
                (None, Some(bytes)) => memory.initialized(name, bytes.to_vec()),
                _ if role.is_unwritten() => memory.sparse(name, buffer.bytes()),
                _ => memory.generated(name, buffer.bytes(), Data::plain(index, buffer)),
            }
        })
    }

    /// Buffers that take no memory. For each, `contents` gives a function that fills in the bytes
    /// from any offset on. An input that comes from a file holds its values.
    pub fn load_generated<F>(&self, contents: impl Fn(&Buffer) -> F) -> Loaded
    where
        F: Fn(u64, &mut [u8]) + Send + Sync + 'static,
    {
        self.load_with(|memory, _, buffer| match (buffer.variable, &buffer.given) {
            (Some(variable), given) => {
                let mut bytes = buffer.zeros();
                contents(buffer)(0, &mut bytes);
                memory.write(variable, 0, given.as_deref().unwrap_or(&bytes));
                variable
            }
            (None, Some(bytes)) => memory.initialized(&buffer.name, bytes.to_vec()),
            (None, None) => memory.generated(&buffer.name, buffer.bytes(), contents(buffer)),
        })
    }

    pub(crate) fn load_with(
        &self,
        mut place: impl FnMut(&mut Memory, usize, &Buffer) -> simulator::Buffer,
    ) -> Loaded {
        // The simulator refuses every access outside a buffer, so these need no guard zones.
        let mut memory = self.program.code.memory.clone();
        let buffers: Vec<_> = self
            .buffers
            .iter()
            .enumerate()
            .map(|(index, it)| place(&mut memory, index, it))
            .collect();
        Loaded { launch: self.launch_on(&buffers), memory, buffers }
    }

    pub(crate) fn launch_on(&self, buffers: &[simulator::Buffer]) -> simulator::Launch {
        let Budget { block_steps, spare_steps, workers, order, .. } = self.budget;
        let for_cells = STEPS_PER_CELL.saturating_mul(self.shape.cells());
        let mut launch = simulator::Launch::new(self.grid, self.block)
            .shared_bytes(self.shared_bytes)
            .budget(block_steps, for_cells.saturating_add(block_steps).saturating_add(spare_steps));
        for argument in &self.arguments {
            launch = match &argument.value {
                Value::Pointer(index) => launch.pointer(buffers[*index].address()),
                Value::TensorMap(index, layout) => {
                    // Only a misaligned address can fail here. TMA then says that this is no map.
                    let map = layout.at(buffers[*index].address()).encode();
                    launch.argument(&map.unwrap_or([0; TensorMap::BYTES]))
                }
                Value::Bytes(bytes) => launch.argument(bytes),
            };
        }
        if let Some(workers) = workers {
            launch = launch.workers(workers);
        }
        if let Some(order) = order {
            launch = launch.order(order);
        }
        launch
    }

    /// The size of all its buffers.
    pub fn bytes(&self) -> u64 {
        self.buffers.iter().map(Buffer::bytes).fold(0, u64::saturating_add)
    }

    /// The number of blocks.
    pub fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    /// The number of threads in all blocks together.
    pub fn threads(&self) -> u64 {
        self.blocks().saturating_mul(volume(self.block))
    }

    /// Refuses buffers that are too large to simulate, before they are filled.
    pub fn ensure_it_fits(&self) -> Result<()> {
        ensure!(
            self.bytes() <= MOST_BYTES,
            "the buffers take {} MiB, and at most {} are simulated; choose a smaller --size, \
             or fewer elements in --args",
            self.bytes() >> 20,
            MOST_BYTES >> 20
        );
        Ok(())
    }

    /// The options that give this block and grid.
    pub fn options(&self) -> String {
        let in_numbers = self.grid.map(|blocks| Formula::Number(blocks.into()));
        let grid = self.launch.grid.as_ref().map(|_| in_numbers);
        Launch { grid, ..self.launch.clone() }.to_string()
    }

    /// The value of `--args` that gives these arguments.
    pub fn items(&self) -> String {
        let items: Vec<_> = self.arguments.iter().map(|it| it.item.to_string()).collect();
        items.join(",")
    }

    /// Each argument in words, as in `dst = out[65536] of 4 bytes, n = rows`.
    pub fn describe_arguments(&self) -> String {
        let describe = |Argument { name, item, value }: &Argument| {
            let Some(buffer) = value.buffer().map(|index| &self.buffers[index]) else {
                return format!("{name} = {item}");
            };
            let how = if matches!(value, Value::TensorMap(..)) { ", as a tensor map" } else { "" };
            let what = match item.unnamed() {
                Item::File(path) => path.display().to_string(),
                _ => buffer.role.to_string(),
            };
            format!("{name} = {what}[{}] of {} bytes{how}", buffer.elements, buffer.element.bytes)
        };
        self.arguments.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

pub(crate) fn volume(sides: [u32; 3]) -> u64 {
    sides.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
