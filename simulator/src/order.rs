//! The order in which blocks, warps and lanes take their turns.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

/// One of the many orders in which a card may run a launch. It decides who wins each atomic, and
/// is the same on every machine, so a failure can be replayed.
///
/// ```
/// use simulator::Order;
///
/// assert_eq!("reverse".parse(), Ok(Order::Reverse));
/// assert_eq!(Order::Seeded(2).to_string().parse(), Ok(Order::Seeded(2)));
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Order {
    /// The lowest block, warp and lane go first. Each runs until it ends or waits.
    #[default]
    Forward,
    /// The highest go first.
    Reverse,
    /// Several blocks run together, and lose their turn at atomics and flags, as this seed decides.
    Seeded(u32),
}

impl Display for Order {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Forward => f.write_str("forward"),
            Self::Reverse => f.write_str("reverse"),
            Self::Seeded(seed) => write!(f, "{seed}"),
        }
    }
}

impl FromStr for Order {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "forward" => Ok(Self::Forward),
            "reverse" => Ok(Self::Reverse),
            seed => seed.parse().map(Self::Seeded).map_err(|_| {
                format!("an order is `forward`, `reverse` or a seed from 0 to {}", u32::MAX)
            }),
        }
    }
}

/// The choices that an order makes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choices {
    pub order: Order,
    state: u64,
}

impl Choices {
    /// Each `chooser` gets choices of its own.
    pub fn new(order: Order, chooser: u64) -> Self {
        let seed = if let Order::Seeded(seed) = order { seed } else { 0 };
        Self { order, state: mix(mix(seed.into()) ^ chooser) }
    }

    pub fn is_seeded(&self) -> bool {
        matches!(self.order, Order::Seeded(_))
    }

    /// A random number below `count`.
    pub fn below(&mut self, count: u64) -> u64 {
        self.state = self.state.wrapping_add(1);
        mix(self.state) % count
    }

    /// Puts `items` in the order of their turns.
    pub fn arrange<T>(&mut self, items: &mut [T]) {
        match self.order {
            Order::Forward => {}
            Order::Reverse => items.reverse(),
            Order::Seeded(_) => {
                for last in (1..items.len()).rev() {
                    items.swap(last, self.below(last as u64 + 1) as usize);
                }
            }
        }
    }

    /// Whether a warp loses its turn after an atomic. By the seed, it does so always, or one time
    /// in two, or one time in three.
    pub fn interrupts(&mut self) -> bool {
        let Order::Seeded(seed) = self.order else { return false };
        self.below((u64::from(seed) + 2) % 3 + 1) == 0
    }
}

/// SplitMix64's output function. It is written out, so that no update of a library can change what
/// a seed means.
pub(crate) fn mix(number: u64) -> u64 {
    let mut bits = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
