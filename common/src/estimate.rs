//! Chooses the card that estimates are for.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, bail};
use card::Card;
use compiler::source::read_text;

use crate::gpu::Gpu;

/// Names the card for every command that shows an estimate.
const CARD_VARIABLE: &str = "EPISODES_CARD";
const CARD_FILE_BYTES: usize = 64 << 10;

/// A built-in card by its short name, or the one in a file from `episodes calibrate`.
pub fn card(choice: &Path) -> Result<Card> {
    if let Some((_, card)) =
        Card::built_in().find(|(name, _)| choice.as_os_str().eq_ignore_ascii_case(name))
    {
        return Ok(card.clone());
    }
    if choice.extension().is_none() && !choice.exists() {
        let names: Vec<_> = Card::built_in().map(|(name, _)| name).collect();
        bail!(
            "there is no card `{}`; choose {}, or a .json file that `episodes calibrate` wrote",
            choice.display(),
            names.join(", ")
        );
    }
    let text = read_text(choice, CARD_FILE_BYTES)?;
    Card::from_json(&text).with_context(|| format!("cannot use {}", choice.display()))
}

/// The card that `EPISODES_CARD` names, else the GPU in use if it is built in, else the H100.
pub fn default_card(gpu: Option<&Gpu>) -> Result<Card> {
    if let Some(choice) = env::var_os(CARD_VARIABLE).filter(|choice| !choice.is_empty()) {
        return card(Path::new(&choice)).with_context(|| format!("{CARD_VARIABLE} is not usable"));
    }
    let is_in_use = |card: &&Card| gpu.is_some_and(|gpu| gpu.card().name == card.name);
    Ok(Card::built_in().map(|(_, card)| card).find(is_in_use).unwrap_or(Card::h100()).clone())
}
