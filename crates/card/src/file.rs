//! A card, and the file that describes it.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Measured, Sm};

const FORMAT_VERSION: u64 = 1;
/// No real constant is outside these, and inside them no formula overflows.
const SENSIBLE: std::ops::RangeInclusive<f64> = 1e-4..=1e12;
const MAY_BE_ZERO: [&str; 5] = [
    "reserved_shared_bytes",
    "dram_read_jump_ps",
    "dram_write_jump_ps",
    "dram_spread_ns",
    "dram_slowdown",
];

static BUILT_IN: LazyLock<[(&str, Card); 2]> = LazyLock::new(|| {
    let files = [
        ("h100", include_str!("../cards/nvidia-h100-80gb-hbm3.json")),
        ("h200", include_str!("../cards/nvidia-h200.json")),
    ];
    files.map(|(name, text)| (name, Card::from_json(text).expect("a test reads these files")))
});

/// All that is known about a card. `episodes calibrate` writes it as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    format_version: u64,
    /// The name that the driver gives it.
    pub name: String,
    /// The driver with which it was measured.
    pub driver: String,
    /// The day on which it was measured.
    pub date: String,
    /// What the driver says of it.
    pub hardware: Hardware,
    /// What the benchmarks found.
    pub measured: Measured,
}

/// How much a card holds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Hardware {
    /// Its SMs.
    pub multiprocessors: u32,
    /// What each of them holds.
    #[serde(flatten)]
    pub sm: Sm,
}

/// The text is not that of a card's file, or a constant in it makes no sense.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}; `episodes calibrate` writes a card's file")]
pub struct Error(String);

impl Card {
    /// A card from what was just measured, unless one of its constants makes no sense.
    pub fn new(
        [name, driver, date]: [&str; 3],
        hardware: Hardware,
        measured: Measured,
    ) -> Result<Self, Error> {
        let (name, driver, date) = (name.into(), driver.into(), date.into());
        let card = Self { format_version: FORMAT_VERSION, name, driver, date, hardware, measured };
        card.validate().map(|()| card)
    }

    /// The H100 80GB HBM3.
    pub fn h100() -> &'static Self {
        &BUILT_IN[0].1
    }

    /// The cards that come with the project, each with its short name.
    pub fn built_in() -> impl Iterator<Item = (&'static str, &'static Self)> {
        BUILT_IN.iter().map(|(name, card)| (*name, card))
    }

    /// Reads a card's file.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let unreadable = |error| Error(format!("this is not a card's file: {error}"));
        let value: Value = serde_json::from_str(text).map_err(unreadable)?;
        if let Some(newer) = value["format_version"].as_u64().filter(|&it| it > FORMAT_VERSION) {
            return Err(Error(format!(
                "this file has version {newer}, and this release reads up to {FORMAT_VERSION}"
            )));
        }
        let card: Self = serde_json::from_value(value).map_err(unreadable)?;
        card.validate().map(|()| card)
    }

    /// Fails if one of its constants makes no sense.
    pub fn validate(&self) -> Result<(), Error> {
        let json = serde_json::json!([self.hardware, self.measured]);
        let groups = json.as_array().into_iter().flatten().filter_map(Value::as_object);
        for (name, value) in groups.flatten() {
            let is_sensible = |it: f64| {
                SENSIBLE.contains(&it) || it == 0.0 && MAY_BE_ZERO.contains(&name.as_str())
            };
            if !value.as_f64().is_some_and(is_sensible) {
                return Err(Error(format!("a card's `{name}` cannot be {value}")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Capability;

    #[test]
    fn the_built_in_cards_hold_what_their_capability_says() {
        for (_, card) in Card::built_in() {
            assert_eq!(card.hardware.sm, Capability::of(90).unwrap().sm);
        }
    }
}
