//! Runs PTX on a real GPU, through the few driver calls that this takes.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{from_ref, null_mut};

use libloading::Library;

use crate::run::{Run, Tile};

type Handle = *mut c_void;

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

#[repr(C, align(64))]
struct TensorMap([u8; 128]);

pub struct Card {
    driver: Library,
}

/// Calls a driver function, given with the type of each argument, and panics if it fails.
macro_rules! call {
    ($card:expr, $name:ident($($argument:expr => $ty:ty),*)) => {{
        let function =
            $card.driver.get::<unsafe extern "C" fn($($ty),*) -> c_int>(stringify!($name));
        let status = function.unwrap()($($argument),*);
        assert_eq!(status, 0, "{} failed", stringify!($name));
    }};
}

impl Card {
    /// The first GPU, made current on this thread.
    pub fn open() -> Self {
        // SAFETY: the driver may be loaded at any time, and the signatures are those of `cuda.h`.
        unsafe {
            let card = Self { driver: Library::new(DRIVER).expect("this test needs a GPU") };
            let mut context = null_mut();
            call!(card, cuInit(0 => c_uint));
            call!(card, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => c_int));
            call!(card, cuCtxSetCurrent(context => Handle));
            card
        }
    }

    /// The card's name and the driver's CUDA version.
    pub fn description(&self) -> String {
        let (mut name, mut version) = ([0; 256], 0);
        // SAFETY: the signatures are those of `cuda.h`, and `name` keeps its last zero.
        let name = unsafe {
            call!(self, cuDeviceGetName(
                name.as_mut_ptr() => *mut c_char, 255 => c_int, 0 => c_int
            ));
            call!(self, cuDriverGetVersion(&mut version => *mut c_int));
            CStr::from_ptr(name.as_ptr()).to_string_lossy()
        };
        format!("{name}, CUDA {}.{}", version / 1000, version % 1000 / 10)
    }

    /// The run's output.
    ///
    /// # Safety
    /// The kernel must take the run's arguments, and stay inside both buffers.
    pub unsafe fn run(&self, run: &Run) -> Vec<u64> {
        let &Run { blocks, threads, ref input, output_words, tile, .. } = run;
        let [ptx, name] = [&run.ptx, &run.kernel].map(|text| CString::new(text.as_str()).unwrap());
        let mut output = vec![0u64; output_words];
        let (mut module, mut kernel, mut buffers) = (null_mut(), null_mut(), [0u64; 2]);
        // SAFETY: the signatures are those of `cuda.h`, and each copy has its vector's length.
        unsafe {
            call!(self, cuModuleLoadData(
                &mut module => *mut Handle, ptx.as_ptr() => *const c_char
            ));
            call!(self, cuModuleGetFunction(
                &mut kernel => *mut Handle, module => Handle, name.as_ptr() => *const c_char
            ));
            for (buffer, words) in buffers.iter_mut().zip([&output[..], input]) {
                let bytes = size_of_val(words);
                call!(self, cuMemAlloc_v2(buffer => *mut u64, bytes.max(1) => usize));
                call!(self, cuMemcpyHtoD_v2(
                    *buffer => u64, words.as_ptr() => *const u64, bytes => usize
                ));
            }
            let mut arguments: Vec<*const u8> =
                buffers.iter().map(|buffer| from_ref(buffer).cast()).collect();
            let tile = tile.map(|tile| {
                (self.encode(tile, buffers[usize::from(!tile.is_stored)]), tile.argument())
            });
            if let Some((map, place)) = &tile {
                arguments.extend([map.0.as_ptr(), place.as_ptr().cast()]);
            }
            call!(self, cuLaunchKernel(
                kernel => Handle,
                blocks => c_uint, 1 => c_uint, 1 => c_uint,
                threads => c_uint, 1 => c_uint, 1 => c_uint,
                0 => c_uint, null_mut() => Handle,
                arguments.as_ptr() => *const *const u8, null_mut() => Handle
            ));
            call!(self, cuMemcpyDtoH_v2(
                output.as_mut_ptr() => *mut u64, buffers[0] => u64, 8 * output_words => usize
            ));
            for buffer in buffers {
                call!(self, cuMemFree_v2(buffer => u64));
            }
            call!(self, cuModuleUnload(module => Handle));
        }
        output
    }

    fn encode(&self, tile: Tile, address: u64) -> TensorMap {
        let mut map = TensorMap([0; 128]);
        // The numbers of `CUtensorMapDataType` and `CUtensorMapSwizzle`.
        let data_type =
            [1, 2, 4, 0, 8].iter().position(|&bytes| bytes == tile.element_bytes).unwrap();
        let swizzle = [0, 32, 64, 128].iter().position(|&bytes| bytes == tile.swizzle).unwrap();
        // SAFETY: the signature is that of `cuda.h`, and each list is as long as 3 dimensions need.
        unsafe {
            call!(self, cuTensorMapEncodeTiled(
                &mut map => *mut TensorMap, data_type as c_int => c_int, 3 => u32, address => u64,
                &tile.sizes => *const [u64; 3], &tile.strides => *const [u64; 2],
                &tile.sides => *const [u32; 3], &[1; 3] => *const [u32; 3],
                0 => c_int, swizzle as c_int => c_int, 0 => c_int, 0 => c_int
            ));
        }
        map
    }
}
