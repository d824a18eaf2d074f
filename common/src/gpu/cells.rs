//! Validates transposes and permutations that are too large to bring to the host.
//!
//! Each cell holds its index. An element too narrow for that holds one digit of it, with a pass
//! for each digit, so that even among bytes every cell is told from every other.

use std::sync::Arc;

use anyhow::{Result, ensure};
use cudarc::driver::{
    CudaFunction, CudaStream, CudaView, CudaViewMut, LaunchConfig, PushKernelArg,
};

use super::Gpu;
use crate::{Kernel, kernel};

static CELLS: Kernel = kernel!("kernels/cells");
const MOST_AXES: usize = 32;
const GRID: LaunchConfig =
    LaunchConfig { grid_dim: (4096, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };

/// `Pass` of `cells.cu`.
type Pass = [u64; 6 + 2 * MOST_AXES];

/// The kernels that name cells on the card, and count the wrong ones.
pub struct Cells {
    stream: Arc<CudaStream>,
    write_names: CudaFunction,
    count_wrong: CudaFunction,
}

impl Cells {
    /// Has the driver compile them.
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let write_names = gpu.load(CELLS.ptx()?, "write_names")?;
        let count_wrong = gpu.load(CELLS.ptx()?, "count_wrong")?;
        Ok(Self { stream: gpu.stream().clone(), write_names, count_wrong })
    }

    /// Checks that `transpose` turns each matrix of a dense batch, of `[batch, rows, cols]`.
    pub fn validate<T>(
        &self,
        shape: [usize; 3],
        src: &mut CudaViewMut<T>,
        dst: &mut CudaViewMut<T>,
        transpose: impl FnMut(&CudaView<T>, &mut CudaViewMut<T>) -> Result<()>,
    ) -> Result<()> {
        self.validate_permutation(&shape, &[0, 2, 1], src, dst, transpose)
    }

    /// Checks that `permute` puts every cell of a dense tensor in its place, with `axes` as in
    /// NumPy. Each pass starts with every cell of the destination wrong, and the last leaves varied
    /// data in the source.
    pub fn validate_permutation<T>(
        &self,
        shape: &[usize],
        axes: &[usize],
        src: &mut CudaViewMut<T>,
        dst: &mut CudaViewMut<T>,
        mut permute: impl FnMut(&CudaView<T>, &mut CudaViewMut<T>) -> Result<()>,
    ) -> Result<()> {
        let rank = shape.len();
        ensure!(
            rank <= MOST_AXES && axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
            "{axes:?} is not an order of the axes of {shape:?}, or there are over {MOST_AXES}"
        );
        let cells = shape.iter().fold(1, |cells: usize, &side| cells.saturating_mul(side));
        ensure!(src.len().min(dst.len()) >= cells, "a buffer is shorter than {cells} cells");
        let digit_bits = match size_of::<T>() {
            1 => 8,
            2 => 16,
            4 => 30,
            _ => 60,
        };
        let digits = cells.next_power_of_two().ilog2().div_ceil(digit_bits).max(1);
        let describe = |&axis: &usize| [shape[axis], shape[axis + 1..].iter().product()];
        let permuted: Vec<_> = axes.iter().rev().map(describe).collect();
        for digit in (0..digits).rev() {
            let pass = |axes: &[[usize; 2]], flipped| {
                let (shift, mask) = (u64::from(digit * digit_bits), (1 << digit_bits) - 1);
                let head =
                    [cells as u64, size_of::<T>() as u64, shift, mask, flipped, axes.len() as u64];
                let mut numbers = head.into_iter().chain(axes.iter().flatten().map(|&n| n as u64));
                std::array::from_fn(|_| numbers.next().unwrap_or(0))
            };
            self.write(src, pass(&[[cells, 1]], 0))?;
            self.write(dst, pass(&permuted, u64::MAX))?;
            permute(&src.as_view(), dst)?;
            let wrong = self.count(dst, pass(&permuted, 0))?;
            ensure!(wrong == 0, "{wrong} of {cells} cells are wrong in digit {digit} of the index");
        }
        Ok(())
    }

    fn write<T>(&self, buffer: &mut CudaViewMut<T>, pass: Pass) -> Result<()> {
        let mut launch = self.stream.launch_builder(&self.write_names);
        // SAFETY: these are the kernel's arguments, and the caller checked the buffer's length.
        unsafe { launch.arg(buffer).arg(&pass).launch(GRID) }?;
        Ok(())
    }

    fn count<T>(&self, buffer: &mut CudaViewMut<T>, pass: Pass) -> Result<u64> {
        let stream = &self.stream;
        let mut total = stream.alloc_zeros::<u64>(1)?;
        let mut launch = stream.launch_builder(&self.count_wrong);
        // SAFETY: as in `write`.
        unsafe { launch.arg(buffer).arg(&pass).arg(&mut total).launch(GRID) }?;
        Ok(stream.clone_dtoh(&total)?[0])
    }
}
