//! Estimates against the times in `crates/estimate/timings`. With `RENEW=1`, these tests write what
//! they find into those files.

use std::path::Path;

use common::estimate::{card, default_card, of};
use common::gpu::Gpu;
use compiler::Compiler;
use estimate::{Card, KNOWN_ERROR};

use crate::launches::{Row, Set, time};

/// The error, in percent, that half of the launches stay within, and that nine in ten do.
fn errors(pairs: impl Iterator<Item = (f64, f64)>) -> [f64; 2] {
    let mut errors: Vec<f64> =
        pairs.map(|(estimated, measured)| 100.0 * (estimated / measured - 1.0).abs()).collect();
    errors.sort_by(f64::total_cmp);
    [5, 9].map(|tenths| errors[(errors.len() * tenths).div_ceil(10) - 1])
}

fn on_h100(row: &Row) -> Option<(f64, f64)> {
    Some((row.h100_estimate_us, row.h100_us?))
}

fn on_h200(row: &Row) -> Option<(f64, f64)> {
    Some((row.h200_estimate_us, row.h200_us?))
}

fn is_renewing() -> bool {
    std::env::var_os("RENEW").is_some()
}

#[test]
fn on_each_card_the_median_error_is_at_most_8_percent_and_nine_in_ten_are_within_20() {
    let rows = Set::read("first").rows;
    assert_eq!(rows.len(), 62);
    for on_card in [on_h100, on_h200] {
        let [median, nine_in_ten] = errors(rows.iter().map(|row| on_card(row).unwrap()));
        assert!(median <= 8.0 && nine_in_ten <= 20.0, "{median} and {nine_in_ten}");
    }
}

#[test]
fn the_known_error_is_that_of_the_later_kernels() {
    let rows = Set::read("later").rows;
    let found = errors(rows.iter().flat_map(|row| [on_h100(row), on_h200(row)]).flatten());
    let known = [KNOWN_ERROR.median_percent, KNOWN_ERROR.nine_in_ten_percent];
    assert_eq!(found.map(f64::ceil), known.map(f64::from));
}

/// The two tests above, and the book, read the estimates from the files.
#[test]
#[ignore = "needs the pinned NVRTC"]
fn the_stored_estimates_are_what_the_model_gives() {
    let compiler = Compiler::pinned_nvrtc().unwrap();
    let cards = ["h100", "h200"].map(|name| card(Path::new(name)).unwrap());
    for mut set in ["first", "later"].map(Set::read) {
        let plans = set.plans(&compiler);
        for (row, plan) in set.rows.iter_mut().zip(plans) {
            let stored = [&mut row.h100_estimate_us, &mut row.h200_estimate_us];
            for (stored, card) in stored.into_iter().zip(&cards) {
                let now = of(&plan, card).unwrap().microseconds;
                assert!(
                    is_renewing() || (now / *stored - 1.0).abs() < 0.002,
                    "{} {} is now {now} µs, not {stored}; run this again with RENEW=1",
                    row.file,
                    row.defines
                );
                *stored = now;
            }
        }
        if is_renewing() {
            set.write();
        }
    }
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn an_estimate_that_is_a_quarter_off_has_a_caveat_and_few_others_do() {
    let (mut close, mut needless) = (0, Vec::new());
    for set in ["first", "later"].map(Set::read) {
        for (row, plan) in set.rows.iter().zip(set.plans(&Compiler::pinned_nvrtc().unwrap())) {
            let found = of(&plan, Card::h100()).unwrap();
            let error = (found.microseconds / row.h100_us.unwrap() - 1.0).abs();
            assert!(error < 0.25 || !found.caveats.is_empty(), "{} {}", row.file, row.defines);
            if 100.0 * error < f64::from(KNOWN_ERROR.nine_in_ten_percent) {
                close += 1;
                needless.extend(found.caveats.first().map(|it| (row.file.clone(), it.cause)));
            }
        }
    }
    assert!(10 * needless.len() < close, "{needless:?}");
}

/// For a card that is not built in, set `EPISODES_CARD` to the file that `calibrate` wrote.
#[test]
#[ignore = "needs a GPU"]
fn the_later_kernels_are_estimated_closely_on_this_gpu() {
    let gpu = Gpu::get().unwrap();
    let this_card = default_card(Some(gpu)).unwrap();
    assert_eq!(this_card.name, gpu.card().name, "set EPISODES_CARD to this card's file");
    let mut set = Set::read("later");
    let plans = set.plans(Compiler::get().unwrap());
    let mut pairs = Vec::new();
    for (row, plan) in set.rows.iter_mut().zip(plans) {
        let (estimated, measured) =
            (of(&plan, &this_card).unwrap().microseconds, time(gpu, &plan).unwrap());
        println!("{}: estimated {estimated} µs, measured {measured} µs", row.file);
        pairs.push((estimated, measured));
        for (name, column) in [("h100", &mut row.h100_us), ("h200", &mut row.h200_us)] {
            if card(Path::new(name)).unwrap().name == this_card.name {
                *column = Some(measured);
            }
        }
    }
    if is_renewing() {
        set.write();
    }
    let [median, _] = errors(pairs.into_iter());
    assert!(median <= 2.0 * f64::from(KNOWN_ERROR.median_percent), "{median}");
}
