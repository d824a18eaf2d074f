//! What a release has stored opens whole, and its fingerprints still find their code.

use common::fingerprint::Fingerprint;
use common::record::Record;
use common::record::profile::Profile;
use common::{Kernel, Variant};
use serde_json::Value;

#[test]
fn format_version_1_opens_whole() {
    let json = |stored| serde_json::from_str::<Value>(stored).unwrap();
    let (record, profile) =
        (include_str!("formats/record-1.json"), include_str!("formats/profile-1.json"));
    assert_eq!(serde_json::to_value(Record::parse(record).unwrap()).unwrap(), json(record));
    assert_eq!(serde_json::to_value(Profile::parse(profile).unwrap()).unwrap(), json(profile));
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let refusal = |json| Record::parse(json).unwrap_err().to_string();
    assert!(refusal(r#"{"format_version": 99}"#).contains("reads up to 1"));
    assert!(refusal(r#"{"format_version": 1}"#).contains("missing field"));
    assert!(refusal("{}").contains("no version"));
}

/// These are the fingerprints that release 820dd3e gives the same code and launches.
#[test]
fn a_fingerprint_is_the_one_that_was_released() {
    let source = compiler::Source::new("int a;\n".into(), compiler::source::Includes::None);
    let ptx = compiler::stamp::stamped(".version 8.0\n.entry a(.param .u64 p) { ret; }\n", &source);
    let kernel = Box::leak(Box::new(Kernel::embedded("a.cu", "a.cu", b"int a;\n", ptx.leak())));
    let plain = Variant::new("a", kernel, "a");
    let with_everything =
        plain.clone().block(16, 4).tile(64, 8).shared_bytes(9).element_bytes(2).tma_box(8, 4, 64);
    let stored =
        [plain, with_everything.copies()].map(|it| Fingerprint::of(&it).unwrap().to_store());
    assert_eq!(stored, ["90ae16a96e6a21d2", "7dd701de8c5e18e3"]);
}
