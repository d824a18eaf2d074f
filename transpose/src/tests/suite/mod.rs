//! The tests that run on both devices: seeded random cases for every family, and the faults that
//! transposes are known for. The faults that take gigabytes to show are in `tests/huge.rs`.

pub mod edges;
pub mod matrices;
pub mod tensors;
pub mod views;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::call::{Checkable, Device};
use crate::plan::Family;

/// Declares every test of the suite, with one attribute for the random ones and one for the rest.
macro_rules! declare {
    ($device:expr, $cases:expr, #[$random:meta], #[$attribute:meta]) => {
        $crate::tests::suite::declare!(@each #[$random], matrices($device, $cases):
            random_aligned random_ragged random_skinny random_small random_strided
            random_in_place);
        $crate::tests::suite::declare!(@each #[$random], tensors($device, $cases):
            random_folded_aligned random_folded_boxes random_kept_innermost_axis random_images
            random_short_axes random_permutations_that_are_transposes);
        $crate::tests::suite::declare!(@each #[$random], views($device, $cases):
            random_views random_casts);
        $crate::tests::suite::declare!(@each #[$attribute], views($device):
            keys_go_into_a_slice_of_a_cache a_destination_may_interleave_its_axes
            tiles_keep_the_gaps_of_a_destination);
        $crate::tests::suite::declare!(@each #[$attribute], tensors($device):
            ranks_0_to_32_and_empty_shapes boxes_that_all_start_differently);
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
/// A case that the family makes no offer for does not count, and too many of those fail.
fn check_random<S: Strategy<Value: Checkable>>(
    device: Device,
    cases: u32,
    family: Family,
    strategy: impl Fn(usize) -> S,
) {
    for kernel in family.kernels() {
        let of_kernel = strategy(kernel.element_bytes)
            .prop_map(move |case| case.by(family))
            .prop_filter(kernel.symbol(), move |case| case.plan().kernel == kernel);
        check_cases(device, cases, kernel.element_bytes as u64, of_kernel);
    }
}

fn check_cases(device: Device, cases: u32, seed: u64, strategy: impl Strategy<Value: Checkable>) {
    for_cases(cases, seed, strategy, |case| case.check(device));
}

pub fn for_cases<S: Strategy>(cases: u32, seed: u64, strategy: S, check: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 100,
        max_local_rejects: 50 * cases,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        check(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// An offset or a gap of a few `unit`s, as often absent as not.
fn gap(unit: usize) -> impl Strategy<Value = usize> + Clone {
    prop_oneof![Just(0), (1..=33usize).prop_map(move |gap| gap * unit)]
}
