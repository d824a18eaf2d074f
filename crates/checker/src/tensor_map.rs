//! A matrix that a kernel reaches through TMA. Its parameter is then a tensor map, not a pointer.

use simulator::TensorMap;

use crate::Shape;

/// The piece of a matrix that one TMA copy moves, and how it lies in shared memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TmaBox {
    /// Its rows and columns.
    pub shape: Shape,
    /// The bytes of a swizzled row: 32, 64 or 128. With 0 there is no swizzle.
    pub swizzle: usize,
}

impl TmaBox {
    /// A box with rows that are swizzled over `swizzle` bytes.
    pub const fn new(shape: Shape, swizzle: usize) -> Self {
        Self { shape, swizzle }
    }
}

/// All that a tensor map says, except where the matrix is. Its lists put the columns first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MapLayout {
    /// The size of one element.
    pub element_bytes: usize,
    /// The matrix's columns and rows.
    pub sizes: [u64; 2],
    /// The bytes from one row to the next.
    pub stride: u64,
    /// The box's columns and rows.
    pub box_sizes: [u32; 2],
    /// As in [`TmaBox`].
    pub swizzle: usize,
}

impl MapLayout {
    /// The layout of a dense matrix. It refuses what the driver would, and gives the reason.
    pub(crate) fn new(matrix: Shape, element_bytes: usize, tma: TmaBox) -> anyhow::Result<Self> {
        let layout = Self {
            element_bytes,
            sizes: [matrix.cols as u64, matrix.rows as u64],
            stride: matrix.cols.saturating_mul(element_bytes) as u64,
            box_sizes: [tma.shape.cols, tma.shape.rows].map(|it| it.try_into().unwrap_or(u32::MAX)),
            swizzle: tma.swizzle,
        };
        layout.at(0).encode()?;
        Ok(layout)
    }

    /// The simulator's map of the matrix at this address.
    pub(crate) fn at(&self, address: u64) -> TensorMap {
        TensorMap::new(address, self.element_bytes, &self.sizes, &[self.stride], &self.box_sizes)
            .swizzle(self.swizzle)
    }
}
