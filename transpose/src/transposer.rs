//! The public calls.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::CUstream;
use cudarc::driver::{CudaContext, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr};

use crate::card::Card;
use crate::cast::Elements;
use crate::launch::Launcher;
use crate::plan::{Plan, RecentPlans};
use crate::problem::{Buffer, Problem};
use crate::tensor::Tensor;
use crate::{Cast, Error, Layout, Operand, Permutation};

/// Device memory that cudarc does not own, for [`Transposer::permute_raw`].
#[derive(Debug, Clone, Copy)]
pub struct RawBuffer(Buffer);

impl RawBuffer {
    /// The `len` elements from a device address on.
    pub const fn new(address: u64, len: usize) -> Self {
        Self(Buffer { address, len })
    }
}

/// The kernels, loaded into one context. Make it once and share it between threads and streams.
///
/// Its calls only queue one kernel on the stream: they do not allocate, and do not wait.
///
/// They can be captured in a CUDA graph. As for any launch through cudarc, first call
/// [`CudaContext::disable_event_tracking`], before the buffers are allocated: a capturing stream
/// may not wait for an event from outside the capture.
#[derive(Clone)]
pub struct Transposer {
    context: Arc<CudaContext>,
    pub(crate) card: Card,
    launcher: Arc<Launcher>,
    recent_plans: Arc<RecentPlans>,
}

impl Transposer {
    /// Loads every kernel. The first time on a machine, the driver compiles them, on all the
    /// processor's cores, and keeps them in its cache.
    ///
    /// # Errors
    /// If the card is older than compute capability 7.5, or the driver older than CUDA 12.0.
    pub fn new(context: &Arc<CudaContext>) -> Result<Self, Error> {
        let card = Card::of(context)?;
        let launcher = Arc::new(Launcher::load(context, card)?);
        Ok(Self {
            context: context.clone(),
            card,
            launcher,
            recent_plans: RecentPlans::new().into(),
        })
    }

    /// One that chooses its kernels as if it had another card, so that small tests reach them all.
    #[cfg(test)]
    pub(crate) fn planning_for(&self, card: Card) -> Self {
        let Card { shared_bytes_per_block, .. } = self.card;
        let card = Card { shared_bytes_per_block, ..card };
        Self { card, recent_plans: RecentPlans::new().into(), ..self.clone() }
    }

    /// Queues the transpose of `src` into `dst`. Each may be a slice or a view.
    ///
    /// A layout with no elements does nothing.
    ///
    /// # Errors
    /// If the layout does not fit the buffers, or for another of the reasons in [`Error`].
    /// Then nothing is written.
    pub fn transpose<T: DeviceRepr>(
        &self,
        stream: &CudaStream,
        src: &impl DevicePtr<T>,
        dst: &mut impl DevicePtrMut<T>,
        layout: Layout,
    ) -> Result<(), Error> {
        self.between(stream, src, dst, |src, dst| {
            let problem = Problem::between(src, dst, layout, size_of::<T>())?;
            self.plan_for(problem.as_ref().map(Tensor::of_matrices))
        })
    }

    /// Queues the transpose of square matrices where they lie. The layout's source pitch and
    /// stride serve for the result too.
    ///
    /// ```no_run
    /// # use cuda_transpose::{Layout, Transposer};
    /// # let context = cudarc::driver::CudaContext::new(0)?;
    /// # let (stream, transposer) = (context.default_stream(), Transposer::new(&context)?);
    /// let mut matrix = stream.clone_htod(&[1u8, 2, 3, 4])?;
    /// transposer.transpose_in_place(&stream, &mut matrix, Layout::new(2, 2))?;
    /// assert_eq!(stream.clone_dtoh(&matrix)?, [1, 3, 2, 4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`transpose`](Self::transpose), and if the matrices are not square.
    pub fn transpose_in_place<T: DeviceRepr>(
        &self,
        stream: &CudaStream,
        matrices: &mut impl DevicePtrMut<T>,
        layout: Layout,
    ) -> Result<(), Error> {
        self.check_contexts([stream, matrices.stream()])?;
        let len = matrices.len();
        let (address, _writing) = matrices.device_ptr_mut(stream);
        let problem = Problem::within(Buffer { address, len }, layout, size_of::<T>())?;
        let plan = problem.map(|problem| Plan::in_place(&problem, &self.card)).transpose()?;
        // SAFETY: the plan was checked against the buffer, and all belong to this context.
        unsafe { self.launch(stream.cu_stream(), plan) }
    }

    /// Queues a copy of `src` into `dst` with its axes in a new order. Each may be a view.
    ///
    /// ```no_run
    /// # use cuda_transpose::{Permutation, Transposer};
    /// # let context = cudarc::driver::CudaContext::new(0)?;
    /// # let (stream, transposer) = (context.default_stream(), Transposer::new(&context)?);
    /// let src = stream.clone_htod(&[0u16, 1, 2, 3, 4, 5, 6, 7])?;
    /// let mut dst = stream.alloc_zeros::<u16>(8)?;
    /// transposer.permute(&stream, &src, &mut dst, Permutation::new(&[2, 2, 2], &[2, 1, 0]))?;
    /// assert_eq!(stream.clone_dtoh(&dst)?, [0, 4, 2, 6, 1, 5, 3, 7]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// A shape with no elements does nothing.
    ///
    /// # Errors
    /// If the axes are not a permutation of the shape's, if the tensor does not fit the buffers, or
    /// for another of the reasons in [`Error`]. Then nothing is written.
    pub fn permute<T: DeviceRepr>(
        &self,
        stream: &CudaStream,
        src: &impl DevicePtr<T>,
        dst: &mut impl DevicePtrMut<T>,
        permutation: Permutation,
    ) -> Result<(), Error> {
        let elements = Elements::Bytes(size_of::<T>());
        self.between(stream, src, dst, |src, dst| self.plan(src, dst, permutation, elements))
    }

    /// [`permute`](Self::permute), with a change of format in the same pass. The two types need
    /// only have the sizes of the formats, so `u16` will do for a half.
    ///
    /// ```no_run
    /// # use cuda_transpose::{Cast, Float, Permutation, Transposer};
    /// # let context = cudarc::driver::CudaContext::new(0)?;
    /// # let (stream, transposer) = (context.default_stream(), Transposer::new(&context)?);
    /// let src = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?;
    /// let mut dst = stream.alloc_zeros::<u16>(4)?;
    /// let turn = Permutation::new(&[2, 2], &[1, 0]);
    /// let to_half = Cast::new(Float::F32, Float::F16);
    /// transposer.permute_cast(&stream, &src, &mut dst, turn, to_half)?;
    /// assert_eq!(stream.clone_dtoh(&dst)?, [0x3c00, 0x4200, 0x4000, 0x4400]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`permute`](Self::permute), and if there is no such [`Cast`].
    pub fn permute_cast<From: DeviceRepr, To: DeviceRepr>(
        &self,
        stream: &CudaStream,
        src: &impl DevicePtr<From>,
        dst: &mut impl DevicePtrMut<To>,
        permutation: Permutation,
        cast: Cast,
    ) -> Result<(), Error> {
        for (operand, bytes, format) in [
            (Operand::Source, size_of::<From>(), cast.from),
            (Operand::Destination, size_of::<To>(), cast.to),
        ] {
            if bytes != format.bytes() {
                return Err(Error::CastSize { operand, bytes, format });
            }
        }
        let elements = Elements::Cast(cast);
        self.between(stream, src, dst, |src, dst| self.plan(src, dst, permutation, elements))
    }

    /// [`permute`](Self::permute), for memory and a stream that another library owns.
    ///
    /// # Safety
    /// The stream and both buffers must belong to this transposer's context. Each buffer must hold
    /// its number of elements of `element_bytes`. Until the kernel has run, both must stay
    /// allocated, no other stream may write the source, and none may use the destination.
    ///
    /// # Errors
    /// As for [`permute`](Self::permute).
    pub unsafe fn permute_raw(
        &self,
        stream: CUstream,
        src: RawBuffer,
        dst: RawBuffer,
        permutation: Permutation,
        element_bytes: usize,
    ) -> Result<(), Error> {
        let plan = self.plan(src.0, dst.0, permutation, Elements::Bytes(element_bytes))?;
        // SAFETY: the plan was checked against the buffers, for which the caller answers.
        unsafe { self.launch(stream, plan) }
    }

    /// [`permute_cast`](Self::permute_cast), for memory and a stream that another library owns.
    ///
    /// # Safety
    /// As for [`permute_raw`](Self::permute_raw), with elements of the cast's two formats.
    ///
    /// # Errors
    /// As for [`permute_cast`](Self::permute_cast).
    pub unsafe fn permute_cast_raw(
        &self,
        stream: CUstream,
        src: RawBuffer,
        dst: RawBuffer,
        permutation: Permutation,
        cast: Cast,
    ) -> Result<(), Error> {
        let plan = self.plan(src.0, dst.0, permutation, Elements::Cast(cast))?;
        // SAFETY: the plan was checked against the buffers, for which the caller answers.
        unsafe { self.launch(stream, plan) }
    }

    fn plan(
        &self,
        src: Buffer,
        dst: Buffer,
        permutation: Permutation,
        elements: Elements,
    ) -> Result<Option<Plan>, Error> {
        self.plan_for(Tensor::new(src, dst, permutation, elements)?)
    }

    fn plan_for(&self, tensor: Option<Tensor>) -> Result<Option<Plan>, Error> {
        tensor.map(|tensor| self.recent_plans.of_tensor(&tensor, &self.card)).transpose()
    }

    /// Launches what `plan` makes of two buffers.
    fn between<From, To>(
        &self,
        stream: &CudaStream,
        src: &impl DevicePtr<From>,
        dst: &mut impl DevicePtrMut<To>,
        plan: impl FnOnce(Buffer, Buffer) -> Result<Option<Plan>, Error>,
    ) -> Result<(), Error> {
        self.check_contexts([stream, src.stream(), dst.stream()])?;
        let (src_len, dst_len) = (src.len(), dst.len());
        // When dropped after the launch, these two tell cudarc that the stream uses the buffers.
        let (src_address, _reading) = src.device_ptr(stream);
        let (dst_address, _writing) = dst.device_ptr_mut(stream);

        let src = Buffer { address: src_address, len: src_len };
        let dst = Buffer { address: dst_address, len: dst_len };
        // SAFETY: the plan was checked against the buffers, and all belong to this context.
        unsafe { self.launch(stream.cu_stream(), plan(src, dst)?) }
    }

    fn check_contexts<const N: usize>(&self, streams: [&CudaStream; N]) -> Result<(), Error> {
        let all_ours = streams.iter().all(|stream| *stream.context() == self.context);
        if all_ours { Ok(()) } else { Err(Error::WrongContext) }
    }

    /// # Safety
    /// As for [`Launcher::launch`].
    pub(crate) unsafe fn launch(&self, stream: CUstream, plan: Option<Plan>) -> Result<(), Error> {
        let Some(plan) = &plan else { return Ok(()) };
        self.context.bind_to_thread()?;
        // SAFETY: the context is now current, and the caller answers for the rest.
        Ok(unsafe { self.launcher.launch(stream, plan) }?)
    }
}

impl fmt::Debug for Transposer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Transposer").field("context", &self.context).finish_non_exhaustive()
    }
}
