//! The caller's description of a tensor and of the new order of its axes.

/// The shape of the source, and the order of its axes in the destination, as for NumPy's
/// `transpose`: axis `i` of the destination is axis `axes[i]` of the source.
///
/// Each of the two is dense and row-major, unless it is given strides. A stride is the distance in
/// elements between neighbours along an axis.
///
/// ```
/// use cuda_transpose::Permutation;
///
/// // 64 images, from [image, channel, y, x] to [image, y, x, channel].
/// let channels_last = Permutation::new(&[64, 3, 224, 224], &[0, 2, 3, 1]);
///
/// // Every second column of a 100 x 100 matrix, made dense.
/// let even_columns = Permutation::new(&[100, 50], &[0, 1]).src_strides(&[100, 2]);
///
/// // 5 new keys, [token, head, 64], into a cache of [head, 4096 tokens, 64].
/// let into_cache = Permutation::new(&[5, 8, 64], &[1, 0, 2]).dst_strides(&[4096 * 64, 64, 1]);
///
/// // A 480 x 640 image, given a quarter turn: its rows are read from the last to the first.
/// let clockwise = Permutation::new(&[480, 640], &[1, 0]).signed_src_strides(&[-640, 1]);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Permutation<'a> {
    pub(crate) shape: &'a [usize],
    pub(crate) axes: &'a [usize],
    pub(crate) src_strides: Option<Strides<'a>>,
    pub(crate) dst_strides: Option<Strides<'a>>,
}

impl<'a> Permutation<'a> {
    /// The most axes that a shape may have. It may also have none: that is a single element.
    pub const MAX_RANK: usize = 32;

    /// From a dense source to a dense destination. `axes` must name each axis of `shape` once.
    pub const fn new(shape: &'a [usize], axes: &'a [usize]) -> Self {
        Self { shape, axes, src_strides: None, dst_strides: None }
    }

    /// Sets the stride of each axis of the source.
    /// Elements may be named more than once: a stride of 0 repeats them along that axis.
    pub const fn src_strides(self, strides: &'a [usize]) -> Self {
        Self { src_strides: Some(Strides::Forward(strides)), ..self }
    }

    /// Sets the stride of each axis of the destination, in the destination's order of axes.
    /// No element may be named twice. Those that are not named are left as they are.
    pub const fn dst_strides(self, strides: &'a [usize]) -> Self {
        Self { dst_strides: Some(Strides::Forward(strides)), ..self }
    }

    /// [`src_strides`](Self::src_strides), where a negative stride goes backwards. The buffer
    /// still starts at the lowest address of the view, which is then not that of its index 0.
    pub const fn signed_src_strides(self, strides: &'a [isize]) -> Self {
        Self { src_strides: Some(Strides::Signed(strides)), ..self }
    }

    /// The same for [`dst_strides`](Self::dst_strides).
    pub const fn signed_dst_strides(self, strides: &'a [isize]) -> Self {
        Self { dst_strides: Some(Strides::Signed(strides)), ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Strides<'a> {
    Forward(&'a [usize]),
    Signed(&'a [isize]),
}

impl Strides<'_> {
    pub fn count(self) -> usize {
        match self {
            Self::Forward(strides) => strides.len(),
            Self::Signed(strides) => strides.len(),
        }
    }

    /// The size of an axis's stride, and whether it is negative.
    pub fn of(self, axis: usize) -> (usize, bool) {
        match self {
            Self::Forward(strides) => (strides[axis], false),
            Self::Signed(strides) => (strides[axis].unsigned_abs(), strides[axis] < 0),
        }
    }
}
