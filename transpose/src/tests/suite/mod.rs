//! The tests that run on both devices: seeded random cases for every family, and the faults that
//! transposes are known for. The faults that take gigabytes to show are in `tests/huge.rs`.

pub mod edges;
pub mod matrices;
pub mod tensors;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::call::{Checkable, Device};
use crate::plan::Family;

/// Declares every test of the suite, each with the given attributes.
macro_rules! declare {
    ($device:expr, $cases:expr, #[$attribute:meta]) => {
        $crate::tests::suite::declare!(@each #[$attribute], matrices($device, $cases):
            random_aligned random_ragged random_skinny random_small random_strided
            random_in_place);
        $crate::tests::suite::declare!(@each #[$attribute], tensors($device, $cases):
            random_folded_aligned random_folded_ragged random_kept_innermost_axis random_images
            random_short_axes random_views random_permutations_that_are_transposes);
        $crate::tests::suite::declare!(@each #[$attribute], tensors($device):
            ranks_0_to_32_and_empty_shapes a_block_takes_boxes_that_start_differently);
        $crate::tests::suite::declare!(@each #[$attribute], edges($device):
            a_side_of_0_or_1 buffers_off_a_16_byte_boundary edges_are_guarded_on_the_load_too
            batches_do_not_leak_into_each_other a_strided_destination_keeps_its_gaps
            a_batch_side_by_side_or_repeated more_than_65535_tiny_matrices);
    };
    (@each #[$attribute:meta], $module:ident $arguments:tt: $($name:ident)*) => {$(
        #[test]
        #[$attribute]
        fn $name() {
            $crate::tests::suite::$module::$name $arguments;
        }
    )*};
}
pub(super) use declare;

/// Checks `cases` cases on each kernel of a family. The strategy is given the size of element.
/// A case for which the rules pick another kernel does not count, and too many of those fail.
fn check_random<S: Strategy<Value: Checkable>>(
    device: Device,
    cases: u32,
    family: Family,
    strategy: impl Fn(usize) -> S,
) {
    for kernel in family.kernels() {
        let config = Config {
            cases,
            rng_seed: RngSeed::Fixed(kernel.element_bytes as u64),
            failure_persistence: None,
            max_shrink_iters: 100,
            max_global_rejects: 50 * cases,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&strategy(kernel.element_bytes), |case| {
            prop_assume!(case.plan().kernel == kernel);
            case.check(device);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{}: {failure}", kernel.symbol()));
    }
}

/// An offset or a gap of a few `unit`s, as often absent as not.
fn gap(unit: usize) -> impl Strategy<Value = usize> + Clone {
    prop_oneof![Just(0), (1..=33usize).prop_map(move |gap| gap * unit)]
}
