//! Validates and times a permutation with a cast. Its ceiling is a copy that moves as many bytes.

use anyhow::{Result, ensure};
use common::gpu::explain;
use cuda_transpose::{Cast, Float, Permutation};
use cudarc::driver::{CudaSlice, DeviceRepr, ValidAsZeroBits};

use crate::measure::{Bench, Timings};

/// The source repeats after this many numbers. It is a prime, so no shape lines up with it.
const PERIOD: usize = 100_003;

impl Bench {
    pub fn measure_cast(
        &self,
        permutation: Permutation,
        len: usize,
        [from, to]: [Float; 2],
    ) -> Result<Timings> {
        let measure = match (from.bytes(), to.bytes()) {
            (2, 1) => Self::measure_cast_as::<u16, u8>,
            (2, 2) => Self::measure_cast_as::<u16, u16>,
            (2, _) => Self::measure_cast_as::<u16, u32>,
            (_, 1) => Self::measure_cast_as::<u32, u8>,
            _ => Self::measure_cast_as::<u32, u16>,
        };
        measure(self, permutation, len, Cast::new(from, to))
    }

    fn measure_cast_as<From, To>(
        &self,
        permutation: Permutation,
        len: usize,
        cast: Cast,
    ) -> Result<Timings>
    where
        From: DeviceRepr + ValidAsZeroBits + TryFrom<u32> + Default,
        To: DeviceRepr + ValidAsZeroBits + PartialEq,
    {
        let (transposer, stream) = (&self.transposer, self.gpu.stream());
        let src = self.numbers::<From>(len)?;
        let allocate = || stream.alloc_zeros::<To>(len).map_err(explain);
        let (mut dst, mut expected) = (allocate()?, allocate()?);

        // Two passes must give the same as one. The library's tests check the rounding.
        transposer.permute_cast(stream, &src, &mut dst, Permutation::new(&[len], &[0]), cast)?;
        transposer.permute(stream, &dst, &mut expected, permutation)?;
        stream.memset_zeros(&mut dst)?;
        transposer.permute_cast(stream, &src, &mut dst, permutation, cast)?;
        ensure!(stream.clone_dtoh(&dst)? == stream.clone_dtoh(&expected)?, "the library failed");

        let moved = len * (size_of::<From>() + size_of::<To>());
        let words = moved.div_ceil(2 * size_of::<From>());
        let (copied, mut copy) =
            (self.numbers::<From>(words)?, stream.alloc_zeros(words).map_err(explain)?);
        let mut ceiling = || self.ceiling(&copied.as_view(), &mut copy.as_view_mut());
        let before = ceiling()?;
        let ours = self.gpu.time(moved, || {
            Ok(transposer.permute_cast(stream, &src, &mut dst, permutation, cast)?)
        })?;
        let family = cuda_transpose::inspect::family_for(
            transposer,
            permutation,
            size_of::<From>(),
            Some(cast),
        )?;
        Ok(Timings::new([before, ceiling()?], None, ours, family))
    }

    /// Numbers near 1 in every format, so that none is lost as zero or as too large.
    fn numbers<T: DeviceRepr + ValidAsZeroBits + TryFrom<u32> + Default>(
        &self,
        len: usize,
    ) -> Result<CudaSlice<T>> {
        let number = |index: u32| {
            let float = index.wrapping_mul(0x9e37_79b9) & 0x83ff_ffff | 0x3c00_0000;
            T::try_from(float >> (32 - 8 * size_of::<T>())).unwrap_or_default()
        };
        let stream = self.gpu.stream();
        let mut filled = len.min(PERIOD);
        let mut numbers = stream.alloc_zeros::<T>(len).map_err(explain)?;
        stream.memcpy_htod(
            &Vec::from_iter((0..filled as u32).map(number)),
            &mut numbers.slice_mut(..filled),
        )?;
        while filled < len {
            let more = filled.min(len - filled);
            let (done, mut rest) = numbers.split_at_mut(filled);
            stream.memcpy_dtod(&done.slice(..more), &mut rest.slice_mut(..more))?;
            filled += more;
        }
        Ok(numbers)
    }
}
