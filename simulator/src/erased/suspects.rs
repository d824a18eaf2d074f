//! The instructions whose faults an optimiser may hide. There are three kinds:
//!
//! - An access to a local variable. The optimiser keeps those in registers, which have no index to
//!   stray, and it gives an unset one whatever value suits it.
//! - An instruction that uses or sets a register that may be unset, for the same reason.
//! - An access to a shared variable that the optimised kernel does not have at all.
//!
//! A shared variable that stays hides nothing. The optimiser may merge two of a thread's accesses,
//! but only if they have one address and no barrier between. The one that stays has the same faults.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Cell, Cells};
use super::paths::{Local, Paths};
use crate::Location;
use crate::program::{Instruction, Program, Slot};

pub(super) fn find(
    program: &Program,
    cells: &Cells,
    optimised: &Program,
    is_of_interest: &dyn Fn(Location) -> bool,
) -> BTreeSet<usize> {
    let code = &program.code;
    let of_interest: Vec<_> = code.iter().map(|it| is_of_interest(it.location)).collect();
    let functions: FxHashSet<_> =
        (0..code.len()).filter(|&pc| of_interest[pc]).map(|pc| program.function_at(pc)).collect();
    let paths = Paths::of(program);

    let mut accesses: FxHashMap<Cell, Vec<usize>> = FxHashMap::default();
    let mut suspects = BTreeSet::new();
    for pc in 0..code.len() {
        cells
            .reached_by(pc)
            .into_iter()
            .for_each(|cell| accesses.entry(cell).or_default().push(pc));
        let function = program.function_at(pc);
        for register in code[pc].inputs().filter(|_| functions.contains(&function)) {
            let sets_it = |it: &Instruction| it.op.outputs().contains(&register);
            if paths.may_miss(pc, sets_it) {
                let setters = program.code_of(function).filter(|&pc| sets_it(&code[pc]));
                suspects.extend(setters.chain([pc]));
            }
        }
    }
    let indexed = cells.indexed();
    for (cell, accesses) in accesses {
        let may_hide_a_fault = || match cell {
            Cell::Local(function, slot) => {
                let is_indexed = indexed.contains(&cell);
                let local = Local { function, slot, accesses: &accesses, is_indexed };
                functions.contains(&function)
                    && program.functions[function].slots[slot].is_in_depot()
                    && !paths.is_plainly_sound(&local, &of_interest)
            }
            Cell::Shared(slot) => is_erased(&program.shared[slot], program, optimised),
            _ => false,
        };
        if accesses.iter().any(|&pc| of_interest[pc]) && may_hide_a_fault() {
            suspects.extend(accesses);
        }
    }
    suspects
}

/// Two functions may each have a variable of this name and size.
fn is_erased(variable: &Slot, program: &Program, optimised: &Program) -> bool {
    let is_alike = |it: &&Slot| it.name == variable.name && it.bytes == variable.bytes;
    optimised.shared.iter().filter(is_alike).count()
        < program.shared.iter().filter(is_alike).count()
}
