//! All that a page may quote: the recorded results, the recorded profile and the simulator.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use common::check::{Checked, Verdict};
use common::gpu::Ceiling;
use common::record::Record;
use common::{Shape, Sheet, Traffic, Variant};
use serde::Serialize;
use series::SERIES;
use series::profile::{COUNTED_SIDE, Profile};

use crate::kernels::Saved;

/// The results of the card that the prose is about.
const REFERENCE: &str = "nvidia-h100-80gb-hbm3.json";

pub struct Evidence {
    pub root: PathBuf,
    /// Every recorded card, the reference first.
    pub records: Vec<Record>,
    pub profile: Profile,
    /// Whether a quotation that no longer fits its kernel is only a warning.
    is_forgiving: bool,
    warnings: Mutex<BTreeSet<String>>,
}

/// One kernel at one size on one card.
#[derive(Serialize)]
pub struct Speed {
    pub name: String,
    pub gbs: f64,
    pub percent: f64,
    pub us: f64,
    pub spread: f64,
}

/// One kernel on the simulator.
#[derive(Serialize)]
pub struct Counts {
    pub load_sectors: Option<f64>,
    pub store_sectors: Option<f64>,
    pub degree: Option<f64>,
    pub requests: u64,
    pub shared_bytes: usize,
    pub barriers: u64,
    pub threads: u32,
    pub totals: common::Counters,
}

impl Evidence {
    pub fn load(root: &Path, is_forgiving: bool) -> Result<Self> {
        let own = root.join("benches/results");
        let paths = if own.exists() { files(&own, "json")? } else { Vec::new() };
        let read = |path: &PathBuf| {
            let text = fs::read_to_string(path).map_err(Into::into);
            let record = text.and_then(|text| Record::parse(&text));
            record.with_context(|| format!("cannot use {}", path.display()))
        };
        let mut records = vec![Record::h100()?.clone()];
        for path in &paths {
            // A reader's own run on the same card takes the place of the built-in one.
            if path.ends_with(REFERENCE) {
                records[0] = read(path)?
            } else {
                records.push(read(path)?)
            }
        }
        Ok(Self {
            root: root.into(),
            records,
            profile: Profile::h100()?,
            is_forgiving,
            warnings: Mutex::default(),
        })
    }

    pub fn reference(&self) -> &Record {
        &self.records[0]
    }

    /// Notes something that fails `build`, but need not keep a reader from the book.
    pub fn warn(&self, warning: String) {
        self.warnings.lock().unwrap().insert(warning);
    }

    /// A reader's edit can remove the lines that a page quotes. Their book then shows `instead`.
    pub fn quote(
        &self,
        quoted: Result<String>,
        instead: impl FnOnce() -> String,
    ) -> Result<String> {
        quoted.or_else(|error| {
            if !self.is_forgiving {
                return Err(error);
            }
            self.warn(format!("{error:#}, so the page shows all of it"));
            Ok(instead())
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().iter().cloned().collect()
    }

    /// A kernel's speed at a shape, if this card has one.
    pub fn speed(&self, record: &Record, name: &str, shape: Shape) -> Result<Option<Speed>> {
        let found =
            record.results.iter().find(|speed| speed.variant == name && speed.shape == shape);
        let ceiling = found.and_then(|speed| record.ceiling_of(speed));
        let Some((speed, ceiling)) = found.zip(ceiling) else { return Ok(None) };
        if let Some(fingerprint) = &speed.fingerprint {
            self.warn_if_stale(
                name,
                fingerprint,
                &record.card.name,
                "cargo run --release -p benches -- --record",
            )?;
        }
        Ok(Some(Speed::new(name, speed.timing, ceiling)))
    }

    /// What Nsight Compute read for a kernel.
    pub fn metric(&self, name: &str, metric: &str) -> Result<f64> {
        let mut launches = self.profile.launches.iter().filter(|launch| launch.variant == name);
        let launch = launches
            .find(|launch| launch.metrics.contains_key(metric))
            .with_context(|| format!("the recorded profile has no {metric} for `{name}`"))?;
        self.warn_if_stale(
            name,
            &launch.fingerprint,
            &self.profile.card.name,
            "episodes profile --record crates/recordings/profiles",
        )?;
        Ok(launch.metrics[metric])
    }

    fn warn_if_stale(&self, name: &str, fingerprint: &str, card: &str, fix: &str) -> Result<()> {
        if !Saved::load(&self.root, variant(name)?).variant.has_fingerprint(fingerprint)? {
            self.warn(format!(
                "stale figure: `{name}` has changed since it ran on the {card}; undo the edit, or run `{fix}` on that card"
            ));
        }
        Ok(())
    }

    /// An experiment's table, if this card has one.
    pub fn experiment<'a>(&self, record: &'a Record, name: &str) -> Result<Option<&'a Sheet>> {
        let episode = SERIES
            .iter()
            .find(|episode| episode.experiments().iter().any(|own| own.name() == name))
            .with_context(|| format!("no episode has an experiment `{name}`"))?;
        let found = record.experiments.iter().find(|result| result.name == name);
        if found.is_some() && record.experiment(episode, name)?.is_none() {
            self.warn(format!(
                "stale figure: {} has changed since `{name}` ran on the {}; record that card again",
                episode.name(),
                record.card.name
            ));
        }
        Ok(found.map(|result| &result.sheet))
    }

    /// A kernel's run on the simulator, at the size that a reader with no GPU gets.
    pub fn simulate(&self, name: &str) -> Result<Arc<Checked>> {
        let checked =
            Saved::load(&self.root, variant(name)?).checked(shape_of(name, COUNTED_SIDE))?;
        if checked.verdict != Verdict::Ok && name != episode03_shared::NO_BARRIER.name() {
            self.warn(format!("the verdict on `{name}` is `{}`", checked.verdict));
        }
        Ok(checked)
    }

    pub fn counts(&self, name: &str) -> Result<Counts> {
        let checked = self.simulate(name)?;
        let traffic = Traffic::of(checked.outcome(), checked.shape);
        let shared =
            |plan: &common::Plan| plan.program.kernel().static_shared_bytes() + plan.shared_bytes;
        Ok(Counts {
            load_sectors: traffic.load_sectors_per_request,
            store_sectors: traffic.store_sectors_per_request,
            degree: traffic.conflict_degree,
            requests: traffic.counters.global_load_requests
                + traffic.counters.global_store_requests,
            shared_bytes: checked.plan().map_or(0, shared),
            barriers: checked.outcome().barriers,
            threads: geometry.block.iter().product(),
            totals: traffic.counters,
        })
    }
}

impl Speed {
    pub fn new(name: &str, timing: common::gpu::Timing, ceiling: &Ceiling) -> Self {
        Self {
            name: name.into(),
            gbs: timing.gbs.round(),
            percent: ceiling.percent(&timing),
            us: timing.median_us,
            spread: timing.spread_percent,
        }
    }
}

/// Every variant of the series, in reading order.
pub fn variants() -> impl Iterator<Item = &'static Variant> {
    SERIES.iter().flat_map(|episode| episode.variants()).copied()
}

pub fn variant(name: &str) -> Result<&'static Variant> {
    let mut known = variants().chain([&episode03_shared::NO_BARRIER]);
    known.find(|variant| variant.name() == name).with_context(|| {
        let names: Vec<_> = variants().map(Variant::name).collect();
        format!("there is no kernel `{name}`; choose from: {}", names.join("; "))
    })
}

/// The shape that a kernel runs at when the series runs at `side`.
pub fn shape_of(name: &str, side: usize) -> Shape {
    let has_it =
        |episode: &&&common::Episode| episode.variants().iter().any(|own| own.name() == name);
    SERIES.iter().find(has_it).map_or(Shape::square(side), |episode| episode.shape_at(side))
}

/// The files of one kind in a folder, in order of name.
pub fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths)
}
