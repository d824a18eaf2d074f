//! `wgmma.mma_async`: a product that runs while its warpgroup goes on.
//!
//! The simulator works it out at once. But until it has been waited for, it counts as still reading
//! its tiles, and it keeps its registers: see `claims`. Like TMA, it reads through the async proxy.

use std::cell::Cell;
use std::ops::Range;

use super::Step;
use super::block::Block;
use super::bulk_copy::is_by_tma;
use super::descriptor::{Descriptor, PIECE};
use super::product::{Matrix, number, steps_of_product};
use super::transfer::{Part, Transfer};
use super::warp::Path;
use super::warpgroup::Running;
use crate::lanes::{Mask, WARP, members};
use crate::memory::Global;
use crate::program::{
    Address, AsyncProduct, DEPTH_BYTES, Factor, Op, ROWS_OF_A_WARP, SharedTile, Source,
    WARPS_OF_A_GROUP,
};
use crate::race::{Conflict, Kind, Stamp};
use crate::{Access, Cause, Problem, Space, Use, limits};

/// A product while it reads its tiles.
struct Reader<'a> {
    /// The four warps.
    paths: &'a [Path],
    global: &'a Global<'a>,
    running: Running,
}

impl Block<'_> {
    pub fn start_product(&mut self, op: &AsyncProduct, paths: &[Path], global: &Global) -> Step {
        let index = paths[0].warp / WARPS_OF_A_GROUP;
        if self.warpgroups[index].running.len() >= limits::PRODUCTS_IN_FLIGHT {
            let most = limits::PRODUCTS_IN_FLIGHT;
            let message = format!("this warpgroup has started {most} products with no wait");
            return self.halt(Problem::Limit(message), &paths[0], Mask::MAX);
        }
        paths.iter().for_each(|path| self.clock.sync_lanes(path.warp, Mask::MAX));
        // A loop may have two groups in flight that read one tile. Each gets a stamp of its own.
        let group = self.warpgroups[index].committed;
        let by = paths[0].at(group as usize % WARP);
        let stamp = Stamp::new(self.clock.now(), by, Kind::Read, true).in_flight();
        let running = Running { group, stamp, positions: Vec::new() };
        let mut reader = Reader { paths, global, running };

        let mut b = self.read_tile(&op.b, Side::ColsOfB(op.sums.cols), &mut reader)?;
        if op.is_negated {
            b.negate();
        }
        let shared_a = match &op.a {
            Factor::Shared(tile) => Some(self.read_tile(tile, Side::RowsOfA, &mut reader)?),
            Factor::Registers(..) => None,
        };
        let adds = self.uniform(&op.adds, Use::Condition, &reader)? != 0;
        for (place, path) in paths.iter().enumerate() {
            self.claim_registers(op, path);
            let mut sums = match adds {
                true => Matrix::from_registers(op.sums, &self.fetch_all(&op.from, path)),
                false => Matrix::zeros(op.sums.rows, op.sums.cols),
            };
            if let Factor::Registers(fragment, registers) = &op.a {
                let a = Matrix::from_registers(*fragment, &self.fetch_all(registers, path));
                sums.add_product(&a, 0..ROWS_OF_A_WARP, &b);
            } else if let Some(a) = &shared_a {
                sums.add_product(a, place * ROWS_OF_A_WARP..(place + 1) * ROWS_OF_A_WARP, &b);
            }
            self.assign_all(&op.to, path, &sums.to_registers(op.sums, op.saturates));
            self.record.steps += steps_of_product(op.sums, DEPTH_BYTES / op.b.ty.bytes());
        }
        self.warpgroups[index].running.push_back(reader.running);
        Ok(())
    }

    fn read_tile(&mut self, tile: &SharedTile, side: Side, reader: &mut Reader) -> Step<Matrix> {
        let Reader { paths, global, .. } = *reader;
        let descriptor =
            Descriptor::decode(self.uniform(&tile.descriptor, Use::Address, reader)?);
        if !self.program.fits_descriptors(self.launch.shared_bytes) {
            let what = "wgmma, with so many shared arrays in so much memory".into();
            return self.halt(Problem::Unsupported(what), &paths[0], Mask::MAX);
        }
        self.check_start(&descriptor, &paths[0], global);
        let (ty, depth) = (tile.ty, DEPTH_BYTES / tile.ty.bytes());
        let (length, mut matrix) = match side {
            Side::RowsOfA => (ROWS, Matrix::zeros(ROWS, depth)),
            Side::ColsOfB(cols) => (cols, Matrix::zeros(depth, cols)),
        };
        let at = Address::plain(Some(Space::Shared), tile.descriptor, PIECE);
        for pieces in descriptor.pieces(length, ty.bytes(), tile.is_transposed).chunks(WARP) {
            let addresses = std::array::from_fn(|lane| pieces.get(lane).map_or(0, |it| it.address));
            let lanes = Mask::MAX >> (WARP - pieces.len());
            let whole = Transfer::new(&at, Access::Read, &paths[0], lanes, global);
            self.for_each_part(Transfer { addresses: Some(&addresses), ..whole }, |block, part| {
                let cleared = Cell::new(None);
                for lane in members(part.lanes) {
                    let piece = &pieces[lane];
                    // A warp reads only its own rows of A, but all of B.
                    let warps = match side {
                        Side::RowsOfA => &paths[piece.along_side / ROWS_OF_A_WARP..][..1],
                        Side::ColsOfB(_) => paths,
                    };
                    block.check_piece(part, lane, warps, &cleared);
                    let position = part.positions[lane] as usize;
                    block.shared.note_read(position, PIECE, reader.running.stamp, &block.clock);
                    add_range(&mut reader.running.positions, position..position + PIECE);

                    let datum = block.peek(part, lane, PIECE);
                    for (index, shift) in (0..8 * PIECE).step_by(ty.bits as usize).enumerate() {
                        let (along_side, k) = match tile.is_transposed {
                            true => (piece.along_side + index, piece.along_k),
                            false => (piece.along_side, piece.along_k + index),
                        };
                        let cell =
                            if side == Side::RowsOfA { (along_side, k) } else { (k, along_side) };
                        matrix.set(cell, number(ty, (datum.bits >> shift) as u64));
                        if datum.undefined != 0 {
                            let own = datum.undefined & u128::from(ty.mask()) << shift;
                            matrix.mark(cell, (own != 0).then(|| block.origin(part, lane, own)));
                        }
                    }
                }
            });
        }
        Ok(matrix)
    }

    /// Reports a write to the piece that one of these warps is not sure to see. `cleared` is the
    /// latest write that passed, and the first of the warps. TMA gives a whole tile one stamp.
    fn check_piece(
        &mut self,
        part: &Part,
        lane: usize,
        warps: &[Path],
        cleared: &Cell<Option<(Stamp, usize)>>,
    ) {
        let threads = || warps.iter().map(|path| path.thread(0));
        let is_unordered = |write| !threads().all(|thread| self.clock.orders(write, thread));
        // PTX asks for the fence after `cp.async` too, but NVIDIA's own code leaves it out.
        let is_unfenced = |write: Stamp| {
            !matches!(self.program.code[write.pc()].op, Op::BulkCopy(_) | Op::AsyncCopy(_))
                && !threads().all(|thread| self.clock.is_proxy_fenced(write, thread))
        };
        let is_unsafe = |write| {
            let this = Some((write, warps[0].warp));
            let is_unsafe = cleared.get() != this && (is_unordered(write) || is_unfenced(write));
            cleared.set(this.filter(|_| !is_unsafe));
            is_unsafe
        };
        let position = part.positions[lane] as usize;
        let Some(write) = self.shared.find_write(position, PIECE, is_unsafe) else { return };
        match warps.iter().find(|path| !self.clock.orders(write, path.thread(0))) {
            Some(path) => {
                let transfer = Transfer { path, ..part.transfer };
                self.report_race(&Part { transfer, ..*part }, lane, Conflict::Race(write));
            }
            None => self.report_conflict(Problem::UnfencedTile, part, lane, write),
        }
    }

    /// A tile may start anywhere. But threads that fill one expect the swizzle's pattern to start
    /// where its array does, and only the array's declaration can promise that.
    fn check_start(&mut self, descriptor: &Descriptor, path: &Path, global: &Global) {
        let (start, pattern) = (descriptor.start as u64, descriptor.pattern_bytes());
        let Some(located) = self.locate(Space::Shared, start, path, global) else { return };
        let is_by_threads = || {
            let position = located.position + located.offset as usize;
            self.shared
                .find_write(position, PIECE, |write| !is_by_tma(self.program, write))
                .is_some()
        };
        let is_in_first_line = |bytes: u64| bytes % (pattern as u64) < 128;
        if descriptor.base_offset == 0
            && located.holds(PIECE)
            && is_in_first_line(located.offset as u64)
            && !is_in_first_line(start)
            && is_by_threads()
        {
            let problem = Problem::Misaligned(Access::Read, pattern);
            self.report_against(problem, path.at(0), None, |block| {
                (Some(block.place(Space::Shared, start, path, global)), Some(Cause::ArrayAlignment))
            });
        }
    }

    /// An operand that all 128 threads must agree on.
    fn uniform(&mut self, source: &Source, usage: Use, reader: &Reader) -> Step<u64> {
        let mut agreed = None;
        for path in reader.paths {
            let (values, defined) = self.defined(source, usage, path, Mask::MAX, reader.global);
            let value = *agreed.get_or_insert(values[0]);
            if let Some(lane) = members(defined).find(|&lane| values[lane] != value) {
                return self.halt(Problem::ThreadsDisagree, path, 1 << lane);
            }
        }
        Ok(agreed.unwrap_or_default())
    }
}

const ROWS: usize = WARPS_OF_A_GROUP * ROWS_OF_A_WARP;

/// The side of a tile that is not K.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    RowsOfA,
    ColsOfB(usize),
}

fn add_range(ranges: &mut Vec<Range<usize>>, new: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if last.end == new.start => last.end = new.end,
        _ => ranges.push(new),
    }
}
