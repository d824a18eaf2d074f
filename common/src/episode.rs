//! An episode: its variants, what they are compared with, and its experiments.

use anyhow::Result;

use crate::gpu::Gpu;
use crate::{Device, Shape, Sheet, Variant};

/// One step of the series.
pub struct Episode {
    name: &'static str,
    title: &'static str,
    variants: &'static [&'static Variant],
    pub(crate) beside: &'static [&'static [&'static Variant]],
    experiments: &'static [Experiment],
}

/// Something that an episode can show besides its variants' speeds.
pub struct Experiment {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) procedure: Procedure,
    variants: &'static [&'static Variant],
}

pub(crate) enum Procedure {
    OnRequest(fn(Device, Shape) -> Result<Sheet>),
    OnGpu(fn(&Gpu, Shape) -> Result<Sheet>),
}

impl Episode {
    /// `name` is the crate's, and `title` says the one change.
    pub const fn new(
        name: &'static str,
        title: &'static str,
        variants: &'static [&'static Variant],
    ) -> Self {
        Self { name, title, variants, beside: &[], experiments: &[] }
    }

    /// Earlier variants to report it beside: the fastest of each group.
    pub const fn beside(self, beside: &'static [&'static [&'static Variant]]) -> Self {
        Self { beside, ..self }
    }

    /// Adds experiments.
    pub const fn with(self, experiments: &'static [Experiment]) -> Self {
        Self { experiments, ..self }
    }

    /// The crate's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The one change, in a few words.
    pub fn title(&self) -> &'static str {
        self.title
    }

    /// Its own variants, in reading order.
    pub fn variants(&self) -> &'static [&'static Variant] {
        self.variants
    }

    /// The earlier variants that it is compared with.
    pub fn baselines(&self) -> impl Iterator<Item = &'static Variant> + use<> {
        self.beside.iter().copied().flatten().copied()
    }

    /// Its experiments.
    pub fn experiments(&self) -> &'static [Experiment] {
        self.experiments
    }

    /// The experiment with this name.
    pub fn experiment(&self, name: &str) -> Option<&'static Experiment> {
        self.experiments.iter().find(|experiment| experiment.name == name)
    }

    /// The shape that it runs at when the series runs at `side`. For a ragged episode that has
    /// odd sides, since whole tiles would hide what it is about.
    pub fn shape_at(&self, side: u64) -> Shape {
        let workload = self.variants.first().map(|variant| variant.workload());
        let usual = workload.map_or(Shape::square(side), |workload| workload.size_at(side));
        if self.variants.iter().all(|variant| variant.is_ragged()) {
            Shape::new(usual.rows.saturating_sub(1).max(1), usual.cols.saturating_add(1))
        } else {
            usual
        }
    }
}

impl Experiment {
    /// Runs on either device, when asked for with `--experiment NAME`.
    pub const fn on_request(
        name: &'static str,
        about: &'static str,
        run: fn(Device, Shape) -> Result<Sheet>,
    ) -> Self {
        Self { name, about, procedure: Procedure::OnRequest(run), variants: &[] }
    }

    /// Runs whenever its episode runs alone. With no GPU, the recorded result is shown.
    pub const fn on_gpu(
        name: &'static str,
        about: &'static str,
        run: fn(&Gpu, Shape) -> Result<Sheet>,
    ) -> Self {
        Self { name, about, procedure: Procedure::OnGpu(run), variants: &[] }
    }

    /// Names the kernels that it runs besides its episode's own. After an edit to one of them, its
    /// recorded result is marked as of older code.
    pub const fn of(self, variants: &'static [&'static Variant]) -> Self {
        Self { variants, ..self }
    }

    /// The kernels that it runs besides its episode's own.
    pub fn variants(&self) -> &'static [&'static Variant] {
        self.variants
    }

    /// What `--experiment` calls it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs it; `None` if it needs a GPU and has none.
    pub fn run(&self, device: Device, shape: Shape) -> Result<Option<Sheet>> {
        match (&self.procedure, device.gpu()) {
            (Procedure::OnRequest(run), _) => run(device, shape).map(Some),
            (Procedure::OnGpu(run), gpu) => gpu.map(|gpu| run(gpu, shape)).transpose(),
        }
    }
}
