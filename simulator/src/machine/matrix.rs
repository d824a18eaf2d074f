//! The instructions in which a whole warp holds a matrix: `ldmatrix`, `mma` and `wmma`.

use super::Step;
use super::access::Element;
use super::block::Block;
use super::transfer::Transfer;
use super::undefined::Origin;
use super::warp::Path;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, Mask, WARP, first};
use crate::memory::Global;
use crate::program::{Address, Fragment, MatrixAction, MatrixOp};
use crate::{Access, Divergence, Use};

const HALF: Type = Type::U16;

/// One element of a matrix: its bits, and where it came from if any of them is undefined.
type Cell = (u64, Option<Origin>);

impl Block<'_> {
    pub fn matrix(&mut self, op: &MatrixOp, path: &Path, lanes: Mask, global: &Global) -> Step {
        if lanes != Mask::MAX {
            return self.diverged(Divergence::PartialWarp, path.at(first(lanes)), None);
        }
        let mut inputs = Vec::new();
        for source in &op.from {
            let mut values = [0; WARP];
            let undefined = self.fetch(source, path, lanes, &mut values);
            inputs.push(Element { values, undefined });
        }
        let access = if op.to.is_empty() { Access::Write } else { Access::Read };
        let mut outputs: Vec<_> = op.to.iter().map(|_| Element::ZERO).collect();
        self.record.steps += 16 * (inputs.len() + outputs.len()) as u64;
        match &op.action {
            MatrixAction::MoveRows { at, transposed } => {
                let row_lanes = Mask::MAX >> (WARP - 8 * (inputs.len() + outputs.len()));
                let transfer = Transfer::new(at, access, path, row_lanes, global);
                if self.program.architecture < 80 {
                    self.check_addresses(Transfer { lanes: !row_lanes, ..transfer });
                }
                self.move_rows(transfer, *transposed, &inputs, &mut outputs);
            }
            MatrixAction::Transpose => {
                for (row, col) in cells(8, 8) {
                    let cell = get(&inputs, HALF, 4 * row + col / 2, col % 2);
                    put(&mut outputs, HALF, 4 * col + row / 2, row % 2, cell);
                }
            }
            &MatrixAction::MoveTile { ref at, stride, is_row_major, fragment } => {
                let packed = if is_row_major { fragment.cols } else { fragment.rows };
                let strides = stride.map_or([packed as u64; WARP], |stride| {
                    self.defined(&stride, Use::Address, path, lanes, global).0
                });
                let starts = self.addresses_of(at, path, lanes, global).0;
                // Which lane moves which element is not laid down, so the lanes act as one.
                self.clock.sync_lanes(path.warp, lanes);
                for index in 0..fragment.per_lane() {
                    let addresses = std::array::from_fn(|lane| {
                        let (row, col) = fragment.cell(lane, index);
                        let (major, minor) = if is_row_major { (row, col) } else { (col, row) };
                        let offset =
                            (major as u64 * strides[lane] + minor as u64) * at.bytes as u64;
                        starts[lane].wrapping_add(offset)
                    });
                    let transfer = transfer_at(at, &addresses, access, path, global);
                    self.move_element(transfer, fragment.ty, index, &inputs, &mut outputs);
                }
                self.clock.sync_lanes(path.warp, lanes);
            }
            &MatrixAction::Multiply { inputs: fragments, output, saturates } => {
                self.record.steps += (output.rows * output.cols * fragments[0].cols / 16) as u64;
                multiply(fragments, &inputs, output, &mut outputs, saturates);
            }
        }
        for (&target, output) in op.to.iter().zip(&outputs) {
            self.assign(target, path, lanes, &output.values, &output.undefined);
        }
        Ok(())
    }

    /// Lane `8 * m + r` moves row `r` of matrix `m`. In the registers, four lanes share each row.
    fn move_rows(
        &mut self,
        transfer: Transfer,
        transposed: bool,
        inputs: &[Element],
        outputs: &mut [Element],
    ) {
        let is_load = transfer.access == Access::Read;
        let mut rows =
            if is_load { self.read_elements::<4>(transfer, Type::U32) } else { [Element::ZERO; 4] };
        for matrix in 0..inputs.len() + outputs.len() {
            for (row, col) in cells(8, 8) {
                let (group, along) = if transposed { (col, row) } else { (row, col) };
                let (lane, index) = (4 * group + along / 2, 2 * matrix + along % 2);
                if is_load {
                    put(outputs, HALF, lane, index, get(&rows, HALF, 8 * matrix + row, col));
                } else {
                    put(&mut rows, HALF, 8 * matrix + row, col, get(inputs, HALF, lane, index));
                }
            }
        }
        if !is_load {
            self.write_elements(transfer, Type::U32, &rows);
        }
    }

    /// Loads or stores each lane's `index`-th element.
    fn move_element(
        &mut self,
        transfer: Transfer,
        ty: Type,
        index: usize,
        inputs: &[Element],
        outputs: &mut [Element],
    ) {
        if transfer.access == Access::Read {
            let loaded = self.read_elements::<1>(transfer, ty);
            (0..WARP).for_each(|lane| put(outputs, ty, lane, index, get(&loaded, ty, lane, 0)));
        } else {
            let mut stored = [Element::ZERO];
            (0..WARP).for_each(|lane| put(&mut stored, ty, lane, 0, get(inputs, ty, lane, index)));
            self.write_elements(transfer, ty, &stored);
        }
    }
}

fn transfer_at<'a>(
    at: &'a Address,
    addresses: &'a Lanes,
    access: Access,
    path: &'a Path,
    global: &'a Global,
) -> Transfer<'a> {
    Transfer { addresses: Some(addresses), ..Transfer::new(at, access, path, Mask::MAX, global) }
}

/// Each sum is taken in doubles and rounded once. PTX leaves the order and the rounding open.
fn multiply(
    fragments: [Fragment; 3],
    mut registers: &[Element],
    output: Fragment,
    outputs: &mut [Element],
    saturates: bool,
) {
    let [a, b, c] = fragments.map(|fragment| {
        let own;
        (own, registers) = registers.split_at(fragment.registers);
        let mut matrix = vec![vec![(0.0, None); fragment.cols]; fragment.rows];
        for (lane, index) in cells(WARP, fragment.per_lane()) {
            let ((row, col), (bits, origin)) =
                (fragment.cell(lane, index), get(own, fragment.ty, lane, index));
            matrix[row][col] = (fragment.ty.to_double(bits), origin);
        }
        matrix
    });
    for (lane, index) in cells(WARP, output.per_lane()) {
        let (row, col) = output.cell(lane, index);
        let (mut sum, mut origin) = c[row][col];
        for (left, right) in a[row].iter().zip(b.iter().map(|row_of_b| &row_of_b[col])) {
            (sum, origin) = (sum + left.0 * right.0, origin.or(left.1).or(right.1));
        }
        put(outputs, output.ty, lane, index, (output.ty.nearest(sum, saturates), origin));
    }
}

fn cells(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..cols).map(move |col| (row, col)))
}

/// The register that holds a lane's `index`-th element, and the element's lowest bit in it.
fn position(ty: Type, index: usize) -> (usize, u32) {
    let per_register = ty.per_register();
    (index / per_register, (index % per_register) as u32 * ty.bits)
}

fn get(registers: &[Element], ty: Type, lane: usize, index: usize) -> Cell {
    let (register, shift) = position(ty, index);
    let undefined =
        registers[register].undefined.of(lane).filter(|(bits, _)| bits >> shift & ty.mask() != 0);
    (registers[register].values[lane] >> shift & ty.mask(), undefined.map(|(_, origin)| origin))
}

fn put(registers: &mut [Element], ty: Type, lane: usize, index: usize, (bits, origin): Cell) {
    let (register, shift) = position(ty, index);
    registers[register].values[lane] |= (bits & ty.mask()) << shift;
    if let Some(origin) = origin {
        registers[register].undefined.mark(lane, ty.mask() << shift, origin);
    }
}
