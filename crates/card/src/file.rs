//! A card, and the file that describes it.

use std::fmt::Display;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::WARP;
use crate::{Measured, Sm, rounded};

const FORMAT_VERSION: u64 = 2;
/// No real constant is outside these, and inside them no formula overflows.
const SENSIBLE: std::ops::RangeInclusive<f64> = 1e-4..=1e12;
const MAY_BE_ZERO: [&str; 5] = [
    "reserved_shared_bytes",
    "dram_read_jump_ps",
    "dram_write_jump_ps",
    "dram_spread_ns",
    "dram_slowdown",
];

const H100: &str = include_str!("../cards/nvidia-h100-80gb-hbm3.json");
const H200: &str = include_str!("../cards/nvidia-h200.json");

static BUILT_IN: LazyLock<[(&str, Card); 2]> = LazyLock::new(|| {
    let files = [("h100", H100), ("h200", H200)];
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
        let unreadable = |why: &dyn Display| Error(format!("this is not a card's file: {why:#}"));
        let mut file: Value =
            stored::from_json(text, FORMAT_VERSION).map_err(|why| unreadable(&why))?;
        if file["format_version"] == 1 {
            upgrade_version_1(&mut file);
        }
        let card: Self = serde_json::from_value(file).map_err(|why| unreadable(&why))?;
        card.validate().map(|()| card)
    }

    /// Its most operations in a second, in 10^12, if a warp's multiply-add takes these cycles.
    pub fn peak_tflops(&self, cycles: f64) -> f64 {
        self.tflops(f64::from(2 * WARP), cycles)
    }

    /// Its operations in a second, in 10^12, if each SM does this many in these cycles.
    pub fn tflops(&self, operations: f64, cycles: f64) -> f64 {
        let sms = f64::from(self.hardware.multiprocessors);
        operations * sms * self.measured.clock_ghz / cycles / 1e3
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

/// Version 1 lacks five constants. Three count cycles inside an SM, and are taken from the H200.
/// The other two follow the card's own speed of L2, in the proportion that they have on the H200.
fn upgrade_version_1(file: &mut Value) {
    let h200: Value = serde_json::from_str(H200).expect("a test reads this file");
    let on_h200 = |name: &str| h200["measured"][name].as_f64().unwrap_or(0.0);
    file["format_version"] = FORMAT_VERSION.into();
    let Some(measured) = file["measured"].as_object_mut() else { return };
    for name in ["special_cycles", "constant_cycles", "retry_cycles"] {
        measured.insert(name.into(), on_h200(name).into());
    }
    for (name, like) in
        [("integer_atomic_ns", "atomic_ns"), ("l2_atomic_sector_ps", "l2_store_sector_ps")]
    {
        let own = measured.get(like).and_then(Value::as_f64).unwrap_or(0.0);
        measured.insert(name.into(), rounded(own * on_h200(name) / on_h200(like)).into());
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
