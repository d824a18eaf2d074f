//! A card's recorded speeds and experiments.

use anyhow::{Result, anyhow};
use checker::{Plan, Workload};
use launch::{ELEMENT_BYTES, Shape};
use once_cell::sync::Lazy;
use serde::{Deserialize, Serialize};

use super::{Found, Yardstick, find, store};
use crate::fingerprint::Fingerprint;
use crate::gpu::{Ceiling, GpuLabel, METHOD, Timing};
use crate::{Episode, Experiment, Sheet, Variant};

const FORMAT_VERSION: u64 = 1;
const H100: &str = include_str!("../../recordings/results/nvidia-h100-80gb-hbm3.json");
const PART_TWO: &str = include_str!("../../recordings/results/part-two/nvidia-h200.json");

/// Everything measured on one card in one run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// The version of this format.
    pub format_version: u64,
    /// The card and its driver.
    pub card: GpuLabel,
    /// The day, in UTC.
    pub date: String,
    /// How the times were taken.
    pub method: String,
    /// What was left out, and why.
    pub notes: Vec<String>,
    /// The ceiling at each shape, in floats.
    pub ceilings: Vec<Ceiling>,
    /// Each variant and peer at each shape.
    pub results: Vec<Speed>,
    /// The episodes' experiments.
    pub experiments: Vec<ExperimentResult>,
}

/// The time of one validated variant or peer, at one shape.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Speed {
    /// Its name.
    pub variant: String,
    /// Its [`Fingerprint`]. A peer has none.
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
    /// Its yardstick, unless that is a copy of its own matrix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    against: Option<Yardstick>,
}

/// One experiment's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExperimentResult {
    /// The experiment's name.
    pub name: String,
    /// The [`Fingerprint`] of its episode's variants.
    pub fingerprint: String,
    /// That of its own kernels. Older recordings have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_fingerprint: Option<String>,
    /// The table.
    #[serde(flatten)]
    pub sheet: Sheet,
}

impl Speed {
    /// What it is given in percent of.
    pub fn yardstick(&self) -> Option<Yardstick> {
        let own_matrix = self.shape.in_floats(self.element_bytes.unwrap_or(ELEMENT_BYTES));
        let is_in_bytes = self.timing.gflops.is_none();
        self.against.clone().or(is_in_bytes.then_some(Yardstick::Copy(own_matrix)))
    }
}

impl Record {
    /// A record of today, with no results yet.
    pub fn new(card: GpuLabel) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            card,
            date: store::today(),
            method: METHOD.into(),
            notes: Vec::new(),
            ceilings: Vec::new(),
            results: Vec::new(),
            experiments: Vec::new(),
        }
    }

    /// The checked-in results of the transpose, and those of part two.
    pub fn built_in() -> Result<&'static [Self; 2]> {
        static RECORDS: Lazy<Result<[Record; 2]>> =
            Lazy::new(|| Ok([Record::parse(H100)?, Record::parse(PART_TWO)?]));
        RECORDS.as_ref().map_err(|error| {
            anyhow!("the built-in results are damaged; restore them with git: {error:#}")
        })
    }

    /// The checked-in results of the transpose.
    pub fn h100() -> Result<&'static Self> {
        Ok(&Self::built_in()?[0])
    }

    /// Of some records, the first with a result for this variant or peer, or else the first of all.
    pub fn that_has<'a>(records: &'a [Self], name: &str) -> &'a Self {
        let has_it = |record: &&Self| record.results.iter().any(|speed| speed.variant == name);
        records.iter().find(has_it).unwrap_or(&records[0])
    }

    /// The checked-in results that an episode's are among.
    pub fn of_episode(episode: &Episode) -> Result<&'static Self> {
        let first = episode.variants().first().map_or("", |variant| variant.name());
        Ok(Self::that_has(Self::built_in()?, first))
    }

    /// Reads a record of this or any earlier format version.
    pub fn parse(json: &str) -> Result<Self> {
        stored::from_json(json, FORMAT_VERSION)
    }

    /// Adds the time of a variant.
    pub fn add_variant(&mut self, variant: &Variant, shape: Shape, timing: Timing) -> Result<()> {
        let (plan, fingerprint) = (variant.plan(shape)?, Fingerprint::of(variant)?.to_store());
        self.add(variant.name(), Some(fingerprint), &plan, variant.workload(), timing);
        Ok(())
    }

    /// Adds the time that another library took for the same job as `plan`.
    pub fn add_peer(&mut self, name: &str, plan: &Plan, workload: &dyn Workload, timing: Timing) {
        self.add(name, None, plan, workload, timing);
    }

    fn add(
        &mut self,
        name: &str,
        fingerprint: Option<String>,
        plan: &Plan,
        workload: &dyn Workload,
        timing: Timing,
    ) {
        let (shape, element_bytes) = (plan.shape, plan.launch.element_bytes);
        let mut speed = Speed {
            variant: name.into(),
            fingerprint,
            shape,
            element_bytes,
            timing,
            against: None,
        };
        speed.against =
            Yardstick::of(plan, workload).filter(|own| speed.yardstick().as_ref() != Some(own));
        self.results.push(speed);
    }

    /// Adds an experiment's result.
    pub fn add_experiment(
        &mut self,
        episode: &Episode,
        experiment: &Experiment,
        sheet: Sheet,
    ) -> Result<()> {
        self.experiments.push(ExperimentResult {
            name: experiment.name().into(),
            fingerprint: Fingerprint::of_all(episode.variants())?.to_store(),
            own_fingerprint: Some(Fingerprint::of_all(experiment.variants())?.to_store()),
            sheet,
        });
        Ok(())
    }

    /// The ceiling at a shape.
    pub fn ceiling(&self, shape: Shape) -> Option<&Ceiling> {
        self.ceilings.iter().find(|ceiling| ceiling.shape == shape)
    }

    /// A peer's speed at a shape.
    pub fn peer(&self, name: &str, shape: Shape) -> Option<&Speed> {
        let mut peers = self.results.iter().filter(|speed| speed.fingerprint.is_none());
        peers.find(|speed| speed.variant == name && speed.shape == shape)
    }

    /// The time of a speed's yardstick, in the same run.
    pub fn yardstick_of(&self, speed: &Speed) -> Option<Timing> {
        match speed.yardstick()? {
            Yardstick::Copy(shape) => self.ceiling(shape).map(Ceiling::faster),
            Yardstick::Peer(name) => self.peer(&name, speed.shape).map(|peer| peer.timing),
        }
    }

    /// One of its speeds, in percent of that speed's yardstick.
    pub fn percent(&self, speed: &Speed) -> Option<f64> {
        self.yardstick_of(speed).map(|yardstick| speed.timing.percent_of(&yardstick))
    }

    /// A variant's speed at a shape.
    pub fn speed(&self, variant: &Variant, shape: Shape) -> Result<Option<Found<'_, Speed>>> {
        let speeds = self.results.iter().filter(|speed| speed.shape == shape);
        find(variant, speeds, |speed| (&speed.variant, speed.fingerprint.as_deref().unwrap_or("")))
    }

    /// The result of an episode's experiment.
    pub fn experiment(&self, episode: &Episode, name: &str) -> Result<Option<Found<'_, Sheet>>> {
        let result = self.experiments.iter().find(|result| result.name == name);
        let Some((result, experiment)) = result.zip(episode.experiment(name)) else {
            return Ok(None);
        };
        let own = Fingerprint::of_all(experiment.variants())?;
        let is_current = Fingerprint::of_all(episode.variants())?.matches(&result.fingerprint)
            && result.own_fingerprint.as_ref().is_none_or(|stored| own.matches(stored));
        Ok(Some(Found { value: &result.sheet, is_of_older_code: !is_current }))
    }
}
