//! The rules that choose a kernel, and the limits that every launch must keep.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::call::Checkable;
use super::cards::{H100, H200, T4};
use super::case::Case;
use super::tensor_case::TensorCase;
use crate::Permutation;
use crate::card::Card;
use crate::plan::{AnyJob, Family, FoldedJob, Order, Plan, RecentPlans};
use crate::problem::{Buffer, ELEMENT_BYTES};
use crate::tensor::Tensor;

fn family(case: impl Checkable) -> Family {
    case.plan().kernel.family
}

fn any_card() -> impl Strategy<Value = Card> {
    prop_oneof![Just(H100), Just(H200), Just(T4)]
}

#[test]
fn shape_chooses_the_family() {
    for bytes in ELEMENT_BYTES {
        for (shape, expected) in [
            ([1, 6144, 12_288], Family::Aligned),
            ([1, 6432, 6400], Family::Aligned),
            ([1, 512, 512], Family::AlignedFine),
            ([1, 7001, 9001], if bytes < 4 { Family::Shifted } else { Family::Ragged }),
            ([1, 1 << 22, 2], Family::TallFine),
            ([7, 100_001, 70], Family::Tall),
            ([1, 5, 1 << 22], Family::WideFine),
            ([900, 197, 197], Family::Wide),
            ([1000, 5, 7], Family::Small),
            ([1_000_000, 5, 7], Family::Packed),
            ([1, 1, 1], Family::Small),
        ] {
            assert_eq!(family(Case::dense(bytes, shape)), expected, "{bytes} bytes, {shape:?}");
        }
    }
    assert_eq!(family(Case::dense(4, [1, 2048, 2048])), Family::AlignedCached);
}

#[test]
fn alignment_chooses_between_aligned_and_ragged() {
    let square = Case::dense(4, [2, 4096, 4096]);
    assert_eq!(family(square.src([4, 4, 4]).dst([8, 8, 8])), Family::Aligned);
    for gaps in [[1, 0, 0], [0, 1, 0], [0, 0, 1]] {
        assert_eq!(family(square.src(gaps)), Family::Ragged);
        assert_eq!(family(square.src(gaps).in_place()), Family::SwapRaggedLarge);
        // Half a sector is enough for the source, but not for the destination.
        assert_eq!(family(square.dst(gaps.map(|gap| 4 * gap))), Family::Ragged);
    }
    assert_eq!(family(square.in_place()), Family::SwapAligned);
    assert_eq!(family(Case::dense(1, [1, 6400, 6432])), Family::Shifted);
}

#[test]
fn the_card_decides_what_is_cached_and_which_tiles_fit() {
    let (odd, in_place) =
        (Case::dense(4, [1, 2047, 2049]), Case::dense(4, [1, 9001, 9001]).in_place());
    assert_eq!([family(odd), family(odd.on(T4))], [Family::Plain, Family::Ragged]);
    assert_eq!(family(in_place), Family::SwapRaggedLarge);
    assert_eq!(family(in_place.on(T4)), Family::SwapRagged);

    let large = Case::dense(4, [1, 9001, 9001]);
    let resident = [odd, large, large.on(H200)].map(|case| case.plan().most_resident);
    assert_eq!(resident, [None, Some(3), None]);
}

#[test]
fn merged_axes_choose_the_family_and_the_size_of_element() {
    for (bytes, shape, axes, expected) in [
        (4, &[256, 64, 112, 112][..], &[0, 2, 3, 1][..], "wide_4"),
        (2, &[16, 4096, 32, 128], &[0, 2, 3, 1], "aligned_2"),
        (4, &[8191, 8192, 2], &[1, 0, 2], "ragged_8"),
        (2, &[16, 4096, 32, 128], &[0, 2, 1, 3], "packed_16"),
        (1, &[16, 2160, 3840, 3], &[0, 2, 1, 3], "pixels_1"),
        (1, &[16, 1001, 1003, 6], &[0, 2, 1, 3], "pixels_2"),
        (1, &[1024, 224, 224, 3], &[0, 2, 1, 3], "packed_1"),
        (1, &[480, 640, 3], &[1, 0, 2], "packed_1"),
        (2, &[512, 3, 24, 14, 24, 14], &[0, 2, 4, 3, 5, 1], "packed_2"),
        (4, &[4096, 4096, 3, 3], &[2, 3, 1, 0], "folded_aligned_4"),
        (2, &[601, 513, 777], &[2, 1, 0], "folded_ragged_2"),
    ] {
        let plan = TensorCase::dense(bytes, shape, axes).plan();
        assert_eq!(plan.kernel.symbol(), expected, "{shape:?} to {axes:?}");
    }
    // Elements pair up only as far as both buffers are aligned.
    let shifted = TensorCase::dense(2, &[500, 600, 128], &[1, 0, 2]).offsets([4, 2]);
    assert_eq!(shifted.plan().kernel.symbol(), "packed_4");
}

#[test]
fn gaps_between_short_rows_rule_out_the_ribbon() {
    assert_eq!(family(Case::dense(4, [1, 1 << 20, 3]).src([0, 1, 0])), Family::TallFine);
    assert_eq!(family(Case::dense(4, [1, 1 << 20, 3]).src([0, 100, 0])), Family::Strided);
    assert_eq!(family(Case::dense(4, [1, 3, 1 << 20]).dst([0, 1, 0])), Family::Strided);
    assert_eq!(family(Case::dense(4, [1000, 8, 8]).dst([0, 0, 1])), Family::Strided);
}

#[test]
fn a_walk_is_cut_by_shared_lines_and_widened_by_a_power_of_two() {
    for (shape, expected) in [
        ([1, 9001, 9001], Order::Down { bands: 1 }),
        ([1, 500_000, 1024], Order::Down { bands: 1 }),
        ([1, 500_000, 1001], Order::Across { bands: 1 }),
        ([1, 30_001, 9001], Order::Down { bands: 2 }),
        ([1, 50_000, 9001], Order::Down { bands: 3 }),
        ([1, 40_960, 40_960], Order::Down { bands: 1 }),
        ([1, 49_152, 20_480], Order::Across { bands: 1 }),
        ([1, 65_536, 16_384], Order::Down { bands: 1 }),
        ([1, 20_000, 49_152], Order::Across { bands: 384 }),
        ([1, 32_768, 32_768], Order::Across { bands: 128 }),
    ] {
        let case = Case::dense(4, shape);
        assert_eq!(Order::new(&case.problem(), case.plan().kernel, &H100), expected, "{shape:?}");
    }
}

#[test]
fn in_place_only_one_triangle_of_tiles_gets_blocks() {
    let plan = Case::dense(1, [1, 32_767, 32_767]).in_place().plan();
    assert_eq!(plan.kernel.fixed_tile(), Some((256, 256)));
    assert_eq!(plan.grid.iter().product::<u32>(), 128 * 129 / 2);
}

/// The tensors are more than the list holds, and each comes at many addresses.
#[test]
fn a_remembered_plan_is_the_same_as_a_new_one() {
    let recent = RecentPlans::new();
    for call in 0..3000usize {
        let shape = [2 + call / 500, 64 << (call / 50 % 6), 640, [3, 4, 64][call % 3]];
        let axes = [[0, 2, 1, 3], [3, 2, 1, 0], [0, 1, 3, 2]][call / 3 % 3];
        let buffer = |base: u64, turn: usize| {
            let offset = [0, 1, 16, 32, 64, 128, 256][turn % 7];
            Buffer { address: base + 4096 * call as u64 + offset, len: 1 << 36 }
        };
        let (src, dst) = (buffer(1 << 50, call / 9), buffer(1 << 51, call / 90));
        let tensor = Tensor::new(src, dst, Permutation::new(&shape, &axes), 1).unwrap().unwrap();
        let [remembered, new] = [recent.of_tensor(&tensor, &H100), Plan::of_tensor(&tensor, &H100)];
        assert_eq!(format!("{remembered:?}"), format!("{new:?}"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10_000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_launch_is_legal_and_covers_the_batch(
        size in 0..5u32,
        batch in prop_oneof![Just(1usize), 1..100_000usize],
        short in 1..400usize,
        long in prop_oneof![1..400usize, 1..200_000usize, 1..1usize << 33],
        is_tall: bool,
        card in any_card(),
        src in [0..3usize, 0..3, 0..3],
        dst in [0..3usize, 0..3, 0..3],
    ) {
        let batch = batch.min((1 << 36) / (short * long) + 1);
        let long = long.min((1 << 36) / short);
        let shape = if is_tall { [batch, long, short] } else { [batch, short, long] };
        let case = Case::dense(1 << size, shape).src(src).dst(dst).on(card);
        let is_square = long == short && short > 1;
        check_launch(&if is_square { case.in_place() } else { case }, batch * short * long)?;
    }

    #[test]
    fn every_launch_is_legal_and_covers_the_tensor(
        size in 0..5u32,
        sides in vec(prop_oneof![4 => 1..5usize, 2 => 1..70usize, 1 => 1..100_000usize], 0..=32),
        keys in vec(any::<u8>(), 32),
        steps in vec(prop_oneof![6 => Just(1usize), 1 => 0..4usize], 32),
        offsets in [0..3usize, 0..3],
        card in any_card(),
    ) {
        let mut shape = sides;
        while shape.iter().fold(1usize, |cells, &side| cells.saturating_mul(side)) > 1 << 34 {
            shape.pop();
        }
        let mut axes = Vec::from_iter(0..shape.len());
        axes.sort_by_key(|&axis| keys[axis]);
        let case = TensorCase::dense(1 << size, &shape, &axes).offsets(offsets).on(card);
        let strides = Vec::from_iter((0..shape.len()).map(|axis| case.stride(axis) * steps[axis]));
        check_launch(&case.clone().strides(&strides), case.cells())?;
    }
}

fn check_launch(case: &impl Checkable, cells: usize) -> Result<(), TestCaseError> {
    let (call, plan) = (case.call(), case.plan());
    prop_assert!(plan.shared_bytes as usize <= call.card.shared_bytes_per_block, "{plan:?}");
    prop_assert!(plan.grid[1] <= 65_535, "{plan:?}");
    let per_block = match &plan.job {
        AnyJob::Matrices(job) | AnyJob::Folded(FoldedJob { job, .. }) => {
            job.tile_matrices as usize * (job.tile_rows.value * job.tile_cols.value) as usize
        }
        AnyJob::Boxes(job) => {
            let vectors = job.src.vectors.max(job.dst.vectors) as usize;
            prop_assert!(vectors <= plan.kernel.loads_per_block(), "{plan:?}");
            (job.cells * job.boxes_per_block) as usize
        }
    };
    let per_block = match plan.kernel.family {
        Family::Pixels => 3 * per_block,
        family if family.swaps_tiles() => 2 * per_block,
        _ => per_block,
    };
    let blocks: usize = plan.grid.iter().map(|&side| side as usize).product();
    prop_assert!(blocks * per_block * plan.kernel.element_bytes >= cells * call.bytes, "{plan:?}");
    Ok(())
}
