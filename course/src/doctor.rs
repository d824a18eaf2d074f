//! `episodes doctor`: what was found, and how to get what was not.

use anyhow::{Context, Result};
use common::gpu::{self, Gpu};
use compiler::{Compiler, PINNED_NVRTC};
use terminal::{GOOD, SLOW, Table, paint};

use common::profile::Ncu;

pub fn run() -> Result<()> {
    let located = |compiler: Compiler| format!("{compiler} at {}", compiler.path().display());
    let driver = gpu::driver().map_err(|why| {
        anyhow::anyhow!("{why}; drivers are at nvidia.com/drivers, and only timing needs one")
    });
    let card = match &driver {
        Ok(_) => Gpu::get().map(|gpu| gpu.card()).map(|card| {
            format!(
                "{}, {} SMs, {} MiB of L2",
                card.name,
                card.multiprocessors,
                card.l2_bytes >> 20
            )
        }),
        Err(_) => {
            Err(anyhow::anyhow!("none can be seen without a driver; episodes run on the simulator"))
        }
    };
    let nvrtc = Compiler::installed_nvrtc().and_then(|found| {
        found.context(if cfg!(target_os = "macos") {
            "there is none for macOS; clang does its job, and is fetched when first needed".into()
        } else {
            format!(
                "none yet; it is installed with pip when first needed, or run: {}",
                PINNED_NVRTC.command()
            )
        })
    });

    let mut table = Table::new("<<<");
    for (what, found) in [
        ("driver", driver),
        ("card", card),
        ("compiler: NVRTC", nvrtc.map(located)),
        ("compiler: clang", Compiler::clang().map(located)),
        ("profiler", Ncu::find().map(|ncu| ncu.to_string())),
    ] {
        table.row(match found {
            Ok(details) => [what.into(), paint(GOOD, "found"), details],
            Err(advice) => [what.into(), paint(SLOW, "missing"), format!("{advice:#}")],
        });
    }
    terminal::print(format_args!(
        "{table}\n\nRunning the series needs none of these. \
         Checking or editing a kernel needs one compiler.\n\
         NVRTC is preferred; EPISODES_COMPILER=clang chooses the other."
    ))
}
