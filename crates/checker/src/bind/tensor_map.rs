//! A matrix that a kernel reaches through TMA. Its parameter is then a tensor map, not a pointer.

use anyhow::{Result, ensure};
use launch::{Launch, Shape};
use simulator::TensorMap;

use crate::Program;

/// All that a tensor map says, except where the matrix is. Its lists put the columns first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MapLayout {
    /// The size of one element.
    pub element_bytes: usize,
    /// The matrix's columns and rows.
    pub sizes: [u64; 2],
    /// The bytes from one row to the next.
    pub stride: u64,
    /// The columns and rows of the box that one copy moves.
    pub box_sizes: [u32; 2],
    /// The bytes of a swizzled row: 32, 64 or 128. With 0 there is no swizzle.
    pub swizzle: usize,
}

impl MapLayout {
    /// The layout of a dense matrix. It refuses what the driver would, and gives the reason.
    pub(super) fn new(
        matrix: Shape,
        element_bytes: usize,
        tma_box: Shape,
        swizzle: usize,
    ) -> Result<Self> {
        let layout = Self {
            element_bytes,
            sizes: [matrix.cols, matrix.rows],
            stride: matrix.cols.saturating_mul(element_bytes as u64),
            box_sizes: [tma_box.cols, tma_box.rows].map(|it| it.try_into().unwrap_or(u32::MAX)),
            swizzle,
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

/// Any struct may have a tensor map's size, and only the host's code says what a map holds. So the
/// user must.
pub(crate) fn ensure_maps_are_described(program: &Program, launch: &Launch) -> Result<()> {
    let maps = maps_among(program.kernel().parameter_bytes());
    ensure!(
        launch.tma_box.is_some() || maps == 0,
        "`{}` takes a struct of {} bytes. If it is a tensor map of the matrix, describe it, as in \
         `--tma-box 64x32 --swizzle 128`. For anything else, run the whole program with \
         `episodes exec`",
        program.name(),
        TensorMap::BYTES
    );
    let boxes = launch.tma_box.map_or(1, |boxes| boxes.shapes().len());
    ensure!(
        boxes == 1 || boxes == maps,
        "--tma-box has {boxes} boxes, but `{}` takes {maps} tensor maps; give one box for each, \
         or one for all",
        program.name()
    );
    Ok(())
}

/// How many parameters of these sizes are tensor maps.
pub(super) fn maps_among(parameter_bytes: &[usize]) -> usize {
    parameter_bytes.iter().filter(|&&bytes| bytes == TensorMap::BYTES).count()
}
