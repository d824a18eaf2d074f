//! Division as a multiplication and a shift. `kernels/basics.cuh` holds the other half.

/// The kernels divide, and count blocks, only up to this.
pub const MOST: usize = i32::MAX as usize;

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Divisor {
    pub value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// `value` must be from 1 to [`MOST`].
    pub fn new(value: usize) -> Self {
        let value = value as u64;
        let shift = value.next_power_of_two().trailing_zeros();
        // The true multiplier has 33 bits. The kernel makes up for the top one by an addition.
        let multiplier = ((1 << (32 + shift)) / value + 1) as u32;
        Self { value: value as u32, multiplier, shift }
    }

    /// The quotient and the remainder, as a kernel finds them.
    pub fn divide(self, number: u32) -> (u32, u32) {
        let high = ((u64::from(number) * u64::from(self.multiplier)) >> 32) as u32;
        let quotient = (high + number) >> self.shift;
        (quotient, number - quotient * self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn division_is_exact_up_to_the_largest_grid() {
        let most = i32::MAX as u32;
        let near_powers = (1..31).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        for value in (1..2000).chain(near_powers).chain([most]) {
            let divisor = Divisor::new(value as usize);
            let last_multiple = most / value * value;
            for number in [0, value - 1, value, last_multiple - 1, last_multiple, most] {
                assert_eq!(divisor.divide(number), (number / value, number % value));
            }
        }
    }
}
