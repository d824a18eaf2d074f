//! The rules that choose a kernel, and the limits that every launch must keep.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::call::Checkable;
use super::cards::{H100, H200, T4};
use super::case::Case;
use super::tensor_case::TensorCase;
use crate::card::Card;
use crate::cast::Elements::Bytes;
use crate::plan::boxes::Choices;
use crate::plan::offers::Offer;
use crate::plan::{AnyJob, Family, FoldedJob, Kernel, Order, Plan, RecentPlans, choose};
use crate::problem::{Buffer, ELEMENT_BYTES};
use crate::tensor::Tensor;
use crate::{Cast, Float, Permutation};

/// What the rules for matrices choose, before any other family makes an offer.
fn by_rule(case: Case) -> Option<Kernel> {
    match case.in_place {
        true => Some(choose::in_place(&case.problem(), &case.card)),
        false => choose::between_buffers(&case.problem(), &case.card),
    }
}

fn family(case: Case) -> Family {
    by_rule(case).unwrap().family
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
    let resident =
        [odd, large, large.on(H200)].map(|case| case.by(family(case)).plan().most_resident);
    assert_eq!(resident, [None, Some(3), None]);
}

/// The rules were tuned for these, and the prices are not fitted on this card.
#[test]
fn no_offer_beats_the_rules_on_the_standard_transposes() {
    for line in include_str!("../../../benches/peers/workloads.csv").lines().skip(1) {
        let numbers: Vec<usize> = line.split(',').map(|it| it.parse().unwrap()).collect();
        let case = Case::dense(numbers[0], [numbers[1], numbers[2], numbers[3]]).on(H100);
        assert!(by_rule(case).is_none_or(|kernel| kernel == case.plan().kernel), "{case:?}");
    }
}

/// On an H200, each of these kernels was timed at less than 70% of the best one's speed.
#[test]
fn the_prices_steer_clear_of_known_cliffs() {
    for (bytes, shape, axes, cliff) in [
        (1, &[522_082, 256][..], &[1, 0][..], Family::Tall),
        (1, &[1648, 128, 556], &[0, 2, 1], Family::Wide),
        (1, &[30, 37_464, 127], &[2, 1, 0], Family::Shifted),
        (2, &[320, 5297], &[1, 0], Family::Wide),
        (4, &[43, 256, 25], &[0, 2, 1], Family::Small),
    ] {
        let plan = TensorCase::dense(bytes, shape, axes).on(H200).plan();
        assert_ne!(plan.kernel.family, cliff, "{shape:?}");
    }
}

/// On an H100, the direct kernel took 8 to 13% longer for these than a box.
#[test]
fn narrow_elements_get_a_box_where_dram_is_slower() {
    for (bytes, shape) in [(2, [1_000_000, 16, 16]), (2, [600_000, 17, 13]), (4, [63_131, 22, 36])]
    {
        let plan = TensorCase::dense(bytes, &shape, &[0, 2, 1]).on(H100).plan();
        assert_eq!(plan.kernel.family, Family::Packed, "{shape:?}");
    }
}

/// Each has bank conflicts or partial sectors in most of its boxes, and was timed on an H200 at
/// about the speed that the prices guess.
#[test]
fn hard_tensors_of_bytes_get_a_box_that_looks_quick() {
    for (why, shape, axes) in [
        ("it needs short rows", &[190, 133, 194, 8, 4][..], &[4, 3, 1, 0, 2][..]),
        ("it needs short rows", &[431, 40, 281, 32], &[1, 0, 3, 2]),
        ("it needs teams a word apart", &[15, 256, 798, 48], &[1, 0, 3, 2]),
        ("it needs a stagger within words", &[64, 157, 221, 72], &[1, 0, 3, 2]),
        ("it needs a fold", &[380, 280, 8, 405], &[3, 0, 2, 1]),
        ("it needs a fold", &[129, 8, 4, 66_110], &[3, 1, 0, 2]),
    ] {
        let tensor = TensorCase::dense(1, shape, axes).call().tensor_at(1 << 50, 1 << 51).unwrap();
        let microseconds = Offer::best(&tensor, &H200).unwrap().microseconds;
        let gbs = 2.0 * tensor.bytes() as f32 / microseconds / 1000.0;
        assert!(gbs > 3100.0, "{gbs} GB/s for {shape:?}: {why}");
    }
}

/// With 28 KiB of L1 in place of 60, such launches were timed up to a fifth slower.
#[test]
fn large_boxes_leave_l1_its_room() {
    let tensor =
        TensorCase::reversed(1, &[656, 185_944]).call().tensor_at(1 << 50, 1 << 51).unwrap();
    let mut paced = 0;
    for recipe in Choices::for_tensor(&tensor, &H200).shapes(&tensor) {
        let Some(boxes) = recipe.make(&tensor, &H200) else { continue };
        let plan = boxes.offers(&H200).next().unwrap().plan;
        let bytes = plan.shared_bytes as usize + 1024;
        if bytes > 32 << 10 {
            assert!(plan.most_resident.unwrap() * bytes <= 196 << 10, "{plan:?}");
            paced += 1;
        }
    }
    assert!(paced > 0);
}

#[test]
fn merged_axes_choose_the_family_and_the_size_of_element() {
    for (bytes, shape, axes, expected) in [
        (2, &[16, 4096, 32, 128][..], &[0, 2, 3, 1][..], "aligned_2"),
        (4, &[8191, 8192, 2], &[1, 0, 2], "ragged_8"),
        (1, &[16, 2160, 3840, 3], &[0, 2, 1, 3], "packed_1"),
        (1, &[16, 1001, 1003, 6], &[0, 2, 1, 3], "packed_2"),
        (4, &[512, 512, 512], &[2, 1, 0], "folded_aligned_4"),
        (2, &[601, 513, 777], &[2, 1, 0], "packed_2"),
        (2, &[2, 197, 12, 64], &[0, 2, 1, 3], "direct_16"),
    ] {
        let plan = TensorCase::dense(bytes, shape, axes).plan();
        assert_eq!(plan.kernel.symbol(), expected, "{shape:?} to {axes:?}");
    }
    // Elements pair up only as far as both buffers are aligned.
    let shifted = TensorCase::dense(2, &[500, 600, 128], &[1, 0, 2]).offsets([4, 2]);
    assert_eq!(shifted.plan().kernel.element_bytes, 4);
}

#[test]
fn gaps_between_short_rows_rule_out_the_ribbon() {
    assert_eq!(family(Case::dense(4, [1, 1 << 20, 3]).src([0, 1, 0])), Family::TallFine);
    assert_eq!(by_rule(Case::dense(4, [1, 1 << 20, 3]).src([0, 100, 0])), None);
    assert_eq!(by_rule(Case::dense(4, [1, 3, 1 << 20]).dst([0, 1, 0])), None);
    assert_eq!(by_rule(Case::dense(4, [1000, 8, 8]).dst([0, 0, 1])), None);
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
        assert_eq!(
            Order::new(&case.problem(), by_rule(case).unwrap(), &H100),
            expected,
            "{shape:?}"
        );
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
    for call in 0..450usize {
        let shape = [2 + call / 150, 64 << (call / 25 % 6), 640, [3, 4, 64][call % 3]];
        let axes = [[0, 2, 1, 3], [3, 2, 1, 0], [0, 1, 3, 2]][call / 3 % 3];
        let buffer = |base: u64, turn: usize| {
            let offset = [0, 1, 16, 32, 64, 128, 256][turn % 7];
            Buffer { address: base + 4096 * call as u64 + offset, len: 1 << 36 }
        };
        let (src, dst) = (buffer(1 << 50, call / 9), buffer(1 << 51, call / 90));
        let tensor =
            Tensor::new(src, dst, Permutation::new(&shape, &axes), Bytes(1)).unwrap().unwrap();
        let [remembered, new] = [recent.of_tensor(&tensor, &H100), Plan::of_tensor(&tensor, &H100)];
        assert_eq!(format!("{remembered:?}"), format!("{new:?}"));
    }
}

#[test]
fn a_remembered_plan_gets_the_scale_of_its_new_call() {
    let (recent, to_byte) = (RecentPlans::new(), Cast::new(Float::F16, Float::F8E5M2));
    for cast in [to_byte.scale(2.0), to_byte.scale(3.0), to_byte, to_byte.scale(1.0)] {
        let case = TensorCase::reversed(2, &[300, 200]).cast(cast);
        let tensor = case.call().tensor_at(1 << 50, 1 << 51).unwrap();
        let remembered = recent.of_tensor(&tensor, &H100).unwrap();
        assert_eq!(remembered.job.bytes(), case.plan().job.bytes());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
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
        let dense = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        let strides = Vec::from_iter((0..shape.len()).map(|at| (dense(at) * steps[at]) as isize));
        check_launch(&case.clone().strides(&strides), case.cells())?;
    }
}

fn check_launch(case: &impl Checkable, cells: usize) -> Result<(), TestCaseError> {
    let (call, plan) = (case.call(), case.plan());
    prop_assert!(plan.shared_bytes as usize <= call.card.shared_bytes_per_block, "{plan:?}");
    prop_assert!(plan.threads <= plan.kernel.threads, "{plan:?}");
    prop_assert!(plan.grid[1] <= 65_535, "{plan:?}");
    let per_block = match &plan.job {
        AnyJob::Matrices(job) | AnyJob::Folded(FoldedJob { job, .. }) => {
            job.tile_matrices as usize * (job.tile_rows.value * job.tile_cols.value) as usize
        }
        AnyJob::Boxes(job) => {
            let slices = match job.slices_cut_runs {
                0 => job.sliced_extent.div_ceil(job.slice_extent),
                _ => 1,
            };
            (job.dst_run_count * slices * job.dst_run_cells) as usize
        }
        AnyJob::Direct(_) => plan.threads * plan.kernel.loads(),
    };
    let per_block = if plan.kernel.family.swaps_tiles() { 2 * per_block } else { per_block };
    let blocks: usize = plan.grid.iter().map(|&side| side as usize).product();
    prop_assert!(blocks * per_block * plan.kernel.element_bytes >= cells * call.bytes, "{plan:?}");
    Ok(())
}
