//! How a kernel is launched over a matrix.

use std::fmt::{self, Display, Formatter};

use crate::validate::Operation;
use crate::{ELEMENT_BYTES, Shape, TmaBox};
use launch::parse_sides;

/// A kernel's block, the part of the input that one block covers, and what it should do to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// Threads along x, y and z.
    pub block: [u32; 3],
    /// The rows and columns of the input that one block covers.
    pub tile: Shape,
    /// Bytes of dynamic shared memory.
    pub shared_bytes: usize,
    /// Transpose or copy.
    pub operation: Operation,
    /// The size of the matrix's elements, in place of the one that the pointers' types give.
    pub element_bytes: Option<usize>,
    /// The box of each parameter that is a tensor map.
    pub tma_box: Option<TmaBox>,
}

impl Geometry {
    /// A 32 x 8 block that transposes a 32 x 32 tile.
    pub const DEFAULT: Self = Self {
        block: [32, 8, 1],
        tile: Shape::square(32),
        shared_bytes: 0,
        operation: Operation::Transpose,
        element_bytes: None,
        tma_box: None,
    };

    /// The size of one element for a kernel of the series, which moves floats unless told otherwise.
    pub fn cell_bytes(&self) -> usize {
        self.element_bytes.unwrap_or(ELEMENT_BYTES)
    }

    /// Enough blocks to cover the input: x runs along its columns and y down its rows.
    pub fn grid(&self, input: Shape) -> [u32; 3] {
        let tiles = |side: usize, tile: usize| {
            u32::try_from(side.div_ceil(tile.max(1))).unwrap_or(u32::MAX)
        };
        [tiles(input.cols, self.tile.cols), tiles(input.rows, self.tile.rows), 1]
    }

    /// Reads a block written as `256`, `32x8` or `8x8x4`.
    pub fn parse_block(text: &str) -> Result<[u32; 3], String> {
        three_sides(text).ok_or("give the threads along x and y, as in 32x8".into())
    }

    /// Reads a grid, which is written in the same way.
    pub fn parse_grid(text: &str) -> Result<[u32; 3], String> {
        three_sides(text).ok_or("give the blocks along x, y and z, as in 64 or 8x8".into())
    }
}

fn three_sides(text: &str) -> Option<[u32; 3]> {
    let sides = parse_sides(text).filter(|sides| sides.len() <= 3)?;
    Some(
        [0, 1, 2]
            .map(|axis| sides.get(axis).map_or(1, |&side| side.try_into().unwrap_or(u32::MAX))),
    )
}

/// As the options of `episodes check`.
impl Display for Geometry {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [x, y, z] = self.block;
        let depth = if z == 1 { String::new() } else { format!("x{z}") };
        write!(f, "--block {x}x{y}{depth} --tile {}x{}", self.tile.rows, self.tile.cols)?;
        if self.shared_bytes > 0 {
            write!(f, " --shared-bytes {}", self.shared_bytes)?;
        }
        if let Some(bytes) = self.element_bytes {
            write!(f, " --element-bytes {bytes}")?;
        }
        if let Some(TmaBox { shape, swizzle }) = self.tma_box {
            write!(f, " --tma-box {}x{}", shape.rows, shape.cols)?;
            if swizzle > 0 {
                write!(f, " --swizzle {swizzle}")?;
            }
        }
        f.write_str(if self.operation == Operation::Copy { " --copy" } else { "" })
    }
}
