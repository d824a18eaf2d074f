//! The tile, its padding, its barrier and the banks.

use common::gpu::Gpu;
use common::testing::costs;
use common::{Device, Shape, Sheet};
use diagnostic::Verdict;
use episode03_shared::{EPISODE, NO_BARRIER, WIDTH_32, WIDTH_33};

common::episode_tests!(EPISODE);

fn experiment(name: &str, device: Device) -> Sheet {
    EPISODE.experiment(name).unwrap().run(device, Shape::square(2048)).unwrap().unwrap()
}

#[test]
fn padding_turns_a_32_way_conflict_into_none() {
    assert_eq!(costs(&WIDTH_32).unwrap(), (Some(4.0), Some(4.0), Some(32.0)));
    assert_eq!(costs(&WIDTH_33).unwrap(), (Some(4.0), Some(4.0), Some(1.0)));
}

#[test]
fn padding_costs_128_bytes() {
    let bytes = [&WIDTH_32, &WIDTH_33]
        .map(|variant| variant.program().unwrap().kernel().static_shared_bytes());
    assert_eq!(bytes, [4096, 4224]);
}

#[test]
fn without_its_barrier_the_tile_races() {
    let checked = NO_BARRIER.check(Shape::square(256)).unwrap();
    assert_eq!(checked.verdict, Verdict::Race);
    let source: Vec<_> = NO_BARRIER.kernel().source().unwrap().text().lines().collect();
    let race = &checked.findings[0];
    let mut lines =
        [race.line, race.other_line].map(|line| source[line.unwrap() as usize - 1].trim());
    lines.sort();
    assert!(lines[0].starts_with("out[") && lines[1].starts_with("tile["), "{lines:?}");
    assert!(
        experiment("no-barrier", Device::Simulator).cells[0][3].as_u64() > Some(0),
        "wrong cells"
    );
}

#[test]
fn every_stride_conflicts_as_predicted() {
    let rows = experiment("banks", Device::Simulator).cells;
    let counted: Vec<_> = rows.iter().map(|row| row[2].as_u64().unwrap()).collect();
    assert!(rows.iter().all(|row| row[1] == row[2] && row[3].is_null()));
    assert_eq!((&counted[..4], &counted[31..]), (&[1, 2, 1, 4][..], &[32, 1, 1][..]));
}

#[test]
fn with_no_card_the_experiments_show_the_recorded_figures() {
    let race = experiment("no-barrier", Device::Simulator);
    assert!(race.cells[1][0].as_str().unwrap().starts_with("NVIDIA H100 80GB HBM3, recorded"));
    let banks = experiment("banks", Device::Simulator);
    assert!(banks.columns[4].starts_with("recorded on the NVIDIA H100 80GB HBM3"));
    let cycles = |stride: usize| banks.cells[stride - 1][4].as_f64().unwrap();
    assert!(cycles(32) > 2.0 * cycles(1));
}

#[test]
#[ignore = "needs a GPU"]
fn the_deliberate_race_gives_wrong_cells_on_the_gpu() {
    let on_the_card = &experiment("no-barrier", Device::Gpu(Gpu::get().unwrap())).cells[1];
    assert!(on_the_card[3].as_u64() > Some(0), "{on_the_card:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn each_doubling_of_the_degree_costs_more_cycles_on_the_gpu() {
    let rows = experiment("banks", Device::Gpu(Gpu::get().unwrap())).cells;
    let cycles_at = |degree: u64| {
        let rows = rows.iter().filter(move |row| row[1] == degree);
        rows.map(|row| row[3].as_f64().unwrap())
    };
    for degree in [1, 2, 4, 8, 16] {
        let slowest = cycles_at(degree).reduce(f64::max).unwrap();
        let fastest_of_double = cycles_at(2 * degree).reduce(f64::min).unwrap();
        assert!(slowest < fastest_of_double, "degree {degree}: {rows:?}");
    }
}
