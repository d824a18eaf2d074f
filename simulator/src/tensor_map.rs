//! Tensor maps: how the tensor memory accelerator (TMA) is told the shape of an array and of a
//! tile.

use crate::error::{Error, Result};

const MOST_DIMENSIONS: usize = 5;
/// The first word of an encoded map, which tells it from other bytes.
const MARK: u64 = u64::from_le_bytes(*b"tensmap1");

/// What `cuTensorMapEncodeTiled` takes, with no interleaving, with element strides of 1, and with
/// zeros outside the array. Every list starts with the dimension that is contiguous in memory.
///
/// ```
/// use simulator::TensorMap;
///
/// // Tiles of 32 x 32 in a matrix of floats that has 100 rows of 64.
/// let address = simulator::Memory::new().allocate("matrix", 100 * 256).address();
/// let map = TensorMap::new(address, 4, &[64, 100], &[256], &[32, 32]).swizzle(128).encode()?;
/// # Ok::<(), simulator::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TensorMap {
    pub(crate) address: u64,
    pub(crate) element_bytes: u64,
    pub(crate) sizes: Vec<u64>,
    pub(crate) strides: Vec<u64>,
    pub(crate) tile: Vec<u64>,
    pub(crate) swizzle: u64,
}

impl TensorMap {
    /// The size of an encoded map, as of a `CUtensorMap`.
    pub const BYTES: usize = 128;

    /// `sizes` and `tile` count elements. `strides` count bytes, and leave out the first dimension.
    pub fn new(
        address: u64,
        element_bytes: usize,
        sizes: &[u64],
        strides: &[u64],
        tile: &[u32],
    ) -> Self {
        Self {
            address,
            element_bytes: element_bytes as u64,
            sizes: sizes.into(),
            strides: strides.into(),
            tile: tile.iter().copied().map(u64::from).collect(),
            swizzle: 0,
        }
    }

    /// Swizzles the tile in shared memory over rows of 32, 64 or 128 bytes. 0 is no swizzle.
    pub fn swizzle(self, bytes: usize) -> Self {
        Self { swizzle: bytes as u64, ..self }
    }

    /// The bytes to pass to a kernel. They mean something only to the simulator, not to a card.
    /// A map that the driver would refuse is refused, with the reason.
    pub fn encode(&self) -> Result<[u8; Self::BYTES]> {
        self.check().map_err(Error::BadTensorMap)?;
        let small = [self.element_bytes, self.swizzle, self.sizes.len() as u64];
        let mut bytes = [MARK, self.address].map(u64::to_le_bytes).concat();
        bytes.extend(self.sizes.iter().chain(&self.strides).flat_map(|word| word.to_le_bytes()));
        bytes.resize(Self::BYTES - 16, 0);
        bytes.extend(
            small.iter().chain(&self.tile).flat_map(|&number| (number as u16).to_le_bytes()),
        );
        Ok(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
    }

    pub(crate) fn decode(words: [u64; Self::BYTES / 8]) -> Option<Self> {
        let [MARK, address, ref lists @ .., low, high] = words else { return None };
        let small: Vec<_> =
            (0..8).map(|index| [low, high][index / 4] >> (16 * (index % 4)) & 0xffff).collect();
        let (&[element_bytes, swizzle, dimensions], tile) = small.split_first_chunk()?;
        let tile = tile.get(..dimensions as usize)?.to_vec();
        let (sizes, strides) = lists.split_at(tile.len());
        let strides = strides[..tile.len().checked_sub(1)?].to_vec();
        let map = Self { address, element_bytes, sizes: sizes.into(), strides, tile, swizzle };
        map.check().is_ok().then_some(map)
    }

    /// The bytes in one row of the tile.
    pub(crate) fn row_bytes(&self) -> u64 {
        self.tile[0] * self.element_bytes
    }

    /// The bytes from one row to the next in shared memory. A swizzled row is padded to its width.
    pub(crate) fn row_pitch(&self) -> u64 {
        self.row_bytes().max(self.swizzle)
    }

    /// The swizzle's pattern repeats every 8 rows, and the tile must start where it does.
    pub(crate) fn tile_alignment(&self) -> u64 {
        (8 * self.swizzle).max(128)
    }

    /// Where the swizzle moves a shared address. The number of its 16-byte piece within a row is
    /// XORed with the number of its 128-byte line.
    pub(crate) fn swizzled(&self, address: u64) -> u64 {
        let pieces = (self.swizzle / 16).max(1);
        address ^ (address / 128 % pieces * 16)
    }

    fn check(&self) -> std::result::Result<(), String> {
        let Self { address, element_bytes, sizes, strides, tile, swizzle } = self;
        let dimensions = sizes.len();
        let require = |holds: bool, why: String| if holds { Ok(()) } else { Err(why) };
        require(
            (1..=MOST_DIMENSIONS).contains(&dimensions)
                && tile.len() == dimensions
                && strides.len() == dimensions - 1,
            "it needs 1 to 5 sizes, as many sides of a tile, and one stride fewer".into(),
        )?;
        require(
            [1, 2, 4, 8].contains(element_bytes),
            format!("an element has 1, 2, 4 or 8 bytes, not {element_bytes}"),
        )?;
        require(
            address.is_multiple_of(16),
            "the array must start on a multiple of 16 bytes".into(),
        )?;
        for size in sizes {
            require(
                (1..=1 << 32).contains(size),
                format!("a size of {size} is not between 1 and 2^32"),
            )?;
        }
        for &stride in strides {
            require(
                stride.is_multiple_of(16) && stride < 1 << 40,
                format!(
                    "a stride of {stride} bytes is not a multiple of 16 below 2^40; pad each row"
                ),
            )?;
        }
        for side in tile {
            require(
                (1..=256).contains(side),
                format!("a tile's side of {side} is not between 1 and 256"),
            )?;
        }
        let row = self.row_bytes();
        require(
            row.is_multiple_of(16),
            format!("a tile's row of {row} bytes is not a multiple of 16"),
        )?;
        require(
            [0, 32, 64, 128].contains(swizzle),
            format!("a swizzle spans 32, 64 or 128 bytes, not {swizzle}"),
        )?;
        require(
            *swizzle == 0 || row <= *swizzle,
            format!("a tile's row of {row} bytes is wider than its swizzle of {swizzle}"),
        )
    }
}
