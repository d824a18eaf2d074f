//! `episodes exec`: builds and runs a whole CUDA program, with the simulator in the GPU's place.
//!
//! The program is linked with, or loads, a small C library: the stand-in, in `shim/`. That sends
//! each CUDA call over a socket to this crate. So the program's own code runs natively, its kernels
//! run on the simulator, and what was found survives if the program crashes.
//!
//! Each of these layers uses only those below it.
//!
//! | module | its job |
//! | --- | --- |
//! | [`exec`] | The command: builds the program, starts it, and reports |
//! | `server` | Serves one process, and tries copies of it in other ways |
//! | `calls` | One typed function for each CUDA call |
//! | `queue` | Streams, events, graphs and callbacks: when work runs, and when the host waits |
//! | `work` | Carries out a launch, a copy or a fill |
//! | `code`, `blas` | Modules and kernels; cuBLAS's arithmetic |
//! | `memory` | Allocations, and the memory that the host shares |
//! | `order` | What is sure to come before what |
//! | `host` | The connection to the program, and its lines and variables |
//! | `toolkit` | A CUDA toolkit with the stand-in for libraries, and an `nvcc` that builds for it |

#![deny(unsafe_code)]
// On other systems the command only says that it needs Linux.
#![cfg_attr(not(unix), allow(dead_code, unused_imports))]

mod blas;
mod calls;
mod code;
mod errors;
pub mod exec;
mod host;
mod log;
mod memory;
mod order;
mod queue;
#[cfg(unix)]
mod server;
mod toolkit;
mod work;
