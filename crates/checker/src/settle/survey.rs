//! A quick look at what a few blocks do, in buffers so long that no index can leave them.
//!
//! It shows which buffers a kernel reads and writes, and where. It judges nothing.

use std::ops::Range;

use anyhow::Result;
use simulator::{Access, Order, Span};

use crate::{Budget, Data, Loaded, Plan};

/// These take no memory until they are touched.
const ROOMY_BYTES: u64 = 1 << 38;
/// A block shows what it touches long before this many steps.
const BLOCK_STEPS: u64 = 200_000;

/// What some blocks did to one buffer.
#[derive(Debug, Clone, Default)]
pub(crate) struct Touch {
    pub is_read: bool,
    pub is_written: bool,
    pub has_atomics: bool,
    /// Whether a block was stopped before its end, so that it may touch more.
    pub is_partial: bool,
    /// From the lowest element that they touched to the highest.
    pub elements: Option<Range<u64>>,
}

impl Touch {
    /// One past the highest element that was touched.
    pub fn reach(&self) -> u64 {
        self.elements.as_ref().map_or(0, |elements| elements.end)
    }

    fn add(&mut self, span: &Span, element_bytes: u64) {
        self.is_read |= span.access == Access::Read;
        self.is_written |= span.access != Access::Read;
        self.has_atomics |= span.access == Access::Atomic;
        let new = span.bytes.start / element_bytes..span.bytes.end.div_ceil(element_bytes);
        let old = self.elements.take().unwrap_or(new.clone());
        self.elements = Some(old.start.min(new.start)..old.end.max(new.end));
    }
}

impl Plan {
    /// What the blocks with these indices do to each buffer.
    pub(crate) fn survey(&self, blocks: &[u32]) -> Result<Vec<Touch>> {
        let mut touches = vec![Touch::default(); self.buffers.len()];
        // Each runs by itself, so that one which stops early hides nothing of the others.
        for &block in blocks {
            let Loaded { mut memory, buffers, launch } = self.roomy();
            let outcome =
                self.program.kernel().run(&launch.only_blocks(vec![block]), &mut memory)?;
            touches.iter_mut().for_each(|touch| touch.is_partial |= outcome.timeout.is_some());
            for span in &outcome.spans {
                if let Some(index) = buffers.iter().position(|buffer| *buffer == span.buffer) {
                    touches[index].add(span, self.buffers[index].element.bytes as u64);
                }
            }
        }
        Ok(touches)
    }

    /// The blocks at the corners of the grid, their neighbours, and one in the middle.
    pub(crate) fn outer_blocks(&self) -> Vec<u32> {
        let last = self.blocks().clamp(1, u32::MAX.into()) as u32 - 1;
        let row = self.grid[0].saturating_sub(1).min(last);
        let mut blocks = vec![0, 1, row, last / 2, last - row, last.saturating_sub(1), last];
        blocks.retain(|&block| block <= last);
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// The launch on endless buffers of plain data, with few steps to spend.
    pub(crate) fn roomy(&self) -> Loaded {
        let (block_steps, order) = (BLOCK_STEPS, Some(Order::Forward));
        let budget = Budget { block_steps, workers: Some(1), order, ..self.budget };
        Self { budget, ..self.clone() }.load_with(|memory, index, buffer| {
            match (buffer.variable, &buffer.given) {
                (Some(variable), _) => variable,
                (None, Some(bytes)) => memory.initialized(&buffer.name, bytes.to_vec()),
                (None, None) => {
                    memory.generated(&buffer.name, ROOMY_BYTES, Data::plain(index, buffer))
                }
            }
        })
    }
}
