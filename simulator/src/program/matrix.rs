//! Decodes the instructions in which a whole warp holds a matrix: `ldmatrix`, `mma` and `wmma`.

use super::build::Builder;
use super::decode::{Decoded, Refusal, space, supported};
use super::operands::parts;
use super::{Address, Op, Source, Target};
use crate::arithmetic::{Opcode, Type};
use crate::lanes::WARP;
use crate::syntax::Operand as Written;

pub(crate) struct MatrixOp {
    pub action: MatrixAction,
    /// The registers that it reads. For a product, those of A, then B, then C.
    pub from: Vec<Source>,
    pub to: Vec<Target>,
}

pub(crate) enum MatrixAction {
    /// `ldmatrix` or `stmatrix`: each register is a matrix of 8 x 8 halves, and each of 8 lanes
    /// gives the address of one of its rows.
    MoveRows { at: Address, transposed: bool },
    /// `movmatrix`
    Transpose,
    /// `wmma.load` or `wmma.store`. The stride counts elements.
    MoveTile { at: Address, stride: Option<Source>, shape: TileShape },
    /// D = A * B + C
    Multiply { inputs: [Fragment; 3], output: Fragment, saturates: bool },
}

/// A matrix that `wmma` loads or stores.
#[derive(Clone, Copy)]
pub(crate) struct TileShape {
    pub fragment: Fragment,
    pub is_row_major: bool,
    /// Whether the four lanes that share a line of it on a card share a row, or else a column.
    pub lines_are_rows: bool,
    pub holds_sums: bool,
}

/// How a matrix is spread over the registers of a warp's lanes.
#[derive(Clone, Copy)]
pub(crate) struct Fragment {
    pub ty: Type,
    pub rows: usize,
    pub cols: usize,
    pub registers: usize,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// PTX lays down where each element of `mma`'s operands is.
    A,
    B,
    Sum,
    /// It leaves those of `wmma` open, so here they are simply dealt out in turn.
    InTurn,
}

impl Fragment {
    pub fn per_lane(self) -> usize {
        self.registers * self.ty.per_register()
    }

    /// The row and the column of a lane's `index`-th element.
    #[inline]
    pub fn cell(self, lane: usize, index: usize) -> (usize, usize) {
        // Four neighbouring lanes share a row of A and of the sums, and a column of B.
        let (group, member, width) = (lane / 4, lane % 4, self.ty.per_register());
        // The width is a power of two, and a division would be slow.
        let (register, along_k) = (index >> width.ilog2(), member * width + (index & (width - 1)));
        match self.layout {
            Layout::A => (group + 8 * (register % 2), along_k + 4 * width * (register / 2)),
            Layout::B => (along_k + 4 * width * register, group),
            Layout::Sum => (group + 8 * (index / 2 % 2), 8 * (index / 4) + 2 * member + index % 2),
            Layout::InTurn => {
                let cell = (index * WARP + lane) % (self.rows * self.cols);
                (cell / self.cols, cell % self.cols)
            }
        }
    }

    /// `None` unless these registers hold the matrix exactly. `wmma` may hold it several times.
    pub(super) fn new(
        ty: Type,
        [rows, cols]: [usize; 2],
        registers: &Written,
        layout: Layout,
    ) -> Option<Self> {
        let fragment = Self { ty, rows, cols, registers: parts(registers).len(), layout };
        let (held, cells) = (WARP * fragment.per_lane(), rows * cols);
        let is_inside = |index| {
            (0..WARP)
                .map(|lane| fragment.cell(lane, index))
                .all(|(row, col)| row < rows && col < cols)
        };
        let fits =
            held == cells || layout == Layout::InTurn && held > cells && fragment.registers <= 8;
        let is_number = ty.bits >= 8 && !ty.is_pair();
        (is_number && fits && cells.is_multiple_of(WARP) && (0..fragment.per_lane()).all(is_inside))
            .then_some(fragment)
    }
}

impl Builder<'_> {
    pub fn matrix(&mut self, opcode: &mut Opcode, operands: &[Written]) -> Decoded<Op> {
        supported((opcode.take("sync") && opcode.take("aligned")).then_some(()))?;
        let wmma_form = opcode.take_any(&["load", "store", "mma"]);
        let (action, from, to): (_, Vec<&Written>, _) = match (opcode.name, wmma_form, operands) {
            ("ldmatrix", None, [to, at]) => (self.move_rows(opcode, at, to)?, vec![], Some(to)),
            ("stmatrix", None, [at, from]) => (self.move_rows(opcode, at, from)?, vec![from], None),
            ("movmatrix", None, [to, from @ Written::Name(..)])
                if ["m8n8", "trans", "b16"].iter().all(|word| opcode.take(word)) =>
            {
                (MatrixAction::Transpose, vec![from], Some(to))
            }
            ("wmma", Some("load"), [to, at, stride @ ..]) => {
                (self.move_tile(opcode, at, stride, to)?, vec![], Some(to))
            }
            ("wmma", Some("store"), [at, from, stride @ ..]) => {
                (self.move_tile(opcode, at, stride, from)?, vec![from], None)
            }
            ("mma", None, [d, a, b, c]) | ("wmma", Some("mma"), [d, a, b, c]) => {
                (supported(multiply(opcode, [d, a, b, c]))?, vec![a, b, c], Some(d))
            }
            _ => return Err(Refusal::Unsupported),
        };
        let from = from.into_iter().map(|registers| self.plain_bits(parts(registers)));
        let from = from.collect::<Decoded<Vec<_>>>()?.concat();
        let to = to.map_or(Ok(Vec::new()), |to| self.targets(to))?;
        Ok(Op::Matrix(Box::new(MatrixOp { action, from, to })))
    }

    /// Registers as plain bits, which a product or a store cuts into elements.
    pub fn plain_bits(&mut self, registers: &[Written]) -> Decoded<Vec<Source>> {
        let type_of = |part: &_| if let Written::Single(_) = part { Type::U32 } else { Type::U64 };
        registers.iter().map(|part| self.source(part, type_of(part))).collect()
    }

    fn move_rows(
        &mut self,
        opcode: &mut Opcode,
        at: &Written,
        registers: &Written,
    ) -> Decoded<MatrixAction> {
        let count = parts(registers).len();
        let is_known = [1, 2, 4].contains(&count)
            && ["m8n8", "b16", &format!("x{count}")].iter().all(|word| opcode.take(word));
        supported(is_known.then_some(()))?;
        let at = self.address(at, opcode.take_with(space), 16)?;
        Ok(MatrixAction::MoveRows { at, transposed: opcode.take("trans") })
    }

    fn move_tile(
        &mut self,
        opcode: &mut Opcode,
        at: &Written,
        stride: &[Written],
        registers: &Written,
    ) -> Decoded<MatrixAction> {
        let ([m, n, k], ty) = (supported(opcode.take_with(shape))?, supported(opcode.take_type())?);
        let operand = supported(opcode.take_any(&["a", "b", "c", "d"]))?;
        let (size, lines_are_rows) = match operand {
            "a" => ([m, k], true),
            "b" => ([k, n], false),
            // A card works out a wide product as its transpose.
            _ => ([m, n], m >= n),
        };
        let shape = TileShape {
            fragment: supported(Fragment::new(ty, size, registers, Layout::InTurn))?,
            is_row_major: supported(opcode.take_any(&["row", "col"]))? == "row",
            lines_are_rows,
            holds_sums: matches!(operand, "c" | "d"),
        };
        Ok(MatrixAction::MoveTile {
            at: self.address(at, opcode.take_with(space), ty.bytes())?,
            stride: stride.first().map(|stride| self.source(stride, Type::U32)).transpose()?,
            shape,
        })
    }
}

fn multiply(opcode: &mut Opcode, [d, a, b, c]: [&Written; 4]) -> Option<MatrixAction> {
    let [m, n, k] = opcode.take_with(shape)?;
    let orders = [opcode.take_any(&["row", "col"])?, opcode.take_any(&["row", "col"])?];
    let layouts = match opcode.name {
        "wmma" => [Layout::InTurn; 3],
        _ if orders == ["row", "col"] => [Layout::A, Layout::B, Layout::Sum],
        _ => return None,
    };
    let half = Type::parse("f16")?;
    let [type_d, type_a, type_b, type_c] =
        match std::iter::from_fn(|| opcode.take_type()).collect::<Vec<_>>()[..] {
            [d, c] => [d, half, half, c],
            [d, a, b, c] => [d, a, b, c],
            _ => return None,
        };
    opcode.take("rn");
    let inputs = [
        Fragment::new(type_a, [m, k], a, layouts[0])?,
        Fragment::new(type_b, [k, n], b, layouts[1])?,
        Fragment::new(type_c, [m, n], c, layouts[2])?,
    ];
    let output = Fragment::new(type_d, [m, n], d, layouts[2])?;
    Some(MatrixAction::Multiply {
        inputs,
        output,
        saturates: type_d.is_integer() && opcode.take("satfinite"),
    })
}

/// `m16n8k16`
pub(super) fn shape(modifier: &str) -> Option<[usize; 3]> {
    let sides = modifier.strip_prefix('m')?.split(['n', 'k']);
    let sides = sides.map(|side| side.parse().ok().filter(|side| (4..=256).contains(side)));
    sides.collect::<Option<Vec<_>>>()?.try_into().ok()
}
