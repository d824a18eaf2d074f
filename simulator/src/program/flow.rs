//! Where diverged lanes meet again.
//!
//! Instructions are ranked so that each comes after all that can lead to it, and a whole loop
//! before whatever follows it. A warp always runs the lanes at the lowest rank. So lanes that
//! are ahead wait where the others will arrive, however the compiler laid out the text.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Instruction, Op, Program};

/// Loops nested deeper than this keep the order of the text, which bounds the work.
const LOOP_DEPTH: usize = 16;

pub(crate) fn successors(code: &[Instruction], pc: usize) -> impl Iterator<Item = usize> {
    let (jumps, falls_through): (&[usize], _) = match &code[pc].op {
        Op::Branch(target) => (std::slice::from_ref(target), false),
        Op::Switch { targets, .. } => (targets, false),
        Op::Return | Op::Exit | Op::Trap => (&[], false),
        _ => (&[], true),
    };
    jumps.iter().copied().chain((falls_through || code[pc].guard.is_some()).then_some(pc + 1))
}

pub(crate) fn predecessors(code: &[Instruction]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); code.len()];
    for pc in 0..code.len() {
        successors(code, pc).for_each(|next| predecessors[next].push(pc));
    }
    predecessors
}

/// For each instruction, whether it is a barrier for the block or can lead to one in its function.
/// If a function other than the kernel has a barrier, every call is taken to lead there.
pub(super) fn leads_to_barrier(program: &Program) -> Vec<bool> {
    let code = &program.code;
    let is_barrier = |pc: usize| matches!(code[pc].op, Op::Barrier(_));
    let calls_may = (0..code.len()).any(|pc| is_barrier(pc) && program.function_at(pc) > 0);
    let is_start =
        |&pc: &usize| is_barrier(pc) || calls_may && matches!(code[pc].op, Op::Call { .. });
    let mut pending: Vec<_> = (0..code.len()).filter(is_start).collect();
    let (mut leads, predecessors) = (vec![false; code.len()], predecessors(code));
    while let Some(pc) = pending.pop() {
        if !std::mem::replace(&mut leads[pc], true) {
            pending.extend(&predecessors[pc]);
        }
    }
    leads
}

pub(super) fn ranks(code: &[Instruction]) -> Vec<u32> {
    let predecessors = predecessors(code);
    let mut order = Vec::with_capacity(code.len());
    arrange(&(0..code.len()).collect::<Vec<_>>(), &predecessors, LOOP_DEPTH, &mut order);
    let mut ranks = vec![0; code.len()];
    for (rank, pc) in (0..).zip(order) {
        ranks[pc] = rank;
    }
    ranks
}

/// Appends `region`, which is sorted, to `order`. A loop is arranged by taking out its head.
fn arrange(region: &[usize], predecessors: &[Vec<usize>], depth: usize, order: &mut Vec<usize>) {
    let mut graph = DiGraph::<usize, ()>::new();
    let nodes: FxHashMap<_, _> = region.iter().map(|&pc| (pc, graph.add_node(pc))).collect();
    for pc in region {
        for &from in predecessors[*pc].iter().filter_map(|from| nodes.get(from)) {
            graph.add_edge(from, nodes[pc], ());
        }
    }
    for component in kosaraju_scc(&graph).into_iter().rev() {
        let mut body: Vec<_> = component.into_iter().map(|node| graph[node]).collect();
        body.sort_unstable();
        if body.len() == 1 || depth == 0 {
            order.append(&mut body);
            continue;
        }
        let is_entered =
            |&pc: &usize| predecessors[pc].iter().any(|from| body.binary_search(from).is_err());
        order.push(body.remove(body.iter().position(is_entered).unwrap_or(0)));
        arrange(&body, predecessors, depth - 1, order);
    }
}

impl Program {
    /// Every instruction of the same function that can run after `start`.
    pub fn reachable_from(&self, start: usize) -> FxHashSet<usize> {
        let (mut reached, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(pc) = pending.pop() {
            pending.extend(successors(&self.code, pc).filter(|&next| reached.insert(next)));
        }
        reached
    }
}
