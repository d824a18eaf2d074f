//! The two fills. Both are ordinary floats, so multiplying by one or adding zero keeps them.

/// A float holds whole numbers exactly up to here.
const EXACT: u32 = 1 << 24;
const INFINITY: u32 = f32::INFINITY.to_bits();
const FIRST_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();
const SIGN: u32 = 1 << 31;
/// Past 2^24 the index fill counts on through the floats' bit patterns, then the negative ones.
const FIRST_INEXACT: u32 = (EXACT as f32).to_bits();
const POSITIVE_CELLS: u32 = EXACT + (INFINITY - FIRST_INEXACT);
const NORMALS_PER_SIGN: u32 = INFINITY - FIRST_NORMAL;

/// An odd number and its inverse modulo 2^32, so that multiplying can be undone.
const MULTIPLIER: u32 = 0x9e37_79b1;
const INVERSE: u32 = 0x0e8b_2f51;

/// A different value for each of up to 2^31 cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    /// Each cell holds its own index.
    Index,
    /// Values that look random. A kernel that computes indices without reading fails on these.
    Scrambled,
}

impl Fill {
    /// The two fills, in the order in which they are tried.
    pub const BOTH: [Self; 2] = [Self::Index, Self::Scrambled];

    /// What reports call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Index => "index",
            Self::Scrambled => "scrambled",
        }
    }

    /// The bits in cell `index`.
    pub fn value(self, index: usize) -> u32 {
        let index = index as u32;
        match self {
            Self::Index if index < EXACT => (index as f32).to_bits(),
            Self::Index if index < POSITIVE_CELLS => FIRST_INEXACT + (index - EXACT),
            Self::Index => SIGN | (FIRST_NORMAL + (index - POSITIVE_CELLS)),
            Self::Scrambled if index < NORMALS_PER_SIGN => {
                next_normal(FIRST_NORMAL + index, MULTIPLIER)
            }
            Self::Scrambled => {
                next_normal(SIGN | (FIRST_NORMAL + (index - NORMALS_PER_SIGN)), MULTIPLIER)
            }
        }
    }

    /// The cell that holds these bits, if any does.
    pub fn index_of(self, bits: u32) -> Option<usize> {
        let rank = |bits: u32| (bits & !SIGN).wrapping_sub(FIRST_NORMAL);
        let index = match self {
            Self::Index if bits < FIRST_INEXACT => f32::from_bits(bits) as u32,
            _ if !f32::from_bits(bits).is_normal() => return None,
            Self::Index if bits < SIGN => EXACT + (bits - FIRST_INEXACT),
            Self::Index => POSITIVE_CELLS + rank(bits),
            Self::Scrambled => {
                let plain = next_normal(bits, INVERSE);
                rank(plain) + plain / SIGN * NORMALS_PER_SIGN
            }
        };
        (self.value(index as usize) == bits).then_some(index as usize)
    }
}

/// Mixes until it lands on a normal float again, which permutes the normal floats among
/// themselves. The same walk with the inverse multiplier leads back.
fn next_normal(mut bits: u32, multiplier: u32) -> u32 {
    let fold = |bits: u32| bits ^ bits >> 16;
    loop {
        bits = fold(fold(fold(bits).wrapping_mul(multiplier)).wrapping_mul(multiplier));
        if f32::from_bits(bits).is_normal() {
            return bits;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::validate::POISON;

    #[test]
    fn the_index_fill_holds_indices_while_a_float_can() {
        assert_eq!(
            [0, 1, 16_777_215].map(|index| f32::from_bits(Fill::Index.value(index))),
            [0.0, 1.0, 16_777_215.0]
        );
    }

    #[test]
    fn every_value_leads_back_to_its_own_cell() {
        let edges = [EXACT, POSITIVE_CELLS, NORMALS_PER_SIGN, SIGN - 1000]
            .into_iter()
            .flat_map(|edge| edge - 1000..edge + 1000);
        for index in edges.chain(0..1000).chain((0..SIGN).step_by(40_009)) {
            for fill in Fill::BOTH {
                let value = fill.value(index as usize);
                assert!(f32::from_bits(value).is_normal() || index == 0);
                assert_eq!(fill.index_of(value), Some(index as usize), "{fill:?}");
            }
        }
    }

    #[test]
    fn poison_and_fractions_are_in_no_cell() {
        assert_eq!(Fill::BOTH.map(|fill| fill.index_of(POISON)), [None, None]);
        assert_eq!(Fill::Index.index_of(1.5f32.to_bits()), None);
    }
}
