//! A warp's registers. Each bit knows whether it is defined, and if not, where it came from.

use std::ops::Range;

use super::undefined::{Origin, Undefined};
use crate::lanes::{Lanes, Mask, WARP, members};

/// It starts on a cache line, so that no vector instruction has to touch two.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register(Lanes);

pub(super) struct Registers {
    values: Vec<Register>,
    /// For each register, the lanes that hold any undefined bit.
    undefined_lanes: Vec<Mask>,
    /// Which bits those are. A lane that has none here was never set at all.
    undefined_bits: Vec<Undefined>,
    /// Whether undefined bits read as ones, or else as they were computed.
    junk_is_ones: bool,
}

impl Registers {
    pub fn new(junk_is_ones: bool) -> Self {
        let (values, undefined_lanes, undefined_bits) = Default::default();
        Self { values, undefined_lanes, undefined_bits, junk_is_ones }
    }

    /// Makes every register undefined. The old bits stay, but cannot be seen.
    pub fn reset(&mut self, count: usize) {
        self.undefined_lanes.clear();
        self.undefined_bits.clear();
        self.reserve(count);
    }

    /// The same for some lanes of a function that is called, which must not find an earlier one's.
    pub fn unset(&mut self, registers: Range<usize>, lanes: Mask) {
        self.reserve(registers.end);
        for register in registers {
            self.undefined_lanes[register] |= lanes;
            let bits = &mut self.undefined_bits[register];
            members(bits.lanes() & lanes).for_each(|lane| bits.copy_lane(lane, &Undefined::NONE));
        }
    }

    fn reserve(&mut self, count: usize) {
        self.values.resize(count.max(self.values.len()), Register([0; WARP]));
        self.undefined_lanes.resize(count.max(self.undefined_lanes.len()), Mask::MAX);
        self.undefined_bits.resize(self.undefined_lanes.len(), Undefined::NONE);
    }

    pub fn len(&self) -> usize {
        self.undefined_lanes.len()
    }

    /// The register in place, if it is defined in all of `lanes`.
    #[inline(always)]
    pub fn get(&self, register: usize, lanes: Mask) -> Option<&Lanes> {
        (self.undefined_lanes[register] & lanes == 0).then(|| &self.values[register].0)
    }

    /// No result depends on what a register held before it was reset.
    #[inline]
    pub fn read(&self, register: usize, lanes: Mask, into: &mut Lanes) -> Undefined {
        *into = self.values[register].0;
        let mut undefined = Undefined::NONE;
        for lane in members(self.undefined_lanes[register] & lanes) {
            let (bits, origin) = self.undefined_bits[register].of(lane).unwrap_or_else(|| {
                into[lane] = 0;
                (u64::MAX, Origin::NeverSet)
            });
            undefined.mark(lane, bits, origin);
            into[lane] |= if self.junk_is_ones { bits } else { 0 };
        }
        undefined
    }

    /// The register in place, for a caller that gives every lane a defined value.
    #[inline(always)]
    pub fn overwrite(&mut self, register: usize) -> &mut Lanes {
        self.undefined_lanes[register] = 0;
        &mut self.values[register].0
    }

    #[inline(always)]
    pub fn write(&mut self, register: usize, lanes: Mask, values: &Lanes, undefined: &Undefined) {
        let stored = &mut self.values[register].0;
        if lanes == Mask::MAX {
            *stored = *values;
        } else {
            members(lanes).for_each(|lane| stored[lane] = values[lane]);
        }
        self.undefined_lanes[register] &= !lanes;
        for lane in members(undefined.lanes() & lanes) {
            self.undefined_lanes[register] |= 1 << lane;
            self.undefined_bits[register].copy_lane(lane, undefined);
        }
    }
}
