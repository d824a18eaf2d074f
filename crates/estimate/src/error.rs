use simulator::Location;

/// Why there is no estimate.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The simulator refused the kernel or the launch.
    #[error(transparent)]
    Simulator(#[from] simulator::Error),
    /// The text is not that of a card's file, or a constant in it makes no sense.
    #[error(transparent)]
    BadCard(#[from] card::Error),
    /// A buffer is too large to have addresses here.
    #[error("there is no room for the {mib} MiB of `{buffer}`; choose a smaller --size")]
    NoRoom {
        /// Its name.
        buffer: String,
        /// Its size.
        mib: u64,
    },
    /// Not even one block fits on an SM of the card.
    #[error("{0}")]
    DoesNotFit(String),
    /// A block was still in this loop when the work allowed for a sample ran out.
    #[error(
        "the loop on {} is endless, or very long with no counter that shows when it ends",
        line(.0)
    )]
    TooLong(Location),
    /// The simulator does not know this instruction.
    #[error("the simulator cannot run `{0}`, on {at}", at = line(.1))]
    Unsupported(String, Location),
    /// The kernel uses tensor cores, and the card's file does not say how fast they are.
    #[error(
        "{} needs the speed of `{instruction}`, which the file of the {card} does not have; if \
         the card can run it, run `episodes calibrate` there again, or else choose `--card h200`",
        line(.location)
    )]
    NoTensorSpeed {
        /// The card's name.
        card: String,
        /// `mma` or `wgmma`.
        instruction: &'static str,
        /// Where the kernel uses it.
        location: Location,
    },
    /// It calls `__nanosleep` here.
    #[error("the kernel sleeps on {}, and only a card can tell for how long", line(.0))]
    Sleeps(Location),
    /// A block could not go on from here.
    #[error("the kernel stops on {}; `episodes check` says why", line(.0))]
    Stops(Location),
}

fn line(location: &Location) -> String {
    match location.source_line {
        Some(line) => format!("line {line}"),
        None => format!("PTX line {}", location.ptx_line),
    }
}
