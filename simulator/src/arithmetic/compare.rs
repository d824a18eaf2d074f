//! Comparisons, and choosing by them.

use super::float;
use super::format::{Format, NEAREST};
use super::{Opcode, Operation, Output, Spread, Type};

// A comparison is the set of outcomes that satisfy it.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

pub(super) fn decode(opcode: &mut Opcode) -> Option<Operation> {
    let ty = opcode.take_type()?;
    let choose = |condition: bool, a, b| if condition { a } else { b };
    Some(match opcode.name {
        "selp" => {
            Operation::new(ty, &[ty, ty, Type::PREDICATE], move |[a, b, c, _]| choose(c == 1, a, b))
                .spread(Spread::Moved(2))
        }
        "slct" => {
            let tested = opcode.take_type()?;
            let comparer = Comparer::new(opcode, tested)?;
            let select = move |[a, b, c, _]: [u64; 4]| {
                choose(comparer.compare(c, 0) & (GREATER | EQUAL) != 0, a, b)
            };
            Operation::new(ty, &[ty, ty, tested], select)
                .spread(Spread::Moved(2))
                .steps(comparer.steps())
        }
        "set" => set(opcode, ty)?,
        _ => set_predicate(opcode, ty)?,
    })
}

/// `set` gives a number: 1.0 or all ones for true. Each half of a pair has a result of its own.
fn set(opcode: &mut Opcode, result: Type) -> Option<Operation> {
    let compared = opcode.take_type()?;
    let (test, inputs) = Test::new(opcode, compared)?;
    let truth = match Format::of(result.element()) {
        Some(format) => format.narrow(1.0, NEAREST),
        None if compared.is_pair() => 0xffff,
        None => u64::MAX,
    };
    let function = move |[a, b, c, _]: [u64; 4]| {
        compared.map_elements([a, b, 0], |[a, b, _]| test.holds(a, b, c) * truth)
    };
    Some(Operation::new(result, &inputs, function).steps(test.comparer.steps()))
}

/// `setp p|q`: `q` is the opposite of `p`, or for pairs the same test on the upper halves.
fn set_predicate(opcode: &mut Opcode, compared: Type) -> Option<Operation> {
    let (test, inputs) = Test::new(opcode, compared)?;
    let opposite = Test { accepted: !test.accepted, ..test };
    let mut operation = match (test.comparer, test.table) {
        // Nearly every loop and guard has one of these, so it gets a function with no branch in it.
        (Comparer::Integers { bias }, ONLY_THE_COMPARISON) => {
            let [less, equal, greater] =
                [LESS, EQUAL, GREATER].map(|outcome| test.accepted & outcome != 0);
            Operation::new(Type::PREDICATE, &inputs, move |[a, b, ..]| {
                let (a, b) = (a ^ bias, b ^ bias);
                (less & (a < b) | equal & (a == b) | greater & (a > b)).into()
            })
        }
        _ => Operation::new(Type::PREDICATE, &inputs, move |[a, b, c, _]| test.holds(a, b, c)),
    };
    operation.outputs.push(Output::new(Type::PREDICATE, move |[a, b, c, _]| {
        if compared.is_pair() { test.holds(a >> 16, b >> 16, c) } else { opposite.holds(a, b, c) }
    }));
    Some(operation.steps(test.comparer.steps()))
}

const ONLY_THE_COMPARISON: u64 = 0b1100;

/// A comparison, perhaps combined with a predicate.
#[derive(Clone, Copy)]
struct Test {
    comparer: Comparer,
    accepted: u64,
    /// A truth table. The comparison is the high bit of the row's number, and the predicate the
    /// low.
    table: u64,
}

impl Test {
    /// The test, and the types of its operands.
    fn new(opcode: &mut Opcode, compared: Type) -> Option<(Self, Vec<Type>)> {
        let (accepted, comparer) = (opcode.take_with(outcomes)?, Comparer::new(opcode, compared)?);
        let (table, operands) = match opcode.take_any(&["and", "or", "xor"]) {
            Some("and") => (0b1000, 3),
            Some("or") => (0b1110, 3),
            Some(_) => (0b0110, 3),
            None => (ONLY_THE_COMPARISON, 2),
        };
        Some((
            Self { comparer, accepted, table },
            [compared, compared, Type::PREDICATE][..operands].into(),
        ))
    }

    #[inline]
    fn holds(self, a: u64, b: u64, predicate: u64) -> u64 {
        let row = u64::from(self.comparer.compare(a, b) & self.accepted != 0) << 1 | predicate & 1;
        self.table >> row & 1
    }
}

#[derive(Clone, Copy)]
enum Comparer {
    /// Flipping the top bit of signed numbers lets them be compared as unsigned ones.
    Integers {
        bias: u64,
    },
    Floats {
        format: Format,
        flush: bool,
    },
}

impl Comparer {
    fn new(opcode: &mut Opcode, ty: Type) -> Option<Self> {
        Some(if ty.is_integer() {
            Self::Integers { bias: u64::from(ty.is_signed()) << 63 }
        } else {
            Self::Floats { format: Format::of(ty.element())?, flush: opcode.take("ftz") }
        })
    }

    fn steps(self) -> u64 {
        if let Self::Integers { .. } = self { 2 } else { float::STEPS / 2 }
    }

    #[inline]
    fn compare(self, a: u64, b: u64) -> u64 {
        let order = match self {
            Self::Integers { bias } => Some((a ^ bias).cmp(&(b ^ bias))),
            Self::Floats { format, flush } => {
                let [a, b] = [a, b].map(|bits| format.widen(format.flush(flush, bits)));
                a.partial_cmp(&b)
            }
        };
        order.map_or(UNORDERED, |order| [LESS, EQUAL, GREATER][(order as i8 + 1) as usize])
    }
}

fn outcomes(comparison: &str) -> Option<u64> {
    Some(match comparison {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" => outcomes(&comparison[..2])? | UNORDERED,
        _ => return None,
    })
}
