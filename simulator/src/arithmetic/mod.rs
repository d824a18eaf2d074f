//! What each instruction that only computes does. An opcode decodes straight to its function.

mod approximate;
mod atomic;
mod bits;
mod compare;
mod convert;
mod float;
mod format;
mod integer;
mod opcode;

pub(crate) use atomic::{Fold, Update, atomic_update};
pub(crate) use bits::{offset_by, pack, unpack, within_window};
pub(crate) use opcode::{Extension, Kind, Opcode, Type};

use crate::lanes::{Lanes, WARP};

pub(crate) const MOST_INPUTS: usize = 4;

/// An operand in every lane: the bits as they are stored, and what turns them into its value.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    bits: &'a Lanes,
    extension: Extension,
}

impl<'a> Input<'a> {
    pub fn new(bits: &'a Lanes, extension: Extension) -> Self {
        Self { bits, extension }
    }

    pub fn constant(value: u64) -> Self {
        Self::new(&[0; WARP], Extension::constant(value))
    }

    #[inline(always)]
    fn of(&self, lane: usize) -> u64 {
        self.extension.apply(self.bits[lane])
    }
}

type WarpFunction = Box<dyn Fn(&[Input; MOST_INPUTS]) -> Lanes + Send + Sync>;

pub(crate) struct Operation {
    pub inputs: Vec<Type>,
    pub outputs: Vec<Output>,
    pub spread: Spread,
    /// The steps that it counts as, which follow the time that it takes to simulate.
    pub steps: u64,
    /// The last input is the carry flag, which the text does not name.
    pub reads_carry: bool,
    /// The last output is the carry flag.
    pub writes_carry: bool,
}

pub(crate) struct Output {
    pub ty: Type,
    pub function: WarpFunction,
}

/// Which bits of a result an undefined input bit makes undefined.
#[derive(Clone, Copy)]
pub(crate) enum Spread {
    All,
    /// Its own and those above it, as a carry would.
    Upward,
    /// The bit in the same position.
    InPlace,
    /// All of the same 16-bit half.
    Halves,
    /// All of the upper half for the first input, and of the lower half for the second.
    Joined,
    /// Only where it is moved to. The inputs from this index on say where, and affect all bits.
    Moved(usize),
}

/// `None` if the opcode is not known in full.
pub(crate) fn decode(opcode: &mut Opcode) -> Option<Operation> {
    match opcode.name {
        "cvt" => convert::decode(opcode),
        "setp" | "set" | "selp" | "slct" => compare::decode(opcode),
        "mov" | "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "prmt"
        | "bfe" | "bfi" | "brev" | "popc" | "clz" | "bfind" | "bmsk" | "szext" | "fns" => {
            bits::decode(opcode)
        }
        _ => match opcode.take_type()? {
            ty if ty.element().is_integer() => integer::decode(opcode, ty),
            ty => float::decode(opcode, ty),
        },
    }
}

/// This is compiled twice. Most processors run the copy that may use their wide vectors, and their
/// own fused multiply-add. Both copies give the same bits.
#[multiversion::multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn lanewise<F: Fn([u64; 4]) -> u64>(
    function: &F,
    inputs: &[Input; MOST_INPUTS],
    extension: Extension,
) -> Lanes {
    let ([a, b, c, d], mut results) = (inputs, [0; WARP]);
    for (lane, result) in results.iter_mut().enumerate() {
        *result = extension.apply(function([a.of(lane), b.of(lane), c.of(lane), d.of(lane)]));
    }
    results
}

impl Output {
    fn new(ty: Type, function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Self {
        let extension = ty.extension();
        Self { ty, function: Box::new(move |inputs| lanewise(&function, inputs, extension)) }
    }

    /// The result for operands that are extended to 64 bits already.
    pub fn evaluate(&self, values: &[Lanes; MOST_INPUTS]) -> Lanes {
        (self.function)(&values.each_ref().map(|bits| Input::new(bits, Type::U64.extension())))
    }
}

impl Operation {
    fn new(
        output: Type,
        inputs: &[Type],
        function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let outputs = vec![Output::new(output, function)];
        Self {
            inputs: inputs.to_vec(),
            outputs,
            spread: Spread::All,
            steps: 1,
            reads_carry: false,
            writes_carry: false,
        }
    }

    fn unary(ty: Type, function: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self {
        Self::new(ty, &[ty], move |[a, ..]| function(a))
    }

    fn binary(ty: Type, function: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Self {
        Self::new(ty, &[ty, ty], move |[a, b, ..]| function(a, b))
    }

    /// An operation that works on each half of a pair by itself, or else on the whole.
    fn elementwise(
        ty: Type,
        operands: usize,
        function: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let whole = move |[a, b, c, _]: [u64; 4]| ty.map_elements([a, b, c], &function);
        let spread = if ty.is_pair() { Spread::Halves } else { Spread::All };
        Self::new(ty, &[ty; 3][..operands], whole).spread(spread)
    }

    fn spread(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }
}
