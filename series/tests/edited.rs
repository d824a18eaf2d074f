//! An edited kernel runs as edited. Its fingerprint changes only if other instructions run.

use common::fingerprint::Fingerprint;
use common::record::profile::{COUNTERS, Profile};
use common::record::{HEADLINE_SIDE, Record};
use common::{Kernel, Shape, Variant};
use episode01_copy::COPY;

fn copy_with(from: &str, to: &str) -> Variant {
    let (source, ptx) = (COPY.kernel().source().unwrap().text(), COPY.kernel().ptx().unwrap());
    assert!(source.contains(from), "copy.cu no longer has `{from}`");
    let kernel =
        Kernel::embedded("copy.cu", "copy.cu", source.replace(from, to).leak().as_bytes(), ptx);
    COPY.clone().with_kernel(Box::leak(Box::new(kernel)))
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_recorded_speed_follows_the_instructions_and_the_launch() {
    let stored = Fingerprint::of(&COPY).unwrap().to_store();
    let is_recorded = |variant| Fingerprint::of(&variant).unwrap().matches(&stored);
    for (from, to) in [("\n", "\r\n"), ("// ", "// Why?\n// "), ("row", "line"), ("ROWS", "LINES")]
    {
        assert!(is_recorded(copy_with(from, to)), "{to}");
    }
    assert!(!is_recorded(copy_with("= 8", "= 4")));
    assert!(!is_recorded(copy_with("\n", "\n").block(32, 4)));
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_edit_runs_and_not_the_stale_ptx() {
    let simulation =
        copy_with("in[row * n + col]", "in[col * n + row]").simulate(Shape::square(32)).unwrap();
    assert_eq!(simulation.mismatch.unwrap().wrong, 32 * 31);
    let error = copy_with("int row", "itn row").simulate(Shape::square(32)).unwrap_err();
    assert!(format!("{error:#}").starts_with("copy.cu does not compile: line "), "{error:#}");
}

#[test]
fn after_an_edit_the_recordings_are_still_found_and_say_that_they_are_older() {
    let edited = COPY.clone().shared_bytes(4);
    let speed = Record::h100().unwrap().speed(&edited, Shape::square(HEADLINE_SIDE)).unwrap();
    assert!(speed.is_some_and(|found| found.is_of_older_code && found.value.variant == "copy"));
    let profile = Profile::h100().unwrap();
    assert!(profile.launch_with(&edited, COUNTERS[0]).unwrap().unwrap().is_of_older_code);
}
