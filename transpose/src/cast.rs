//! The caller's description of a change of format.

use std::fmt;

use crate::Error;

/// A floating-point format. `kernels/cast.cuh` numbers them in the same order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Float {
    /// A float: Rust's `f32`.
    F32,
    /// A half, of 2 bytes.
    F16,
    /// A bfloat16: the upper 2 bytes of a float.
    Bf16,
    /// PyTorch's `float8_e4m3fn`. It has no infinity: a number beyond ±464 becomes NaN, unless the
    /// cast [saturates](Cast::saturate).
    F8E4M3,
    /// PyTorch's `float8_e5m2`. A number that is too large becomes infinite.
    F8E5M2,
}

impl Float {
    /// Every format.
    pub const ALL: [Self; 5] = [Self::F32, Self::F16, Self::Bf16, Self::F8E4M3, Self::F8E5M2];

    /// The size of one number.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::F8E4M3 | Self::F8E5M2 => 1,
        }
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "float32",
            Self::F16 => "float16",
            Self::Bf16 => "bfloat16",
            Self::F8E4M3 => "float8_e4m3fn",
            Self::F8E5M2 => "float8_e5m2",
        })
    }
}

/// A change of format, for [`Transposer::permute_cast`](crate::Transposer::permute_cast).
///
/// It goes from a float, a half or a bfloat16 to any [`Float`]. Each number is rounded to the
/// nearest, and a tie to the even one. The bits are those of PyTorch's `x.to(dtype)`, or with a
/// scale those of `(x.float() * scale).to(dtype)`. From 2.13 on, PyTorch
/// [saturates](Self::saturate) on the way to [`Float::F8E4M3`].
///
/// ```
/// use cuda_transpose::{Cast, Float};
///
/// let to_half = Cast::new(Float::F32, Float::F16);
/// let to_byte = Cast::new(Float::Bf16, Float::F8E4M3).scale(0.25);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Cast {
    pub(crate) from: Float,
    pub(crate) to: Float,
    /// Its bits, so that two casts can be compared.
    pub(crate) scale: Option<u32>,
    pub(crate) saturates: bool,
}

impl Cast {
    /// From the source's format to the destination's.
    pub const fn new(from: Float, to: Float) -> Self {
        Self { from, to, scale: None, saturates: false }
    }

    /// Multiplies each number by `scale`, as floats, before it is rounded to an 8-bit format.
    pub const fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale.to_bits()), ..self }
    }

    /// Turns a number that is too large for an 8-bit format, or infinite, into that format's
    /// largest one. A NaN stays a NaN.
    pub const fn saturate(self) -> Self {
        Self { saturates: true, ..self }
    }

    /// Itself, or `None` if it changes nothing.
    pub(crate) fn checked(self) -> Result<Option<Self>, Error> {
        let Self { from, to, scale, saturates } = self;
        let needs_a_byte = scale.is_some() || saturates;
        if from == to && !needs_a_byte {
            Ok(None)
        } else if from.bytes() == 1 {
            Err(Error::CastFromByte { from })
        } else if needs_a_byte && to.bytes() > 1 {
            Err(Error::CastNeedsByte { to })
        } else {
            Ok(Some(self))
        }
    }
}

/// What a call does to each element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Elements {
    /// It moves this many bytes as they are.
    Bytes(usize),
    Cast(Cast),
}
