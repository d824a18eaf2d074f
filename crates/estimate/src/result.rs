//! An estimate, as JSON and as one line of text.

use std::fmt::{self, Display, Formatter};

use card::Occupancy;
use serde::Serialize;

use crate::{Advice, Arithmetic, Caveat, KnownError, Limit, Limits, Parallelism};

/// How long a launch would take, and why. Nothing in it was measured on the kernel itself.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Estimate {
    /// The card that it is for.
    pub card: String,
    /// The time of one launch.
    pub microseconds: f64,
    /// Its speed beside that of a perfect copy which moves the same bytes once.
    pub percent_of_ceiling: f64,
    /// Those bytes: all that it reads plus all that it writes, each counted once.
    pub bytes: f64,
    /// Its speed in TFLOP/s, if its work is arithmetic.
    pub arithmetic: Option<Arithmetic>,
    /// The largest of the limits.
    pub limit: Limit,
    /// The time that each limit would set alone.
    pub limits: Limits,
    /// What to change.
    pub advice: Advice,
    /// How full the SMs can be.
    pub occupancy: Occupancy,
    /// How well the grid fills the card.
    pub parallelism: Parallelism,
    /// Reasons why the model cannot tell. With any, the time is only a guess.
    pub caveats: Vec<Caveat>,
    /// How far such estimates have been from the truth. `None` if it has a caveat.
    pub known_error: Option<KnownError>,
}

/// A time that prints with three digits and a fitting unit.
#[derive(Debug, Clone, Copy)]
pub struct Microseconds(pub f64);

/// One line, such as `estimated for the NVIDIA H200: 217 µs, 59% of the ceiling, limited by ...`.
impl Display for Estimate {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (Self { card, limit, .. }, time) = (self, self.time_in_words());
        write!(f, "estimated for the {card}: {time}")?;
        if let Some(KnownError { nine_in_ten_percent: percent, .. }) = self.known_error {
            let speed = self.speed_in_words();
            write!(f, ", {speed}, limited by {limit} (9 in 10 estimates are within {percent}%)")?;
        }
        match self.caveats.first() {
            Some(caveat) => write!(f, ", limited by {limit} (only a guess: {})", caveat.cause),
            None => Ok(()),
        }
    }
}

impl Estimate {
    /// The time, with no more certainty than it deserves.
    pub(crate) fn time_in_words(&self) -> String {
        let time = Microseconds(self.microseconds);
        match &self.caveats[..] {
            [] => time.to_string(),
            caveats if caveats.iter().all(|it| it.cause.only_adds_time()) => {
                format!("{time} or far more")
            }
            _ => format!("perhaps {time}"),
        }
    }

    /// Its share of what the card could do: of its arithmetic, or else of a copy's speed.
    pub(crate) fn speed_in_words(&self) -> String {
        match self.arithmetic {
            Some(arithmetic) => arithmetic.to_string(),
            None => format!("{} of the ceiling", percent_in_words(self.percent_of_ceiling)),
        }
    }
}

/// With no more digits than it deserves, as `77%` or `0.4%`.
pub(crate) fn percent_in_words(percent: f64) -> String {
    match percent {
        ..0.05 => "under 0.1%".into(),
        ..9.95 => format!("{percent:.1}%"),
        _ => format!("{percent:.0}%"),
    }
}

impl Display for Microseconds {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (number, unit) = match self.0 {
            ..999.5 => (self.0, "µs"),
            ..999.5e3 => (self.0 / 1e3, "ms"),
            _ => (self.0 / 1e6, "s"),
        };
        let decimals = usize::from(number < 99.95) + usize::from(number < 9.995);
        f.pad(&format!("{number:.decimals$} {unit}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Microseconds;

    #[test]
    fn a_time_has_three_digits_and_a_unit() {
        let times = [0.0, 1.884, 61.28, 999.4, 999.6, 40_520.8, 3.2e6].map(Microseconds);
        assert_eq!(
            times.map(|time| time.to_string()),
            ["0.00 µs", "1.88 µs", "61.3 µs", "999 µs", "1.00 ms", "40.5 ms", "3.20 s"]
        );
    }
}
