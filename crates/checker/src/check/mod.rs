//! From a compiled file and a request to a verdict.

mod advise;
mod checked;
mod launches;
mod settle;

use anyhow::{Result, bail, ensure};
use compiler::{Build, Rejection};

pub use checked::{Checked, Hardware};

use crate::bind::Signature;
use crate::{Expect, Listing, Plan, Program, Request, Shape, findings, warnings};

/// A file, and what a compiler made of it.
#[derive(Clone)]
pub struct Subject {
    pub(crate) listing: Listing,
    build: Result<Build, Rejection>,
}

impl Subject {
    /// The build says which kernel is meant, if the file has several.
    pub fn new(listing: Listing, build: Result<Build, Rejection>) -> Self {
        Self { listing, build }
    }

    /// The likeliest way to launch the kernel, without running it.
    pub fn plan(&self, request: &Request) -> Result<Plan> {
        let build = match &self.build {
            Ok(build) => build,
            Err(rejection) => bail!("{} does not compile:\n{rejection}", self.listing.name),
        };
        let program = Program::of_build(build)?;
        let request = with_written_launch(request, build, &program);
        let parameters = build.parameters(program.symbol());
        Ok(Signature::new(&program, parameters, request.geometry).plans(&request)?.remove(0))
    }

    /// Checks any kernel. An error means that the request does not fit the file.
    pub fn check<H: Hardware>(&self, request: &Request) -> Result<Checked<H>> {
        self.judge(request, |build| {
            let program = Program::of_build(build)?;
            let signature = Signature::new(&program, build.parameters(program.symbol()), request.geometry);
            let request = &with_written_launch(request, build, &program);
            let search =
                settle::Search { signature: &signature, request, source: &self.listing.text, steps: 0.into() };
            let (plan, simulation) = search.best()?;
            let is_sound = simulation.is_sound();
            let mut checked =
                Checked::of_simulation(&self.listing, plan.clone(), simulation, &request.expect);
            checked.describe_the_launch(build);
            checked.warnings =
                warnings::of_build(build, checked.architecture.as_deref().unwrap_or_default());
            if is_sound {
                checked.warnings.extend(warnings::of_outcome(checked.outcome(), &self.listing));
                checked.warnings.extend(search.ragged_shape(&plan));
            } else if let Some(options) = search.launch_that_works(&plan, checked.verdict) {
                ensure!(
                    !(request.block_is_default && !build.calls_of(program.symbol()).is_empty()),
                    "the file launches `{}` with a block that cannot be read without running it. It fails with the default, {}, and is sound with {options}.\n\
                     Give --block and --tile, or run the whole program with `episodes exec`",
                    program.name(),
                    plan.options()
                );
                checked.findings[0].add_help(&format!("it is sound with {options}; if that is how it is launched, give those options"));
            }
            Ok(checked)
        })
    }

    /// Checks a kernel of the series, which takes `(out, in, n)` or `(out, in, rows, cols)` on
    /// floats. Nothing but the one launch is tried, so the work is bounded.
    pub fn check_as_declared<H: Hardware>(&self, request: &Request) -> Result<Checked<H>> {
        self.judge(request, |build| {
            let plan = Program::new(&build.ptx, build.kernel.as_deref())?.plan(request)?;
            let simulation = plan.run(&Expect::Moved)?;
            Ok(Checked::of_simulation(&self.listing, plan, simulation, &Expect::Moved))
        })
    }

    /// A file that does not compile, and bad or oversized PTX, earn a verdict. Any other error is
    /// a mistake in the call.
    fn judge<H: Hardware>(
        &self,
        request: &Request,
        check: impl FnOnce(&Build) -> Result<Checked<H>>,
    ) -> Result<Checked<H>> {
        let findings = match self.build.as_ref().map(check) {
            Ok(Ok(checked)) => return Ok(checked),
            Err(rejection) => findings::of_rejection(rejection),
            Ok(Err(error)) => {
                // An error with a context around it is about the reference.
                let refusal = error.chain().next().and_then(|outermost| outermost.downcast_ref());
                vec![refusal.and_then(|it| findings::of_refusal(it, &self.listing)).ok_or(error)?]
            }
        };
        Ok(Checked::new(&self.listing, request.shape, findings))
    }
}

/// The request with the block of the file's own launch, unless it has a block of its own.
fn with_written_launch(request: &Request, build: &Build, program: &Program) -> Request {
    let mut request = request.clone();
    let calls = build.calls_of(program.symbol());
    let same = calls.first().filter(|first| calls.iter().all(|call| call == *first));
    let number = |formula: &launch::Formula| formula.evaluate(&|_| None).unwrap_or(0);
    let block = same.and_then(|call| call.block.as_ref().ok());
    if let Some(block) = block.filter(|_| request.block_is_default) {
        let block = block.each_ref().map(|side| number(side) as u32);
        (request.geometry.block, request.block_is_default) = (block, false);
        if request.geometry.shared_bytes == 0 {
            request.geometry.shared_bytes =
                calls[0].shared_bytes.as_ref().map_or(0, number) as usize;
        }
        // With nothing to judge the output by, no trial can find the tile. A square block most
        // often has one thread for each cell.
        let [x, y, _] = block;
        if request.tile_is_default && matches!(request.expect, Expect::Nothing) && x == y {
            request.geometry.tile = Shape::square(x as usize);
        }
    }
    request
}
