//! The real kernels on the simulator, which also finds races, stray accesses and undefined bytes.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use simulator::{Access, Launch, Memory, Module, Outcome, Space};

use super::call::{Call, Checkable, Device};
use super::cards::NO_CACHE;
use super::case::Case;
use super::formats::every_cast;
use super::suite::{self, edges::one_of_each_family};
use super::tensor_case::TensorCase;
use crate::plan::boxes::{Fetching, Recipe, Turn};
use crate::plan::{AnyJob, Family, Kernel, Order, Plan};
use crate::problem::ELEMENT_BYTES;
use crate::ptx::{HOPPER, OLDEST_CARD, fitted};

type Kernels = HashMap<Kernel, simulator::Kernel>;
/// Makes the launch for a call, given the addresses of its two allocations.
type Planner<'a> = &'a dyn Fn(&Call, u64, u64) -> Option<Plan>;

/// The first with asynchronous copies. Hopper adds only the overlap of launches.
const AMPERE: (i32, i32) = (8, 0);
const AS_USUAL: Planner = &|call, src, dst| call.plan_at(src, dst);

static KERNELS: LazyLock<Kernels> = LazyLock::new(|| load(|ptx| fitted(ptx, AMPERE)));

suite::declare!(&device, 4, #[cfg(test)], #[cfg(test)]);

fn load(edit: impl Fn(&str) -> String) -> Kernels {
    let mut kernels = HashMap::new();
    for (ptx, families) in Family::MODULES {
        let module = Module::parse(&edit(ptx)).unwrap();
        for kernel in families.iter().flat_map(|family| family.kernels()) {
            kernels.insert(kernel, module.kernel(&kernel.symbol()).unwrap());
        }
    }
    kernels
}

fn simulate(
    kernels: &Kernels,
    planner: Planner,
    call: &Call,
    [src, dst]: [&[u8]; 2],
) -> (Vec<u8>, Outcome) {
    let mut memory = Memory::new();
    let (src, dst) = (memory.initialized("src", src.into()), memory.initialized("dst", dst.into()));
    let Some(plan) = planner(call, src.address(), dst.address()) else {
        return (memory.bytes(dst).into(), Outcome::default());
    };
    let launch = Launch::new(plan.grid, [plan.threads as u32, 1, 1])
        .shared_bytes(plan.shared_bytes as usize)
        .pointer(plan.dst_address)
        .pointer(plan.src_address)
        .argument(plan.job.bytes());
    let outcome = kernels[&plan.kernel].run(&launch, &mut memory).unwrap();
    (memory.bytes(dst).into(), outcome)
}

fn run_cleanly(kernels: &Kernels, planner: Planner, call: &Call, buffers: [&[u8]; 2]) -> Vec<u8> {
    let (result, outcome) = simulate(kernels, planner, call, buffers);
    assert_eq!(outcome.faults.first(), None, "{call:?}");
    result
}

fn device(call: &Call, src: &[u8], dst: &[u8]) -> Vec<u8> {
    run_cleanly(&KERNELS, AS_USUAL, call, [src, dst])
}

/// Checks a case with this kernel and order, whatever the rules would choose.
fn check_with(kernels: &Kernels, kernel: Kernel, order: Order, case: &Case) {
    let planner: Planner =
        &|call, src, dst| Plan::tiled(&call.problem_at(src, dst)?, kernel, order).ok();
    case.check(&|call, src, dst| run_cleanly(kernels, planner, call, [src, dst]));
}

fn outcome_of(kernels: &Kernels, case: &impl Checkable) -> Outcome {
    let call = case.call();
    // Two threads that write the same value do not race, so the values must differ.
    let varied = |len: usize| Vec::from_iter((0..len * call.bytes).map(|at| (at % 251) as u8));
    simulate(kernels, AS_USUAL, &call, [&varied(call.src.end), &varied(call.dst.end)]).1
}

/// The rules keep these for problems too large to simulate.
#[test]
fn larger_tiles_and_every_order() {
    let orders = [Order::Down { bands: 2 }, Order::Across { bands: 1 }, Order::Across { bands: 2 }];
    let square = |bytes: usize, gap: usize| {
        let side = if bytes == 1 { 544 } else { 288 };
        Case::dense(bytes, [1, side + gap, side + gap])
    };
    for (family, gap, in_place) in [
        (Family::Aligned, 0, false),
        (Family::Ragged, 3, false),
        (Family::Shifted, 3, false),
        (Family::SwapAlignedLarge, 0, true),
        (Family::SwapRaggedLarge, 3, true),
    ] {
        for (kernel, order) in
            family.kernels().flat_map(|kernel| orders.map(|order| (kernel, order)))
        {
            let case = square(kernel.element_bytes, gap);
            let case = if in_place { case.in_place() } else { case };
            check_with(&KERNELS, kernel, order, &case);
        }
    }
}

/// A tile that was swapped twice, or never, would come out wrong.
#[test]
fn in_place_the_grid_covers_a_triangle_of_any_size_once() {
    let kernel = Family::SwapRagged.kernel(8).unwrap();
    for (tiles, bands) in (1..=7).flat_map(|tiles| [(tiles, 1), (tiles, 3)]) {
        let side = tiles * kernel.fixed_tile().unwrap().0 - 1;
        let case = Case::dense(8, [2, side, side]).in_place();
        check_with(&KERNELS, kernel, Order::Across { bands }, &case);
    }
}

#[test]
fn the_oldest_cards_do_without_asynchronous_copies_and_wide_hints() {
    let kernels = load(|ptx| fitted(ptx, OLDEST_CARD));
    for case in ELEMENT_BYTES.into_iter().flat_map(one_of_each_family) {
        case.check(&|call, src, dst| run_cleanly(&kernels, AS_USUAL, call, [src, dst]));
    }
}

#[test]
fn the_oldest_cards_swap_large_tiles_without_holding_their_lines() {
    let kernels = load(|ptx| fitted(ptx, OLDEST_CARD));
    for kernel in Family::SwapRaggedLarge.kernels() {
        let side = kernel.fixed_tile().unwrap().0 + 37;
        let case = Case::dense(kernel.element_bytes, [1, side, side]).in_place();
        check_with(&kernels, kernel, Order::Across { bands: 1 }, &case);
    }
}

#[test]
fn without_its_barrier_every_tiled_kernel_has_a_race_in_shared_memory() {
    let kernels = load(|ptx| ptx.replace("bar.sync", "// bar.sync"));
    let has_race = |outcome: Outcome| {
        outcome.faults.iter().any(|fault| {
            let is_shared = fault.place.as_ref().is_some_and(|place| place.space == Space::Shared);
            is_shared && matches!(fault.problem, simulator::Problem::Race(..))
        })
    };
    let is_tiled = |case: &Case| case.plan().kernel.family != Family::Direct;
    for case in one_of_each_family(4).into_iter().filter(is_tiled) {
        assert!(has_race(outcome_of(&kernels, &case)), "{case:?}");
    }
}

#[test]
fn without_its_wait_a_kernel_reads_a_copy_too_soon() {
    let kernels = load(|ptx| fitted(ptx, AMPERE).replace("cp.async.wait_", "// wait"));
    let odd = Case::dense(1, [1, 331, 331]).on(NO_CACHE).by(Family::Shifted);
    for outcome in [
        outcome_of(&kernels, &TensorCase::dense(1, &[64, 64, 3], &[1, 0, 2]).by(Family::Packed)),
        outcome_of(&kernels, &odd),
        outcome_of(&kernels, &odd.in_place()),
    ] {
        assert!(matches!(outcome.faults[0].problem, simulator::Problem::MissingWait(_)));
    }
}

#[test]
fn a_staircase_of_bytes_has_no_bank_conflict_at_any_pitch() {
    for rows in 353..357 {
        let outcome =
            outcome_of(&KERNELS, &Case::dense(1, [1, rows, 387]).on(NO_CACHE).by(Family::Shifted));
        let mut reads = outcome.sites_of(Space::Shared, Access::Read).peekable();
        assert!(reads.peek().is_some());
        assert!(reads.all(|site| site.cost.actual == site.cost.ideal), "{rows} rows");
    }
}

#[test]
fn the_packed_kernel_finds_a_way_around_bank_conflicts() {
    for (case, most_ways) in [
        (TensorCase::dense(1, &[96, 128, 3], &[1, 0, 2]), 3),
        (TensorCase::dense(1, &[4, 16, 14, 16, 3], &[0, 2, 4, 1, 3]), 3),
        (TensorCase::dense(1, &[6, 4, 194, 8, 4], &[4, 3, 1, 0, 2]), 2),
        (TensorCase::dense(1, &[2, 33, 7, 24], &[0, 3, 2, 1]), 3),
        (TensorCase::dense(2, &[64, 2, 128, 2], &[1, 3, 0, 2]), 2),
        (TensorCase::dense(4, &[96, 16, 16], &[0, 2, 1]), 2),
    ] {
        let case = case.on(NO_CACHE).by(Family::Packed);
        case.check(&device);
        let outcome = outcome_of(&KERNELS, &case);
        let reads = || outcome.sites_of(Space::Shared, Access::Read).map(|site| site.cost);
        let actual: u64 = reads().map(|cost| cost.actual).sum();
        let ideal: u64 = reads().map(|cost| cost.ideal).sum();
        assert!(actual <= most_ways * ideal, "{actual} wavefronts for {ideal} in {case:?}");
    }
}

#[test]
#[should_panic(expected = "first wrong element")]
fn validation_tells_apart_bytes_that_are_256_cells_apart() {
    Case::dense(1, [1, 1, 600]).check(&|_, src, _| {
        let mut dst = src.to_vec();
        dst.swap(7, 7 + 256);
        dst
    });
}

#[test]
fn odd_shapes_are_written_in_whole_vectors_and_each_sector_once() {
    for (shape, family) in [([1, 515, 321], Family::Ragged), ([1, 20_001, 3], Family::TallFine)] {
        let case = Case::dense(4, shape).on(NO_CACHE).by(family);
        let outcome = outcome_of(&KERNELS, &case);
        let stores = || outcome.sites_of(Space::Global, Access::Write);
        let whole: u64 =
            stores().filter(|site| site.worst.bytes() == 16).map(|site| site.cost.actual).sum();
        // Only at the two ends of an output row may a sector be shared, or be written in parts.
        let sectors = (case.rows * case.cols * case.bytes / 32) as u64;
        assert!(whole.abs_diff(sectors) <= case.cols as u64, "{whole} for {sectors} in {case:?}");
    }
}

/// Each of the three has other instructions for it.
#[test]
fn every_card_rounds_as_pytorch_does() {
    for capability in [OLDEST_CARD, AMPERE, HOPPER] {
        let kernels = load(|ptx| fitted(ptx, capability));
        let device: Device = &|call, src, dst| run_cleanly(&kernels, AS_USUAL, call, [src, dst]);
        suite::views::every_number_is_rounded_as_pytorch_does(device, 61);
    }
}

/// The prices favour few kinds of box for a tensor that is small enough to simulate.
#[test]
fn boxes_of_any_recipe() {
    let turns = select(&[Turn::AtOnce, Turn::AfterOneAxis, Turn::Never, Turn::Always]);
    let choices = (10..16u32, 5..11u32, 0..9u32, any::<bool>(), any::<bool>(), 1..6usize, turns);
    let recipes = choices.prop_map(|(size, run, cut, trims, folds, warps, turn)| Recipe {
        box_bytes: 1 << size,
        run_bytes: 1 << run,
        cut_bytes: 1 << cut,
        trims,
        folds,
        threads: 32 * warps,
        turn,
    });
    let moves = ELEMENT_BYTES.map(|bytes| (bytes, None, 40));
    let casts = every_cast().into_iter().map(|cast| (cast.from.bytes(), Some(cast), 3));
    let seen = RefCell::new(BTreeSet::new());
    for (seed, (bytes, cast, count)) in (0..).zip(moves.into_iter().chain(casts)) {
        let long_sides = vec(prop_oneof![2..9usize, 30..400usize, Just(96)], 2..=3);
        let dense = long_sides.prop_flat_map(move |shape| suite::tensors::shuffled(bytes, shape));
        let short = vec(3..24usize, 4).prop_map(move |shape| TensorCase::reversed(bytes, &shape));
        let cases =
            prop_oneof![dense.boxed(), short.boxed(), suite::views::between_views(bytes).boxed()];
        suite::for_cases(count, seed, (cases, recipes.clone()), |(case, recipe)| {
            let planner: Planner = &|call, src, dst| {
                let tensor = call.tensor_at(src, dst)?;
                let make = |recipe: Recipe| recipe.make(&tensor, &call.card);
                let Some(boxes) = make(recipe).or(make(Recipe { folds: false, ..recipe })) else {
                    return call.plan_at(src, dst);
                };
                let plan = boxes.offers(&call.card).take(1 + recipe.threads / 32 % 2).last()?.plan;
                seen.borrow_mut().extend(paths_of(&plan));
                Some(plan)
            };
            let case = cast.into_iter().fold(case, TensorCase::cast);
            case.check(&|call, src, dst| run_cleanly(&KERNELS, planner, call, [src, dst]));
        });
    }
    assert_eq!(seen.borrow().len(), BOX_PATHS, "{seen:?}");
}

const BOX_PATHS: usize = 17;

/// The names of the ways through the packed kernel that a launch takes.
fn paths_of(plan: &Plan) -> Vec<&'static str> {
    let AnyJob::Boxes(job) = &plan.job else { return Vec::new() };
    let backwards = |distance: u32| distance.cast_signed() < 0;
    let paths: [_; BOX_PATHS] = [
        ("trims", job.trims == 1 && job.cuts.value > 2),
        ("folds", job.rows_per_cut > 0 && job.cuts.value > 2),
        ("folds and trims", job.rows_per_cut > 0 && job.trims == 1),
        ("gaps", job.src_run_count >> job.gap_shift > 0),
        ("teams", job.teams_log2 > 0),
        (
            "teams apart",
            job.teams_log2 > 0 && job.team_distance.value != job.vectors_per_dst_run.value,
        ),
        ("a stagger", job.stagger_mask == 3),
        ("a stagger within words", job.stagger_mask > 3),
        ("slices of runs", job.slices_cut_runs == 1),
        (
            "a thinner last slice",
            job.slices_cut_runs == 0 && job.sliced_extent % job.slice_extent > 0,
        ),
        ("slices that go backwards", backwards(job.place_per_slice)),
        ("a list that goes backwards", backwards(job.place_per_list)),
        ("several vectors of a slice for a thread", job.stores as usize > plan.threads),
        ("only loose cells", job.stores == 0),
        ("pairs of lines", job.fetching == Fetching::Pairs as u32),
        ("past L1", job.fetching == Fetching::PastL1 as u32),
        ("preparing first", job.prepares_first == 1),
    ];
    paths.into_iter().filter_map(|(name, is_taken)| is_taken.then_some(name)).collect()
}
