//! The GPU: set up once, with every way that can fail explained.

mod arguments;
mod cells;
mod confirm;
mod copy;
mod launcher;
mod timing;
mod workbench;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use checker::Program;
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, CudaStream, DriverError};
use once_cell::sync::Lazy;
use serde::{Deserialize, Serialize};

pub use cells::Cells;
pub use confirm::Timed;
pub use copy::{Ceiling, Copier};
pub use launcher::Launcher;
pub use timing::{METHOD, Timing};
pub use workbench::Validated;

use crate::{Kernel, kernel};

static HOLD: Kernel = kernel!("kernels/hold");
static CEILING: Kernel = kernel!("kernels/ceiling");

/// The PTX is version 8.0 for `sm_75`.
const OLDEST_DRIVER: i32 = 12_000;
const OLDEST_CARD: (i32, i32) = (7, 5);

/// The first CUDA device, and the stream that everything runs on.
pub struct Gpu {
    stream: Arc<CudaStream>,
    card: GpuLabel,
    /// 90 for compute capability 9.0.
    capability: u32,
    hold: CudaFunction,
    copy16: CudaFunction,
}

/// What a result was measured on, as recordings store it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GpuLabel {
    /// The name that the driver gives it.
    pub name: String,
    /// The driver's release, where the system tells it, and the CUDA version that it supports.
    pub driver: String,
    /// The size of its L2 cache.
    pub l2_bytes: usize,
    /// The number of its streaming multiprocessors.
    pub multiprocessors: usize,
}

impl Gpu {
    /// The GPU, or why there is none to use. The device that `episodes exec` simulates is none.
    pub fn get() -> Result<&'static Self> {
        let gpu = Self::real_or_simulated()?;
        gpu.ensure_it_is_real()?;
        Ok(gpu)
    }

    /// The GPU, even if `episodes exec` only simulates one. That one refuses to time.
    pub fn real_or_simulated() -> Result<&'static Self> {
        static GPU: Lazy<Result<Gpu>> = Lazy::new(Gpu::open);
        GPU.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn ensure_it_is_real(&self) -> Result<()> {
        ensure!(
            !self.card.name.to_lowercase().contains("simulated"),
            "the only device is simulated, so nothing can be measured on it"
        );
        Ok(())
    }

    fn open() -> Result<Self> {
        let driver = driver()?;
        let context = CudaContext::new(0).map_err(explain)?;
        let (name, capability) = (context.name()?, context.compute_capability()?);
        ensure!(
            capability >= OLDEST_CARD,
            "the {name} has compute capability {}.{}, and the kernels need 7.5 or later",
            capability.0,
            capability.1
        );
        // SAFETY: everything runs on one stream, so there is nothing for tracking to order.
        // It would add over a microsecond to each launch.
        unsafe { context.disable_event_tracking() };

        let attribute = |attribute| context.attribute(attribute).map(|value| value as usize);
        let card = GpuLabel {
            name,
            driver,
            l2_bytes: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            multiprocessors: attribute(
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )?,
        };
        let (hold, copy16) =
            (load(&context, HOLD.ptx()?, "hold")?, load(&context, CEILING.ptx()?, "copy16")?);
        let (stream, capability) =
            (context.new_stream().map_err(explain)?, (10 * capability.0 + capability.1) as u32);
        Ok(Self { stream, card, capability, hold, copy16 })
    }

    /// The card and its driver.
    pub fn card(&self) -> &GpuLabel {
        &self.card
    }

    /// The stream on which work is validated and timed.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Why this card cannot run a kernel, if it is of the wrong generation for it.
    pub fn too_old_for(&self, program: &Program) -> Option<String> {
        let needed = unmet_capability(program, self.capability)?;
        let (name, own) = (&self.card.name, spell(self.capability));
        Some(format!("it needs compute capability {needed}, and the {name} has {own}"))
    }

    /// Has the driver compile one kernel of some PTX.
    pub fn load(&self, ptx: &str, symbol: &str) -> Result<CudaFunction> {
        load(self.stream.context(), ptx, symbol)
    }
}

/// The compute capability that a kernel needs, unless a card with `own` will do.
fn unmet_capability(program: &Program, own: u32) -> Option<String> {
    let needed = program.architecture().number();
    // Code for a target such as `sm_90a` uses instructions that later cards do not have.
    if program.ptx().contains(&format!(".target sm_{needed}a")) {
        return (own != needed).then(|| format!("{} and no other", spell(needed)));
    }
    (own < needed).then(|| spell(needed))
}

fn spell(capability: u32) -> String {
    format!("{}.{}", capability / 10, capability % 10)
}

fn load(context: &Arc<CudaContext>, ptx: &str, symbol: &str) -> Result<CudaFunction> {
    let function = context.load_module(ptx.into()).and_then(|module| module.load_function(symbol));
    function.map_err(explain).with_context(|| format!("the driver cannot load `{symbol}`"))
}

/// The driver's version. cudarc panics on a missing library or symbol, so this looks first.
pub fn driver() -> Result<String> {
    // SAFETY: this only loads the driver's library, whose initialisers need nothing from us.
    ensure!(unsafe { sys::is_culib_present() }, "no NVIDIA driver is installed");
    let mut version = 0;
    // SAFETY: the library is present, and the signature is that of `cuda.h`.
    unsafe {
        let ask = sys::culib().get::<unsafe extern "C" fn(*mut i32) -> u32>("cuDriverGetVersion");
        ask.ok().context("the NVIDIA driver's library is damaged; reinstall the driver")?(
            &mut version,
        );
    }
    ensure!(
        version > 0,
        "only a stub of the NVIDIA driver was found; install the driver, \
         and keep CUDA's `stubs` folder off the library path"
    );
    let name = format!("{}.{}", version / 1000, version % 1000 / 10);
    ensure!(
        version >= OLDEST_DRIVER,
        "the NVIDIA driver supports only CUDA {name}; \
         update it to release 525 (CUDA 12.0) or later"
    );
    Ok(driver_release().map_or(format!("CUDA {name}"), |release| format!("{release}, CUDA {name}")))
}

fn driver_release() -> Option<String> {
    let banner = std::fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    banner
        .split_whitespace()
        .find(|word| word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok()))
        .map(String::from)
}

/// A driver error as its cause and its fix.
pub fn explain(DriverError(code): DriverError) -> anyhow::Error {
    use CUresult::*;
    let advice = match code {
        CUDA_ERROR_NO_DEVICE => {
            "the NVIDIA driver sees no card; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
        }
        CUDA_ERROR_OUT_OF_MEMORY => {
            "the card is out of memory; close other programs that use it, or choose a smaller size"
        }
        CUDA_ERROR_STUB_LIBRARY
        | CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
        | CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            "the driver's library does not match its kernel module; \
             restart, or reinstall the driver"
        }
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
            "the driver is too old for this PTX; update the driver"
        }
        CUDA_ERROR_INVALID_PTX | CUDA_ERROR_NO_BINARY_FOR_GPU => {
            "the PTX is not valid for this card"
        }
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_ASSERT => {
            "a kernel crashed on the GPU; run it with `--device sim` to see where"
        }
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
            "the block needs more registers than the card has; use fewer threads"
        }
        _ => "the NVIDIA driver reported an error; check `nvidia-smi`",
    };
    anyhow!("{advice} ({code:?})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_card_runs_older_code_unless_that_is_for_one_generation() {
        let unmet = |target: &str| {
            let ptx =
                format!(".version 8.0\n.target {target}\n.address_size 64\n.entry k() {{ ret; }}");
            let program = Program::new(&ptx, None).unwrap();
            [86, 90, 120].map(|own| unmet_capability(&program, own).is_some())
        };
        assert_eq!(unmet("sm_90"), [true, false, false]);
        assert_eq!(unmet("sm_90a"), [true, false, true]);
    }
}
