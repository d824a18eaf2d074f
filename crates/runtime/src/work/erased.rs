//! Faults that the optimiser erased. It assumes that a kernel has none, so it can remove the very
//! access that is at fault. A build with no optimiser shows them.
//!
//! That build is slow, so each kernel has an allowance of steps. It covers every block of every
//! launch in a small program, and a part of them in a large one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::rc::Rc;

use simulator::{Actor, Buffer, Fault, Kernel, Launch, Memory, Module, Order, Problem};

use super::{Engine, KernelLaunch};
use crate::code::{Decoded, MOST_PTX_BYTES, link};
use crate::errors::Result;
use crate::host::Host;
use crate::toolkit::RELOCATABLE;

/// A block is followed for this many instructions of its warps.
const MOST_STEPS: i64 = 500_000;
/// Starting a block costs about as much as this many steps.
const STEPS_TO_START: i64 = 200;
/// The allowance starts at this, and grows by one for so many steps of the real launches.
const FIRST_ALLOWANCE: i64 = 1_000_000;
const REAL_STEPS_FOR_ONE: u64 = 32;
/// So many launches with new sizes or numbers get three blocks, whatever the allowance.
const MOST_NEW_LAUNCHES: usize = 64;
/// A prime above any count of blocks. Steps of this size reach each block once.
const STRIDE: u64 = 6_949_403_093;
/// No optimiser erases such an access. Without one, a loop that polls by them looks like a race.
const NEVER_ERASED: [&str; 4] = [".volatile", ".relaxed", ".acquire", ".release"];
/// The compiler's own variables: strings, and tables of virtual functions. Each build has its own.
const COMPILERS_OWN: [&str; 4] = ["$", "__unnamed", "__const_", "_ZTV"];

/// By the kernel's handle.
#[derive(Clone, Default)]
pub(super) struct Searches(HashMap<u64, Search>);

#[derive(Clone)]
struct Search {
    /// Several files may each have a kernel of this name. Then all must show a fault.
    builds: Rc<[Build]>,
    allowance: i64,
    launches_seen: HashSet<KernelLaunch>,
    /// Where the search of the other blocks has come to.
    next_block: u64,
    faults: Vec<Fault>,
}

/// A kernel that was built with no optimiser.
struct Build {
    ptx: String,
    module: Module,
    kernel: Kernel,
    /// Each of the program's variables, with this build's copy of it.
    variables: Vec<(Buffer, Buffer)>,
}

impl Searches {
    pub fn faults_of(&self, function: u64) -> &[Fault] {
        self.0.get(&function).map_or(&[], |search| &search.faults)
    }

    pub fn allow_more(&mut self, function: u64, real_steps: u64) {
        let more = (real_steps / REAL_STEPS_FOR_ONE) as i64;
        self.0.entry(function).and_modify(|search| search.allowance += more);
    }
}

impl Engine {
    /// The launch is about to run. This changes nothing that it can see.
    pub(super) fn search_for_erased_faults(
        &mut self,
        host: &mut Host,
        it: &KernelLaunch,
        code: &Decoded,
    ) -> Result {
        let handle = self.modules.function(host, &mut self.memory, it.function)?.symbol.module;
        let module = self.modules.load(host, &mut self.memory, handle)?;
        let (numbers, memory) = (it.without_pointers(&self.memory), &mut self.memory.contents);
        let search = self.erased.0.entry(it.function).or_insert_with(|| Search {
            builds: builds_of(host, code, &module, memory).into(),
            allowance: FIRST_ALLOWANCE,
            launches_seen: HashSet::new(),
            next_block: 0,
            faults: Vec::new(),
        });
        if search.faults.is_empty() && !search.builds.is_empty() {
            let seen = &mut search.launches_seen;
            let is_new = seen.len() < MOST_NEW_LAUNCHES && seen.insert(numbers);
            search.run(host, &it.launch.clone().order(Order::Forward), memory, is_new);
        }
        Ok(())
    }
}

impl Search {
    fn run(&mut self, host: &Host, launch: &Launch, memory: &mut Memory, is_new: bool) {
        if !is_new && self.allowance <= 0 {
            return;
        }
        // Half is left for later launches.
        let (blocks, kept) = (launch.blocks(), self.allowance.max(0) / 2);
        for &(from, to) in self.builds.iter().flat_map(|build| &build.variables) {
            memory.copy(from, 0..memory.len(from), to, 0);
            self.allowance -= memory.len(from) as i64 / STEPS_TO_START;
        }
        let mut outer = if is_new { vec![blocks - 1, (blocks - 1) / 2, 0] } else { Vec::new() };
        outer.dedup();
        for _ in 0..outer.len() as u64 + blocks {
            let block = match outer.pop() {
                Some(block) => block,
                None if self.allowance <= kept || is_new && blocks <= 3 => return,
                None => {
                    self.next_block = (self.next_block + STRIDE) % blocks;
                    self.next_block
                }
            };
            let trace = |it: &Build| it.trace(host, launch, memory, block, &mut self.allowance);
            let found: Vec<_> = self.builds.iter().filter_map(trace).collect();
            if let Some(faults) = found.first().filter(|_| !found.iter().any(Vec::is_empty)) {
                return self.faults.clone_from(faults);
            }
        }
    }
}

fn builds_of(host: &mut Host, code: &Decoded, real: &Module, memory: &mut Memory) -> Vec<Build> {
    let file = code.kernel.source_file().map(Path::new);
    // A pointer to a function of one build means nothing in the other.
    if !file.is_some_and(|it| host.tools.is_the_users(it)) || code.ptx.contains(".callprototype") {
        return Vec::new();
    }
    let (files, entry) = (host.process.unoptimised_ptx(), format!(".entry {}(", code.symbol));
    let build = |file| Build::new(with_what_it_calls(file, &files).into(), code, real, memory);
    files.iter().filter(|ptx| ptx.contains(&entry)).filter_map(build).collect()
}

impl Build {
    /// `None` if this PTX cannot stand for the kernel.
    fn new(ptx: String, code: &Decoded, real: &Module, memory: &mut Memory) -> Option<Self> {
        let mut module = Module::parse_up_to(&ptx, MOST_PTX_BYTES).ok()?;
        let mut variables = real.variables();
        variables.retain(|it| !COMPILERS_OWN.iter().any(|start| it.symbol.starts_with(start)));
        if !variables.is_empty() {
            module.load(memory, |_| None).ok()?;
        }
        let pair = |it: simulator::Variable| {
            let own = module.variable(&it.symbol).filter(|&own| memory.len(own) == it.bytes);
            real.variable(&it.symbol).zip(own)
        };
        let variables = variables.into_iter().map(pair).collect::<Option<_>>()?;
        let kernel = module.kernel(&code.symbol).ok()?;
        let is_the_same = kernel.source_file() == code.kernel.source_file();
        is_the_same.then_some(Self { ptx, module, kernel, variables })
    }

    /// The faults of one block that an optimiser could erase. Its steps come off the allowance.
    fn trace(
        &self,
        host: &Host,
        launch: &Launch,
        memory: &Memory,
        block: u64,
        allowance: &mut i64,
    ) -> Option<Vec<Fault>> {
        let mut steps = 0;
        let faults = self.kernel.trace(launch, memory, block as u32, &mut |_| {
            steps += 1;
            if steps < MOST_STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        *allowance -= STEPS_TO_START + steps;

        let is_never_erased = |actor: Actor| {
            let line = self.ptx.lines().nth(actor.location.ptx_line as usize - 1);
            NEVER_ERASED.iter().any(|word| line.unwrap_or_default().contains(word))
        };
        let is_the_users = |actor: Actor| {
            let file = actor.location.written_at.and_then(|it| self.module.source_file(it.0));
            file.is_some_and(|file| host.tools.is_the_users(Path::new(file)))
        };
        let counts = |fault: &Fault| {
            let sides = || [fault.by].into_iter().chain(fault.other);
            let is_poll =
                || matches!(fault.problem, Problem::Race(..)) && sides().all(is_never_erased);
            checker::is_erasable(fault) && !is_poll() && sides().any(is_the_users)
        };
        Some(faults.ok()?.into_iter().filter(counts).collect())
    }
}

/// A file that was compiled apart is joined with the others. Its own definitions come first.
fn with_what_it_calls<'a>(file: &'a String, all: &[String]) -> Cow<'a, str> {
    if !file.starts_with(RELOCATABLE) {
        return file.into();
    }
    let others = all.iter().filter(|other| other.starts_with(RELOCATABLE) && *other != file);
    link(&[file].into_iter().chain(others).cloned().collect::<Vec<_>>()).into()
}
