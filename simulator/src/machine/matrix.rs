//! The instructions in which a whole warp holds a matrix: `ldmatrix`, `mma` and `wmma`.

use super::Step;
use super::access::Element;
use super::block::Block;
use super::product::{Matrix, position, steps_of_product};
use super::transfer::Transfer;
use super::undefined::Origin;
use super::warp::Path;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, Mask, WARP, first};
use crate::memory::Global;
use crate::program::{Address, Fragment, MatrixAction, MatrixOp, Source, Target, TileShape};
use crate::{Access, Divergence, Use};

const HALF: Type = Type::U16;

/// One element of a matrix: its bits, and where it came from if any of them is undefined.
type Cell = (u64, Option<Origin>);

impl Block<'_> {
    pub fn matrix(&mut self, op: &MatrixOp, path: &Path, lanes: Mask, global: &Global) -> Step {
        if lanes != Mask::MAX {
            return self.diverged(Divergence::PartialWarp, path.at(first(lanes)), None);
        }
        let inputs = self.fetch_all(&op.from, path);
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
            &MatrixAction::MoveTile { ref at, stride, shape } => {
                let TileShape { fragment, is_row_major, .. } = shape;
                let packed = if is_row_major { fragment.cols } else { fragment.rows };
                let strides = stride.map_or([packed as u64; WARP], |stride| {
                    self.defined(&stride, Use::Address, path, lanes, global).0
                });
                let starts = self.addresses_of(at, path, lanes, global).0;
                let whole = Transfer::new(at, access, path, lanes, global);
                self.count_tile(whole, shape, starts[0], strides[0]);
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
                self.record.steps += steps_of_product(output, fragments[0].cols);
                outputs = multiply(fragments, &inputs).to_registers(output, saturates);
            }
        }
        self.assign_all(&op.to, path, &outputs);
        Ok(())
    }

    /// Several operands, in all the lanes of a warp.
    pub fn fetch_all(&self, sources: &[Source], path: &Path) -> Vec<Element> {
        let fetch = |source| {
            let mut values = [0; WARP];
            let undefined = self.fetch(source, path, Mask::MAX, &mut values);
            Element { values, undefined }
        };
        sources.iter().map(fetch).collect()
    }

    pub fn assign_all(&mut self, targets: &[Target], path: &Path, results: &[Element]) {
        for (&target, result) in targets.iter().zip(results) {
            self.assign(target, path, Mask::MAX, &result.values, &result.undefined);
        }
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

fn multiply(fragments: [Fragment; 3], mut registers: &[Element]) -> Matrix {
    let [a, b, mut sums] = fragments.map(|fragment| {
        let own;
        (own, registers) = registers.split_at(fragment.registers);
        Matrix::from_registers(fragment, own)
    });
    sums.add_product(&a, 0..fragments[0].rows, &b);
    sums
}

fn cells(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..cols).map(move |col| (row, col)))
}

#[inline(always)]
fn get(registers: &[Element], ty: Type, lane: usize, index: usize) -> Cell {
    let (register, shift) = position(ty, index);
    let undefined =
        registers[register].undefined.of(lane).filter(|(bits, _)| bits >> shift & ty.mask() != 0);
    (registers[register].values[lane] >> shift & ty.mask(), undefined.map(|(_, origin)| origin))
}

#[inline(always)]
fn put(registers: &mut [Element], ty: Type, lane: usize, index: usize, (bits, origin): Cell) {
    let (register, shift) = position(ty, index);
    registers[register].values[lane] |= (bits & ty.mask()) << shift;
    if let Some(origin) = origin {
        registers[register].undefined.mark(lane, ty.mask() << shift, origin);
    }
}
