//! One matrix of a workbench: its buffer on the card, and the way its values get there and back.

use std::ops::Range;

use anyhow::Result;
use cudarc::driver::{CudaSlice, DevicePtrMut, sys};

use super::planes::{OVERHEAD, Planes};
use super::{Gpu, explain};
use crate::ELEMENT_BYTES;
use crate::validate::POISON;

pub(super) struct Matrix {
    pub buffer: CudaSlice<u32>,
    /// One plane's part of the values that are on their way.
    packed: Vec<u32>,
}

impl Matrix {
    /// Room for so many cells, whatever the size of an element.
    pub fn allocate(gpu: &Gpu, cells: usize) -> Result<Self> {
        let words = cells.saturating_add(OVERHEAD).min(usize::MAX / ELEMENT_BYTES);
        Ok(Self { buffer: gpu.stream.alloc_zeros(words).map_err(explain)?, packed: Vec::new() })
    }

    /// Makes every cell and every guard hold [`POISON`].
    pub fn poison(&mut self, planes: Planes) -> Result<()> {
        self.set(0..self.buffer.len(), POISON)?;
        planes.all().try_for_each(|plane| self.set(planes.whole(plane), planes.poison(plane)))
    }

    /// Gives the cells from `start` on these values.
    pub fn write(&mut self, planes: Planes, start: usize, values: &[u32]) -> Result<()> {
        let stream = self.buffer.stream().clone();
        for plane in planes.all() {
            let mut words = self.buffer.slice_mut(planes.words(plane, start..start + values.len()));
            let source = if planes.element_bytes == ELEMENT_BYTES {
                values
            } else {
                self.packed.resize(words.len(), 0);
                planes.cut(values, plane, &mut self.packed);
                &self.packed
            };
            stream.memcpy_htod(source, &mut words).map_err(explain)?;
            stream.synchronize().map_err(explain)?;
        }
        Ok(())
    }

    /// Fetches the values of the cells from `start` on.
    pub fn read(&mut self, planes: Planes, start: usize, values: &mut [u32]) -> Result<()> {
        let cells = start..start + values.len();
        if planes.element_bytes == ELEMENT_BYTES {
            return read_words(&self.buffer, planes.words(0, cells), values);
        }
        for plane in planes.all() {
            let words = planes.words(plane, cells.clone());
            self.packed.resize(words.len(), 0);
            read_words(&self.buffer, words, &mut self.packed)?;
            planes.join(&self.packed, plane, values);
        }
        Ok(())
    }

    /// Fetches a guard zone.
    pub fn guard(&mut self, words: Range<usize>) -> Result<&[u32]> {
        self.packed.resize(words.len(), 0);
        read_words(&self.buffer, words, &mut self.packed)?;
        Ok(&self.packed)
    }

    fn set(&mut self, words: Range<usize>, value: u32) -> Result<()> {
        let stream = self.buffer.stream().clone();
        stream.context().bind_to_thread().map_err(explain)?;
        let (count, mut words) = (words.len(), self.buffer.slice_mut(words));
        let (address, _in_use) = words.device_ptr_mut(&stream);
        // SAFETY: the range is exactly this part of the buffer, which is borrowed for writing.
        let status = unsafe { sys::cuMemsetD32Async(address, value, count, stream.cu_stream()) };
        status.result().map_err(explain)
    }
}

fn read_words(buffer: &CudaSlice<u32>, words: Range<usize>, into: &mut [u32]) -> Result<()> {
    let stream = buffer.stream();
    stream.memcpy_dtoh(&buffer.slice(words), into).map_err(explain)?;
    stream.synchronize().map_err(explain)
}
