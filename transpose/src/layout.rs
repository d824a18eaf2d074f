//! The caller's description of the matrices.

/// The shape of the source, and where the matrices lie in both buffers. All sizes are in elements.
///
/// Matrices are row-major. The source has `rows` x `cols` and the destination `cols` x `rows`:
///
/// ```text
/// dst[matrix * dst_stride + col * dst_pitch + row]
///     = src[matrix * src_stride + row * src_pitch + col]
/// ```
///
/// Elements of the destination that this does not name are left as they are.
///
/// ```
/// use cuda_transpose::Layout;
///
/// // 128 images, from interleaved RGB to planes.
/// let planes = Layout::new(1080 * 1920, 3).batch(128);
///
/// // The first 100 columns of a matrix that has 4096.
/// let columns = Layout::new(4096, 100).src_pitch(4096);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Layout {
    pub(crate) batch: usize,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) src_pitch: Option<usize>,
    pub(crate) src_stride: Option<usize>,
    pub(crate) dst_pitch: Option<usize>,
    pub(crate) dst_stride: Option<usize>,
}

impl Layout {
    /// One source matrix of `rows` x `cols`, with no gaps in either buffer.
    pub const fn new(rows: usize, cols: usize) -> Self {
        Self {
            batch: 1,
            rows,
            cols,
            src_pitch: None,
            src_stride: None,
            dst_pitch: None,
            dst_stride: None,
        }
    }

    /// Sets the number of matrices.
    pub const fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Sets the distance between the source's rows. It is `cols` by default, and no less.
    pub const fn src_pitch(self, pitch: usize) -> Self {
        Self { src_pitch: Some(pitch), ..self }
    }

    /// Sets the distance between the destination's rows. It is `rows` by default, and no less.
    pub const fn dst_pitch(self, pitch: usize) -> Self {
        Self { dst_pitch: Some(pitch), ..self }
    }

    /// Sets the distance between the source's matrices, by default `rows` times the pitch.
    /// They may overlap: a stride of 0 repeats one matrix.
    pub const fn src_stride(self, stride: usize) -> Self {
        Self { src_stride: Some(stride), ..self }
    }

    /// Sets the distance between the destination's matrices, by default `cols` times the pitch.
    /// They must lie one after another, or all side by side within the pitch.
    pub const fn dst_stride(self, stride: usize) -> Self {
        Self { dst_stride: Some(stride), ..self }
    }
}
