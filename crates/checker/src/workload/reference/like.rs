//! Launches the reference on the same problem as the kernel under test.

use anyhow::{Context, Result, ensure};
use launch::{Item, Launch, Parameter, Shape};

use super::{Expected, Reference};
use crate::bind::{Binder, parameters};
use crate::settle::names::{self, Meaning};
use crate::settle::{Purpose, Settler};
use crate::{Buffer, Check, Data, Plan, Program, Unjudged};

/// Whether a parameter is a pointer, and what it is for.
type KindOf = fn(&Parameter) -> (bool, Option<Meaning>);

/// The reference's plan beside a kernel's.
pub(crate) struct Twin {
    pub plan: Plan,
    /// The index of each buffer in the kernel's plan, and of the same one in the reference's.
    pub pairs: Vec<(usize, usize)>,
}

impl Reference {
    /// Its kernel, or the last of them.
    pub(crate) fn program(&self) -> Result<Program> {
        self.subject.program(self.launches.last().and_then(|launch| launch.kernel.as_deref()))
    }

    /// Of the launches that the reference may be meant for, the sound one that writes the most. A
    /// grid that covers too little of the kernel's output must not do the same to the reference's.
    /// It comes with what it makes of plain data.
    pub(super) fn like(&self, kernel: &Plan) -> Result<(Twin, Expected)> {
        let tried = self.likely(kernel)?.into_iter().map(|twin| {
            let plain = self.expected(kernel, &twin, Data::PLAIN)?;
            Ok((twin, plain))
        });
        // Of equals, `max_by_key` takes the last.
        let best = tried.rev().max_by_key(|it| it.as_ref().ok().map(|it| it.1.changed_bytes()));
        best.context("it has no launch")?
    }

    /// Each different way to launch it, the likeliest first. There is at least one.
    pub(crate) fn likely(&self, kernel: &Plan) -> Result<Vec<Twin>> {
        let budget = crate::Budget { order: Some(simulator::Order::Forward), ..kernel.budget };
        let (own, before) = self.launches.split_last().context("it has no launch")?;
        if !before.is_empty() {
            let binder =
                Binder { workload: &Unjudged, arrays: &self.arrays, shape: kernel.shape, budget };
            return Ok(vec![pair_by_role(kernel, self.subject.in_turn(&self.launches, &binder)?)?]);
        }

        let program = self.program()?;
        let mut own = own.clone();
        let borrowed = own.args.is_empty().then(|| borrow_items(&program, &own, kernel)).flatten();
        let is_paired_by_name = borrowed.is_some();
        own.args = borrowed.unwrap_or(own.args);
        own.constants.extend(kernel.launch.constants.iter().cloned());

        let mut launches = Vec::new();
        let is_launched = !program.code.build.calls_of(program.symbol()).is_empty();
        if !own.places_threads() && !is_launched {
            let Launch { block, tile, grid, shared_bytes, .. } = kernel.launch.clone();
            launches.push(Launch { block, tile, grid, shared_bytes, ..own.clone() });
            launches.push(Launch { block, shared_bytes, ..own.clone() });
        }
        launches.push(own.clone());

        let (mut twins, mut failure): (Vec<Twin>, _) = (Vec::new(), None);
        for launch in launches {
            let mut check = Check::new(launch, &Unjudged);
            (check.size, check.budget) = (Some(kernel.shape), budget);
            check.arrays.clone_from(&self.arrays);
            let plan = Settler::new(&program, &check, Purpose::Faults).first_plan();
            let twin = plan.and_then(|plan| match is_paired_by_name {
                true => pair_by_name(kernel, plan),
                false => pair_by_role(kernel, plan),
            });
            let threads = |twin: &Twin| (twin.plan.grid, twin.plan.block);
            match twin {
                Ok(twin) if twins.iter().all(|it| threads(it) != threads(&twin)) => {
                    twins.push(twin)
                }
                Ok(_) => {}
                Err(why) => failure = failure.or(Some(why)),
            }
        }
        // With three sizes, the default grid cannot know which two are the output's. So one that
        // covers the longest both ways is tried too.
        let sizes = own.args.iter().filter_map(|item| match item {
            Item::Size(size) => size.at(kernel.shape),
            _ => None,
        });
        let longest = sizes
            .clone()
            .max()
            .filter(|_| sizes.count() > 2 && !is_launched && !own.places_threads());
        if let (Some(longest), Some(twin)) = (longest, twins.last()) {
            let grid = twin.plan.launch.grid_over(Shape::square(longest.max(1) as u64));
            twins
                .push(Twin { plan: Plan { grid, ..twin.plan.clone() }, pairs: twin.pairs.clone() });
        }
        failure.filter(|_| twins.is_empty()).map_or(Ok(twins), Err)
    }
}

/// The kernel's own arguments, in the order of the reference's parameters. `None` if the two do
/// not take as many pointers and numbers.
fn borrow_items(reference: &Program, launch: &Launch, kernel: &Plan) -> Option<Vec<Item>> {
    let wanted = parameters::of(reference, launch, false);
    let offered = parameters::of(&kernel.program, &kernel.launch, false);
    let kinds = |all: &[Parameter], kind_of: KindOf| {
        let mut kinds: Vec<_> = all.iter().map(kind_of).collect();
        kinds.sort_unstable();
        kinds
    };
    // The two may take their parameters in different orders. We go by the most that both say:
    // the names, or else `const`, or else only which are pointers.
    let ways: [KindOf; 3] = [
        |it| (it.is_pointer, names::meaning(it).or(it.is_const.then_some(Meaning::Input))),
        |it| (it.is_pointer, it.is_const.then_some(Meaning::Input)),
        |it| (it.is_pointer, None),
    ];
    let kind_of = ways.into_iter().find(|&way| kinds(&wanted, way) == kinds(&offered, way))?;

    let mut unused: Vec<_> = offered.iter().zip(&kernel.arguments).collect();
    let item = |parameter: &Parameter| {
        let position = unused.iter().position(|(it, _)| kind_of(it) == kind_of(parameter))?;
        let argument = unused.remove(position).1;
        let Some(index) = argument.value.buffer() else { return Some(argument.item.clone()) };
        let buffer = &kernel.buffers[index];
        let same =
            Item::buffer(buffer.role, buffer.bytes().div_ceil(parameter.element.bytes as u64));
        Some(Item::Named(buffer.name.clone(), Box::new(same)))
    };
    wanted.iter().map(item).collect()
}

fn pair_by_name(kernel: &Plan, plan: Plan) -> Result<Twin> {
    let same = |(index, buffer): (usize, &Buffer)| {
        Some((index, plan.buffers.iter().position(|it| it.name == buffer.name)?))
    };
    let pairs = kernel.buffers.iter().enumerate().filter_map(same).collect();
    Twin { plan, pairs }.checked(kernel)
}

/// The outputs go together in their order, and so do the inputs.
fn pair_by_role(kernel: &Plan, plan: Plan) -> Result<Twin> {
    let in_order = |plan: &Plan| {
        let is_passed = |it: &Buffer| it.role.is_judged() && it.variable.is_none();
        let mut indices: Vec<_> =
            (0..plan.buffers.len()).filter(|&it| is_passed(&plan.buffers[it])).collect();
        indices.sort_by_key(|&index| plan.buffers[index].role.is_input());
        indices
    };
    let (kernels, references) = (in_order(kernel), in_order(&plan));
    ensure!(
        kernels.len() == references.len(),
        "it has {} buffers ({}), and the kernel {} ({}); give it a launch line with its own --args",
        references.len(),
        plan.items(),
        kernels.len(),
        kernel.items()
    );
    let constants = kernel.buffers.iter().enumerate().filter_map(|(index, buffer)| {
        let is_same = |it: &Buffer| it.variable.is_some() && it.name == buffer.name;
        Some((index, plan.buffers.iter().position(is_same)?))
    });
    let pairs = kernels.into_iter().zip(references).chain(constants).collect();
    Twin { plan, pairs }.checked(kernel)
}

impl Twin {
    fn checked(self, kernel: &Plan) -> Result<Self> {
        for &(kernels, references) in &self.pairs {
            let [ours, theirs] = [&kernel.buffers[kernels], &self.plan.buffers[references]];
            let describe = |it: &Buffer| {
                let lanes = it.bytes() / it.element.lane_bytes as u64;
                let kind = format!("{:?}", it.element.kind).to_lowercase();
                format!("{lanes} numbers ({kind}, {} bytes each)", it.element.lane_bytes)
            };
            ensure!(
                describe(ours) == describe(theirs),
                "where the kernel's `{}` has {}, the reference has {}; both must work on the same \
                 types and lengths",
                ours.name,
                describe(ours),
                describe(theirs)
            );
        }
        Ok(self)
    }
}
