//! Transposes and permutations for [cudarc] that run at nearly the speed of a copy.
//!
//! ```no_run
//! use cuda_transpose::{Layout, Transposer};
//! use cudarc::driver::CudaContext;
//!
//! let context = CudaContext::new(0)?;
//! let stream = context.default_stream();
//! let transposer = Transposer::new(&context)?;
//!
//! let src = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let mut dst = stream.alloc_zeros::<f32>(6)?;
//! transposer.transpose(&stream, &src, &mut dst, Layout::new(2, 3))?;
//!
//! assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Elements are of 1, 2, 4, 8 or 16 bytes and move bit for bit. A [`Layout`] adds batches, row
//! pitches and batch strides; a view of a slice adds an offset. [`Transposer::permute`] reorders
//! the axes of a tensor, from any view to any view. [`Transposer::permute_cast`] also changes the
//! format of its numbers.
//!
//! The kernels are embedded as PTX, so the only need is a driver for CUDA 12.0 or later and a
//! card of compute capability 7.5 or later.
//!
//! Choose the CUDA version and the way of linking in your own dependency on cudarc. The default
//! feature `fallbacks` only lets cudarc choose for itself when nobody else has.

mod card;
mod cast;
mod error;
#[doc(hidden)]
pub mod inspect;
mod launch;
mod layout;
mod module;
mod overlap;
mod permutation;
mod plan;
mod problem;
mod ptx;
mod tensor;
#[cfg(test)]
mod tests;
mod transposer;

pub use cast::{Cast, Float};
pub use error::{Error, Operand};
pub use layout::Layout;
pub use permutation::Permutation;
pub use transposer::{RawBuffer, Transposer};
