//! Capture: a stream's work goes into a graph, and does not run. `capture.cu` holds its many errors
//! to a card's.

use std::collections::{BTreeSet, HashMap};

use super::{Graph, Node, Queue, StreamId};
use crate::errors::{Code, Result};
use crate::host::{Host, Origin};
use crate::order::Blocking;
use crate::work::Work;

/// A `cudaStreamCaptureMode`: which threads may not allocate or wait during a capture.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum CaptureMode {
    #[default]
    Global = 0,
    ThreadLocal = 1,
    Relaxed = 2,
}

/// A place in a graph that is being captured.
#[derive(Debug, Clone)]
pub(crate) struct Position {
    pub graph: u64,
    /// The nodes that the next one depends on.
    last: BTreeSet<u64>,
}

#[derive(Clone)]
struct Capture {
    first_stream: StreamId,
    thread: u64,
    mode: CaptureMode,
    is_ruined: bool,
}

#[derive(Clone, Default)]
pub(super) struct Captures {
    /// By the handle of the graph.
    under_way: HashMap<u64, Capture>,
    positions: HashMap<StreamId, Position>,
    modes_of_threads: HashMap<u64, CaptureMode>,
}

impl Captures {
    /// Ruins the captures of these graphs. The call fails with `error` if there are any.
    fn ruin(&mut self, graphs: &[u64], error: Code) -> Result {
        let chosen = self.under_way.iter_mut().filter(|(graph, _)| graphs.contains(graph));
        chosen.for_each(|(_, capture)| capture.is_ruined = true);
        error.unless(graphs.is_empty())
    }
}

impl Queue {
    pub fn begin_capture(&mut self, host: &Host, stream: StreamId, mode: CaptureMode) -> Result {
        Code::CAPTURE_UNSUPPORTED.unless(stream != StreamId::Legacy)?;
        Code::ILLEGAL_STATE.unless(self.capture_of(stream)?.is_none())?;
        let graph = self.add_graph(Graph::default());
        let capture =
            Capture { first_stream: stream, thread: host.call.thread, mode, is_ruined: false };
        self.captures.under_way.insert(graph, capture);
        self.captures.positions.insert(stream, Position { graph, last: BTreeSet::new() });
        Ok(())
    }

    /// The graph that was captured.
    pub fn end_capture(&mut self, host: &Host, stream: StreamId) -> Result<u64> {
        let position = self.captures.positions.get(&stream).cloned();
        let Position { graph, last } = position.ok_or(Code::ILLEGAL_STATE)?;
        let capture = self.captures.under_way[&graph].clone();
        if capture.first_stream != stream {
            self.captures.ruin(&[graph], Code::CAPTURE_UNMATCHED)?;
        }
        self.captures.under_way.remove(&graph);
        self.captures.positions.retain(|_, position| position.graph != graph);
        let is_its_thread = capture.thread == host.call.thread;
        Code::CAPTURE_WRONG_THREAD.unless(is_its_thread || capture.mode == CaptureMode::Relaxed)?;
        Code::CAPTURE_INVALIDATED.unless(!capture.is_ruined)?;

        // Every branch must have come back to the first stream.
        let nodes = &self.graph(graph)?.nodes;
        let followed: BTreeSet<_> =
            nodes.iter().flat_map(|node| &node.after).chain(&last).collect();
        Code::CAPTURE_UNJOINED.unless(nodes.iter().all(|node| followed.contains(&node.handle)))?;
        Ok(graph)
    }

    /// The graph that a stream is captured into, and whether that capture is ruined.
    pub fn capture_of(&self, stream: StreamId) -> Result<Option<(u64, bool)>> {
        self.stream(stream)?;
        Code::CAPTURE_IMPLICIT.unless(self.captures_that_block(stream).is_empty())?;
        let graph = self.captures.positions.get(&stream).map(|position| position.graph);
        Ok(graph.map(|graph| (graph, self.captures.under_way[&graph].is_ruined)))
    }

    /// Work in the default stream would have to wait for these, which will never run.
    fn captures_that_block(&self, stream: StreamId) -> Vec<u64> {
        let blocks =
            |other| stream == StreamId::Legacy && self.blocking(other) == Ok(Blocking::Yes);
        let positions = self.captures.positions.iter().filter(|(other, _)| blocks(**other));
        positions.map(|(_, position)| position.graph).collect()
    }

    /// Whether work that is put in this stream now is captured.
    pub fn is_captured_now(&mut self, stream: StreamId) -> Result<bool> {
        self.captures.ruin(&self.captures_that_block(stream), Code::CAPTURE_IMPLICIT)?;
        Ok(self.capture_of(stream)?.is_some())
    }

    pub(super) fn position_of(&self, stream: StreamId) -> Result<Position> {
        Code::CAPTURE_INVALIDATED.unless(matches!(self.capture_of(stream)?, Some((_, false))))?;
        Ok(self.captures.positions[&stream].clone())
    }

    pub(super) fn capture_work(&mut self, stream: StreamId, origin: Origin, work: Work) -> Result {
        let Position { graph, last } = self.position_of(stream)?;
        let handle = self.new_handle();
        let after = last.into_iter().collect();
        self.graph(graph)?.nodes.push(Node { handle, after, origin, work });
        self.captures.positions.insert(stream, Position { graph, last: [handle].into() });
        Ok(())
    }

    /// The stream waits for an event that was recorded at this position.
    pub(super) fn join_capture(&mut self, stream: StreamId, event: Position) -> Result {
        Code::INVALID_VALUE.unless(self.captures.under_way.contains_key(&event.graph))?;
        if stream == StreamId::Legacy {
            return self.captures.ruin(&[event.graph], Code::CAPTURE_IMPLICIT);
        }
        self.stream(stream)?;
        let own = self.captures.positions.entry(stream).or_insert(event.clone());
        if own.graph != event.graph {
            let both = [own.graph, event.graph];
            return self.captures.ruin(&both, Code::CAPTURE_MERGE);
        }
        own.last.extend(event.last);
        Ok(())
    }

    pub(super) fn ruin_capture_of(&mut self, stream: StreamId, error: Code) -> Result {
        let graph = self.captures.positions.get(&stream).map(|position| position.graph);
        self.captures.ruin(graph.as_slice(), error)
    }

    /// The host cannot wait for an event that only marks a place in a graph.
    pub(super) fn refuse_captured_event(&mut self, event: &Position) -> Code {
        match self.captures.under_way.get_mut(&event.graph) {
            Some(capture) => {
                capture.is_ruined = true;
                Code::CAPTURED_EVENT
            }
            None => Code::INVALID_VALUE,
        }
    }

    /// For a call that cannot be captured.
    pub(super) fn forbid_in_captured(&mut self, stream: StreamId) -> Result {
        self.is_captured_now(stream)?;
        self.ruin_capture_of(stream, Code::CAPTURE_UNSUPPORTED)
    }

    /// For a call that allocates or waits. Whether it may depends on the modes.
    pub fn forbid_beside_capture(&mut self, host: &Host) -> Result {
        let thread = host.call.thread;
        let own_mode = self.captures.modes_of_threads.get(&thread).copied().unwrap_or_default();
        let forbids = |capture: &Capture| match (capture.mode, own_mode) {
            (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
            (CaptureMode::Global, CaptureMode::Global) => true,
            _ => capture.thread == thread,
        };
        let forbidding = self.captures.under_way.iter().filter(|(_, capture)| forbids(capture));
        let graphs: Vec<_> = forbidding.map(|(&graph, _)| graph).collect();
        self.captures.ruin(&graphs, Code::CAPTURE_UNSUPPORTED)
    }

    /// For a call that waits for every stream.
    pub fn forbid_any_capture(&mut self) -> Result {
        let graphs: Vec<_> = self.captures.under_way.keys().copied().collect();
        self.captures.ruin(&graphs, Code::CAPTURE_UNSUPPORTED)
    }

    /// Gives the mode that the thread had before.
    pub fn set_capture_mode(&mut self, thread: u64, mode: CaptureMode) -> CaptureMode {
        self.captures.modes_of_threads.insert(thread, mode).unwrap_or_default()
    }
}
