//! All that a page may quote: the recorded results, the recorded profile and the simulator.

use std::collections::BTreeSet;
use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use checker::{Checked, Plan};
use common::gpu::Timing;
use common::record::profile::{COUNTED_SIDE, Profile};
use common::record::{Found, Record, Yardstick};
use common::{Episode, Shape, Sheet, Traffic, Variant};
use diagnostic::Verdict;
use serde::Serialize;

use crate::kernels::Saved;

/// Where a reader's own recordings are.
const OWN_RESULTS: &str = "benches/results";
/// The results that the prose is about, in the order of `Record::built_in`.
const REFERENCES: [&str; 2] = ["nvidia-h100-80gb-hbm3.json", "part-two/nvidia-h200.json"];

pub struct Evidence {
    pub root: PathBuf,
    episodes: Vec<&'static Episode>,
    /// Every recorded card, the references first.
    pub records: Vec<Record>,
    pub profile: Profile,
    /// Whether a quotation that no longer fits its kernel is only a warning.
    is_forgiving: bool,
    warnings: Mutex<BTreeSet<String>>,
    page: Mutex<PageNotes>,
}

/// What has been noticed about the page that is being filled in.
#[derive(Default)]
pub struct PageNotes {
    /// Each thing whose figure on it was recorded before an edit.
    pub older: BTreeSet<String>,
    pub false_claims: Vec<String>,
}

/// One kernel at one size on one card.
#[derive(Serialize)]
pub struct Speed {
    pub name: String,
    pub card: String,
    pub gbs: f64,
    pub gflops: Option<f64>,
    pub tflops: Option<f64>,
    /// Of its yardstick.
    pub percent: f64,
    pub us: f64,
    pub spread: f64,
    /// Whether the kernel has been edited since.
    pub older: bool,
    #[serde(skip)]
    pub timing: Timing,
    /// What it is set against, and the time of that.
    #[serde(skip)]
    pub against: (Yardstick, Timing),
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
    pub totals: simulator::Counters,
}

impl Evidence {
    pub fn load(root: &Path, episodes: &[&'static Episode], is_forgiving: bool) -> Result<Self> {
        let own = root.join(OWN_RESULTS);
        let mut paths = Vec::new();
        for folder in [own.clone(), own.join("part-two")].iter().filter(|it| it.exists()) {
            paths.extend(files(folder, "json")?);
        }
        let mut records = Record::built_in()?.to_vec();
        for path in &paths {
            let read = || Record::parse(&compiler::source::decode(&fs::read(path)?)?);
            let record = read().with_context(|| format!("cannot use {}", path.display()))?;
            // A reader's own run on the same card takes the place of the built-in one.
            match REFERENCES.iter().position(|reference| *path == own.join(reference)) {
                Some(index) => records[index] = record,
                None => records.push(record),
            }
        }
        Ok(Self {
            root: root.into(),
            episodes: episodes.into(),
            records,
            profile: Profile::h100()?,
            is_forgiving,
            warnings: Mutex::default(),
            page: Mutex::default(),
        })
    }

    /// The results that the chapters on the transpose are about.
    pub fn reference(&self) -> &Record {
        &self.records[0]
    }

    /// The results that the prose on this kernel or peer is about.
    pub fn reference_for(&self, name: &str) -> &Record {
        Record::that_has(&self.records[..REFERENCES.len()], name)
    }

    /// The same for an experiment.
    pub fn reference_for_experiment(&self, name: &str) -> &Record {
        let has_it = |record: &&Record| record.experiments.iter().any(|it| it.name == name);
        self.records[..REFERENCES.len()].iter().find(has_it).unwrap_or(self.reference())
    }

    /// Notes something that fails `build`, but need not keep a reader from the book.
    pub fn warn(&self, warning: String) {
        self.warnings.lock().unwrap().insert(warning);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().iter().cloned().collect()
    }

    /// Notes that this page shows a figure of `what` from before an edit. The page will say so.
    pub fn older(&self, what: String) {
        self.page.lock().unwrap().older.insert(what);
    }

    /// Notes that the figures do not bear out what this page says.
    pub fn refute(&self, claim: &str) {
        self.page.lock().unwrap().false_claims.push(claim.into());
    }

    /// What was noticed since the last page ended.
    pub fn end_page(&self) -> PageNotes {
        take(&mut self.page.lock().unwrap())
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

    /// Every kernel. Those of the experiments count too.
    pub fn variants(&self) -> impl Iterator<Item = &'static Variant> {
        let own = self.episodes.iter().flat_map(|episode| episode.variants());
        let experiments = self.episodes.iter().flat_map(|episode| episode.experiments());
        own.chain(experiments.flat_map(|experiment| experiment.variants())).copied()
    }

    /// A kernel by its name.
    pub fn variant(&self, name: &str) -> Result<&'static Variant> {
        self.variants().find(|variant| variant.name() == name).with_context(|| {
            let own = self.episodes.iter().flat_map(|episode| episode.variants());
            let names: Vec<_> = own.map(|variant| variant.name()).collect();
            format!("there is no kernel `{name}`; choose from: {}", names.join("; "))
        })
    }

    /// The shape that a kernel or a peer runs at when the series runs at `side`.
    pub fn shape_of(&self, name: &str, side: u64) -> Shape {
        self.episode_of(name).map_or(Shape::square(side), |episode| episode.shape_at(side))
    }

    fn episode_of(&self, name: &str) -> Option<&'static Episode> {
        let is_meant = |it: &&Variant| it.name() == name || it.workload().peers().contains(&name);
        let has_it = |episode: &&Episode| episode.variants().iter().any(is_meant);
        self.episodes.iter().copied().find(has_it)
    }

    fn saved(&self, name: &str) -> Result<Arc<Saved>> {
        Ok(Saved::load(&self.root, self.variant(name)?))
    }

    /// The speed of a kernel or a peer at a shape, if this card has one.
    pub fn speed(&self, record: &Record, name: &str, shape: Shape) -> Result<Option<Speed>> {
        let is_peer =
            |own: &common::record::Speed| own.variant == name && own.fingerprint.is_none();
        let found = if self.records.iter().flat_map(|record| &record.results).any(is_peer) {
            record.peer(name, shape).map(|value| Found { value, is_of_older_code: false })
        } else {
            record.speed(&self.saved(name)?.variant, shape)?
        };
        let Some(Found { value, is_of_older_code }) = found else { return Ok(None) };
        let Some(against) = value.yardstick().zip(record.yardstick_of(value)) else {
            return Ok(None);
        };
        if is_of_older_code {
            self.older(format!("the speed of “{name}” on the {}", record.card.name));
        }
        Ok(Some(Speed {
            older: is_of_older_code,
            ..Speed::new(record, name, value.timing, against)
        }))
    }

    /// What Nsight Compute read for a kernel, and whether that was older code.
    pub fn metric(&self, name: &str, metric: &str) -> Result<(f64, bool)> {
        let launch = self.profile.launch_with(&self.saved(name)?.variant, metric)?;
        let launch =
            launch.with_context(|| format!("the recorded profile has no {metric} for `{name}`"))?;
        if launch.is_of_older_code {
            self.older(format!("the profile of “{name}”"));
        }
        Ok((launch.value.metrics[metric], launch.is_of_older_code))
    }

    /// An experiment's table, if this card has one.
    pub fn experiment<'a>(&self, record: &'a Record, name: &str) -> Result<Option<&'a Sheet>> {
        let episode = self.episodes.iter().find(|episode| episode.experiment(name).is_some());
        let episode = episode.with_context(|| format!("no episode has an experiment `{name}`"))?;
        let found = record.experiment(episode, name)?;
        if found.as_ref().is_some_and(|found| found.is_of_older_code) {
            self.older(format!("the experiment “{name}” on the {}", record.card.name));
        }
        Ok(found.map(|found| found.value))
    }

    /// A kernel's run on the simulator, at the size that a reader with no GPU gets.
    pub fn simulate(&self, name: &str) -> Result<Arc<Checked>> {
        let checked = self.saved(name)?.checked(self.shape_of(name, COUNTED_SIDE))?;
        // An experiment's kernel may be there to show a fault.
        if checked.verdict != Verdict::Ok && self.episode_of(name).is_some() {
            self.warn(format!("the verdict on `{name}` is `{}`", checked.verdict));
        }
        Ok(checked)
    }

    pub fn counts(&self, name: &str) -> Result<Counts> {
        let checked = self.simulate(name)?;
        let traffic = Traffic::of(checked.outcome(), checked.shape);
        let shared = |plan: &Plan| plan.program.kernel().static_shared_bytes() + plan.shared_bytes;
        Ok(Counts {
            load_sectors: traffic.load_sectors_per_request,
            store_sectors: traffic.store_sectors_per_request,
            degree: traffic.conflict_degree,
            requests: traffic.counters.global_load_requests
                + traffic.counters.global_store_requests,
            shared_bytes: checked.plan().map_or(0, shared),
            barriers: checked.outcome().barriers,
            threads: self.variant(name)?.launch().block().iter().product(),
            totals: traffic.counters,
        })
    }
}

impl Speed {
    pub fn new(record: &Record, name: &str, timing: Timing, against: (Yardstick, Timing)) -> Self {
        Self {
            name: name.into(),
            card: record.card.name.clone(),
            tflops: timing.gflops.map(|gflops| gflops / 1e3),
            gbs: timing.gbs.round(),
            gflops: timing.gflops.map(f64::round),
            percent: timing.percent_of(&against.1),
            us: timing.median_us,
            spread: timing.spread_percent,
            older: false,
            timing,
            against,
        }
    }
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
