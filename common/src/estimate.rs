//! Estimates a planned launch, for the card that the user means.

use std::env;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use checker::{Buffer, Loaded, Plan};
use compiler::source::read_text;
use estimate::{Card, Cause, Estimate};
use launch::{Element, Kind, Shape};
use serde::Serialize;

use crate::gpu::Gpu;
use crate::validate::Fill;

/// Names the card for every command that shows an estimate.
const CARD_VARIABLE: &str = "EPISODES_CARD";
const CARD_FILE_BYTES: usize = 64 << 10;
/// An input larger than this keeps its zeros, since filling it would take too long.
const MOST_FILLED_BYTES: usize = 512 << 20;
/// Random data repeats after this many values. It is a prime, so that rows do not look alike.
const PERIOD: usize = 65_521;

/// An estimate that stands beside other results, and so must say which size it is for.
#[derive(Debug, Clone, Serialize)]
pub struct AtSize {
    #[serde(flatten)]
    shape: Shape,
    #[serde(flatten)]
    estimate: Estimate,
}

impl AtSize {
    /// `None` if the launch cannot be estimated; `episodes estimate` says why.
    pub fn of(plan: &Plan, card: &Card) -> Option<Self> {
        of(plan, card).ok().map(|estimate| Self { shape: plan.shape, estimate })
    }
}

impl Display for AtSize {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "At {}, {}.", self.shape, terminal::printable(&self.estimate.to_string()))
    }
}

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

/// Estimates a launch. Its inputs hold zeros, or random values if the work depends on them.
pub fn of(plan: &Plan, card: &Card) -> Result<Estimate> {
    let on_zeros = on_data(plan, card, false)?;
    let follows_data = on_zeros.caveats.iter().any(|it| it.cause == Cause::DependsOnData);
    if follows_data { on_data(plan, card, true) } else { Ok(on_zeros) }
}

fn on_data(plan: &Plan, card: &Card, is_random: bool) -> Result<Estimate> {
    let mut contents = Vec::new();
    let mut plan = plan.clone();
    for buffer in &mut plan.buffers {
        let size = buffer.bytes();
        let Buffer { name, role, element, .. } = buffer.clone();
        // An output that is read must not stop the estimate.
        buffer.role = launch::Role::In;
        if let Some(given) = &buffer.given {
            contents.push(given.to_vec());
            continue;
        }
        // The system gives zeros no memory until they are written.
        let mut bytes = bytemuck::allocation::try_zeroed_vec(size).map_err(|()| {
            anyhow!(
                "there is no room for the {} MiB of `{name}`; choose a smaller --size",
                size >> 20
            )
        })?;
        if is_random && role.is_input() && size <= MOST_FILLED_BYTES {
            let period: Vec<u8> = (0..PERIOD).flat_map(|at| random_lane(at, element)).collect();
            bytes.chunks_mut(period.len()).for_each(|it| it.copy_from_slice(&period[..it.len()]));
        }
        contents.push(bytes);
    }
    let Loaded { memory, launch, .. } = plan.load(contents);
    Ok(estimate::estimate(plan.program.kernel(), &launch, &memory, card)?)
}

/// A float from 0 to 1, or a whole number that is small enough to pick a histogram's bin.
fn random_lane(index: usize, element: Element) -> impl Iterator<Item = u8> {
    let random = Fill::Scrambled.value(index);
    let fraction = f64::from(random) / f64::from(u32::MAX);
    let bits = match (element.kind, element.lane_bytes) {
        (Kind::Float, 8) => fraction.to_bits(),
        (Kind::Float | Kind::Struct, 4) => (fraction as f32).to_bits().into(),
        // As a half or a bfloat, these bits are a small positive number.
        (Kind::Float | Kind::Bfloat, 2) => (0x3000 | (random % 0x0c00)).into(),
        (Kind::Bool, _) => (random % 2).into(),
        _ => (random % 128).into(),
    };
    u128::from(bits).to_le_bytes().into_iter().take(element.lane_bytes)
}
