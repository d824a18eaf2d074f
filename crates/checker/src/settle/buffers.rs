//! What each buffer holds and how long it is, where neither the user nor the file says.

use anyhow::{Context, Result, bail};
use launch::{Item, Role};

use super::call::HostLaunch;
use super::signature::Signature;
use super::survey::Touch;
use super::{Origin, Reading};
use crate::plan::volume;
use crate::{Check, Plan};

/// A kernel that lacks a guard runs past the end by up to this many elements for each thread of a
/// block.
const ELEMENTS_PER_THREAD: usize = 4;
/// A vector has no more threads than this for each element.
const MOST_THREADS_PER_ELEMENT: u64 = 8;

impl Reading {
    /// Whether the one size of a kernel, read as a vector's length, is really a matrix's side.
    pub(super) fn is_really_a_matrix(&self, check: &Check) -> Result<bool> {
        let mut plan = self.plan(check, self.shape)?;
        let length = plan.shape.cols;
        let square = length.saturating_mul(length);
        if self.origin == Origin::Default {
            let blocks = square.div_ceil(plan.block[0].max(1) as usize);
            plan.grid = [blocks.min(i32::MAX as usize) as u32, 1, 1];
        } else if let Some(longer) = self.given(launch::Shape::new(1, 2 * length)) {
            let more = self.plan(check, longer)?.threads().saturating_sub(plan.threads());
            let one_block = volume(plan.block);
            if more > MOST_THREADS_PER_ELEMENT * length as u64 + one_block {
                return Ok(true);
            }
        }
        let touches = touches(&plan, check)?;
        let reaches = touches.iter().map(|(own, right)| own.reach().max(right.reach()));
        let longest = reaches.chain(plan.buffers.iter().map(|it| it.elements)).max().unwrap_or(0);
        Ok(length > 1
            && (longest == square || is_far(longest, length, &plan) && longest >= square / 4))
    }

    /// Gives each buffer its role, by what the kernel and its reference do to it.
    pub(super) fn settle_buffers(
        &mut self,
        check: &Check,
        signature: &Signature,
        host: Option<&HostLaunch>,
    ) -> Result<()> {
        let plan = self.plan(check, self.shape)?;
        let is_matrix = check.workload.moves().is_some();
        if is_matrix && plan.buffers.iter().filter(|it| it.role == Role::In).count() == 1 {
            return Ok(());
        }
        let touches = touches(&plan, check)?;
        let has_an_input = touches.iter().any(|(own, _)| own.is_read && !own.is_written);
        for (index, argument) in plan.arguments.iter().enumerate() {
            let Some(buffer) = argument.value.buffer() else { continue };
            let ((own, right), is_const) = (&touches[buffer], signature.parameters[index].is_const);
            let is_whole = !crate::workload::is_float(plan.buffers[buffer].element);
            let role = if is_matrix {
                // If neither is written, the series' order decides: (out, in).
                let output = touches.iter().position(|(own, _)| own.is_written && !own.is_read);
                if buffer == output.unwrap_or(0) { Role::Out } else { Role::In }
            } else if !(own.is_written || right.is_written) {
                Role::In
            } else if let Some(role) = host.and_then(|host| host.role(index)) {
                role
            } else if own.has_atomics || right.has_atomics {
                Role::Zeros
            } else if !right.is_read {
                Role::Out
            } else if is_whole && has_an_input && check.workload.reference().is_none() {
                // Whole numbers that are read and written beside an input are flags or counts.
                Role::Zeros
            } else {
                Role::In
            };
            let is_named = matches!(argument.item, Item::Named(..));
            set_role(
                &mut self.launch.args[index],
                if is_const && !is_named { Role::In } else { role },
            );

            let is_guessed = !is_matrix && matches!(argument.item.unnamed(), Item::Buffer(_, None));
            let (reach, length) = (own.reach().max(right.reach()), plan.buffers[buffer].elements);
            if is_guessed && is_far(reach, length, &plan) {
                bail!(
                    "at {}, `{}` reaches {reach} elements of `{}`, and nothing says that it has more \
                     than {length}. If it has, put their number in square brackets, as in \
                     `in[3*rows*cols]`.\n{}",
                    plan.shape,
                    plan.program.name(),
                    argument.name,
                    signature.how_to_say()
                );
            }
        }
        Ok(())
    }
}

/// For each buffer, what the kernel does to it, and what a right kernel does. With no reference,
/// the kernel stands for both.
fn touches(plan: &Plan, check: &Check) -> Result<Vec<(Touch, Touch)>> {
    let own = plan.survey(&plan.outer_blocks())?;
    let mut right = own.clone();
    if let Some(reference) = check.workload.reference() {
        let mut survey = || {
            let twin = reference.likely(plan)?.remove(0);
            let touches = twin.plan.survey(&twin.plan.outer_blocks())?;
            twin.pairs.iter().for_each(|&(ours, theirs)| right[ours] = touches[theirs].clone());
            anyhow::Ok(())
        };
        survey().with_context(|| reference.blame())?;
    }
    Ok(own.into_iter().zip(right).collect())
}

/// Whether a kernel goes too far past `length` for a slip at the edge. Then the length was wrong.
fn is_far(reach: usize, length: usize, plan: &Plan) -> bool {
    let unguarded = ELEMENTS_PER_THREAD * volume(plan.block) as usize;
    reach > length + unguarded.max(length / 2)
}

fn set_role(item: &mut Item, role: Role) {
    match item {
        Item::Buffer(own, _) => *own = role,
        Item::Named(_, item) => set_role(item, role),
        _ => {}
    }
}
