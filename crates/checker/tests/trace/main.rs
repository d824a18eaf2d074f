//! Following a cell, a warp and a race. The kernels run from their checked-in PTX.

use std::fs;
use std::path::{Path, PathBuf};

use checker::trace::{Cell, CellTrace, Kind, WarpStep};
use checker::{Checked, Line};
use diagnostic::Verdict;
use kernel_file::Builder;
use launch::Build;
use snapbox::{Assert, Data};

#[path = "../support/command.rs"]
mod command;

const WAYS: &str = "crates/checker/tests/trace/ways.cu";
const TILE: &str = "episode03-shared/tile.cu";
const NO_BARRIER: &str = "episode03-shared/no_barrier.cu";
const TMA: &str = "episode09-async/tma.cu --block 16x16 --tile 64x64 --tma-box 64x32 --swizzle 128";
const SHIFTED: &str = "episode07-ragged/shifted.cu --block 64x8 --tile 64x64";
const SHUFFLES: &str =
    "episode-x-memoryless/stores64.cu --kernel by_shuffles --block 32x2 --tile 32x32";
const IN_QUADS: &str = "--block 16x16 --tile 64x64 --shared-bytes 16384";

/// Every kernel that a test here names.
const FILES: [&str; 10] = [
    WAYS,
    TILE,
    NO_BARRIER,
    "episode02-naive/read_rows.cu",
    "episode06-vector/swizzled.cu",
    "episode07-ragged/shifted.cu",
    "episode08-narrow/words.cu",
    "episode09-async/copies.cu",
    "episode09-async/tma.cu",
    "episode-x-memoryless/stores64.cu",
];

const CHECKED_IN: Builder = |source, kernel| {
    let is_it = |file: &PathBuf| fs::read_to_string(file).is_ok_and(|text| text == source.text());
    let file = FILES.iter().map(|file| root().join(file)).find(is_it).expect("it is in FILES");
    Ok(Ok(Build::of_ptx(&fs::read_to_string(file.with_extension("ptx"))?, kernel)))
};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// `command` is a file, and then its options.
fn check(command: &str) -> Checked {
    let (file, options) = command.split_once(' ').unwrap_or((command, ""));
    command::check_in(&root(), &root().join(file), options, CHECKED_IN).expect(command)
}

fn follow(checked: &Checked, row: u64, col: u64) -> anyhow::Result<CellTrace> {
    checked.tracer()?.cell(Cell { row, col })
}

/// The check has shown by their values where the cells came from. Following them must agree.
#[test]
fn every_way_leads_back_to_the_right_cell_of_the_input() {
    let of_halves = "--block 32x1 --tile 8x8 --element-bytes 2 --size 16";
    for command in [
        format!("{TILE} --size 64"),
        format!("episode06-vector/swizzled.cu {IN_QUADS} --size 128"),
        format!("{SHIFTED} --shared-bytes 20000 --size 70x67"),
        "episode08-narrow/words.cu --kernel halves --tile 64x64 --element-bytes 2 --size 64".into(),
        "episode08-narrow/words.cu --kernel bytes --tile 128x128 --element-bytes 1 --size 128"
            .into(),
        format!("episode09-async/copies.cu {IN_QUADS} --size 64"),
        format!("{TMA} --size 128"),
        format!("{SHUFFLES} --size 64"),
        format!("{WAYS} --kernel by_calls --block 32x1 --tile 1x64 --copy --size 64"),
        format!("{WAYS} --kernel by_local_array --block 8x1 --tile 1x64 --copy --size 64"),
        format!("{WAYS} --kernel by_ldmatrix {of_halves}"),
        format!("{WAYS} --kernel by_stmatrix {of_halves}"),
        format!("{WAYS} --kernel by_movmatrix {of_halves}"),
    ] {
        let checked = check(&command);
        assert_eq!(checked.verdict, Verdict::Ok, "{command}\n{checked}");
        let shape = checked.tracer().unwrap().launched().output.unwrap().shape;
        for (row, col) in
            (0..12).map(|nth| (nth * 37 % shape.rows, (nth * 11 + nth / 4) % shape.cols))
        {
            let trace = follow(&checked, row, col).unwrap();
            let (last, way) = trace.steps.split_last().unwrap();
            let source = if command.contains("--copy") { (row, col) } else { (col, row) };
            let is_a_move =
                |kind| matches!(kind, Kind::Store | Kind::Load | Kind::Copy | Kind::Shuffle);
            assert!(
                last.place.as_ref().is_some_and(|place| place.cell == Some(source))
                    && last.kind == Kind::Input
                    && way.iter().all(|step| is_a_move(step.kind))
                    && trace.notes.is_empty(),
                "{command}\n{trace}"
            );
        }
    }
}

#[test]
fn a_cell_is_told_in_these_words() {
    let unjudged = |options: &str| format!("{WAYS} --expect nothing --kernel {options}");
    let vote = unjudged("vote --block 32 --grid 1 --args out[32],in[32]");
    let mut all = String::new();
    for (command, cell) in [
        (format!("{TILE} --size 64"), "3,40"),
        (format!("{TILE} --size 64 --copy"), "3,40"),
        (format!("{TILE} --size 64"), "64,0"),
        (format!("{NO_BARRIER} --size 64"), "40,3"),
        (format!("{TMA} --size 128"), "70,9"),
        ("episode02-naive/read_rows.cu --size 64 --grid 1x1".into(), "63,63"),
        (format!("{SHUFFLES} --size 64"), "5,9"),
        (unjudged("sum --block 4 --grid 3 --args zeros[1],in[12]"), "0"),
        (unjudged("product --block 32 --grid 32 --size 32 --args out,in,in"), "2,3"),
        (vote.clone(), "1"),
        (vote, "20"),
        (unjudged("last_block --block 1 --grid 4 --args out[1],zeros[1]"), "0"),
    ] {
        let Cell { row, col } = cell.parse().unwrap();
        let told = follow(&check(&command), row, col);
        let told = told.map_or_else(|why| format!("error: {why}"), |trace| trace.to_string());
        all += &format!("$ {command} --cell {cell}\n{}\n\n", anstream::adapter::strip_str(&told));
    }
    let snapshot = Data::read_from(&root().join(WAYS).with_file_name("cells.txt"), None);
    Assert::new().action_env("SNAPSHOTS").eq(all.trim_end().to_owned() + "\n", snapshot.raw());
}

#[test]
fn the_steps_of_all_warps_add_up_to_the_reports_costs() {
    for command in [TILE, &format!("episode09-async/copies.cu {IN_QUADS}")] {
        let checked = check(&format!("{command} --size 64"));
        let (tracer, mut steps) = (checked.tracer().unwrap(), Vec::new());
        let launched = tracer.launched();
        let [across, down, _] = launched.grid;
        for block in (0..across * down).map(|index| [index % across, index / across, 0]) {
            steps.extend((0..launched.warps).flat_map(|it| tracer.warp(block, it).unwrap().steps));
        }
        assert!(steps.iter().any(|step| matches!(step, WarpStep::Barrier { .. })));
        for Line { line, space, access, actual, .. } in &checked.lines {
            let cost = |step: &WarpStep| match step {
                WarpStep::Access(it)
                    if (&it.line, &it.space, &it.access) == (line, space, access) =>
                {
                    it.actual
                }
                _ => 0,
            };
            assert_eq!(steps.iter().map(cost).sum::<u64>(), *actual, "{command}, line {line:?}");
        }
    }
}

#[test]
fn a_warps_lanes_lie_on_their_sectors_and_banks() {
    let checked = check(&format!("{TILE} --size 64"));
    let tracer = checked.tracer().unwrap();
    let steps = tracer.warp([1, 0, 0], 2).unwrap().steps;
    let slots = |space: &str| {
        let found = steps.iter().find_map(|step| match step {
            WarpStep::Access(it) if it.space == space && it.access == "load" => Some(it),
            _ => None,
        });
        found.map(|it| (it.array.as_deref().unwrap(), it.lanes.map(|lane| lane.unwrap().slot)))
    };
    // Row 2 of the input from column 32 on, and then column 2 of the tile.
    let sectors = std::array::from_fn(|lane| (2 * 64 + 32 + lane as i64) / 8);
    assert_eq!(slots("global"), Some(("in", sectors)));
    assert_eq!(slots("shared"), Some(("tile", [2; 32])));

    let refusal = |block, warp| tracer.warp(block, warp).unwrap_err().to_string();
    assert_eq!(refusal([2, 0, 0], 0), "there is no block (2, 0, 0): the last is (1, 1, 0)");
    assert_eq!(refusal([0, 0, 0], 8), "there is no warp 8: a block has warps 0 to 7");
}

#[test]
fn a_race_has_both_its_accesses() {
    let checked = check(&format!("{NO_BARRIER} --size 64"));
    let (races, finding) = (checked.tracer().unwrap().races(), &checked.findings[0]);
    let [earlier, later] = &races[0].accesses;
    assert_eq!((later.by.line, earlier.by.line), (finding.line, finding.other_line));
    assert!(earlier.access != later.access && earlier.by.thread != later.by.thread);
    assert!(finding.message.contains(&races[0].place.as_ref().unwrap().text));
}
