//! `episodes estimate`: how fast a kernel would be, and what holds it back.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use card::Card;
use checker::Unjudged;
use common::Variant;
use common::estimate::{card, default_card};
use compiler::source::{SOURCE_BYTES, read_text};
use diagnostic::Listing;
use estimate::{Comparison, Report};
use kernel_file::KernelFile;
use launch::{Launch, Shape};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Options {
    /// A .cu or .ptx file
    file: PathBuf,
    /// Another version of it, to set beside the first. The options apply to both
    other: Option<PathBuf>,
    #[command(flatten)]
    launch: Launch,
    /// The input matrix [default: the file's own, or else 8192]
    #[arg(long, value_name = "N|ROWSxCOLS", allow_negative_numbers = true)]
    size: Option<Shape>,
    /// The card: h100, h200, or a file from `episodes calibrate` [default: EPISODES_CARD, or h100]
    #[arg(long, value_name = "h100|h200|FILE.json")]
    card: Option<PathBuf>,
    /// Print JSON instead of bars
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let card = options.card.as_deref().map_or_else(|| default_card(None), card)?;
    let report = |path: &Path| {
        let name = terminal::printable(&path.to_string_lossy());
        let _progress = terminal::spinner(format!("estimating {name}"));
        options.report(path, &card).with_context(|| format!("there is no estimate of {name}"))
    };
    match &options.other {
        Some(other) => options.print(&Comparison::new(report(&options.file)?, report(other)?)),
        None => options.print(&report(&options.file)?),
    }
}

impl Options {
    fn report(&self, path: &Path, card: &Card) -> Result<Report> {
        if let Some(known) = crate::student::exercise_of(path, &self.launch)? {
            let listing = Listing::cuda(&path.to_string_lossy(), &read_text(path, SOURCE_BYTES)?);
            return Ok(Report::new(listing, &known.attempt()?.plan_for_speed(self.size)?, card)?);
        }
        let own = self.launch_of_an_episode(path).unwrap_or_default();
        let file = KernelFile::open(path, &self.launch.clone().or(own), crate::check::build)?;
        let subject = file.compile()?;
        let plan = subject.plan_for_speed(&file.check(&Unjudged, self.size)?)?;
        Ok(Report::new(subject.listing, &plan, card)?)
    }

    /// An episode declares its kernel's launch in Rust, and not in the kernel's file.
    fn launch_of_an_episode(&self, path: &Path) -> Option<Launch> {
        let source = path.canonicalize().ok()?.with_extension("cu");
        let is_meant = |variant: &&&Variant| {
            source.ends_with(variant.kernel().name())
                && variant.earlier().is_empty()
                && self.launch.kernel.as_deref().is_none_or(|name| name == variant.entry())
        };
        let variant = series::all().flat_map(|it| it.variants()).find(is_meant)?;
        // An estimate judges no output, so it needs no reference.
        Some(Launch { expect: None, ..variant.full_launch().ok()? })
    }

    fn print(&self, report: &(impl Display + Serialize)) -> Result<()> {
        if self.json { terminal::print_json(report) } else { terminal::print(report) }
    }
}
