//! The choice between the GPU and the simulator.

use anyhow::{Context, Result};

use crate::gpu::Gpu;

/// What `--device` takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// The GPU if there is one, else the simulator.
    #[default]
    Auto,
    /// The GPU, or an error.
    Gpu,
    /// The simulator.
    Sim,
}

/// Where kernels run.
#[derive(Clone, Copy)]
pub enum Device {
    /// Validates and times.
    Gpu(&'static Gpu),
    /// Validates and counts.
    Simulator,
}

impl DeviceChoice {
    /// The device, and why it was chosen.
    pub fn open(self) -> Result<(Device, String)> {
        Ok(match self {
            Self::Sim => (Device::Simulator, "--device sim was given".into()),
            Self::Gpu => {
                let gpu = Gpu::get().context("--device gpu needs a GPU (--device sim does not)")?;
                (Device::Gpu(gpu), "--device gpu was given".into())
            }
            Self::Auto => match Gpu::get() {
                Ok(gpu) => (Device::Gpu(gpu), "it is the first CUDA device".into()),
                Err(why) => (Device::Simulator, format!("{why:#}")),
            },
        })
    }
}

impl Device {
    /// The GPU, if that is what this is.
    pub fn gpu(self) -> Option<&'static Gpu> {
        match self {
            Self::Gpu(gpu) => Some(gpu),
            Self::Simulator => None,
        }
    }
}
