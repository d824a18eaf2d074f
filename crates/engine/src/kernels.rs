//! Checks any kernel, as `episodes check` does on a machine with no GPU.

use anyhow::{Context, Result, ensure};
use card::Card;
use checker::{Checked, Subject, Unjudged};
use kernel_file::{KernelFile, Options, read_options};
use launch::Shape;

use crate::Stage;
use crate::builds::Builds;
use crate::files::Page;
use crate::report::Report;
use crate::request::Kernel;

/// Simulating a matrix takes many times its own size, and a browser gives a page little memory.
const LARGEST_MATRIX: Shape = Shape::square(2048);

/// The options that are for the estimate alone.
#[derive(clap::Args)]
struct ForTheEstimate {
    #[arg(long, value_name = "N|ROWSxCOLS", allow_negative_numbers = true)]
    size: Option<Shape>,
    #[arg(long)]
    card: Option<String>,
}

/// A kernel that has been checked, with what its estimate needs.
pub struct Finished<'a> {
    pub checked: Checked,
    file: KernelFile<Page<'a>>,
    subject: Subject,
}

pub fn check<'a>(
    kernel: &'a Kernel,
    builds: &'a Builds,
    announce: fn(Stage),
) -> Result<Finished<'a>> {
    let (file, options) = open(kernel, builds)?;
    let workload = file.workload()?;
    let mut check = file.check(&*workload, options.size)?;
    check.budget.order = options.order;
    if let Some(shape) = options.size.filter(|_| workload.moves().is_some()) {
        ensure!(
            (1..=LARGEST_MATRIX.cells()).contains(&shape.cells()),
            "a page takes from 1 to {LARGEST_MATRIX} cells here, and not {shape}; \
             give another --size"
        );
    }
    let subject = file.compile()?;
    announce(Stage::Checking);
    Ok(Finished { checked: subject.check(&check)?, file, subject })
}

/// Checks it, and estimates its time if it is sound.
pub fn report(kernel: &Kernel, builds: &Builds, announce: fn(Stage)) -> Result<(Checked, Report)> {
    let ForTheEstimate { size, card } = read_options(&kernel.estimate)?;
    let card = card.as_deref().map_or(Ok(Card::h100()), built_in)?;
    let Finished { mut checked, file, subject } = check(kernel, builds, announce)?;

    announce(Stage::Estimating);
    let mut refusal = None;
    if size.is_some() && checked.for_speed.take().is_some() {
        (checked.for_speed, refusal) = match subject.plan_for_speed(&file.check(&Unjudged, size)?) {
            Ok(plan) => (Some(plan), None),
            Err(why) => (None, Some(why)),
        };
    }
    let mut report = Report::new(&checked, card)?;
    if report.estimate.is_none() {
        // A page has no `episodes estimate` to say why.
        let failure = || Some(estimate::of(checked.plan_for_speed()?, card).err()?.into());
        report.estimate =
            refusal.or_else(failure).map(|why| format!("There is no estimate: {why:#}."));
    }
    Ok((checked, report))
}

/// Compiles all that [`check`] would, and runs nothing.
pub fn compile(kernel: &Kernel, builds: &Builds) -> Result<()> {
    let (file, _) = open(kernel, builds)?;
    file.workload()?;
    file.compile().map(drop)
}

fn open<'a>(kernel: &'a Kernel, builds: &'a Builds) -> Result<(KernelFile<Page<'a>>, Options)> {
    let options: Options = read_options(&kernel.options)?;
    let page = Page { files: &kernel.files, builds };
    Ok((KernelFile::open_in(page, kernel.main.as_ref(), &options.launch)?, options))
}

fn built_in(name: &str) -> Result<&'static Card> {
    let found = Card::built_in().find(|(own, _)| own.eq_ignore_ascii_case(name));
    found.map(|(_, card)| card).with_context(|| {
        let names: Vec<_> = Card::built_in().map(|(name, _)| name).collect();
        format!("there is no card `{name}`; choose {}", names.join(" or "))
    })
}
