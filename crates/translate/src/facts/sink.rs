//! Moves a shared load into the one side of a branch that needs it, as NVIDIA's compiler does.
//! Threads that go the other way then do not pay for it.
//!
//! A global load stays where it is, since a stray address there must still be a fault.

use std::collections::{HashMap, HashSet};

use super::Facts;
use super::join::touches_memory;
use crate::ir::{Block, Instruction, Kind, Operation, Space};

impl<'a> Facts<'a> {
    /// The instructions of a block that move, by their names, each with the label of its new block.
    /// Those that `is_joined` names by their places stay.
    pub fn sunk(
        &self,
        block: &'a Block,
        is_joined: impl Fn(usize) -> bool,
    ) -> HashMap<&'a str, &'a str> {
        // Nothing moves past a write or a barrier.
        let is_in_the_way =
            |it: &Instruction| touches_memory(&it.operation) && !is_plain_load(&it.operation);
        let start = block.instructions.iter().rposition(is_in_the_way).map_or(0, |last| last + 1);
        let mut sunk = HashMap::new();
        if !self.is_optimised()
            || block.successors().len() != 2
            || !block.instructions[start..].iter().any(|it| self.is_shared_load(&it.operation))
        {
            return sunk;
        }
        for side in block.successors() {
            let Some(behind) = self.only_reached_through(side) else { continue };
            let mut needed_elsewhere = self.used_outside(&behind, block);
            for (index, Instruction { name, operation, .. }) in
                block.instructions.iter().enumerate().rev()
            {
                let only_computes = matches!(
                    operation.kind,
                    Kind::Arithmetic(_) | Kind::Compare(_) | Kind::Cast(_) | Kind::Select
                );
                let can_move = only_computes || self.is_shared_load(operation) && !is_joined(index);
                if can_move && index >= start && !needed_elsewhere.contains(name.as_str()) {
                    sunk.insert(name.as_str(), side.as_str());
                } else {
                    needed_elsewhere.extend(operation.operands.iter().filter_map(|it| it.local()));
                }
            }
        }
        sunk
    }

    fn is_shared_load(&self, operation: &'a Operation) -> bool {
        is_plain_load(operation) && self.space(&operation.operands[0]) == Space::Shared
    }

    /// The labels of a block and of those that it dominates, if only one jump leads to it.
    fn only_reached_through(&self, label: &'a str) -> Option<HashSet<&'a str>> {
        let blocks = &self.function.blocks;
        if blocks.iter().flat_map(Block::successors).filter(|next| *next == label).count() != 1 {
            return None;
        }
        let mut unreached: HashMap<_, _> =
            blocks.iter().map(|it| (it.label.as_str(), it)).collect();
        let mut pending = vec![blocks[0].label.as_str()];
        while let Some(next) = pending.pop() {
            if let Some(block) = (next != label).then(|| unreached.remove(next)).flatten() {
                pending.extend(block.successors().iter().map(String::as_str));
            }
        }
        Some(unreached.into_keys().collect())
    }

    /// The values that any phi uses, and any block but `own` and those of `region`. NVIDIA's
    /// compiler also leaves alone what two blocks use, so those count too.
    fn used_outside(&self, region: &HashSet<&str>, own: &Block) -> HashSet<&'a str> {
        let (mut used, mut first_users) = (HashSet::new(), HashMap::new());
        for block in &self.function.blocks {
            let is_outside = block.label != own.label && !region.contains(block.label.as_str());
            for Instruction { operation, .. } in &block.instructions {
                for name in operation.operands.iter().filter_map(|it| it.local()) {
                    let has_two = *first_users.entry(name).or_insert(&block.label) != &block.label;
                    if has_two || is_outside || matches!(operation.kind, Kind::Phi(_)) {
                        used.insert(name);
                    }
                }
            }
        }
        used
    }
}

fn is_plain_load(operation: &Operation) -> bool {
    matches!(operation.kind, Kind::Load) && !operation.attributes.has("volatile")
}
