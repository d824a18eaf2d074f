//! The prices of the tensor cores. The times are those of an H200, for 8192 products in each warp.

use card::Card;
use estimate::{Error, Estimate, Limit, Precision, estimate};
use simulator::{Launch, Memory, Module};

const SMS: u32 = 132;

fn try_on(card: &Card, name: &str, threads: u32) -> Result<Estimate, Error> {
    let kernel = Module::parse(include_str!("tensor.ptx"))?.kernel(name)?;
    let mut memory = Memory::new();
    let out = memory.initialized("out", vec![0; 1 << 16]);
    let launch = Launch::new([SMS, 1, 1], [threads, 1, 1]).pointer(out.address()).int(8192 / 16);
    estimate(&kernel, &launch, &memory, card)
}

fn on_h200(name: &str, threads: u32) -> Estimate {
    let (_, h200) = Card::built_in().find(|(name, _)| *name == "h200").unwrap();
    try_on(h200, name, threads).unwrap()
}

#[test]
fn full_tensor_cores_are_the_limit_and_tf32_gets_half_as_much_from_them() {
    let [halves, tf32] = ["halves", "tf32"].map(|name| on_h200(name, 512));
    for found in [&halves, &tf32] {
        assert!((found.microseconds / 112.0 - 1.0).abs() < 0.1, "{found}");
        assert!(found.limits.get(Limit::TensorCores) > 0.9 * found.microseconds, "{found}");
        assert_eq!((found.limit, &found.caveats[..]), (Limit::TensorCores, &[][..]));
    }
    let [halves, tf32] = [halves, tf32].map(|found| found.arithmetic.unwrap());
    let operations = 2.0 * (16.0 * 8.0 * 16.0) * 8192.0 * 16.0 * f64::from(SMS);
    assert!((halves.operations / operations - 1.0).abs() < 0.001, "{halves:?}");
    assert!((halves.tflops / tf32.tflops - 2.0).abs() < 0.01, "{tf32:?}");
    assert_eq!(halves.precision, Precision::Tensor);
}

#[test]
fn a_product_that_needs_the_last_one_waits_for_it() {
    let found = on_h200("one_chain", 32);
    assert!((found.microseconds / 110.0 - 1.0).abs() < 0.1, "{found}");
}

#[test]
fn a_card_with_no_speed_for_them_gives_no_number() {
    let version_1 = include_str!("../../../card/tests/released/nvidia-h100-80gb-hbm3.json");
    let error = try_on(&Card::from_json(version_1).unwrap(), "halves", 32).unwrap_err().to_string();
    assert!(
        error.contains("the speed of `mma`") && error.contains("episodes calibrate"),
        "{error}"
    );
}
