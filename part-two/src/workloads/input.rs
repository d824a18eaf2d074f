//! Inputs. An element follows from its place alone, so any thread can make any part of a buffer.

use half::bf16;

/// The type of a job's elements.
#[derive(Clone, Copy)]
pub enum Number {
    Float,
    Bfloat,
}

/// One way to fill a job's inputs, and how close the output must then be.
pub struct Fill {
    /// What reports call it.
    pub name: &'static str,
    pub value: fn(Place) -> f32,
    pub tolerance: Tolerance,
}

/// How far a value may be from the right one.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// It is the right one, rounded once.
    Exact,
    /// This share of the value.
    OfValue(f32),
    /// This share of the value, or of a typical one in its row. Where terms cancel, a small value
    /// has as large an error as its neighbours.
    OfRow(f32),
}

/// One element of one input.
#[derive(Clone, Copy)]
pub struct Place {
    /// Which input, in the order of the parameters.
    pub input: usize,
    pub index: usize,
}

/// The inputs of one run, as the kernel sees them.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub fill: &'a Fill,
    pub number: Number,
}

impl Place {
    /// 64 bits that look random, by the SplitMix64 generator.
    fn bits(self) -> u64 {
        let count = (self.input as u64) << 40 | (self.index as u64 + 1);
        let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
        let bits = count.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mix(mix(mix(bits, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
    }

    /// A whole number from -4 to 4. It is never 0, so that every term counts.
    pub fn whole(self) -> f32 {
        [-4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0][self.bits() as usize % 8]
    }

    /// A number from a bell-shaped curve around 0, with a standard deviation of 1.
    pub fn bell(self) -> f32 {
        let bits = self.bits();
        let from_0_to_1 = |shift: u32| f32::from((bits >> shift) as u16) / f32::from(u16::MAX);
        (from_0_to_1(0) + from_0_to_1(16) + from_0_to_1(32) + from_0_to_1(48) - 2.0) * 3f32.sqrt()
    }
}

impl Inputs<'_> {
    /// One element.
    pub fn at(self, input: usize, index: usize) -> f32 {
        self.number.round((self.fill.value)(Place { input, index }))
    }

    /// So many elements in a row, as doubles.
    pub fn doubles(self, input: usize, start: usize, count: usize) -> Vec<f64> {
        (start..start + count).map(|index| self.at(input, index).into()).collect()
    }
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::Float => 4,
            Self::Bfloat => 2,
        }
    }

    /// The nearest value of this type.
    pub fn round(self, value: f32) -> f32 {
        match self {
            Self::Float => value,
            Self::Bfloat => bf16::from_f32(value).into(),
        }
    }

    pub fn write(self, value: f32, bytes: &mut [u8]) {
        match self {
            Self::Float => bytes.copy_from_slice(&value.to_le_bytes()),
            Self::Bfloat => bytes.copy_from_slice(&bf16::from_f32(value).to_le_bytes()),
        }
    }

    pub fn read(self, bytes: &[u8]) -> f32 {
        match self {
            Self::Float => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            Self::Bfloat => bf16::from_le_bytes([bytes[0], bytes[1]]).into(),
        }
    }
}
