//! Whole reports, as snapshots. `SNAPSHOTS=overwrite` renews them.

use std::fmt::Display;
use std::path::Path;

use card::Card;
use checker::{Program, Unjudged};
use diagnostic::Listing;
use estimate::{Comparison, Report};
use launch::{Launch, Shape};

/// A kernel of `kernels.cu`, with a thread for each cell unless the grid is given.
fn report(kernel: &str, blocks: Option<u32>) -> Report {
    let blocks = blocks.unwrap_or(4096 * 4096 / 256);
    let options = format!("--block 256 --grid {blocks} --args out,in,rows");
    let program = Program::new(include_str!("kernels.ptx"), Some(kernel)).unwrap();
    let plan = program.plan(&Launch::of_options(&options).unwrap(), &Unjudged, Shape::square(4096));
    let listing = Listing::cuda("kernels.cu", include_str!("kernels.cu"));
    Report::new(listing, &plan.unwrap(), Card::h100()).unwrap()
}

fn assert_is_as_stored(file: &str, report: impl Display) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/estimate/reports").join(file);
    let text = anstream::adapter::strip_str(&format!("{report}\n")).to_string();
    snapbox::assert_data_eq!(text, snapbox::Data::read_from(&path, None).raw());
}

#[test]
fn each_kind_of_limit_and_of_doubt_reads_as_it_did() {
    for (kernel, blocks) in [
        ("strided_copy", Some(8192)),
        ("nested_copy", Some(1)),
        ("one_total", None),
        ("shared_total", None),
        ("a_constant_for_each_lane", None),
        ("double_literal", None),
        ("many_values", Some(4096)),
        ("gather", None),
        ("long_middle_block", None),
        ("long_first_block", None),
    ] {
        assert_is_as_stored(&format!("{kernel}.txt"), report(kernel, blocks));
    }
}

#[test]
fn two_versions_are_set_side_by_side() {
    for (file, first, second) in [
        ("faster.txt", "a_constant_for_each_lane", "one_constant"),
        ("slower_at_the_same_limit.txt", "shared_total", "a_constant_for_each_lane"),
        ("too_close.txt", "with_a_way_for_the_edge", "strided_copy"),
        ("cannot_tell.txt", "one_total", "gather"),
    ] {
        assert_is_as_stored(file, Comparison::new(report(first, None), report(second, None)));
    }
}

/// A grade rests on these digits, and they are the same on every machine.
#[test]
fn the_json_has_the_same_fields_and_digits() {
    let both = Comparison::new(report("double_literal", None), report("gather", None));
    assert_is_as_stored("comparison.json", serde_json::to_string_pretty(&both).unwrap());
}
