//! What each buffer holds at first, where neither the user nor the file says.

use anyhow::Result;
use launch::{Item, Role};

use super::Reading;
use super::call::HostLaunch;
use super::signature::Signature;
use super::survey::Touch;
use crate::{Check, Plan};

impl Reading {
    /// Gives each buffer its role, by what the kernel and its reference do to it.
    pub(super) fn settle_roles(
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
            if let Item::Buffer(own, _) = self.launch.args[index].unnamed_mut() {
                *own = if is_const && !is_named { Role::In } else { role };
            }
        }
        Ok(())
    }
}

/// For each buffer, what the kernel does to it, and what a right kernel does. With no reference,
/// the kernel stands for both.
pub(super) fn touches(plan: &Plan, check: &Check) -> Result<Vec<(Touch, Touch)>> {
    let own = plan.survey(&plan.outer_blocks())?;
    let mut right = own.clone();
    // If the reference cannot be launched like this, validation says so.
    let twins = check.workload.reference().and_then(|reference| reference.likely(plan).ok());
    if let Some(twin) = twins.as_ref().and_then(|twins| twins.first())
        && let Ok(touches) = twin.plan.survey(&twin.plan.outer_blocks())
    {
        twin.pairs.iter().for_each(|&(ours, theirs)| right[ours] = touches[theirs].clone());
    }
    Ok(own.into_iter().zip(right).collect())
}
