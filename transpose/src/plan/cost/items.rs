//! The things that are counted in a launch.

/// What an item keeps busy. All but the first work at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// The start and the end of a launch, when nothing else is busy.
    Once,
    /// DRAM and L2.
    Memory,
    /// An SM's instruction slots. Its items count once for each warp.
    Instructions,
    /// An SM's shared memory and L1.
    SharedMemory,
    /// An SM's room for blocks, which a block takes up as long as it waits for anything.
    Room,
    /// The unit that starts blocks.
    Starts,
}

impl Resource {
    /// How many there are.
    pub const COUNT: usize = Self::Starts as usize + 1;
}

macro_rules! items {
    ($($resource:ident { $($(#[$about:meta])* $item:ident,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Item { $($($(#[$about])* $item,)*)* }

        impl Item {
            pub const ALL: [Self; [$($(Self::$item,)*)*].len()] = [$($(Self::$item,)*)*];

            pub const fn name(self) -> &'static str {
                match self { $($(Self::$item => stringify!($item),)*)* }
            }

            pub const fn resource(self) -> Resource {
                match self { $($(Self::$item => Resource::$resource,)*)* }
            }
        }
    };
}

items! {
    Once {
        Launch,
        /// At the end, the card waits for one block: for its bytes, and for those of each thread.
        LastBlockByte,
        LastThreadByte,
        /// The same for its loose cells, if any block has some.
        LastLoose,
        /// The part of an SM's threads that the next launch cannot use to prepare.
        TakenThreads,
    }
    Memory {
        Byte,
        /// Blocks that live long drift apart, so DRAM sees neighbours at different times.
        ByteOfLargeBlock,
        ByteOfSlowThread,
        /// A byte, for each that an SM has in flight with it.
        ByteInLongLine,
        /// A strip is a row of a tile or a run of a box. A pair is two lines, of 256 bytes.
        ReadSector,
        ReadLine,
        ReadPair,
        ReadStrip,
        /// What is not used as shared memory is L1, and loads on their way need room there.
        LineWithLittleL1,
        SectorPastL1,
        StripPastL1,
        SplitSectorPastL1,
        /// A line that a warp of the direct kernel reads.
        DirectRequest,
        WrittenSector,
        WrittenLine,
        WrittenPair,
        WrittenStrip,
        /// What a team of the packed kernel writes to one line at once.
        WrittenPiece,
        /// A sector of which a block writes only a part.
        PartialSector,
        /// What a patch touches beyond what it could fill. A patch is what blocks cover that start
        /// at nearly the same time, or whose data is in L2 together.
        NearReadPair,
        CachedReadPair,
        CachedWrittenPair,
        CachedWrittenStrip,
        CachedPartialSector,
        /// A byte, for each doubling of the separate strips that running blocks read.
        ScatteredRead,
        /// A byte, and an end of a strip that lies inside a pair, as far as running blocks are far
        /// apart in the buffer.
        FarRead,
        FarWrite,
        FarSplitRead,
        FarSplitWrite,
        /// These take the place of the items for pairs that are read, if L2 fetches them whole.
        FetchedByte,
        FetchedSplitPair,
        FetchedNearPair,
        FetchedCachedPair,
    }
    Instructions {
        Warp,
        Vector,
        /// For one axis: of a folded row, and of a cell of the direct kernel.
        FoldedAxis,
        DirectAxis,
        /// The parts of the packed kernel, in their order.
        OuterAxis,
        ListedRow,
        ListedAxis,
        Load,
        Finding,
        Lookup,
        Stagger,
        Loose,
    }
    SharedMemory {
        SectorThroughL1,
        PartialSectorThroughL1,
        /// A line that a warp of the direct kernel reads.
        DirectLine,
        /// A wavefront of such a read.
        DirectConflict,
        /// A vector of a tile: if its rows start anywhere, and for each word of its ribbon's
        /// pitch. A long pitch leaves less of the padding that spreads the banks.
        UnalignedVector,
        RibbonPitch,
        UnalignedRibbonPitch,
        /// Wavefronts of the packed kernel.
        LookupWavefront,
        Gather,
    }
    Room {
        WaitForBlock,
        WaitForByte,
        /// The parts of the packed kernel that one thread does one after another.
        WaitForAxis,
        WaitForCells,
        WaitForLoad,
        WaitForFinding,
        WaitForStore,
        WaitForGather,
        WaitForLoose,
    }
    Starts {
        Block,
    }
}

impl Item {
    /// Whether each kernel has a price of its own for it.
    pub const fn depends_on_kernel(self) -> bool {
        use Item::*;
        matches!(
            self,
            Launch
                | Byte
                | Warp
                | Vector
                | DirectLine
                | DirectRequest
                | UnalignedVector
                | RibbonPitch
                | UnalignedRibbonPitch
                | WaitForBlock
        )
    }
}
