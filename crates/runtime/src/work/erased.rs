//! Looks for the faults that the optimiser erased, in the second build that our nvcc makes of each
//! file. [`simulator::Unoptimised`] chooses the blocks that need to run.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;
use std::rc::Rc;

use diagnostic::{Diagnostic, Verdict};
use simulator::{
    Actor, Cleared, Error, Fault, Location, Module, Problem, Progress, Unoptimised, Use,
};

use super::{Engine, KernelLaunch};
use crate::code::{Decoded, MOST_PTX_BYTES, link};
use crate::errors::Result;
use crate::host::Host;
use crate::toolkit::RELOCATABLE;

/// No optimiser erases such an access. Without one, a loop that polls by them looks like a race.
const NEVER_ERASED: [&str; 4] = [".volatile", ".relaxed", ".acquire", ".release"];

#[derive(Clone, Default)]
pub(super) struct Searches {
    /// By the kernel's handle.
    of_kernels: HashMap<u64, Search>,
    /// By the handle of the module that it stands in for, and its place among the program's files.
    files: HashMap<(u64, usize), std::result::Result<Rc<File>, Error>>,
}

#[derive(Clone)]
struct Search {
    /// Several files may each have a kernel of this name. Then all must show a fault.
    builds: Vec<(Rc<File>, Rc<Unoptimised>, Cleared)>,
    faults: Vec<Fault>,
}

/// The second build of one source file.
struct File {
    ptx: String,
    module: Module,
    /// The numbers of the sources in it that the user wrote.
    users_files: Vec<u32>,
}

impl Searches {
    pub fn faults_of(&self, function: u64) -> &[Fault] {
        self.of_kernels.get(&function).map_or(&[], |search| &search.faults)
    }
}

impl Engine {
    /// The launch is about to run. This changes nothing that it can see.
    pub(super) fn search_for_erased_faults(
        &mut self,
        host: &mut Host,
        it: &KernelLaunch,
        code: &Decoded,
        listener: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result {
        if !self.erased.of_kernels.contains_key(&it.function) {
            let search = self.new_search(host, it.function, code)?;
            self.erased.of_kernels.insert(it.function, search);
        }
        let search = self.erased.of_kernels.get_mut(&it.function).expect("it has just been added");
        let mut found = Vec::new();
        for (file, kernel, cleared) in &mut search.builds {
            let faults = kernel.faults(&it.launch, &self.memory.contents, cleared, listener);
            found = faults.inspect_err(|why| cannot_search(host, code, why)).unwrap_or_default();
            for fault in &found {
                if let Problem::Unsupported(why) | Problem::Limit(why) = &fault.problem {
                    cannot_search(host, code, why);
                }
            }
            found.retain(|fault| file.counts(fault));
            if found.is_empty() {
                return Ok(());
            }
        }
        search.builds.clear();
        search.faults.extend(found);
        Ok(())
    }

    fn new_search(&mut self, host: &mut Host, function: u64, code: &Decoded) -> Result<Search> {
        let handle = self.modules.function(host, &mut self.memory, function)?.symbol.module;
        let real = self.modules.load(host, &mut self.memory, handle)?;
        let (texts, entry) = (host.process.unoptimised_ptx(), format!(".entry {}(", code.symbol));
        let mut builds = Vec::new();
        for (index, ptx) in texts.iter().enumerate().filter(|(_, ptx)| ptx.contains(&entry)) {
            let read = || File::read(with_what_it_calls(ptx, &texts), &real, host).map(Rc::new);
            let file = self.erased.files.entry((handle, index)).or_insert_with(read).clone();
            match file.and_then(|file| Ok((file.module.kernel(&code.symbol)?, file))) {
                Ok((kernel, file)) if kernel.source_file() == code.kernel.source_file() => {
                    let kernel =
                        Unoptimised::new(kernel, &code.kernel, &|it| file.is_the_users(it));
                    builds.extend(kernel.map(|it| (file, Rc::new(it), Cleared::default())));
                }
                Ok(_) => {}
                Err(why) => cannot_search(host, code, &why),
            }
        }
        Ok(Search { builds, faults: Vec::new() })
    }
}

impl File {
    fn read(ptx: String, real: &Module, host: &Host) -> std::result::Result<Self, Error> {
        let mut module = Module::parse_up_to(&ptx, MOST_PTX_BYTES)?;
        module.stand_in_for(real);
        let files = module.source_files().filter(|(_, it)| host.tools.is_the_users(Path::new(it)));
        let users_files = files.map(|(number, _)| number).collect();
        Ok(Self { ptx, module, users_files })
    }

    fn is_the_users(&self, location: Location) -> bool {
        location.written_at.is_some_and(|(file, _)| self.users_files.contains(&file))
    }

    /// Whether an optimiser could erase this fault.
    fn counts(&self, fault: &Fault) -> bool {
        let is_never_erased = |actor: Actor| {
            let line = self.ptx.lines().nth(actor.location.ptx_line as usize - 1);
            NEVER_ERASED.iter().any(|word| line.unwrap_or_default().contains(word))
        };
        let sides = || [fault.by].into_iter().chain(fault.other);
        let is_poll = || matches!(fault.problem, Problem::Race(..)) && sides().all(is_never_erased);
        // A library may be the one to store an unset value that the user's function has returned.
        let is_passed_on = fault.problem == Problem::Uninitialized(Use::Stored);
        checker::is_erasable(fault)
            && (is_passed_on || sides().any(|it| self.is_the_users(it.location)))
            && !is_poll()
    }
}

fn cannot_search(host: &mut Host, code: &Decoded, why: &dyn Display) {
    let message = format!(
        "`{}` cannot be run with no optimiser, so faults that the optimiser hides were not looked \
         for: {why}",
        code.name
    );
    let help = "make the kernel simpler, or run it on a GPU";
    host.cannot_check(Diagnostic::fault(Verdict::Unsupported, message).with_help(help));
}

/// A file that was compiled apart is joined with the others. Its own definitions come first.
fn with_what_it_calls(file: &String, all: &[String]) -> String {
    if !file.starts_with(RELOCATABLE) {
        return file.clone();
    }
    let others = all.iter().filter(|other| other.starts_with(RELOCATABLE) && *other != file);
    link(&[file].into_iter().chain(others).cloned().collect::<Vec<_>>())
}
