//! A kernel cut down to what can make one block's suspects differ from another's.
//!
//! The suspects' faults follow from which threads run them, and with which addresses. Most of the
//! branches and indices behind that are the same in every block, as those of a loop over a tile
//! are. The others are the deciders, such as `row < n`. The sketch is what it takes to compute them.

use std::collections::BTreeSet;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Cell, Cells, Flow};
use crate::program::{Op, Operand, Program, Special, successors};

pub(crate) struct Sketch {
    /// For each instruction, the first one of the sketch that a thread there comes to.
    pub next: Vec<usize>,
    /// For each decider, the registers that it decides by.
    pub deciders: FxHashMap<usize, Vec<usize>>,
}

impl Sketch {
    /// `None` if a decision can depend on what is in global or shared memory.
    pub(super) fn of(program: &Program, cells: &Cells, suspects: &BTreeSet<usize>) -> Option<Self> {
        let causes = Causes::of(program, cells);
        let is_shared = |cell: &Cell| matches!(cell, Cell::Shared(_));
        // Whether two threads race depends on the values that they store, too.
        if suspects.iter().any(|&pc| cells.reached_by(pc).iter().any(is_shared)) {
            return None;
        }
        let relevant = causes.behind(suspects.iter().copied());
        if relevant.cells.iter().any(|cell| *cell == Cell::Global || is_shared(cell)) {
            return None;
        }

        let varying = causes.varying();
        let mut deciders = FxHashMap::default();
        for &pc in &relevant.instructions {
            let register = |cell| if let Cell::Register(_, it) = cell { Some(it) } else { None };
            let choosers = cells.choosers(pc).into_iter().filter(|cell| varying.contains(cell));
            let choosers: Vec<_> = choosers.filter_map(register).collect();
            deciders.extend((!choosers.is_empty()).then_some((pc, choosers)));
        }
        let kept = causes.behind(deciders.keys().copied()).instructions;

        let mut next = vec![0; program.code.len()];
        for pc in (0..next.len()).rev() {
            let mut at = pc;
            while !kept.contains(&at) && causes.meeting[at] != at {
                at = if at > pc && next[at] != at { next[at] } else { causes.meeting[at] };
            }
            next[pc] = at;
        }
        Some(Self { next, deciders })
    }
}

/// What each instruction depends on.
struct Causes<'a> {
    program: &'a Program,
    cells: &'a Cells<'a>,
    flows: Vec<(usize, Flow)>,
    /// The flows into each cell, by their index.
    writers: FxHashMap<Cell, Vec<usize>>,
    /// For each instruction, the first that all ways from it lead to. A function's last has itself.
    meeting: Vec<usize>,
    /// For each instruction, the branches that decide whether it runs. For each function, its calls.
    branches: Vec<Vec<usize>>,
    calls: Vec<Vec<usize>>,
}

#[derive(Default)]
struct Slice {
    instructions: FxHashSet<usize>,
    cells: FxHashSet<Cell>,
}

impl<'a> Causes<'a> {
    fn of(program: &'a Program, cells: &'a Cells) -> Self {
        let (code, meeting) = (&program.code, meeting_points(program));
        let (mut flows, mut writers) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        let mut branches = vec![Vec::new(); code.len()];
        let mut calls = vec![Vec::new(); program.functions.len()];
        for pc in 0..code.len() {
            for flow in cells.flows(pc) {
                flow.to.iter().for_each(|&cell| writers.entry(cell).or_default().push(flows.len()));
                flows.push((pc, flow));
            }
            for mut at in successors(code, pc) {
                while at != meeting[pc] && at != meeting[at] {
                    branches[at].push(pc);
                    at = meeting[at];
                }
            }
            if let Op::Call { callee, .. } = &code[pc].op {
                callee.functions().into_iter().for_each(|function| calls[function].push(pc));
            }
        }
        Self { program, cells, flows, writers, meeting, branches, calls }
    }

    /// Some instructions, with all that decides whether they run and what they choose.
    fn behind(&self, instructions: impl Iterator<Item = usize>) -> Slice {
        let (mut slice, mut pending) = (Slice::default(), instructions.collect::<Vec<_>>());
        let (mut needed, mut functions) = (Vec::new(), FxHashSet::default());
        loop {
            if let Some(pc) = pending.pop() {
                if slice.instructions.insert(pc) {
                    needed.extend(self.cells.choosers(pc));
                    pending.extend(&self.branches[pc]);
                    let function = self.program.function_at(pc);
                    pending.extend(
                        self.calls[function].iter().filter(|_| !functions.contains(&function)),
                    );
                    functions.insert(function);
                }
            } else if let Some(cell) = needed.pop() {
                if slice.cells.insert(cell) {
                    for &flow in self.writers.get(&cell).into_iter().flatten() {
                        pending.push(self.flows[flow].0);
                        needed.extend(&self.flows[flow].1.from);
                    }
                }
            } else {
                return slice;
            }
        }
    }

    /// The cells whose values are computed from the block's place, or from the launch's arguments.
    fn varying(&self) -> FxHashSet<Cell> {
        let tells_the_block = |pc: usize| {
            self.program.code[pc].op.sources().iter().any(|source| {
                matches!(source.operand, Operand::Special(Special::Block(_) | Special::GridSize(_)))
            })
        };
        let mut varying = FxHashSet::from_iter([Cell::Parameters]);
        loop {
            let before = varying.len();
            for (pc, Flow { from, to }) in &self.flows {
                let varies = |cell: &Cell| varying.contains(cell);
                if tells_the_block(*pc) || from.iter().any(varies) {
                    varying.extend(to);
                }
            }
            if varying.len() == before {
                return varying;
            }
        }
    }
}

/// These are the post-dominators: the dominators of the graph with its edges turned round.
fn meeting_points(program: &Program) -> Vec<usize> {
    let (code, mut meeting) = (&program.code, Vec::new());
    for (index, function) in program.functions.iter().enumerate() {
        let last = program.code_of(index).end - 1;
        let node = |pc: usize| NodeIndex::new(pc - function.entry);
        let mut graph = DiGraph::<(), ()>::new();
        graph.add_node(());
        for pc in function.entry..last {
            let ends = matches!(code[pc].op, Op::Return | Op::Exit | Op::Trap).then_some(last);
            graph
                .extend_with_edges(successors(code, pc).chain(ends).map(|to| (node(to), node(pc))));
        }
        let dominators = simple_fast(&graph, node(last));
        let meets =
            |pc| dominators.immediate_dominator(node(pc)).map(|it| it.index() + function.entry);
        meeting.extend((function.entry..=last).map(|pc| meets(pc).unwrap_or(last)));
    }
    meeting
}
