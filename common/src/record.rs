//! A card's recorded results: the stored format, and the H100's, which is built in.

use anyhow::{Context, Result, ensure};
use once_cell::sync::Lazy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::gpu::{Card, Ceiling, METHOD, Timing};
use crate::{ELEMENT_BYTES, Episode, Shape, Sheet, Variant};

const FORMAT_VERSION: u32 = 1;
/// The side of the speeds that stand beside the simulator's counts.
pub const HEADLINE_SIDE: usize = 8192;

/// Everything measured on one card in one run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    pub format_version: u32,
    /// The card and its driver.
    pub card: Card,
    /// The day, in UTC.
    pub date: String,
    /// How the times were taken.
    pub method: String,
    /// What was left out, and why.
    pub notes: Vec<String>,
    /// The ceiling at each shape, in floats. See [`Variant::ceiling_shape`].
    pub ceilings: Vec<Ceiling>,
    /// Each variant at each shape.
    pub results: Vec<Speed>,
    /// The episodes' experiments.
    pub experiments: Vec<ExperimentResult>,
}

/// One validated variant's time at one shape.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Speed {
    /// The variant's name.
    pub variant: String,
    /// Its [fingerprint](Variant::fingerprint); a library from elsewhere has none.
    pub fingerprint: Option<String>,
    /// The matrix.
    #[serde(flatten)]
    pub shape: Shape,
    /// The size of its elements, unless they are floats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element_bytes: Option<usize>,
    /// The time.
    #[serde(flatten)]
    pub timing: Timing,
}

/// One experiment's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExperimentResult {
    /// The experiment's name.
    pub name: String,
    /// Its episode's [fingerprint](Episode::fingerprint).
    pub fingerprint: String,
    /// The table.
    #[serde(flatten)]
    pub sheet: Sheet,
}

#[doc(hidden)]
pub use ExperimentResult as Finding;

impl Record {
    /// A record with no results yet.
    pub fn new(card: Card, date: String) -> Self {
        let (notes, ceilings, results, experiments) = Default::default();
        Self {
            format_version: FORMAT_VERSION,
            card,
            date,
            method: METHOD.into(),
            notes,
            ceilings,
            results,
            experiments,
        }
    }

    /// The checked-in results of an H100.
    pub fn h100() -> Result<&'static Self> {
        static H100: Lazy<Result<Record>> = Lazy::new(|| Record::parse(recordings::H100_RESULTS));
        H100.as_ref().map_err(|error| {
            anyhow::anyhow!(
                "the built-in H100 results are damaged; restore them with git: {error:#}"
            )
        })
    }

    /// Reads a record of this or any earlier format version.
    pub fn parse(json: &str) -> Result<Self> {
        parse_versioned(json, FORMAT_VERSION)
    }

    /// Adds a time.
    pub fn add(
        &mut self,
        variant: &str,
        fingerprint: Option<String>,
        shape: Shape,
        timing: Timing,
    ) {
        let variant = variant.into();
        self.results.push(Speed { variant, fingerprint, shape, element_bytes: None, timing });
    }

    /// Adds the time of a variant of the series.
    pub fn add_variant(&mut self, variant: &Variant, shape: Shape, timing: Timing) -> Result<()> {
        self.results.push(Speed {
            variant: variant.name().into(),
            fingerprint: Some(variant.fingerprint()?),
            shape,
            element_bytes: variant.launch().element_bytes,
            timing,
        });
        Ok(())
    }

    /// Adds an experiment's result.
    pub fn add_experiment(&mut self, episode: &Episode, name: &str, sheet: Sheet) -> Result<()> {
        self.experiments.push(ExperimentResult {
            name: name.into(),
            fingerprint: episode.fingerprint()?,
            sheet,
        });
        Ok(())
    }

    /// The ceiling at a shape.
    pub fn ceiling(&self, shape: Shape) -> Option<&Ceiling> {
        self.ceilings.iter().find(|ceiling| ceiling.shape == shape)
    }

    /// The ceiling that one of its results is measured against.
    pub fn ceiling_of(&self, speed: &Speed) -> Option<&Ceiling> {
        self.ceiling(speed.shape.in_floats(speed.element_bytes.unwrap_or(ELEMENT_BYTES)))
    }

    /// A variant's time at a shape, unless it has been edited since.
    pub fn timing(&self, variant: &Variant, shape: Shape) -> Result<Option<Timing>> {
        let fingerprints = variant.fingerprints()?;
        Ok(self
            .results
            .iter()
            .find(|speed| {
                speed.shape == shape
                    && speed
                        .fingerprint
                        .as_ref()
                        .is_some_and(|stored| fingerprints.contains(stored))
            })
            .map(|speed| speed.timing))
    }

    /// An experiment's result, unless its episode has been edited since.
    pub fn experiment(&self, episode: &Episode, name: &str) -> Result<Option<&Sheet>> {
        let fingerprints = episode.fingerprints()?;
        Ok(self
            .experiments
            .iter()
            .find(|result| result.name == name && fingerprints.contains(&result.fingerprint))
            .map(|result| &result.sheet))
    }
}

/// Reads JSON whose `format_version` is at most `newest`, and says so if it is not.
pub fn parse_versioned<T: DeserializeOwned>(json: &str, newest: u32) -> Result<T> {
    let value: serde_json::Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .context("it is not valid JSON")?;
    let version = value["format_version"]
        .as_u64()
        .context("it has no format_version, so it is not a recorded result")?;
    ensure!(
        version <= newest.into(),
        "it has format version {version}, and this release reads up to {newest}; update the project"
    );
    serde_json::from_value(value).context("it is incomplete; record it again")
}
