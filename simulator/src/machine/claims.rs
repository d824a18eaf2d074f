//! The registers that a running `wgmma` keeps for itself, and those that need a `wgmma.fence`.
//!
//! Compilers put `mov`s around a `wgmma` that the assembler takes out again. So a `mov` is never a
//! fault of its own. It passes the claim on to its copy.

use super::block::Block;
use super::warp::Path;
use crate::lanes::first;
use crate::program::{AsyncProduct, Factor, Op, Source, WARPS_OF_A_GROUP};
use crate::{Access, Problem};

/// What is known of one register.
#[derive(Clone, Copy, Default)]
pub(super) enum Claim {
    #[default]
    Free,
    /// The instruction at `pc` wrote it, when its warpgroup had run this many fences.
    Written { pc: usize, fences: u64 },
    /// The product at `pc`, of this group, writes it. Or it is a copy of such a register.
    Sums { pc: usize, group: u64, is_copy: bool },
    /// That product reads it as a part of A.
    Factor { pc: usize, group: u64 },
}

impl Block<'_> {
    /// Called before each instruction of a kernel that has `wgmma`.
    #[inline(never)]
    pub fn check_claims(&mut self, path: &Path) {
        let (pc, program) = (path.frame.pc, self.program);
        if matches!(program.code[pc].op, Op::Warpgroup(_)) {
            return;
        }
        let uses = &program.register_uses[pc];
        let fences = self.warpgroups[path.warp / WARPS_OF_A_GROUP].fences;
        let mut result = if uses.is_move { Claim::Free } else { Claim::Written { pc, fences } };
        for &register in &uses.reads {
            match (self.claim(path, register), uses.is_move) {
                (Claim::Sums { pc, .. }, false) => self.report_in_use(Access::Read, path, pc),
                (Claim::Sums { pc, group, .. }, true) => {
                    result = Claim::Sums { pc, group, is_copy: true };
                }
                (written @ Claim::Written { .. }, true) if matches!(result, Claim::Free) => {
                    result = written;
                }
                _ => {}
            }
        }
        for &register in &uses.writes {
            match (self.claim(path, register), result) {
                (Claim::Sums { .. }, Claim::Sums { .. }) => {}
                (Claim::Factor { .. }, _) if self.moves_same_value(path, register) => continue,
                (Claim::Sums { pc, is_copy: false, .. } | Claim::Factor { pc, .. }, _) => {
                    self.report_in_use(Access::Write, path, pc);
                }
                _ => {}
            }
            self.set_claim(path, register, result);
        }
    }

    /// One warp's part of a product takes its registers.
    pub fn claim_registers(&mut self, op: &AsyncProduct, path: &Path) {
        let (pc, state) = (path.frame.pc, &self.warpgroups[path.warp / WARPS_OF_A_GROUP]);
        let (group, fences, has_waited) =
            (state.committed, state.fences, state.has_waited_since_fence);
        if fences == 0 {
            self.report(Problem::MissingProductFence, path.at(0), None, |_| None);
        }
        let of_a = match &op.a {
            Factor::Registers(_, registers) => &registers[..],
            Factor::Shared(_) => &[],
        };
        let claims = [
            (of_a, Claim::Factor { pc, group }),
            (&op.from[..], Claim::Sums { pc, group, is_copy: false }),
        ];
        for (sources, new) in claims {
            for register in sources.iter().filter_map(Source::register) {
                match (self.claim(path, register), new) {
                    // The compiler may move a write past the fence, and the assembler copes with
                    // that. So only a fence that is missing altogether since the wait is reported.
                    (Claim::Written { pc, fences: then }, _) if then == fences && has_waited => {
                        let writer = Some((path.thread(0), pc));
                        self.report(Problem::MissingProductFence, path.at(0), writer, |_| None);
                    }
                    (Claim::Sums { pc, .. }, Claim::Factor { .. }) => {
                        self.report_in_use(Access::Read, path, pc);
                    }
                    _ => {}
                }
                self.set_claim(path, register, new);
            }
        }
    }

    /// A product's claims end when it has been waited for.
    fn claim(&self, path: &Path, register: usize) -> Claim {
        let completed = self.warpgroups[path.warp / WARPS_OF_A_GROUP].completed;
        match self.warps[path.warp].claims.get(path.frame.first_register + register) {
            Some(Claim::Sums { group, .. } | Claim::Factor { group, .. }) if *group < completed => {
                Claim::Free
            }
            claim => claim.copied().unwrap_or_default(),
        }
    }

    fn set_claim(&mut self, path: &Path, register: usize, claim: Claim) {
        let warp = &mut self.warps[path.warp];
        warp.claims.resize(warp.registers.len(), Claim::Free);
        warp.claims[path.frame.first_register + register] = claim;
    }

    /// Whether the instruction is a `mov` that leaves the register as it is.
    fn moves_same_value(&self, path: &Path, register: usize) -> bool {
        let Op::Compute { from, .. } = &self.program.code[path.frame.pc].op else { return false };
        let registers = &self.warps[path.warp].registers;
        let old = registers.get(path.frame.first_register + register, path.lanes);
        let new = self.fetch_all(from, path);
        self.program.register_uses[path.frame.pc].is_move
            && matches!(&new[..], [only] if old == Some(&only.values))
    }

    fn report_in_use(&mut self, access: Access, path: &Path, product: usize) {
        let by = path.at(first(path.lanes));
        self.report(Problem::RegisterInUse(access), by, Some((by.0, product)), |_| None);
    }
}
