//! The kernels that exist, and the sizes that their `ENTRY` lines in `kernels/` give them.

use Work::{AnyBox, Loads, Tile};

use crate::problem::{ELEMENT_BYTES, Problem};

/// A way to move elements. `kernels/README.md` is the guide to them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    /// Rows of whole, aligned vectors.
    Aligned,
    /// The same with more work for each thread: within L2, instructions count and DRAM does not.
    AlignedCached,
    /// The same in smaller tiles, so that a small problem still reaches every SM.
    AlignedFine,
    /// Rows that start anywhere, for elements of 4 bytes or more.
    Ragged,
    /// The same for smaller elements, which are copied into the tile just as they lie.
    Shifted,
    /// The same in smaller tiles, within L2.
    ShiftedCached,
    /// Single elements through a padded tile, within L2.
    Plain,
    /// Skinny, with few columns.
    Tall,
    /// The same in smaller tiles, for very few columns.
    TallFine,
    /// Skinny, with few rows.
    Wide,
    /// The same in smaller tiles, for very few rows.
    WideFine,
    /// Several whole matrices to a block.
    Small,
    /// Any permutation, element by element, with no tile.
    Direct,
    /// In place, with rows of whole, aligned vectors.
    SwapAligned,
    /// The same in larger tiles, for a card with the shared memory for them.
    SwapAlignedLarge,
    /// In place, with rows that start anywhere.
    SwapRagged,
    /// The same in larger tiles, for a card with the shared memory for them.
    SwapRaggedLarge,
    /// A permutation as an aligned transpose, with several axes folded into rows and columns.
    FoldedAligned,
    /// Any permutation, one box to a block.
    Packed,
    /// The same with a cast, to elements of 1, 2 or 4 bytes.
    CastTo1,
    CastTo2,
    CastTo4,
}

/// One entry point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub family: Family,
    /// In the source.
    pub element_bytes: usize,
    /// For a kernel for boxes, the most. The plan says how many.
    pub threads: usize,
    /// The most that a thread has.
    pub registers: usize,
    pub work: Work,
}

/// How much a block takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    /// A tile of this many rows and columns.
    Tile(usize, usize),
    /// What the host chooses, up to this many loads by each thread.
    Loads(usize),
    /// A box that the host chooses, as large as shared memory allows.
    AnyBox,
}

impl Family {
    /// Each file's PTX, and the families in it.
    pub const MODULES: [(&str, &[Self]); 10] = [
        (
            include_str!("../../kernels/aligned.ptx"),
            &[Self::Aligned, Self::AlignedCached, Self::AlignedFine, Self::FoldedAligned],
        ),
        (include_str!("../../kernels/ragged.ptx"), &[Self::Ragged]),
        (include_str!("../../kernels/shifted.ptx"), &[Self::Shifted, Self::ShiftedCached]),
        (include_str!("../../kernels/plain.ptx"), &[Self::Plain]),
        (
            include_str!("../../kernels/skinny.ptx"),
            &[Self::Tall, Self::TallFine, Self::Wide, Self::WideFine],
        ),
        (include_str!("../../kernels/small.ptx"), &[Self::Small]),
        (include_str!("../../kernels/direct.ptx"), &[Self::Direct]),
        (
            include_str!("../../kernels/in_place.ptx"),
            &[Self::SwapAligned, Self::SwapAlignedLarge, Self::SwapRagged, Self::SwapRaggedLarge],
        ),
        (include_str!("../../kernels/packed.ptx"), &[Self::Packed]),
        (include_str!("../../kernels/casting.ptx"), &[Self::CastTo1, Self::CastTo2, Self::CastTo4]),
    ];

    /// Its name in `kernels/`, and its threads, registers and work for each size of element:
    /// its least, then twice that, and so on.
    #[rustfmt::skip]
    fn table(self) -> (&'static str, &'static [(usize, usize, Work)]) {
        match self {
            Self::Aligned => ("aligned", &[
                (512, 32, Tile(128, 256)), (1024, 32, Tile(128, 128)), (1024, 32, Tile(128, 64)),
                (512, 32, Tile(32, 64)), (512, 32, Tile(32, 32)),
            ]),
            Self::AlignedCached => ("aligned_cached", &[
                (256, 64, Tile(128, 256)), (256, 32, Tile(64, 128)), (256, 32, Tile(64, 64)),
                (256, 32, Tile(32, 64)), (256, 32, Tile(32, 32)),
            ]),
            Self::AlignedFine => ("aligned_fine", &[
                (256, 32, Tile(128, 128)), (256, 32, Tile(64, 64)), (256, 32, Tile(32, 64)),
                (256, 32, Tile(32, 32)), (256, 32, Tile(16, 16)),
            ]),
            Self::FoldedAligned => ("folded_aligned", &[
                (512, 32, Tile(128, 256)), (512, 40, Tile(128, 128)), (512, 32, Tile(64, 64)),
                (512, 32, Tile(32, 64)), (512, 32, Tile(32, 32)),
            ]),
            Self::Ragged => ("ragged", &[
                (512, 32, Tile(64, 64)), (512, 32, Tile(64, 32)), (512, 32, Tile(32, 32)),
            ]),
            Self::Shifted => ("shifted", &[(256, 64, Tile(256, 128)), (256, 48, Tile(128, 96))]),
            Self::ShiftedCached => ("shifted_cached", &[
                (256, 48, Tile(128, 128)), (256, 40, Tile(128, 64)),
            ]),
            Self::Plain => ("plain", &[
                (256, 32, Tile(64, 64)), (256, 32, Tile(64, 32)), (256, 40, Tile(64, 64)),
                (256, 40, Tile(64, 32)),
            ]),
            Self::Tall => ("tall", &[
                (256, 64, Loads(8)), (512, 40, Loads(4)), (512, 32, Loads(4)),
                (512, 32, Loads(4)), (512, 32, Loads(4)),
            ]),
            Self::TallFine => ("tall_fine", &[
                (128, 64, Loads(8)), (256, 40, Loads(4)), (128, 32, Loads(2)),
                (128, 32, Loads(2)), (128, 32, Loads(2)),
            ]),
            Self::Wide => ("wide", &[
                (256, 64, Loads(8)), (256, 64, Loads(8)), (256, 64, Loads(8)),
                (512, 40, Loads(4)), (512, 40, Loads(4)),
            ]),
            Self::WideFine => ("wide_fine", &[
                (128, 64, Loads(8)), (256, 40, Loads(4)), (128, 32, Loads(2)),
                (128, 32, Loads(2)), (128, 32, Loads(2)),
            ]),
            Self::Small => ("small", &[(256, 40, Loads(4)); 5]),
            Self::Direct => ("direct", &[
                (256, 32, Loads(4)), (256, 32, Loads(4)), (256, 32, Loads(4)),
                (256, 32, Loads(2)), (256, 32, Loads(1)),
            ]),
            Self::SwapAligned => ("swap_aligned", &[
                (512, 32, Tile(128, 128)), (256, 32, Tile(64, 64)), (512, 32, Tile(64, 64)),
                (256, 40, Tile(32, 32)), (512, 32, Tile(32, 32)),
            ]),
            Self::SwapAlignedLarge => ("swap_aligned_large", &[
                (1024, 64, Tile(256, 256)), (512, 64, Tile(128, 128)),
            ]),
            Self::SwapRagged => ("swap_ragged", &[
                (512, 64, Tile(128, 128)), (256, 48, Tile(64, 64)), (256, 64, Tile(64, 64)),
                (256, 48, Tile(32, 32)),
            ]),
            Self::SwapRaggedLarge => ("swap_ragged_large", &[
                (1024, 64, Tile(256, 256)), (512, 64, Tile(128, 128)), (1024, 64, Tile(128, 128)),
                (512, 64, Tile(64, 64)),
            ]),
            Self::Packed => ("packed", &[
                (512, 48, AnyBox), (512, 40, AnyBox), (512, 32, AnyBox),
                (512, 32, AnyBox), (512, 32, AnyBox),
            ]),
            Self::CastTo1 => ("to_1_from", &[(512, 64, AnyBox); 2]),
            Self::CastTo2 => ("to_2_from", &[(512, 40, AnyBox); 2]),
            Self::CastTo4 => ("to_4_from", &[(512, 32, AnyBox)]),
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::MODULES.into_iter().flat_map(|(_, families)| families.iter().copied())
    }

    /// The PTX of the file that it is in.
    pub fn ptx(self) -> &'static str {
        let module = Self::MODULES.into_iter().find(|(_, families)| families.contains(&self));
        module.expect("every family is in a file").0
    }

    pub fn name(self) -> &'static str {
        self.table().0
    }

    pub fn swaps_tiles(self) -> bool {
        use Family::*;
        matches!(self, SwapAligned | SwapAlignedLarge | SwapRagged | SwapRaggedLarge)
    }

    fn least_element_bytes(self) -> usize {
        match self {
            Self::Ragged => 4,
            Self::CastTo1 | Self::CastTo2 | Self::CastTo4 => 2,
            _ => 1,
        }
    }

    /// Its kernel for this size of element, if it has one.
    pub fn kernel(self, element_bytes: usize) -> Option<Kernel> {
        let doublings = (element_bytes / self.least_element_bytes()).checked_ilog2()?;
        let &(threads, registers, work) = self.table().1.get(doublings as usize)?;
        Some(Kernel { family: self, element_bytes, threads, registers, work })
    }

    pub fn kernels(self) -> impl Iterator<Item = Kernel> {
        ELEMENT_BYTES.into_iter().filter_map(move |element_bytes| self.kernel(element_bytes))
    }
}

impl Kernel {
    pub fn symbol(self) -> String {
        format!("{}_{}", self.family.name(), self.element_bytes)
    }

    /// The rows and columns of its tile, if they are compiled in.
    pub fn fixed_tile(self) -> Option<(usize, usize)> {
        match self.work {
            Tile(rows, cols) => Some((rows, cols)),
            Loads(_) | AnyBox => None,
        }
    }

    /// How full its tiles are on average, if they are compiled in. The last one along each side is
    /// partly empty.
    pub fn percent_full(self, problem: &Problem) -> Option<usize> {
        let (rows, cols) = self.fixed_tile()?;
        let tiled_area = problem.rows.next_multiple_of(rows) * problem.cols.next_multiple_of(cols);
        Some((100 * problem.area() as u128 / tiled_area as u128) as usize)
    }

    /// The most loads that a thread makes, if the host chooses its tile.
    pub fn loads(self) -> usize {
        match self.work {
            Tile(..) | AnyBox => 0,
            Loads(loads) => loads,
        }
    }

    pub fn loads_per_block(self) -> usize {
        self.threads * self.loads()
    }
}
