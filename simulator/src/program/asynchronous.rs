//! Decodes asynchronous copies, and the barriers in shared memory that wait for them.

use super::build::Builder;
use super::decode::{Decoded, Refusal, space, supported};
use super::operands::parts;
use super::transfer::{scope, take_cache_hints};
use super::{Address, Op, Semantics, Source, Target};
use crate::Space;
use crate::arithmetic::{Opcode, Type};
use crate::syntax::Operand as Written;

/// `cp.async`: each lane copies 4, 8 or 16 bytes from global to shared memory.
pub(crate) struct AsyncCopy {
    pub to: Address,
    pub from: Address,
    /// How many bytes to read. If it is a predicate, whether to read none.
    pub source_bytes: Option<Source>,
}

/// `cp.async.bulk`: one thread asks the tensor memory accelerator (TMA) for a whole tile.
pub(crate) struct BulkCopy {
    pub shared: Address,
    /// The data in global memory, or else its tensor map.
    pub global: Address,
    pub extent: Extent,
    /// A copy into shared memory reports to an mbarrier. A copy out of it has none.
    pub mbarrier: Option<Address>,
}

pub(crate) enum Extent {
    Bytes(Source),
    /// The coordinates of the tile's first element.
    Tile(Vec<Source>),
}

/// The two kinds of copy are committed and waited for separately.
#[derive(Clone, Copy)]
pub(crate) enum Queue {
    Plain,
    Bulk,
}

pub(crate) struct WaitForCopies {
    pub queue: Queue,
    pub commits_first: bool,
    /// How many of the latest groups need not be complete.
    pub left_running: u64,
    /// `.read`: it waits only until the source has been read.
    pub only_reads: bool,
}

/// An instruction on an mbarrier, which is a barrier that lives in shared memory.
pub(crate) struct MbarrierOp {
    pub at: Address,
    pub action: Action,
    /// A count of threads, a count of bytes or a phase, as the action says.
    pub operand: Option<Source>,
    pub to: Target,
    /// Whether arriving releases nothing, and waiting acquires nothing.
    pub is_relaxed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Init,
    Invalidate,
    ExpectBytes,
    CompleteBytes,
    /// If it `drops`, later phases expect that many arrivals fewer.
    Arrive {
        expects_bytes: bool,
        drops: bool,
    },
    /// The phase also waits for the thread's `cp.async`s. That may count as an arrival.
    TrackCopies {
        arrives: bool,
    },
    /// Whether the phase with this number, or this parity, is over.
    Test,
}

impl Builder<'_> {
    pub fn async_copy(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        supported(opcode.take_any(&["async"]))?;
        let queue = if opcode.take("bulk") { Queue::Bulk } else { Queue::Plain };
        let wait = |commits_first, left_running, only_reads| {
            Ok(Op::WaitForCopies(WaitForCopies { queue, commits_first, left_running, only_reads }))
        };
        let form =
            opcode.take_any(&["commit_group", "wait_group", "wait_all", "mbarrier", "prefetch"]);
        // The last operand can be a cache policy, which changes nothing here.
        let policies = usize::from(opcode.has("L2::cache_hint"));
        let operands = &operands[..supported(operands.len().checked_sub(policies))?];
        match (form, queue, operands) {
            (Some("commit_group"), _, []) => Ok(Op::CommitCopies(queue)),
            (Some("wait_all"), Queue::Plain, []) => wait(true, 0, false),
            (Some("wait_group"), _, &[Written::Integer(left)]) => {
                wait(false, left, opcode.take("read"))
            }
            (Some("mbarrier"), Queue::Plain, [at]) if opcode.take("arrive") => {
                let action = Action::TrackCopies { arrives: opcode.take("noinc") };
                self.mbarrier_op(opcode, action, None, at, None).map(Op::Mbarrier)
            }
            (Some("prefetch"), Queue::Bulk, _) => {
                opcode.discard(|_| true);
                Ok(Op::Nothing)
            }
            (None, Queue::Plain, [to, from, Written::Integer(bytes), rest @ ..]) => {
                self.plain_copy(opcode, [to, from], *bytes as usize, rest)
            }
            (None, Queue::Bulk, [to, from, rest @ ..]) => self.bulk_copy(opcode, [to, from], rest),
            _ => Err(Refusal::Unsupported),
        }
    }

    fn plain_copy(
        &mut self,
        opcode: &mut Opcode,
        [to, from]: [&Written; 2],
        bytes: usize,
        rest: &[Written],
    ) -> Decoded<Op> {
        if ![4, 8, 16].contains(&bytes) {
            return Err(Refusal::Invalid(format!(
                "`cp.async` copies 4, 8 or 16 bytes, not {bytes}"
            )));
        }
        if supported(opcode.take_any(&["ca", "cg"]))? == "cg" && bytes != 16 {
            return Err(Refusal::Invalid("`cp.async.cg` copies only 16 bytes; use `.ca`".into()));
        }
        take_cache_hints(opcode);
        if [opcode.take_with(space), opcode.take_with(space)]
            != [Some(Space::Shared), Some(Space::Global)]
        {
            return Err(Refusal::Unsupported);
        }
        let source_bytes = match rest {
            [] => None,
            [flag] if self.is_predicate(flag) => Some(self.source(flag, Type::PREDICATE)?),
            [size] => Some(self.source(size, Type::U32)?),
            _ => return Err(Refusal::Unsupported),
        };
        let to = self.address(to, Some(Space::Shared), bytes)?;
        let from = self.address(from, Some(Space::Global), bytes)?;
        Ok(Op::AsyncCopy(AsyncCopy { to, from, source_bytes }))
    }

    fn bulk_copy(
        &mut self,
        opcode: &mut Opcode,
        [to, from]: [&Written; 2],
        rest: &[Written],
    ) -> Decoded<Op> {
        opcode.take("L2::cache_hint");
        let spaces = [opcode.take_with(space), opcode.take_with(space)];
        let (shared, global, rest, mbarrier) = match (spaces, rest) {
            ([Some(Space::Shared), Some(Space::Global)], [rest @ .., mbarrier])
                if opcode.take("mbarrier::complete_tx::bytes") =>
            {
                (to, from, rest, Some(self.mbarrier_address(mbarrier, Some(Space::Shared))?))
            }
            ([Some(Space::Global), Some(Space::Shared)], _) if opcode.take("bulk_group") => {
                (from, to, rest, None)
            }
            _ => return Err(Refusal::Unsupported),
        };
        let (global, extent) = match (opcode.take("tensor"), global, rest) {
            (false, _, [bytes]) => (
                self.address(global, Some(Space::Global), 16)?,
                Extent::Bytes(self.source(bytes, Type::U32)?),
            ),
            (true, Written::Address(inner), []) => {
                let [map, corner] = &inner[..] else { return Err(Refusal::Unsupported) };
                opcode.take("tile");
                supported(opcode.take(&format!("{}d", parts(corner).len())).then_some(()))?;
                (
                    self.bare_address(map, None, 16)?,
                    Extent::Tile(self.sources(parts(corner), &[Type::S32; 5])?),
                )
            }
            _ => return Err(Refusal::Unsupported),
        };
        let shared = self.address(shared, Some(Space::Shared), 16)?;
        Ok(Op::BulkCopy(Box::new(BulkCopy { shared, global, extent, mbarrier })))
    }

    pub fn mbarrier(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        let is_relaxed = opcode.take_any(&["release", "acquire", "relaxed"]) == Some("relaxed");
        opcode.take_with(scope);
        let (action, to, at, operand) = match (supported(opcode.take_with(Some))?, operands) {
            ("init", [at, count]) => (Action::Init, None, at, Some(count)),
            ("inval", [at]) => (Action::Invalidate, None, at, None),
            ("expect_tx", [at, bytes]) => (Action::ExpectBytes, None, at, Some(bytes)),
            ("complete_tx", [at, bytes]) => (Action::CompleteBytes, None, at, Some(bytes)),
            (name @ ("arrive" | "arrive_drop"), [to, at, count @ ..]) => {
                opcode.take("noComplete");
                let action = Action::Arrive {
                    expects_bytes: opcode.take("expect_tx"),
                    drops: name != "arrive",
                };
                (action, self.target(to)?, at, count.first())
            }
            // A last operand says for how long to wait, which changes nothing here.
            ("test_wait" | "try_wait", [to, at, phase, ..]) => {
                opcode.take("parity");
                (Action::Test, self.target(to)?, at, Some(phase))
            }
            _ => return Err(Refusal::Unsupported),
        };
        Ok(Op::Mbarrier(MbarrierOp {
            is_relaxed,
            ..self.mbarrier_op(opcode, action, to, at, operand)?
        }))
    }

    fn mbarrier_op(
        &mut self,
        opcode: &mut Opcode,
        action: Action,
        to: Target,
        at: &Written,
        operand: Option<&Written>,
    ) -> Decoded<MbarrierOp> {
        supported(opcode.take_any(&["b64"]))?;
        let at = self.mbarrier_address(at, opcode.take_with(space))?;
        let operand = operand.map(|operand| self.source(operand, Type::U32)).transpose()?;
        Ok(MbarrierOp { at, action, operand, to, is_relaxed: false })
    }

    fn mbarrier_address(&mut self, at: &Written, space: Option<Space>) -> Decoded<Address> {
        Ok(Address { semantics: Semantics::Atomic, ..self.address(at, space, 8)? })
    }
}
