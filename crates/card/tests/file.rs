//! Reading a card's file.

use card::Card;

#[test]
fn a_card_file_reads_back_and_a_bad_one_is_named() {
    for (_, card) in Card::built_in() {
        assert_eq!(&Card::from_json(&serde_json::to_string(card).unwrap()).unwrap(), card);
    }
    for (pointer, value, complaint) in [
        ("/format_version", 3.into(), "has version 3"),
        ("/measured/dram_gbs", 0.into(), "`dram_gbs` cannot be 0"),
        ("/measured/clock_ghz", (-1.5).into(), "`clock_ghz` cannot be -1.5"),
        ("/hardware/multiprocessors", 0.into(), "`multiprocessors` cannot be 0"),
        ("/hardware", serde_json::json!({}), "missing field `multiprocessors`"),
    ] {
        let mut json = serde_json::json!(Card::h100());
        *json.pointer_mut(pointer).unwrap() = value;
        let error = Card::from_json(&json.to_string()).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_file_of_version_1_opens_and_says_nothing_of_tensor_cores() {
    let text = include_str!("released/nvidia-h100-80gb-hbm3.json");
    let stored: serde_json::Value = serde_json::from_str(text).unwrap();
    let read = serde_json::json!(Card::from_json(text).unwrap());
    assert_eq!(stored["format_version"], 1);
    for (name, value) in stored["measured"].as_object().unwrap() {
        assert_eq!(read["measured"][name].as_f64(), value.as_f64(), "{name}");
    }
    assert!(read["measured"].get("mma_cycles").is_none());
}
