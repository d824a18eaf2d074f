//! `cp.async.bulk`: one thread asks the tensor memory accelerator (TMA) to copy a whole tile.
//!
//! As with `cp.async`, the bytes move at once and are in flight until they are waited for. TMA
//! reaches memory by a way of its own, the async proxy. It sees what threads have stored only after
//! a `fence.proxy.async`.

use super::Step;
use super::async_copy::InFlight;
use super::block::Block;
use super::transfer::{Part, Storage, Transfer};
use super::undefined::Origin;
use super::warp::Path;
use crate::cost::Request;
use crate::lanes::{Mask, WARP, members};
use crate::memory::{Datum, Global, address};
use crate::program::{Address, BulkCopy, Extent, Op, Program, Queue, Source};
use crate::race::{Conflict, Kind, Stamp};
use crate::{Access, Problem, Space, TensorMap, Use, limits};

/// TMA moves aligned pieces of this many bytes.
const PIECE: u64 = 16;

struct Piece {
    shared: u64,
    global: u64,
    /// How many of its bytes lie inside the global array. A load fills the others with zeros.
    /// A store writes them all the same, into the row's padding, as an H100 does.
    inside: u64,
}

/// The thread that asks for a copy.
#[derive(Clone, Copy)]
struct Issuer<'a> {
    path: &'a Path,
    lane: usize,
    global: &'a Global<'a>,
}

impl Block<'_> {
    pub fn start_bulk_copy(
        &mut self,
        copy: &BulkCopy,
        path: &Path,
        lanes: Mask,
        global: &Global,
    ) -> Step {
        for lane in members(lanes) {
            let issuer = Issuer { path, lane, global };
            let pieces = self.pieces(copy, issuer)?;
            self.show_to_tracer(&pieces, copy.mbarrier.is_some());
            let mut in_flight = Vec::new();
            for piece in &pieces {
                self.move_piece(copy, piece, issuer, &mut in_flight);
            }
            match &copy.mbarrier {
                Some(at) => {
                    let transfer = Transfer::new(at, Access::Atomic, path, 1 << lane, global);
                    self.deliver(transfer, PIECE * pieces.len() as u64, in_flight)?;
                }
                None => in_flight
                    .into_iter()
                    .for_each(|copy| self.warps[path.warp].queue(Queue::Bulk).push(copy)),
            }
        }
        Ok(())
    }

    /// When a block ends, its shared memory goes to another block. No copy may still be reading it.
    pub fn check_unfinished_copies(&mut self) {
        let mut copies = self.warps.iter_mut().flat_map(|warp| &warp.queue(Queue::Bulk).copies);
        if let Some(&(InFlight { stamp, .. }, _)) =
            copies.find(|(copy, _)| copy.stamp.is_in_shared())
        {
            self.report(Problem::UnfinishedCopy, (stamp.thread(), stamp.pc()), None, |_| None);
        }
    }

    fn pieces(&mut self, copy: &BulkCopy, issuer: Issuer) -> Step<Vec<Piece>> {
        let Issuer { path, lane, global } = issuer;
        let [shared, start] = [&copy.shared, &copy.global]
            .map(|at| self.addresses_of(at, path, 1 << lane, global).0[lane]);
        let mut value =
            |source: &Source| self.defined(source, Use::Address, path, 1 << lane, global).0[lane];
        match &copy.extent {
            Extent::Bytes(bytes) => {
                let bytes = value(bytes);
                if !bytes.is_multiple_of(PIECE) || bytes > limits::SHARED_BYTES as u64 {
                    let rule =
                        "a bulk copy moves a multiple of 16 bytes that fits in shared memory";
                    return self.refuse(issuer, format!("{rule}, not {bytes}"));
                }
                let piece = |offset| Piece {
                    shared: shared + offset,
                    global: start.wrapping_add(offset),
                    inside: PIECE,
                };
                Ok((0..bytes).step_by(PIECE as usize).map(piece).collect())
            }
            Extent::Tile(corner) => {
                let corner: Vec<_> = corner.iter().map(|source| value(source) as i64).collect();
                let map = self.tensor_map(start, &corner, copy.mbarrier.is_some(), issuer)?;
                // TMA and `wgmma` both take their swizzle from the address. So they agree on a
                // tile that is out of step with the pattern, although threads would not.
                let is_for_wgmma = copy.mbarrier.is_some() && self.program.has_async_products;
                let alignment = if is_for_wgmma { 128 } else { map.tile_alignment() };
                if !shared.is_multiple_of(alignment) {
                    let problem = Problem::MisalignedTile(alignment as usize);
                    self.report_against(problem, path.at(lane), None, |block| {
                        let place = block.place(Space::Shared, shared, path, global);
                        let cause = place.blames_its_array(alignment);
                        (Some(place), cause)
                    });
                }
                Ok(pieces_of_tile(&map, &corner, shared))
            }
        }
    }

    /// The tensor map at `address`, if a card would copy the tile at `corner` with it.
    fn tensor_map(
        &mut self,
        address: u64,
        corner: &[i64],
        is_load: bool,
        issuer: Issuer,
    ) -> Step<TensorMap> {
        let Issuer { path, lane, global } = issuer;
        let words = std::array::from_fn(|word| {
            self.inspect(address.wrapping_add(8 * word as u64), 8, path, lane, global).unwrap_or(0)
        });
        let is_local = address::resolve(None, address).0 == Space::Local;
        let why = match TensorMap::decode(words) {
            None => "this is not the address of a tensor map".into(),
            Some(_) if is_local => "the tensor map is a thread's own copy; \
                mark the parameter `const __grid_constant__`"
                .into(),
            Some(map) if map.sizes.len() != corner.len() => {
                format!(
                    "the tensor map has {} dimensions, but the copy has {}",
                    map.sizes.len(),
                    corner.len()
                )
            }
            Some(map) if corner[0] * map.element_bytes as i64 % PIECE as i64 != 0 => {
                format!(
                    "the tile starts at element {}, which is not on a multiple of 16 bytes",
                    corner[0]
                )
            }
            Some(_) if !is_load && corner.iter().any(|&start| start < 0) => {
                "a tile that is stored cannot start at a negative coordinate".into()
            }
            Some(map)
                if map.tile.iter().product::<u64>() * map.element_bytes
                    > limits::SHARED_BYTES as u64 =>
            {
                "the tensor map's tile is larger than shared memory".into()
            }
            Some(map) => return Ok(map),
        };
        self.refuse(issuer, why)
    }

    fn refuse<T>(&mut self, issuer: Issuer, why: String) -> Step<T> {
        self.halt(Problem::Trap(why), issuer.path, 1 << issuer.lane)
    }

    fn move_piece(
        &mut self,
        copy: &BulkCopy,
        piece: &Piece,
        issuer: Issuer,
        in_flight: &mut Vec<InFlight>,
    ) {
        let Issuer { path, lane, global } = issuer;
        // Each side is a kind of memory, an address in it, and the bytes to move.
        let in_global = &Address { space: Some(Space::Global), ..copy.global };
        let shared = (&copy.shared, piece.shared, PIECE);
        let (from, to) = match copy.mbarrier {
            Some(_) => ((in_global, piece.global, piece.inside), shared),
            None => (shared, (in_global, piece.global, piece.inside.next_multiple_of(PIECE))),
        };
        let (mut datum, mut origin) = (Datum::default(), Origin::NeverSet);
        for ((at, address, bytes), kind) in [(from, Kind::Read), (to, Kind::Write)] {
            let (addresses, lengths) = (Some(&[address; WARP]), Some(&[bytes; WARP]));
            let whole =
                Transfer::new(at, kind.access(), path, Mask::from(bytes > 0) << lane, global);
            self.for_each_part(Transfer { addresses, lengths, ..whole }, |block, part| {
                let stamp = block.stamp(part, lane, kind);
                if kind == Kind::Write {
                    if part.space == Space::Global
                        && datum.undefined << (128 - 8 * piece.inside) != 0
                    {
                        block.report_undefined(Use::Stored, origin, path, lane, global);
                    }
                    block.write(part, lane, datum, stamp.in_flight());
                    if datum.undefined != 0 {
                        block.keep_origin(part, lane, datum.undefined, origin);
                    }
                } else {
                    datum = block.peek(part, lane, bytes as usize);
                    origin = block.origin(part, lane, datum.undefined);
                    block.read_through_proxy(part, lane, stamp.in_flight());
                }
                if matches!(part.storage, Storage::Shared | Storage::Overlay) {
                    in_flight.push(InFlight::new(part, lane, stamp));
                }
            });
        }
    }

    /// Notes a read by TMA.
    fn read_through_proxy(&mut self, part: &Part, lane: usize, stamp: Stamp) {
        let (position, bytes) = (part.positions[lane] as usize, part.transfer.bytes(lane));
        let Some(memory) = part.storage.watched(&mut self.shared, &mut self.overlay) else {
            return;
        };
        let is_unfenced = |write| {
            !is_by_tma(self.program, write) && !self.clock.is_proxy_fenced(write, stamp.thread())
        };
        if let Some(write) = memory.read(position, bytes, stamp, &self.clock) {
            self.report_race(part, lane, Conflict::Race(write));
        } else if let Some(write) = memory.find_write(position, bytes, is_unfenced) {
            self.report_conflict(Problem::MissingProxyFence, part, lane, write);
        }
    }

    /// TMA's traffic is in no counter, as on a card. A tracer sees it as requests of 32 pieces.
    fn show_to_tracer(&mut self, pieces: &[Piece], is_load: bool) {
        let Some(requests) = &mut self.requests else { return };
        let access = if is_load { Access::Read } else { Access::Write };
        for pieces in pieces.chunks(WARP) {
            let address = |lane: usize| {
                pieces.get(lane).filter(|piece| piece.inside > 0).map(|piece| piece.global)
            };
            requests.push((Space::Global, Request::new(access, PIECE as usize, address)));
        }
    }
}

pub(super) fn is_by_tma(program: &Program, access: Stamp) -> bool {
    matches!(program.code[access.pc()].op, Op::BulkCopy(_))
}

/// The tile whose first element has the coordinates `corner`, row by row.
fn pieces_of_tile(map: &TensorMap, corner: &[i64], shared: u64) -> Vec<Piece> {
    let width = (map.sizes[0] * map.element_bytes) as i64;
    let mut pieces = Vec::new();
    for row in 0..map.tile[1..].iter().product() {
        // The row's address in global memory, unless it lies outside the array.
        let (mut start, mut rest) = (Some(map.address), row);
        for (dimension, &first) in corner.iter().enumerate().skip(1) {
            let coordinate = u64::try_from(first + (rest % map.tile[dimension]) as i64).ok();
            let inside = coordinate.filter(|&coordinate| coordinate < map.sizes[dimension]);
            start = start
                .zip(inside)
                .map(|(start, at)| start.wrapping_add(at.wrapping_mul(map.strides[dimension - 1])));
            rest /= map.tile[dimension];
        }
        for along in (0..map.row_bytes()).step_by(PIECE as usize) {
            let offset = corner[0] * map.element_bytes as i64 + along as i64;
            let inside = if start.is_some() && offset >= 0 {
                (width - offset).clamp(0, PIECE as i64)
            } else {
                0
            };
            pieces.push(Piece {
                shared: map.swizzled(shared + row * map.row_pitch() + along),
                global: start.unwrap_or(0).wrapping_add_signed(offset),
                inside: inside as u64,
            });
        }
    }
    pieces
}
