//! Why a call was refused. This is written out by hand, to spare users a procedural macro's build.

use std::fmt;

use cudarc::driver::DriverError;

use crate::{Float, Permutation};

/// Why a call failed. Nothing was queued, so nothing is written.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A buffer ends before the last element that the layout puts in it.
    BufferTooShort {
        /// Which buffer.
        operand: Operand,
        /// The elements that it has.
        len: usize,
        /// The elements that it needs.
        needed: usize,
    },
    /// A pitch is less than the length of a row.
    PitchBelowWidth {
        /// Whose pitch.
        operand: Operand,
        /// The pitch, in elements.
        pitch: usize,
        /// The length of that operand's rows.
        width: usize,
    },
    /// The destination's matrices lie neither one after another nor side by side.
    OutputsOverlap {
        /// The destination's batch stride, in elements.
        stride: usize,
        /// The least stride that puts each matrix after the one before.
        needed: usize,
    },
    /// The destination's strides name an element twice, or are too tangled to check.
    DestinationOverlaps,
    /// The source and the destination share memory.
    BuffersOverlap,
    /// The layout spans more bytes than an `isize` counts, or needs 2^31 blocks or more.
    Overflow,
    /// The element's size is not 1, 2, 4, 8 or 16 bytes.
    ElementSize {
        /// Its size.
        bytes: usize,
    },
    /// A buffer's address is not a multiple of the element's size.
    Misaligned {
        /// Which buffer.
        operand: Operand,
        /// The element's size.
        bytes: usize,
    },
    /// A transpose in place was given a matrix that is not square.
    NotSquare {
        /// Its rows.
        rows: usize,
        /// Its columns.
        cols: usize,
    },
    /// A transpose in place was given a destination pitch or stride other than the source's.
    SpacingDiffers,
    /// A shape has more than [`Permutation::MAX_RANK`] axes.
    TooManyAxes {
        /// The number that it has.
        rank: usize,
    },
    /// A permutation lists more or fewer axes than the shape has.
    AxesCount {
        /// The number listed.
        count: usize,
        /// The number that the shape has.
        rank: usize,
    },
    /// There are more or fewer strides than the shape has axes.
    StridesCount {
        /// The number of strides.
        count: usize,
        /// The number of axes.
        rank: usize,
    },
    /// A permutation names an axis that the shape does not have.
    AxisOutOfRange {
        /// That axis.
        axis: usize,
        /// The number that the shape has.
        rank: usize,
    },
    /// A permutation names an axis twice.
    AxisRepeated {
        /// That axis.
        axis: usize,
    },
    /// A cast starts from an 8-bit format.
    CastFromByte {
        /// That format.
        from: Float,
    },
    /// A cast scales or saturates, and does not end in an 8-bit format.
    CastNeedsByte {
        /// The format that it ends in.
        to: Float,
    },
    /// A buffer's type of element has another size than the format that the cast names for it.
    CastSize {
        /// Which buffer.
        operand: Operand,
        /// The size of its type.
        bytes: usize,
        /// The format.
        format: Float,
    },
    /// The stream or a buffer belongs to another context than the transposer.
    WrongContext,
    /// The card is older than compute capability 7.5.
    CardTooOld {
        /// Its compute capability, major and minor.
        capability: (i32, i32),
    },
    /// The driver refused.
    Driver(DriverError),
}

/// One of the two buffers. The only buffer of a transpose in place is its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// The buffer that is read.
    Source,
    /// The buffer that is written.
    Destination,
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Source => "source",
            Self::Destination => "destination",
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BufferTooShort { operand, len, needed } => write!(
                f,
                "the {operand} has {len} elements and the layout needs {needed}; \
                 pass a longer buffer or a smaller layout"
            ),
            Self::PitchBelowWidth { operand, pitch, width } => write!(
                f,
                "the {operand}'s pitch is {pitch} and its rows have {width} elements; \
                 make the pitch at least {width}"
            ),
            Self::OutputsOverlap { stride, needed } => write!(
                f,
                "with a batch stride of {stride} the destination's matrices run into each other; \
                 make it at least {needed}, or fit the whole batch side by side within the pitch"
            ),
            Self::DestinationOverlaps => f.write_str(
                "the destination's strides may name an element twice; \
                 use a view in which each element has a place of its own",
            ),
            Self::BuffersOverlap => f.write_str(
                "the source and the destination share memory; \
                 use separate buffers, or `transpose_in_place`",
            ),
            Self::Overflow => f.write_str(
                "the layout is too large to address or to launch; \
                 check its sizes, pitches and strides, or split the batch",
            ),
            Self::ElementSize { bytes } => write!(
                f,
                "elements of {bytes} bytes are not supported; use a type of 1, 2, 4, 8 or 16 bytes"
            ),
            Self::Misaligned { operand, bytes } => write!(
                f,
                "the {operand}'s address is not a multiple of the element's {bytes} bytes; \
                 start the view at a whole element of its allocation"
            ),
            Self::NotSquare { rows, cols } => write!(
                f,
                "a {rows} x {cols} matrix is not square, so it cannot be transposed in place; \
                 use `transpose` with a second buffer"
            ),
            Self::SpacingDiffers => f.write_str(
                "a transpose in place keeps the source's pitch and stride; \
                 leave the destination's unset",
            ),
            Self::TooManyAxes { rank } => write!(
                f,
                "the shape has {rank} axes and at most {} are supported; \
                 merge axes that stay neighbours, or drop those of length 1",
                Permutation::MAX_RANK
            ),
            Self::AxesCount { count, rank } => write!(
                f,
                "the shape has {rank} axes and the permutation lists {count}; list each axis once"
            ),
            Self::StridesCount { count, rank } => write!(
                f,
                "the shape has {rank} axes and there are {count} strides; give one for each axis"
            ),
            Self::AxisOutOfRange { axis, rank } => {
                write!(f, "there is no axis {axis} in a shape of {rank} axes; count them from 0")
            }
            Self::AxisRepeated { axis } => {
                write!(f, "the permutation lists axis {axis} twice; list each axis once")
            }
            Self::CastFromByte { from } => {
                write!(f, "there is no cast from {from}; start from float32, float16 or bfloat16")
            }
            Self::CastNeedsByte { to } => {
                write!(
                    f,
                    "a cast to {to} cannot scale or saturate; leave that out, or cast to an 8-bit float"
                )
            }
            Self::CastSize { operand, bytes, format } => write!(
                f,
                "the {operand} has elements of {bytes} bytes, and {format} needs {}; \
                 use a type of that size, or another format",
                format.bytes()
            ),
            Self::WrongContext => f.write_str(
                "the stream or a buffer belongs to another CUDA context; \
                 make one `Transposer` for each context",
            ),
            Self::CardTooOld { capability: (major, minor) } => write!(
                f,
                "the card has compute capability {major}.{minor}; use one of 7.5 or later"
            ),
            Self::Driver(error) => write!(f, "the CUDA driver failed: {error}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}
