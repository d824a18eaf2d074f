//! The model against the times in `timings`, which real cards gave.
//!
//! Each test estimates its launches afresh. The files also store the estimates, for the book, and
//! `SNAPSHOTS=overwrite` renews those.

use std::fs;
use std::path::{Path, PathBuf};

use card::Card;
use checker::{Plan, Program, Unjudged};
use compiler::source::{Includes, Settings};
use compiler::{Compiler, Source};
use estimate::KNOWN_ERROR;
use estimate::accuracy::{Accuracy, Timed};
use launch::{Launch, Shape};

/// The most that the median error, that of nine in ten, and the worst may be, in percent.
type Bounds = [f64; 3];
const TARGET: Bounds = [8.0, 20.0, 35.0];

fn folder(set: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("timings").join(set)
}

fn plan(set: &str, row: &Timed) -> Plan {
    let launch = Launch::of_options(&row.options).unwrap();
    let settings = Settings {
        architecture: launch.arch.clone().unwrap_or_default(),
        defines: launch.defines.clone(),
        ..Settings::default()
    };
    let text = fs::read_to_string(folder(set).join(&row.file)).unwrap();
    let source = Source::with_settings(text, Includes::None, settings);
    let build = Compiler::pinned_nvrtc().unwrap().build(
        &source,
        launch.kernel.as_deref(),
        kernel_file::READ_VARIABLES,
    );
    let program = Program::of_build(build.unwrap().unwrap()).unwrap();
    program.plan(&launch, &Unjudged, Shape::square(8192)).unwrap()
}

/// The rows of a set, each with today's estimates and with the registers that it predicts.
fn estimated(set: &str) -> Vec<(Timed, u32)> {
    let path = folder(set).with_extension("csv");
    let (_, h200) = Card::built_in().find(|(name, _)| *name == "h200").unwrap();
    let mut rows = Vec::new();
    for row in csv::Reader::from_path(&path).unwrap().deserialize() {
        let mut row: Timed = row.unwrap();
        let plan = plan(set, &row);
        let on = |card| estimate::of(&plan, card).unwrap();
        let found = on(h200);
        row.h100_estimate_us = row.h100_us.map(|_| on(Card::h100()).microseconds);
        row.h200_estimate_us = Some(found.microseconds);
        row.has_caveat = !found.caveats.is_empty();
        rows.push((row, found.occupancy.block.registers));
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter().for_each(|(row, _)| writer.serialize(row).unwrap());
    let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
    snapbox::assert_data_eq!(text, snapbox::Data::read_from(&path, None).raw());
    rows
}

fn assert_within(pairs: impl Iterator<Item = (f64, f64)>, bounds: Bounds) {
    let found = Accuracy::of(pairs).unwrap();
    let errors = [found.median, found.nine_in_ten, found.worst];
    assert!(errors.iter().zip(bounds).all(|(&error, most)| error <= most), "{found:?}");
}

/// The times of the estimates that have no caveat, on both cards.
fn confident(rows: &[(Timed, u32)]) -> impl Iterator<Item = (f64, f64)> {
    let rows = rows.iter().filter(|(row, _)| !row.has_caveat);
    rows.flat_map(|(row, _)| [row.on_h100(), row.on_h200()]).flatten()
}

/// Registers matter by the blocks that they let fit, and up to 32 they cost none.
fn assert_registers_are_close(rows: &[(Timed, u32)]) {
    let times = |(row, predicted): &(Timed, u32)| {
        (f64::from(row.registers.max(32)), f64::from((*predicted).max(32)))
    };
    assert_within(rows.iter().map(times), [0.0, 20.0, 35.0]);
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn copies_and_transposes_are_close_on_both_cards_and_seldom_in_doubt() {
    let rows = estimated("first");
    assert_eq!(rows.len(), 62);
    assert_within(rows.iter().filter_map(|(row, _)| row.on_h100()), [3.3, 10.2, 16.8]);
    assert_within(rows.iter().filter_map(|(row, _)| row.on_h200()), [4.7, 15.4, 27.2]);
    assert!(rows.iter().filter(|(row, _)| row.has_caveat).count() <= 1);
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn each_product_and_sum_is_within_20_percent_with_no_caveat() {
    let rows = estimated("arithmetic");
    assert_eq!(confident(&rows).count(), 18);
    assert_within(confident(&rows), [8.0, 20.0, 20.0]);
    assert_registers_are_close(&rows);
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn ordinary_kernels_meet_the_target() {
    let rows = estimated("ordinary");
    assert_within(confident(&rows), TARGET);
    assert_registers_are_close(&rows);
}

/// Each of these does one thing only, so no error in a price is hidden by other work.
#[test]
#[ignore = "needs the pinned NVRTC"]
fn atomics_constants_and_functions_have_their_prices() {
    assert_within(confident(&estimated("parts")), [8.0, 25.0, 50.0]);
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn stencils_and_kernels_that_were_written_to_be_hard_meet_the_target() {
    let sets = ["later", "harder"].map(estimated);
    for rows in &sets {
        assert_within(confident(rows), TARGET);
        assert!(rows.iter().filter(|(row, _)| row.has_caveat).count() <= rows.len() / 4);
    }
    assert_registers_are_close(&sets.concat());
}

/// These kernels are other people's, so they are not here to be estimated again.
#[test]
fn the_printed_error_is_that_of_the_public_kernels() {
    let mut file = csv::Reader::from_path(folder("public").with_extension("csv")).unwrap();
    let rows = file.deserialize::<Timed>().map(Result::unwrap);
    let sure: Vec<_> = rows.filter(|row| !row.has_caveat).filter_map(|row| row.on_h200()).collect();
    assert_within(sure.iter().copied(), TARGET);
    let found = Accuracy::of(sure).unwrap();
    let known = [KNOWN_ERROR.median_percent, KNOWN_ERROR.nine_in_ten_percent];
    assert_eq!([found.median, found.nine_in_ten].map(f64::ceil), known.map(f64::from));
}
