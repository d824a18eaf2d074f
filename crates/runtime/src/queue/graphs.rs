//! Graphs: work that is kept, to be run later and more than once.

use std::collections::{HashMap, HashSet};

use super::{Job, Queue, StreamId};
use crate::errors::{Code, Result};
use crate::host::{Host, Origin};
use crate::order::{Blocking, Clock, Lane};
use crate::work::Work;

/// A graph that was instantiated is a copy with its nodes in order.
#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    /// One for each branch. They are made at the first launch.
    lanes: Vec<Lane>,
    /// A launch waits for the last one of the same graph, in whichever stream that was.
    last_launch: Clock,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub handle: u64,
    /// The nodes that must run first.
    pub after: Vec<u64>,
    pub origin: Origin,
    pub work: Work,
}

impl Graph {
    /// Its nodes, in an order in which they can run.
    pub fn in_order(&self) -> Result<Vec<Node>> {
        let (mut waiting, mut done) = (self.nodes.clone(), HashSet::new());
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let before = ordered.len();
            ordered.extend(waiting.extract_if(.., |node| {
                let is_ready = node.after.iter().all(|earlier| done.contains(earlier));
                done.extend(is_ready.then_some(node.handle));
                is_ready
            }));
            // If no node is ready, they wait for each other in a circle.
            Code::INVALID_VALUE.unless(ordered.len() > before)?;
        }
        Ok(ordered)
    }

    pub fn node(&mut self, handle: u64) -> Result<&mut Node> {
        Ok(self.nodes.iter_mut().find(|node| node.handle == handle).ok_or(Code::INVALID_VALUE)?)
    }
}

impl Queue {
    pub fn add_graph(&mut self, graph: Graph) -> u64 {
        let handle = self.new_handle();
        self.graphs.insert(handle, graph);
        handle
    }

    pub fn graph(&mut self, handle: u64) -> Result<&mut Graph> {
        Ok(self.graphs.get_mut(&handle).ok_or(Code::INVALID_VALUE)?)
    }

    pub fn launch_graph(&mut self, host: &Host, handle: u64, stream: StreamId) -> Result {
        self.forbid_in_captured(stream)?;
        let graph = self.graph(handle)?;
        let (nodes, mut lanes) = (graph.in_order()?, graph.lanes.clone());
        let last_launch = graph.last_launch.clone();
        let start = self.enqueue(host, stream, &last_launch, Work::Nothing)?.done();

        // What is done when each node is, and the last node of each branch so far.
        let (mut done, mut ends) = (HashMap::<u64, Clock>::new(), Vec::new());
        for Node { handle, after, origin, work } in nodes {
            let mut before = start.clone();
            after.iter().for_each(|earlier| before.join(&done[earlier]));
            let branch = ends.iter().position(|end| after.contains(end)).unwrap_or(ends.len());
            ends.resize(ends.len().max(branch + 1), handle);
            ends[branch] = handle;
            if branch == lanes.len() {
                lanes.push(self.new_handle());
            }
            let turn = self.lanes.take_turn(lanes[branch], Blocking::No, &before);
            done.insert(handle, turn.done());
            self.push(Job { turn, origin, work });
        }

        let mut all = Clock::default();
        ends.iter().for_each(|end| all.join(&done[end]));
        let last_launch = self.enqueue(host, stream, &all, Work::Nothing)?.done();
        let graph = self.graph(handle)?;
        (graph.lanes, graph.last_launch) = (lanes, last_launch);
        Ok(())
    }
}
