//! Validates and times one workload.

use anyhow::{Context, Result};
use benches::cublas::{self, Cublas};
use common::Shape;
use common::gpu::{Cells, Copier, Gpu, Timing, explain};
use cuda_transpose::{Layout, Permutation, Transposer, inspect};
use cudarc::driver::{CudaView, CudaViewMut, DeviceRepr, ValidAsZeroBits};
use serde::Serialize;

use benches::workload::{Formats, Workload};

/// Queues one launch from a source to a destination.
type Enqueue<'a, T> = &'a dyn Fn(&CudaView<T>, &mut CudaViewMut<T>) -> Result<()>;

/// Everything that is loaded once.
pub struct Bench {
    pub gpu: &'static Gpu,
    cells: Cells,
    pub transposer: Transposer,
    cublas: Option<Cublas>,
}

#[derive(Serialize)]
pub struct Timings {
    /// The fastest of two readings of each copy, one before the transposes and one after.
    pub ceiling: Timing,
    /// Only for one matrix of floats or doubles.
    pub cublas: Option<Timing>,
    pub ours: Timing,
    /// The family of the library's kernel.
    pub family: Option<&'static str>,
}

impl Timings {
    pub fn new(
        ceilings: [Timing; 2],
        cublas: Option<Timing>,
        ours: Timing,
        family: Option<&'static str>,
    ) -> Self {
        Self { ceiling: faster(ceilings[0], ceilings[1]), cublas, ours, family }
    }
}

impl Bench {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let cublas = Cublas::load(gpu)
            .inspect_err(|why| terminal::note(format!("{} is left out: {why:#}", cublas::NAME)));
        let transposer = Transposer::new(gpu.stream().context())?;
        Ok(Self { gpu, cells: Cells::load(gpu)?, transposer, cublas: cublas.ok() })
    }

    pub fn cublas_version(&self) -> Option<&str> {
        self.cublas.as_ref().map(Cublas::version)
    }

    pub fn measure(&self, workload: &Workload) -> Result<Timings> {
        if let Workload::Permute { shape, axes, cast: Some(Formats(Some(formats))), .. } = workload
        {
            return self.measure_cast(
                Permutation::new(shape, axes),
                shape.iter().product(),
                *formats,
            );
        }
        match workload.bytes() {
            1 => self.measure_as::<u8>(workload),
            2 => self.measure_as::<u16>(workload),
            4 => self.measure_as::<u32>(workload),
            8 => self.measure_as::<u64>(workload),
            _ => self.measure_as::<u128>(workload),
        }
    }

    fn measure_as<T: DeviceRepr + ValidAsZeroBits>(&self, workload: &Workload) -> Result<Timings> {
        let (shape, axes) = workload.shape_and_axes();
        let len = shape.iter().product();
        let (gpu, stream) = (self.gpu, self.gpu.stream());
        let allocate = || stream.alloc_zeros::<T>(len).map_err(explain);
        let (mut src, mut dst) = (allocate()?, allocate()?);
        let (mut src, mut dst) = (src.as_view_mut(), dst.as_view_mut());

        let ours = |src: &CudaView<T>, dst: &mut CudaViewMut<T>| self.enqueue(workload, src, dst);
        let geam = self.cublas.as_ref().zip(shape_for_geam(workload)).map(|(cublas, shape)| {
            move |src: &CudaView<T>, dst: &mut CudaViewMut<T>| cublas.transpose(dst, src, shape)
        });

        let mut validate = |run: Enqueue<T>| {
            self.cells.validate_permutation(&shape, &axes, &mut src, &mut dst, run)
        };
        validate(&|src, dst| {
            if let Workload::Transpose { in_place: Some(true), .. } = workload {
                Copier::Memcpy.enqueue(gpu, dst, src)?;
            }
            ours(src, dst)
        })
        .context("the library failed")?;
        let geam = geam.filter(|geam| {
            let note = |why: &_| terminal::note(format!("{workload}: geam: {why:#}"));
            validate(geam).inspect_err(note).is_ok()
        });

        let src = src.as_view();
        let before = self.ceiling(&src, &mut dst)?;
        let mut time = |run: Enqueue<T>| gpu.time(2 * size_of::<T>() * len, || run(&src, &mut dst));
        let cublas = geam.map(|geam| time(&geam)).transpose()?;
        let ours = time(&ours)?;
        let after = self.ceiling(&src, &mut dst)?;

        let family = match *workload {
            Workload::Transpose { batch, rows, cols, in_place: Some(true), bytes } => {
                inspect::family_in_place(
                    &self.transposer,
                    Layout::new(rows, cols).batch(batch),
                    bytes,
                )
            }
            _ => inspect::family_for(
                &self.transposer,
                Permutation::new(&shape, &axes),
                size_of::<T>(),
                None,
            ),
        };
        Ok(Timings::new([before, after], cublas, ours, family?))
    }

    /// The faster of the two copies.
    pub fn ceiling<T: DeviceRepr>(
        &self,
        src: &CudaView<T>,
        dst: &mut CudaViewMut<T>,
    ) -> Result<Timing> {
        let moved = 2 * size_of::<T>() * src.len();
        let mut time = |copier: Copier| self.gpu.time(moved, || copier.enqueue(self.gpu, dst, src));
        Ok(faster(time(Copier::Memcpy)?, time(Copier::Kernel)?))
    }

    /// Queues the library's call. In place, it turns what the destination holds.
    fn enqueue<T: DeviceRepr>(
        &self,
        workload: &Workload,
        src: &CudaView<T>,
        dst: &mut CudaViewMut<T>,
    ) -> Result<()> {
        let (transposer, stream) = (&self.transposer, self.gpu.stream());
        Ok(match workload {
            &Workload::Transpose { batch, rows, cols, in_place, .. } => {
                let layout = Layout::new(rows, cols).batch(batch);
                match in_place {
                    Some(true) => transposer.transpose_in_place(stream, dst, layout),
                    _ => transposer.transpose(stream, src, dst, layout),
                }
            }
            Workload::Permute { shape, axes, .. } => {
                transposer.permute(stream, src, dst, Permutation::new(shape, axes))
            }
        }?)
    }
}

/// geam takes one matrix of floats or doubles, and a second buffer.
fn shape_for_geam(workload: &Workload) -> Option<Shape> {
    let &Workload::Transpose { bytes: 4 | 8, batch: 1, rows, cols, in_place } = workload else {
        return None;
    };
    (in_place != Some(true) && rows.max(cols) <= i32::MAX as usize)
        .then(|| Shape::new(rows as u64, cols as u64))
}

fn faster(a: Timing, b: Timing) -> Timing {
    if a.gbs > b.gbs { a } else { b }
}
