//! Faults that the optimiser erased. It assumes that a kernel has none, so it can remove the very
//! access that is at fault. A few blocks of a build with no optimiser show them.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;

use simulator::{Actor, Fault, Launch, Memory, Module, Order, Problem};

use crate::code::{Decoded, MOST_PTX_BYTES, link};
use crate::host::Host;
use crate::toolkit::RELOCATABLE;

/// A block is followed for this many instructions of its warps.
const MOST_STEPS: u32 = 500_000;
/// No optimiser erases such an access. Without one, a loop that polls by them looks like a race.
const NEVER_ERASED: [&str; 4] = [".volatile", ".relaxed", ".acquire", ".release"];
/// The compiler's own variables: strings, and tables of virtual functions. Each build has its own.
const COMPILERS_OWN: [&str; 4] = ["$", "__unnamed", "__const_", "_ZTV"];

/// One launch of the optimised kernel, which is about to run.
pub(super) struct Search<'a> {
    pub code: &'a Decoded,
    pub module: &'a Module,
    pub launch: &'a Launch,
    pub memory: &'a Memory,
}

impl Search<'_> {
    pub fn faults(&self, host: &mut Host) -> Vec<Fault> {
        let is_the_users = self.code.kernel.source_file().map(Path::new);
        // A pointer to a function of one build means nothing in the other.
        if !is_the_users.is_some_and(|file| host.tools.is_the_users(file))
            || self.code.ptx.contains(".callprototype")
        {
            return Vec::new();
        }
        let files = host.process.unoptimised_ptx();
        let entry = format!(".entry {}(", self.code.symbol);
        let mut faults = Vec::new();
        // Several files may each have a kernel of this name. Then all must show a fault.
        for file in files.iter().filter(|ptx| ptx.contains(&entry)) {
            match self.faults_in(host, &with_what_it_calls(file, &files)) {
                Some(found) if found.is_empty() => return found,
                Some(found) => faults = found,
                None => {}
            }
        }
        faults
    }

    /// `None` if this PTX cannot stand for the kernel.
    fn faults_in(&self, host: &Host, ptx: &str) -> Option<Vec<Fault>> {
        let mut module = Module::parse_up_to(ptx, MOST_PTX_BYTES).ok()?;
        let memory = self.memory_for(&mut module)?;
        let kernel = module.kernel(&self.code.symbol).ok()?;
        (kernel.source_file() == self.code.kernel.source_file()).then_some(())?;

        let launch = self.launch.clone().order(Order::Forward);
        let last = u32::try_from(launch.blocks() - 1).ok()?;
        let mut blocks = vec![0, last / 2, last];
        blocks.dedup();
        let mut faults = Vec::new();
        for block in blocks {
            let mut steps = 0;
            let found = kernel.trace(&launch, &memory, block, &mut |_| {
                steps += 1;
                if steps < MOST_STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            faults.extend(found.ok()?);
        }

        let is_never_erased = |actor: Actor| {
            let line = ptx.lines().nth(actor.location.ptx_line as usize - 1).unwrap_or_default();
            NEVER_ERASED.iter().any(|word| line.contains(word))
        };
        let is_the_users = |actor: Actor| {
            let file = actor.location.written_at.and_then(|(file, _)| module.source_file(file));
            file.is_some_and(|file| host.tools.is_the_users(Path::new(file)))
        };
        faults.retain(|fault| {
            let sides = || [fault.by].into_iter().chain(fault.other);
            let is_poll =
                matches!(fault.problem, Problem::Race(..)) && sides().all(is_never_erased);
            checker::is_erasable(fault) && !is_poll && sides().any(is_the_users)
        });
        Some(faults)
    }

    /// If the program has variables, `other` gets their present values in a copy of the memory.
    fn memory_for(&self, other: &mut Module) -> Option<Cow<'_, Memory>> {
        let mut variables = self.module.variables();
        variables.retain(|it| !COMPILERS_OWN.iter().any(|start| it.symbol.starts_with(start)));
        let mut memory = Cow::Borrowed(self.memory);
        if !variables.is_empty() {
            other.load(memory.to_mut(), |_| None).ok()?;
        }
        for variable in variables {
            let (from, to) =
                (self.module.variable(&variable.symbol)?, other.variable(&variable.symbol)?);
            (memory.len(to) == variable.bytes).then_some(())?;
            memory.to_mut().write(to, 0, self.memory.bytes(from));
        }
        Some(memory)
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
