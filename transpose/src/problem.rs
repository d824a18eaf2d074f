//! Checks a call. A [`Problem`] exists only if every access that it implies is within the buffers.

use crate::{Error, Layout, Operand};

/// The sizes of element that there are kernels for.
pub const ELEMENT_BYTES: [usize; 5] = [1, 2, 4, 8, 16];

/// A device address, and the number of elements there.
#[derive(Debug, Clone, Copy)]
pub struct Buffer {
    pub address: u64,
    pub len: usize,
}

impl Buffer {
    /// The memory of its first `extent` elements, if it has that many and they can be addressed.
    pub fn first(self, extent: usize, operand: Operand, bytes: usize) -> Result<Memory, Error> {
        if extent > isize::MAX as usize / bytes {
            return Err(Error::Overflow);
        }
        if self.len < extent {
            return Err(Error::BufferTooShort { operand, len: self.len, needed: extent });
        }
        if !self.address.is_multiple_of(bytes as u64) {
            return Err(Error::Misaligned { operand, bytes });
        }
        Ok(Memory { address: self.address, bytes: extent * bytes })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Memory {
    address: u64,
    bytes: usize,
}

impl Memory {
    pub fn overlaps(self, other: Self) -> bool {
        let starts_in = |inner: Self, outer: Self| {
            inner.address.wrapping_sub(outer.address) < outer.bytes as u64
        };
        starts_in(self, other) || starts_in(other, self)
    }
}

pub fn check_element(bytes: usize) -> Result<(), Error> {
    if ELEMENT_BYTES.contains(&bytes) { Ok(()) } else { Err(Error::ElementSize { bytes }) }
}

/// The most elements by which `address`, plus any multiples of some steps, lies past a multiple of
/// `unit` elements. `steps` is all of them joined by `|`: only their lowest set bit matters.
pub fn most_misalignment(address: u64, element_bytes: usize, steps: usize, unit: usize) -> usize {
    let step = 1 << (steps | unit).trailing_zeros();
    (address >> element_bytes.ilog2()) as usize % step + unit - step
}

/// A transpose that is valid and not empty.
#[derive(Debug, Clone, Copy)]
pub struct Problem {
    pub element_bytes: usize,
    pub batch: usize,
    pub rows: usize,
    pub cols: usize,
    pub src: Placement,
    pub dst: Placement,
}

/// Where one operand's matrices lie. All but the address are in elements.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    pub address: u64,
    pub width: usize,
    /// The width, if there is only one row.
    pub pitch: usize,
    /// Zero, if there is only one matrix.
    pub stride: usize,
    /// From the first element to just past the last.
    pub extent: usize,
}

impl Problem {
    /// A transpose from one buffer to another, or `None` if there is nothing to move.
    pub fn between(
        src: Buffer,
        dst: Buffer,
        layout: Layout,
        element_bytes: usize,
    ) -> Result<Option<Self>, Error> {
        let problem = Self::checked(src, dst, layout, element_bytes)?;
        match problem {
            Some(problem) if problem.buffers_overlap() => Err(Error::BuffersOverlap),
            _ => Ok(problem),
        }
    }

    /// A transpose within one buffer, or `None` if there is nothing to move.
    pub fn within(
        buffer: Buffer,
        layout: Layout,
        element_bytes: usize,
    ) -> Result<Option<Self>, Error> {
        let Layout { rows, cols, src_pitch, src_stride, .. } = layout;
        if rows != cols {
            return Err(Error::NotSquare { rows, cols });
        }
        let pitch = src_pitch.unwrap_or(cols);
        let stride = src_stride.unwrap_or(rows.saturating_mul(pitch));
        if layout.dst_pitch.unwrap_or(pitch) != pitch
            || layout.dst_stride.unwrap_or(stride) != stride
        {
            return Err(Error::SpacingDiffers);
        }
        let layout = layout.dst_pitch(pitch).dst_stride(stride);
        Ok(Self::checked(buffer, buffer, layout, element_bytes)?.filter(|_| rows > 1))
    }

    fn checked(
        src: Buffer,
        dst: Buffer,
        layout: Layout,
        element_bytes: usize,
    ) -> Result<Option<Self>, Error> {
        check_element(element_bytes)?;
        let Layout { batch, rows, cols, .. } = layout;
        if batch == 0 || rows == 0 || cols == 0 {
            return Ok(None);
        }
        let src = Placement::checked(Operand::Source, src, layout, element_bytes)?;
        let dst = Placement::checked(Operand::Destination, dst, layout, element_bytes)?;

        let one_output = (cols - 1) * dst.pitch + rows;
        let one_after_another = batch == 1 || dst.stride >= one_output;
        let side_by_side = dst.stride >= rows && (batch - 1) * dst.stride + rows <= dst.pitch;
        if !one_after_another && !side_by_side {
            return Err(Error::OutputsOverlap { stride: dst.stride, needed: one_output });
        }
        Ok(Some(Self { element_bytes, batch, rows, cols, src, dst }))
    }

    fn buffers_overlap(&self) -> bool {
        let used = |Placement { address, extent, .. }| Memory {
            address,
            bytes: extent * self.element_bytes,
        };
        used(self.src).overlaps(used(self.dst))
    }

    pub fn is_in_place(&self) -> bool {
        self.src.address == self.dst.address
    }

    /// The number of elements in one matrix.
    pub fn area(&self) -> usize {
        self.rows * self.cols
    }

    /// The number of bytes that are read, and again written.
    pub fn bytes(&self) -> usize {
        self.batch * self.area() * self.element_bytes
    }

    /// The number of elements in `bytes`.
    pub fn elements_in(&self, bytes: usize) -> usize {
        bytes / self.element_bytes
    }

    /// The most elements by which a row of `placement` may start past a multiple of `bytes`.
    pub fn misalignment(&self, placement: Placement, bytes: usize) -> usize {
        let Placement { address, pitch, stride, .. } = placement;
        most_misalignment(address, self.element_bytes, pitch | stride, self.elements_in(bytes))
    }
}

impl Placement {
    fn checked(
        operand: Operand,
        buffer: Buffer,
        layout: Layout,
        element_bytes: usize,
    ) -> Result<Self, Error> {
        let (height, width, pitch, stride) = match operand {
            Operand::Source => (layout.rows, layout.cols, layout.src_pitch, layout.src_stride),
            Operand::Destination => (layout.cols, layout.rows, layout.dst_pitch, layout.dst_stride),
        };
        let pitch = pitch.unwrap_or(width);
        if pitch < width {
            return Err(Error::PitchBelowWidth { operand, pitch, width });
        }
        let stride = stride.unwrap_or(height.saturating_mul(pitch));

        let extent = (layout.batch - 1)
            .saturating_mul(stride)
            .saturating_add((height - 1).saturating_mul(pitch))
            .saturating_add(width);
        let address = buffer.first(extent, operand, element_bytes)?.address;
        let pitch = if height == 1 { width } else { pitch };
        let stride = if layout.batch == 1 { 0 } else { stride };
        Ok(Self { address, width, pitch, stride, extent })
    }
}
