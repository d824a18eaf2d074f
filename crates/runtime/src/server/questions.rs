//! What copies of the program are there to find out, and how their answers are worded.

use diagnostic::{Diagnostic, Verdict};
use simulator::Order;

use super::endings::Difference;
use crate::calls::Gpu;
use crate::errors::Result;
use crate::memory::{FILL_FIRST, Unwatched, WAIT_FIRST};

pub(super) enum Question {
    /// Whether the next launch's threads may run in these orders too.
    Orders(Vec<Order>),
    Doubt(Doubt),
}

/// Something that a correct program does not depend on, and that the real run cannot see it use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// Results that it has not waited for, where no page can be protected.
    EarlyResults,
    /// What unwritten memory holds, where the pages had to be opened.
    Holes,
    /// What a copy has brought it in gaps that look like padding.
    Gaps,
    /// When its callbacks run.
    Callbacks,
}

/// How one trial goes.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub order: Order,
    pub changed: Option<Doubt>,
}

impl Doubt {
    pub const ALL: [Self; 4] = [Self::EarlyResults, Self::Holes, Self::Gaps, Self::Callbacks];

    pub fn state(self, gpu: &mut Gpu) -> &mut Unwatched {
        match self {
            Self::EarlyResults => &mut gpu.memory().unguarded,
            Self::Holes => &mut gpu.memory().open_holes,
            Self::Gaps => &mut gpu.memory().copied_gaps,
            Self::Callbacks => &mut gpu.queue.callbacks.timing,
        }
    }

    /// `what` is how the copy's ending differs.
    fn fault(self, name: &str, what: &str) -> Diagnostic {
        let (verdict, start, help) = match self {
            Self::EarlyResults => (
                Verdict::Race,
                format!(
                    "the host reads what `{name}` or later work writes, without waiting for it: if \
                     that comes late"
                ),
                WAIT_FIRST,
            ),
            Self::Holes => (
                Verdict::Uninitialized,
                "the host reads managed or pinned memory that it has left unwritten: if that holds \
                 zeros"
                    .into(),
                FILL_FIRST,
            ),
            Self::Gaps => (
                Verdict::Uninitialized,
                format!("the host uses unwritten bytes that `{name}` brings it: if they hold junk"),
                "they are no padding, so check that the kernel sets every field",
            ),
            Self::Callbacks => (
                Verdict::Race,
                "the result depends on when a callback runs: if that is at once".into(),
                "wait for its stream before you use what it writes, or change what it reads",
            ),
        };
        Diagnostic::fault(verdict, format!("{start}, {what}")).with_help(help)
    }

    /// For when no copy gets to its end.
    pub fn refusal(self, name: &str) -> Diagnostic {
        let (start, help) = match self {
            Self::EarlyResults => (
                format!("`{name}` writes memory that cannot be watched"),
                "allocate it with `cudaMallocHost`, or register only whole pages",
            ),
            Self::Holes => (
                "the host may use managed or pinned memory that it has left unwritten".into(),
                "clear that memory with `memset` first",
            ),
            Self::Gaps => (
                format!("`{name}` brings the host unwritten bytes that may be only padding"),
                "clear that memory with `cudaMemset` first",
            ),
            Self::Callbacks => (
                "a callback may run early or late".into(),
                "a copy needs a process that starts with one thread, and gets no standard input",
            ),
        };
        let message = format!("{start}, and a copy of the program could not run to check that");
        Diagnostic::fault(Verdict::Unsupported, message).with_help(help)
    }
}

impl Question {
    /// The ways to compare with the usual one.
    pub fn ways(&self, usual: Way) -> Vec<Way> {
        match self {
            Self::Orders(orders) => orders.iter().map(|&order| Way { order, ..usual }).collect(),
            Self::Doubt(doubt) => vec![Way { changed: Some(*doubt), ..usual }],
        }
    }

    /// `name` is that of the work that raised it.
    pub fn finding(&self, name: &str, judged: Result<(Way, Difference)>) -> Diagnostic {
        match (self, judged) {
            (Self::Orders(orders), judged) => about_orders(name, orders[0], judged),
            (Self::Doubt(_), Ok((_, Difference::HostFault(fault)))) => fault,
            (Self::Doubt(doubt), Ok((_, difference))) => doubt.fault(name, difference.words()),
            (Self::Doubt(doubt), Err(_)) => doubt.refusal(name),
        }
    }
}

fn about_orders(name: &str, first: Order, judged: Result<(Way, Difference)>) -> Diagnostic {
    let depends = format!("what `{name}` writes depends on the order of its threads");
    match judged {
        Ok((Way { order, .. }, Difference::MayBeMeant(what))) => Diagnostic::warning(
            "order",
            format!("with `{name}`'s threads in another order, {what}"),
        )
        .with_help(format!("that is fine if any order will do; see it with --order {order}")),
        Ok((Way { order, .. }, difference)) => {
            let message = format!("{depends}, and in another order {}", difference.words());
            let help = "a GPU runs blocks and warps in any order; replay this one with --order";
            Diagnostic::fault(Verdict::Race, message).with_help(format!("{help} {order}"))
        }
        Err(_) => {
            let failure = "a copy of the program could not run to its end in another order";
            Diagnostic::warning("order", format!("{depends}, and {failure}"))
                .with_help(format!("run it yourself with --order {first}"))
        }
    }
}
