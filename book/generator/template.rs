//! Everything that a page can ask for, as functions of its template.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use common::record::{HEADLINE_SIDE, Yardstick};
use common::{Episode, Shape};
use minijinja::value::Kwargs;
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value, context,
};
use simulator::Access;
use simulator::cost::Request;

use crate::evidence::{Evidence, PageNotes, Speed};
use crate::html::regex;
use crate::listing::File;
use crate::samples::{Sample, Samples};
use crate::scoreboard::{self, Board};
use crate::{
    TEMPLATES, charts, edits, estimates, html, images, listing, printout, quiz, stills, tables,
};

/// Fills in pages from one workspace.
pub struct Pages {
    environment: Environment<'static>,
    evidence: Arc<Evidence>,
    style: images::Style,
    /// The image files of the pages so far, by their paths in the book.
    images: Mutex<BTreeMap<String, String>>,
    /// The answers to the quizzes of the pages so far.
    answers: Arc<Mutex<String>>,
    samples: Arc<Samples>,
    /// What those pages show of older code.
    older: Mutex<Vec<String>>,
}

/// Adds a template function whose body sees the evidence and may fail.
macro_rules! function {
    ($pages:ident, $name:literal, |$evidence:ident $(, $argument:ident: $kind:ty)*| $body:expr) => {{
        let shared = $pages.evidence.clone();
        $pages.environment.add_function($name, move |$($argument: $kind),*| {
            let body = |$evidence: &Evidence| -> Result<_> { $body };
            let failed = |error| Error::new(ErrorKind::InvalidOperation, format!("{error:#}"));
            body(&shared).map(Value::from_serialize).map_err(failed)
        })
    }};
}

impl Pages {
    /// For pages about the series. It reads the recordings under `root`.
    pub fn new(root: &Path) -> Result<Self> {
        Self::of_episodes(root, crate::episodes())
    }

    /// The same for pages about these episodes.
    pub fn of_episodes(root: &Path, episodes: &[&'static Episode]) -> Result<Self> {
        Self::of(Evidence::load(root, episodes, false)?)
    }

    pub(crate) fn of(evidence: Evidence) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_formatter(|out, state, value| match f64::try_from(value.clone()) {
            Ok(number) if value.is_number() && state.name().ends_with(".md") => {
                Ok(out.write_str(&html::number(number))?)
            }
            _ if value.is_none() => Err(Error::new(ErrorKind::UndefinedError, "no such figure")),
            _ => minijinja::escape_formatter(out, state, value),
        });
        let style = images::Style::load(&evidence.root);
        let (images, answers, samples, older) = Default::default();
        let evidence = Arc::new(evidence);
        let mut pages = Self { environment, evidence, style, images, answers, samples, older };
        pages.add_files();
        pages.add_code();
        pages.add_speeds();
        pages.add_counts();
        pages.add_charts();
        pages.add_estimates();
        Ok(pages)
    }

    /// Fills in the page whose path under `book/templates` is `name`.
    pub fn expand(&self, name: &str, page: &str) -> Result<String> {
        // mdBook's own way to include a whole file works too.
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let page = regex!(r"\{\{#include\s+(.+?)\s*\}\}")
            .replace_all(page, format!("{{{{ text(\"{TEMPLATES}/{folder}/$1\") }}}}"));
        let filled = self.environment.render_named_str(name, &page, ());
        let notes = self.evidence.end_page();
        let filled = self.heed(notes, name, filled.map_err(|error| anyhow!("{error}"))?);
        self.finish(name, &filled).with_context(|| format!("in {name}"))
    }

    /// Makes the page say which of its figures are of older code, and reports its false claims.
    fn heed(&self, notes: PageNotes, name: &str, mut page: String) -> String {
        let refuted = notes
            .false_claims
            .iter()
            .map(|claim| format!("{name} says that {claim}, but the figures do not; reword it"));
        if notes.older.is_empty() {
            refuted.for_each(|warning| self.evidence.warn(warning));
            return page;
        }
        // Today's counts need not fit yesterday's speeds, so its claims wait for a new recording.
        let list = Vec::from_iter(notes.older).join("; ");
        let mut older = self.older.lock().unwrap();
        older.push(format!("{name} shows figures of older code: {list}"));
        older.extend(refuted);
        let below_title = regex!(r"(?m)^# .*\n").find(&page).map_or(0, |title| title.end());
        let notice = "**Older code.** The code has changed since these were measured";
        page.insert_str(below_title, &format!("\n> {notice}: {list}.\n\n"));
        page
    }

    fn finish(&self, name: &str, page: &str) -> Result<String> {
        self.samples.follow_commands(page)?;
        let (page, answers) = quiz::expand(name, &quiz::hide_result(page))?;
        self.answers.lock().unwrap().push_str(&answers);
        let (page, files) = images::extract(name, &page, &self.style)?;
        self.images.lock().unwrap().extend(files);
        Ok(page)
    }

    pub(crate) fn images(&self) -> BTreeMap<String, String> {
        self.images.lock().unwrap().clone()
    }

    pub(crate) fn samples(&self) -> BTreeMap<String, Sample> {
        self.samples.all()
    }

    /// The false claims and lost quotations of the pages so far.
    pub fn warnings(&self) -> Vec<String> {
        self.evidence.warnings()
    }

    /// A sentence for each page so far that shows figures of older code.
    pub fn older(&self) -> Vec<String> {
        self.older.lock().unwrap().clone()
    }

    fn add_files(&mut self) {
        function!(self, "text", |evidence, path: &str| {
            Ok(listing::read(&evidence.root, path)?.trim_end().to_string())
        });
        function!(self, "picture", |evidence, state: &State, name: &str, caption: &str| {
            let path = format!("book/pictures/{name}.svg.jinja");
            let svg =
                state.env().render_named_str(&path, &listing::read(&evidence.root, &path)?, ())?;
            Ok(html::figure("picture", &svg, caption))
        });
        function!(self, "interactive", |evidence, name: &str, caption: &str| {
            stills::figure(&evidence.root, name, caption)
        });
        let answers = self.answers.clone();
        self.environment.add_function("answers", move || answers.lock().unwrap().clone());
    }

    /// Code that a page shows. What can run also opens in the editor.
    fn add_code(&mut self) {
        let samples = self.samples.clone();
        function!(self, "listing", |evidence, state: &State, path: &str, options: Kwargs| {
            let (from, to) = (options.get("start")?, options.get("end")?);
            options.assert_all_used()?;
            let file = File::read(&evidence.root, path, state.name())?;
            let file = file.marked(|file| samples.kernel(evidence, file))?;
            evidence.quote(file.part(from, to), || file.whole())
        });
        let samples = self.samples.clone();
        function!(self, "diff", |evidence, state: &State, old: &str, new: &str| {
            let read = |path| File::read(&evidence.root, path, state.name());
            let new = read(new)?.marked(|file| samples.kernel(evidence, file))?;
            evidence.quote(read(old)?.diff(&new), || new.whole())
        });
        let samples = self.samples.clone();
        function!(self, "edit", |evidence, state: &State, path: &str, changes: Value| {
            let file = File::read(&evidence.root, path, state.name())?;
            let change = |old: Value| Ok((old.to_string(), changes.get_item(&old)?.to_string()));
            let changes = changes.try_iter()?.map(change).collect::<Result<Vec<_>>>()?;
            let instructions = file.edited("mine.cu", &changes).and_then(|edited| {
                let edited = edited.marked(|edited| samples.edit(evidence, &file, edited))?;
                edits::instructions(&file, &edited)
            });
            evidence.quote(instructions, || file.whole())
        });
        function!(self, "estimate_edit", |evidence, name: &str, options: Kwargs| {
            let (both, launch) = (options.get("options")?, options.get("launch")?);
            options.assert_all_used()?;
            Ok(edits::commands(evidence.variant(name)?, both, launch))
        });
        let samples = self.samples.clone();
        function!(self, "launch", |_evidence, path: &str, options: &str| {
            samples.declare(path, options);
            Ok("")
        });
        let samples = self.samples.clone();
        function!(self, "exercise", |_evidence, name: &str| {
            Ok(format!("<div{}></div>\n", samples.exercise(name)))
        });
        let samples = self.samples.clone();
        function!(self, "playground", |evidence, state: &State, path: &str| {
            let file = File::read(&evidence.root, path, state.name())?;
            Ok(file.marked(|file| Ok(samples.playground(file)))?.whole())
        });
    }

    fn add_speeds(&mut self) {
        let record = self.evidence.reference();
        let card = context! {
            name => record.card.name,
            driver => record.card.driver,
            l2_mib => record.card.l2_bytes >> 20,
            sms => record.card.multiprocessors,
            date => record.date,
            method => record.method,
        };
        self.environment.add_global("card", card);
        self.environment.add_global("calibration", Value::from_serialize(card::Card::h100()));
        self.environment.add_global("geam", benches::cublas::NAME);
        function!(self, "claim", |evidence, claim: &str, holds: bool| {
            if !holds {
                evidence.refute(claim);
            }
            Ok("")
        });
        function!(self, "speed", |evidence, name: &str, side: Option<u64>, options: Kwargs| {
            let beside = options.get::<Option<&str>>("beside")?.unwrap_or(name);
            options.assert_all_used()?;
            let shape = evidence.shape_of(beside, side.unwrap_or(HEADLINE_SIDE));
            let speed = evidence.speed(evidence.reference_for(name), name, shape)?;
            speed.with_context(|| format!("`{name}` has no recorded speed at {shape}"))
        });
        function!(self, "ceiling", |evidence, side: Option<u64>| {
            let shape = Shape::square(side.unwrap_or(HEADLINE_SIDE));
            let ceiling = evidence.reference().ceiling(shape);
            let ceiling = ceiling.with_context(|| format!("no ceiling is recorded at {shape}"))?;
            let against = (Yardstick::Copy(shape), ceiling.faster());
            Ok(context! {
                gbs => ceiling.faster().gbs.round(),
                fits_in_l2 => ceiling.fits_in_l2,
                memcpy => Speed::new(evidence.reference(), "memcpy", ceiling.memcpy, against.clone()),
                copy16 => Speed::new(evidence.reference(), "16-byte copy", ceiling.copy16, against),
            })
        });
        function!(self, "experiment", |evidence, name: &str| {
            let sheet = evidence.experiment(evidence.reference_for_experiment(name), name)?;
            let sheet = sheet.with_context(|| format!("`{name}` has no recorded result"))?;
            let named = |row: &Vec<_>| sheet.columns.iter().cloned().zip(row.clone()).collect();
            Ok(sheet.cells.iter().map(named).collect::<Vec<BTreeMap<String, serde_json::Value>>>())
        });
        function!(self, "reading", |evidence, name: &str, label: &str| {
            tables::reading(evidence, name, label)
        });
        function!(self, "readings", |evidence, names: Vec<String>, labels: Option<Vec<String>>| {
            tables::readings(evidence, &names, labels)
        });
    }

    fn add_counts(&mut self) {
        function!(self, "counts", |evidence, name: &str| evidence.counts(name));
        function!(self, "counters", |evidence, names: Vec<String>| tables::counters(
            evidence, &names
        ));
        function!(self, "agreement", |evidence, name: &str| tables::agreement(evidence, name));
        function!(self, "explain", |evidence, name: &str, from: Option<&str>| {
            let report = evidence.simulate(name)?.to_string();
            let whole = || printout::whole(&report, &format!("The report on “{name}”."));
            let Some(from) = from else { return Ok(whole()) };
            let part = printout::part(&report, from, &format!("From the report on “{name}”."));
            evidence.quote(part.with_context(|| format!("on `{name}`")), whole)
        });
        // The cost of one warp's load, with its lanes `stride` bytes apart.
        function!(self, "warp", |_evidence, bytes: usize, stride: u64, offset: Option<u64>| {
            let address = |lane| Some(offset.unwrap_or(0) + lane as u64 * stride);
            let request = Request::new(Access::Read, bytes, address);
            let (sectors, wavefronts) = (request.sectors().actual, request.wavefronts().actual);
            Ok(context! { sectors, wavefronts })
        });
    }

    fn add_estimates(&mut self) {
        function!(self, "estimated", |evidence, name: &str| estimates::of_kernel(evidence, name));
        function!(self, "timed", |evidence, set: &str| estimates::timed(evidence, set));
        function!(self, "accuracy", |evidence, set: &str, card: &str| {
            estimates::accuracy(evidence, set, card)
        });
        function!(self, "estimated_against_measured", |evidence| {
            estimates::against_measured(evidence)
        });
        function!(self, "roofline", |_evidence, kernels: Value| {
            Ok(estimates::roofline(serde_json::from_value(serde_json::to_value(kernels)?)?))
        });
    }

    fn add_charts(&mut self) {
        function!(self, "ladder", |evidence, names: Vec<String>, earlier: Option<Vec<String>>| {
            charts::ladder(evidence, &names, &earlier.unwrap_or_default())
        });
        function!(self, "scoreboards", |evidence| scoreboard::names(evidence));
        function!(self, "scoreboard", |evidence, name: &str| Board::load(evidence, name));
        function!(self, "peers", |evidence, name: &str| Ok(Board::load(evidence, name)?.chart()));
        function!(self, "sizes", |evidence, names: Vec<String>| charts::sizes(evidence, &names));
        function!(self, "occupancy", |evidence, column: &str, title: &str| {
            charts::occupancy(evidence, column, title)
        });
    }
}
