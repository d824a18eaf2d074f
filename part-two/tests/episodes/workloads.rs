//! The workloads refuse what a careless kernel gives.

use common::{Kernel, Shape, Variant};
use part_two::{product, scan, softmax, sum};

fn verdict(variant: &Variant, shape: Shape) -> String {
    variant.check(shape).unwrap().verdict.to_string()
}

/// A variant with some of its kernel's text replaced.
fn edited(variant: &Variant, from: &str, to: &str) -> Variant {
    let kernel = variant.kernel();
    let (text, ptx) = (kernel.source().unwrap().text(), kernel.ptx().unwrap());
    assert!(text.contains(from), "{} no longer has `{from}`", kernel.name());
    let path = format!("{}/../{}", env!("CARGO_MANIFEST_DIR"), kernel.name());
    let bytes = text.replace(from, to).leak().as_bytes();
    let kernel = Kernel::embedded(kernel.name(), path.leak(), bytes, ptx);
    variant.clone().with_kernel(Box::leak(Box::new(kernel)))
}

#[test]
fn work_that_is_left_undone_is_wrong() {
    for (variant, grid, shape) in [
        (&sum::TREE, "--grid 3", Shape::new(1, 3073)),
        (&softmax::KEPT, "--grid 2", Shape::new(3, 64)),
        (&product::TILES, "--grid 2x1", Shape::square(64)),
    ] {
        assert_eq!(verdict(&variant.clone().options(grid), shape), "wrong", "{}", variant.name());
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_softmax_that_is_careless_of_its_maximum_is_wrong() {
    for (from, to, fill) in
        [("block_max(own_largest)", "0", "large"), ("-FLT_MAX", "0", "negative")]
    {
        let checked = edited(&softmax::PASSES, from, to).check(Shape::new(2, 256)).unwrap();
        assert_eq!(checked.mismatch.as_ref().unwrap().fill, fill);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_missing_fence_or_barrier_is_a_race() {
    let unfenced = edited(&scan::CHAIN, "__threadfence();  // Whoever", "//");
    assert_eq!(verdict(&unfenced, Shape::new(1, 40_000)), "race");
    let hasty = edited(&product::TILES, "need.\n    __syncthreads();", "need.");
    assert_eq!(verdict(&hasty, Shape::square(64)), "race");
}
