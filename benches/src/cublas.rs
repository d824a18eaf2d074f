//! cuBLAS's `geam`, the usual way to transpose. cudarc's binding would miss CUDA 13's library.

use std::ffi::{c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use common::Shape;
use common::gpu::Gpu;
use compiler::toolkit;
use cudarc::driver::{CudaView, CudaViewMut, DevicePtr, DevicePtrMut};
use libloading::Library;

/// What recordings call it.
pub const NAME: &str = "cuBLAS geam";

type Handle = *mut c_void;
type Status = c_int;
/// C = alpha op(A) + beta op(B), column-major, each matrix followed by its leading dimension.
type Geam<T> = unsafe extern "C" fn(
    Handle,
    c_int,
    c_int,
    c_int,
    c_int,
    *const T,
    u64,
    c_int,
    *const T,
    u64,
    c_int,
    u64,
    c_int,
) -> Status;

const AS_IS: c_int = 0;
const TRANSPOSED: c_int = 1;

/// A cuBLAS handle on the GPU's stream. It lives as long as the program.
pub struct Cublas {
    gpu: &'static Gpu,
    handle: Handle,
    version: String,
    single: Geam<f32>,
    double: Geam<f64>,
}

impl Cublas {
    /// Finds cuBLAS 12 or 13 in a toolkit or a wheel.
    pub fn load(gpu: &'static Gpu) -> Result<Self> {
        let library = toolkit::candidates("cublas").find_map(|path| open(&path).ok());
        let library = Box::leak(Box::new(library.context(
            "cuBLAS is not installed; `python3 -m pip install nvidia-cublas-cu12` brings it",
        )?));
        gpu.stream().context().bind_to_thread()?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: the signatures are those of `cublas_api.h`. The library and stream stay.
        unsafe {
            check(library
                .get::<unsafe extern "C" fn(*mut Handle) -> Status>("cublasCreate_v2")?(
                &mut handle,
            ))?;
            check(library.get::<unsafe extern "C" fn(Handle, *mut c_void) -> Status>(
                "cublasSetStream_v2",
            )?(handle, gpu.stream().cu_stream().cast()))?;
            let mut version = 0;
            check(library.get::<unsafe extern "C" fn(Handle, *mut c_int) -> Status>(
                "cublasGetVersion_v2",
            )?(handle, &mut version))?;
            Ok(Self {
                gpu,
                handle,
                version: format!("{}.{}.{}", version / 10_000, version / 100 % 100, version % 100),
                single: *library.get("cublasSgeam")?,
                double: *library.get("cublasDgeam")?,
            })
        }
    }

    /// The library's release, such as `13.1.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Queues the transpose of a row-major matrix of 4- or 8-byte floats.
    pub fn transpose<T>(
        &self,
        out: &mut CudaViewMut<T>,
        input: &CudaView<T>,
        shape: Shape,
    ) -> Result<()> {
        let shortest = input.len().min(out.len()) as u64;
        ensure!(shortest >= shape.cells(), "a buffer is shorter than {shape}");
        match size_of::<T>() {
            4 => self.geam(self.single, out, input, shape),
            8 => self.geam(self.double, out, input, shape),
            _ => bail!("geam takes floats and doubles only"),
        }
    }

    /// `F` has the size of `T`, and both buffers hold the matrix.
    fn geam<T, F: From<f32>>(
        &self,
        geam: Geam<F>,
        out: &mut CudaViewMut<T>,
        input: &CudaView<T>,
        shape: Shape,
    ) -> Result<()> {
        // To cuBLAS, which is column-major, the output has `m` rows and `n` columns.
        let (m, n) = (shape.rows.try_into()?, shape.cols.try_into()?);
        let (a, _reading) = input.device_ptr(self.gpu.stream());
        let (c, _writing) = out.device_ptr_mut(self.gpu.stream());
        let (alpha, beta) = (F::from(1.0), F::from(0.0));
        // SAFETY: both buffers hold the matrix, and with beta at zero B is never read.
        check(unsafe {
            geam(self.handle, TRANSPOSED, AS_IS, m, n, &alpha, a, n, &beta, c, m, c, m)
        })
    }
}

fn open(path: &Path) -> Result<Library, libloading::Error> {
    // cuBLAS needs cublasLt, which lies beside it. Windows looks there only if it is asked to.
    #[cfg(windows)]
    if path.is_absolute() {
        use libloading::os::windows::{self, LOAD_WITH_ALTERED_SEARCH_PATH};
        // SAFETY: as below.
        let library =
            unsafe { windows::Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) };
        return library.map(Into::into);
    }
    // SAFETY: loading runs the library's initialisers, and NVIDIA's need nothing from us.
    unsafe { Library::new(path) }
}

fn check(status: Status) -> Result<()> {
    ensure!(
        status == 0,
        "cuBLAS failed with status {status}; check that it is no newer than the driver"
    );
    Ok(())
}
