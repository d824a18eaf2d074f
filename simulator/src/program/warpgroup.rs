//! Decodes the instructions that four warps run together: `wgmma` and `setmaxnreg`.

use super::build::Builder;
use super::decode::{Decoded, Refusal, supported};
use super::matrix::{Layout, shape};
use super::operands::parts;
use super::{Fragment, Op, Program, Source, Target};
use crate::arithmetic::{Opcode, Type};
use crate::lanes::WARP;
use crate::syntax::Operand as Written;

/// The warps of a warpgroup, and the rows of a product that each of them holds.
pub(crate) const WARPS_OF_A_GROUP: usize = 4;
pub(crate) const ROWS_OF_A_WARP: usize = 16;
/// Whatever the type, a row of A and a column of B have this many bytes.
pub(crate) const DEPTH_BYTES: usize = 32;

pub(crate) enum WarpgroupOp {
    Multiply(Box<AsyncProduct>),
    Fence,
    Commit,
    /// It waits for all but this many of the latest groups of products.
    Wait(u64),
}

/// `wgmma.mma_async`: sums = A * B + sums
pub(crate) struct AsyncProduct {
    pub a: Factor,
    pub b: SharedTile,
    /// One warp's part of the sums, and the registers that hold it.
    pub sums: Fragment,
    pub from: Vec<Source>,
    pub to: Vec<Target>,
    /// A predicate: whether to add to the sums, or else to write over them.
    pub adds: Source,
    pub is_negated: bool,
    pub saturates: bool,
}

pub(crate) enum Factor {
    Registers(Fragment, Vec<Source>),
    Shared(SharedTile),
}

#[derive(Clone, Copy)]
pub(crate) struct SharedTile {
    pub descriptor: Source,
    pub ty: Type,
    /// Whether neighbours in memory differ in M or N. If not, they differ in K.
    pub is_transposed: bool,
}

/// The registers of one instruction, listed once so that they are quick to go through.
pub(crate) struct RegisterUse {
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    pub is_move: bool,
}

impl AsyncProduct {
    /// A, then B, then the predicate and the sums.
    pub fn sources(&self) -> Vec<Source> {
        let a = match &self.a {
            Factor::Registers(_, registers) => registers,
            Factor::Shared(tile) => std::slice::from_ref(&tile.descriptor),
        };
        [a, &[self.b.descriptor, self.adds], &self.from].concat()
    }
}

impl Program {
    pub(super) fn find_async_products(&mut self) {
        self.has_async_products =
            self.has(|op| matches!(op, Op::Warpgroup(WarpgroupOp::Multiply(_))));
        if self.has_async_products {
            let uses = self.code.iter().map(|instruction| RegisterUse {
                reads: instruction.inputs().collect(),
                writes: instruction.op.outputs(),
                is_move: instruction.opcode.starts_with("mov."),
            });
            self.register_uses = uses.collect();
        }
    }

    /// The most registers that a thread can have when its block starts. If the kernel sets no such
    /// limit, the assembler drops `setmaxnreg`.
    pub fn registers_at_start(&self) -> Option<u64> {
        const REGISTERS_OF_AN_SM: u64 = 65_536;
        let by_bounds = self.max_threads.zip(self.min_blocks).map(|(threads, blocks)| {
            let threads = threads.next_multiple_of(WARP as u64).saturating_mul(blocks.into());
            (REGISTERS_OF_AN_SM / threads.max(1) / 8 * 8).min(256)
        });
        self.max_registers.map(u64::from).or(by_bounds)
    }
}

impl Builder<'_> {
    pub fn warpgroup(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        supported((opcode.take("sync") && opcode.take("aligned")).then_some(()))?;
        let op = match (opcode.name, supported(opcode.take_with(Some))?, operands) {
            ("setmaxnreg", "inc" | "dec", &[Written::Integer(count)]) if opcode.take("u32") => {
                require(
                    (24..=256).contains(&count) && count.is_multiple_of(8),
                    "`setmaxnreg` takes a multiple of 8 from 24 to 256",
                )?;
                return Ok(Op::SetRegisters(count));
            }
            ("wgmma", "fence", []) => WarpgroupOp::Fence,
            ("wgmma", "commit_group", []) => WarpgroupOp::Commit,
            ("wgmma", "wait_group", &[Written::Integer(left)]) => WarpgroupOp::Wait(left),
            ("wgmma", "mma_async", [sums, a, b, adds, options @ ..]) if !opcode.has("sp") => {
                let product = self.async_product(opcode, [sums, a, b, adds], options)?;
                WarpgroupOp::Multiply(Box::new(product))
            }
            _ => return Err(Refusal::Unsupported),
        };
        Ok(Op::Warpgroup(op))
    }

    fn async_product(
        &mut self,
        opcode: &mut Opcode,
        [sums, a, b, adds]: [&Written; 4],
        options: &[Written],
    ) -> Decoded<AsyncProduct> {
        let [m, n, k] = supported(opcode.take_with(shape))?;
        let [type_of_sums, type_a, type_b] = types(opcode)?;
        require(
            m == WARPS_OF_A_GROUP * ROWS_OF_A_WARP && n.is_multiple_of(8),
            "`wgmma` has 64 rows, and its columns are a multiple of 8",
        )?;
        require(
            [type_a, type_b].iter().all(|ty| k * ty.bytes() == DEPTH_BYTES),
            "the k of `wgmma` is 32 bytes: 16 halves, 8 of tf32, or 32 elements of one byte",
        )?;
        let fragment = |ty, cols, registers, layout| {
            Fragment::new(ty, [ROWS_OF_A_WARP, cols], registers, layout).ok_or_else(|| {
                let held = cols * ty.bytes() / 8;
                Refusal::Invalid(format!("this `wgmma` needs a list of {held} registers"))
            })
        };
        let a_is_shared = !matches!(a, Written::Vector(_));
        let Options { is_negated, transposed: [a_is_transposed, b_is_transposed] } =
            Options::read(options, type_a, a_is_shared)?;
        let a = if a_is_shared {
            Factor::Shared(self.shared_tile(a, type_a, a_is_transposed)?)
        } else {
            Factor::Registers(fragment(type_a, k, a, Layout::A)?, self.plain_bits(parts(a))?)
        };
        Ok(AsyncProduct {
            a,
            b: self.shared_tile(b, type_b, b_is_transposed)?,
            sums: fragment(type_of_sums, n, sums, Layout::Sum)?,
            from: self.plain_bits(parts(sums))?,
            to: self.targets(sums)?,
            adds: self.source(adds, Type::PREDICATE)?,
            is_negated,
            saturates: type_of_sums.is_integer() && opcode.take("satfinite"),
        })
    }

    fn shared_tile(&mut self, at: &Written, ty: Type, is_transposed: bool) -> Decoded<SharedTile> {
        self.check_widths(std::slice::from_ref(at), std::iter::once(Type::U64))?;
        Ok(SharedTile { descriptor: self.source(at, Type::U64)?, ty, is_transposed })
    }
}

/// The numbers at the end of a `wgmma`.
struct Options {
    is_negated: bool,
    transposed: [bool; 2],
}

impl Options {
    /// Floats have a scale for A and for B. Those of 16 bits then say which tiles are transposed.
    fn read(written: &[Written], ty: Type, a_is_shared: bool) -> Decoded<Self> {
        let number = |written: &Written| match *written {
            Written::Integer(number) => Ok(number as i64),
            _ => Err(Refusal::Unsupported),
        };
        let numbers = written.iter().map(number).collect::<Decoded<Vec<_>>>()?;
        let (scales, transposed) = match (&numbers[..], ty.bits, ty.is_integer(), a_is_shared) {
            ([], _, true, _) => ([1, 1], [0, 0]),
            (&[a, b], 8 | 32, false, _) => ([a, b], [0, 0]),
            (&[a, b, of_b], 16, false, false) => ([a, b], [0, of_b]),
            (&[a, b, of_a, of_b], 16, false, true) => ([a, b], [of_a, of_b]),
            _ => return Err(Refusal::Invalid("this `wgmma` has a wrong count of operands".into())),
        };
        require(
            scales.iter().all(|scale| [1, -1].contains(scale))
                && transposed.iter().all(|flag| [0, 1].contains(flag)),
            "a scale of `wgmma` is 1 or -1, and a flag that transposes is 0 or 1",
        )?;
        Ok(Self { is_negated: scales[0] != scales[1], transposed: transposed.map(|it| it == 1) })
    }
}

/// The types of the sums, of A and of B.
fn types(opcode: &mut Opcode) -> Decoded<[Type; 3]> {
    let mut next = || supported(opcode.take_with(|word| Some((word, element(word)?))));
    let types = [next()?, next()?, next()?];
    let go_together = matches!(
        types.map(|(word, _)| word),
        ["f16" | "f32", "f16", "f16"]
            | ["f32", "bf16", "bf16"]
            | ["f32", "tf32", "tf32"]
            | ["f16" | "f32", "e4m3" | "e5m2", "e4m3" | "e5m2"]
            | ["s32", "s8" | "u8", "s8" | "u8"]
    );
    require(go_together, "`wgmma` has no such types of the sums, of A and of B")?;
    Ok(types.map(|(_, ty)| ty))
}

/// Floats of 8 bits stand alone only in a matrix. Elsewhere they come in pairs.
fn element(modifier: &str) -> Option<Type> {
    match modifier {
        "e4m3" | "e5m2" => Type::parse(&format!("{modifier}x2")).map(Type::element),
        _ => Type::parse(modifier),
    }
}

fn require(holds: bool, rule: &str) -> Decoded<()> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(rule.into())) }
}
