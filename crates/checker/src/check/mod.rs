//! From a compiled file and a check to a verdict.

mod advise;
mod checked;
mod examine;
mod guard;
mod hidden;
mod huge;
mod kernels;
mod view;

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use diagnostic::Listing;
use launch::{Architecture, Build, Launch, Rejection, Shape};

pub use checked::{Checked, Remark};
pub use hidden::{ERASED_NOTE, is_erasable};

use crate::bind::Binder;
use crate::program::Code;
use crate::settle::{Purpose, Settler};
use crate::{Arrays, BadReference, Budget, Plan, Program, Workload, findings};

/// What to hold a file to.
#[derive(Clone)]
pub struct Check<'a> {
    /// How to launch its kernel.
    pub launch: Launch,
    /// What the output must be.
    pub workload: &'a dyn Workload,
    /// The only matrix to try. With `None`, the file's own is tried, or else several.
    pub size: Option<Shape>,
    /// The files that the launch names.
    pub arrays: Arrays,
    /// How much work the simulator may do.
    pub budget: Budget,
}

/// A file, and what a compiler made of it.
#[derive(Clone)]
pub struct Subject {
    /// Its text.
    pub listing: Listing,
    /// The same file as it compiles for each other branch on `__CUDA_ARCH__`.
    pub other_architectures: Vec<(Architecture, Subject)>,
    build: Result<Build, Rejection>,
    /// The PTX is parsed when it is first needed.
    code: OnceLock<Arc<Code>>,
}

impl<'a> Check<'a> {
    /// A check at every size that the kernel claims, with the usual budget.
    pub fn new(launch: Launch, workload: &'a dyn Workload) -> Self {
        Self { launch, workload, size: None, arrays: Arrays::new(), budget: Budget::USUAL }
    }

    fn binder(&self, shape: Shape) -> Binder<'_> {
        Binder { workload: self.workload, arrays: &self.arrays, shape, budget: self.budget }
    }
}

impl Subject {
    /// The build says which kernel is meant, if the launch does not.
    pub fn new(listing: Listing, build: Result<Build, Rejection>) -> Self {
        Self { listing, other_architectures: Vec::new(), build, code: OnceLock::new() }
    }

    /// The kernel with this name, or the only one.
    pub fn program(&self, name: Option<&str>) -> Result<Program> {
        let code = self.code()?;
        // The compiler may spell a template's arguments in its own way, and the build knows how.
        code.program(name.filter(|name| code.build.kernel.is_none() || !name.contains('<')))
    }

    /// Checks any kernel, and closes the gaps in its launch. An error means that there is no
    /// verdict: the check does not fit the file, or the file's launch cannot be read.
    pub fn check(&self, check: &Check) -> Result<Checked> {
        let checked = self.judge(check.size, || self.check_each_kernel(check))?;
        self.on_other_architectures(checked, check)
    }

    /// Checks just the launches that are declared, on one matrix, so the work is bounded. Those
    /// in `before` run first, on the same buffers. The file's host code has no say.
    pub fn check_as_declared(
        &self,
        before: &[Launch],
        check: &Check,
        shape: Shape,
    ) -> Result<Checked> {
        self.judge(Some(shape), || {
            let plan = self.plan_as_declared(before, check, shape)?;
            let simulation = plan.simulate(check.workload)?;
            let mut checked =
                Checked::of_simulation(&self.listing, plan, simulation, check.workload);
            if !check.budget.is_one_fill {
                self.without_the_optimiser(&mut checked, check);
            }
            Ok(checked)
        })
    }

    /// The plan that [`check_as_declared`](Self::check_as_declared) runs.
    pub fn plan_as_declared(&self, before: &[Launch], check: &Check, shape: Shape) -> Result<Plan> {
        self.in_turn(&[before, std::slice::from_ref(&check.launch)].concat(), &check.binder(shape))
    }

    /// The launch to time or to estimate: at the size that is asked for, or the file's own, or
    /// else at a large one.
    pub fn plan_for_speed(&self, check: &Check) -> Result<Plan> {
        Settler::new(&self.only_program(check)?, check, Purpose::Speed).first_plan()
    }

    pub(crate) fn in_turn(&self, launches: &[Launch], binder: &Binder) -> Result<Plan> {
        let programs = launches.iter().map(|launch| self.program(launch.kernel.as_deref()));
        let programs = programs.collect::<Result<Vec<_>>>()?;
        binder.plan(&programs.iter().zip(launches).collect::<Vec<_>>())
    }

    fn code(&self) -> Result<&Arc<Code>> {
        if let Some(code) = self.code.get() {
            return Ok(code);
        }
        let code = match &self.build {
            Ok(build) => Code::new(build.clone())?,
            Err(rejection) => bail!("{} does not compile:\n{rejection}", self.listing.name),
        };
        Ok(self.code.get_or_init(|| code))
    }

    /// A file that does not compile, and bad or oversized PTX, earn a verdict. Any other error is
    /// a mistake in the call.
    fn judge(
        &self,
        size: Option<Shape>,
        check: impl FnOnce() -> Result<Checked>,
    ) -> Result<Checked> {
        let findings = match self.build.as_ref().map(|_| check()) {
            Ok(Ok(checked)) => return Ok(checked),
            Err(rejection) => findings::of_rejection(rejection),
            Ok(Err(error)) => {
                let refusal = error.downcast_ref().filter(|_| !error.is::<BadReference>());
                vec![refusal.and_then(|it| findings::of_refusal(it, &self.listing)).ok_or(error)?]
            }
        };
        Ok(Checked::new(&self.listing, size, findings))
    }
}
