//! On a GPU, validation catches each way of being wrong.

use checker::Program;
use checker::validate::{Mismatch, Operation};
use common::gpu::{Copier, Gpu};
use common::{Device, DeviceChoice, Episode, Kernel, RunOptions, Shape, Sizes, Variant};
use compiler::source::Includes;
use compiler::{Source, stamp};
use launch::Launch;

/// A copy kernel for 256 threads a block, with `extra` run before its store.
fn copy_with(extra: &str) -> String {
    format!(
        ".version 8.0 .target sm_75 .address_size 64
        .entry copy(.param .u64 out, .param .u64 in, .param .u32 rows, .param .u32 cols) {{
            .reg .b32 %index, %block, %value; .reg .b64 %out, %in;
            ld.param.u64 %out, [out]; ld.param.u64 %in, [in];
            mov.u32 %index, %tid.x; mov.u32 %block, %ctaid.x;
            mad.lo.u32 %index, %block, 256, %index;
            mad.wide.u32 %out, %index, 4, %out; mad.wide.u32 %in, %index, 4, %in;
            ld.global.u32 %value, [%in]; {extra} st.global.u32 [%out], %value;
        }}"
    )
}

/// What is wrong with that kernel, on a row of `cols` elements.
fn mismatch(extra: &str, options: &str, cols: u64) -> Option<Mismatch> {
    let launch = Launch::of_options(&format!("--block 256 {options}")).unwrap();
    let program = Program::new(&copy_with(extra), None).unwrap();
    let plan = program.plan(&launch, &Operation::Copy, Shape::new(1, cols)).unwrap();
    Gpu::real_or_simulated().unwrap().validate(&plan, &Operation::Copy).unwrap().err()
}

#[test]
#[ignore = "needs a GPU, real or simulated"]
fn a_wrong_kernel_gets_no_time() {
    let failure = |extra| {
        let found = mismatch(extra, "--tile 1x256", 1024)?;
        Some((found.fill, found.wrong, found.unwritten, found.input_changed, found.outside))
    };
    assert_eq!(failure(""), None);
    assert_eq!(failure("ret;"), Some(("index", 1024, 1024, 0, 0)));
    assert_eq!(failure("st.global.u32 [%in], -1;"), Some(("index", 0, 0, 1024, 0)));
    let astray = "st.global.u32 [%out+4096], 0; st.global.u32 [%in+-4096], 0;";
    assert_eq!(failure(astray), Some(("any", 0, 0, 0, 2048)));
    assert_eq!(failure("cvt.rn.f32.u32 %value, %index;"), Some(("scrambled", 1024, 0, 0, 0)));
}

#[test]
#[ignore = "needs a GPU, real or simulated"]
fn every_byte_is_told_from_every_other() {
    // Each thread moves one word, which is four cells.
    let failure = |extra| {
        let found = mismatch(extra, "--tile 1x1024 --element-bytes 1", 4096)?;
        Some((found.wrong, found.unwritten, found.outside))
    };
    assert_eq!(failure(""), None);
    assert_eq!(failure("ret;"), Some((4096, 4096, 0)));
    // A cell from 256 places further on would look the same if it held only its index's low byte.
    let swapped = "xor.b64 %in, %in, 256; ld.global.u32 %value, [%in];";
    assert_eq!(failure(swapped), Some((4096, 0, 0)));
    assert_eq!(failure("st.global.u32 [%out+4096], 0;"), Some((0, 0, 1024)));
}

#[test]
#[ignore = "needs a GPU"]
fn a_variant_that_is_too_new_for_the_card_is_left_out() {
    let source = "// Its PTX is written by hand.";
    let ptx = copy_with("").replace("sm_75", "sm_199");
    let ptx = stamp::stamped(&ptx, &Source::new(source.into(), Includes::None)).leak();
    let kernel = Box::leak(Box::new(Kernel::embedded("new.cu", "new.cu", source.as_bytes(), ptx)));
    let variant = &*Box::leak(Box::new(Variant::new("too new", kernel, "copy")));
    let episode = Box::leak(Box::new(Episode::new("test", "", vec![variant].leak())));

    let refusal = variant.time_on(Gpu::get().unwrap(), Shape::square(32)).unwrap_err();
    assert!(refusal.to_string().contains("needs compute capability 19.9"), "{refusal}");
    let options = RunOptions { device: DeviceChoice::Gpu, ..RunOptions::default() };
    assert!(common::run(&[episode], &options).unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn the_ceilings_copies_take_odd_sizes() {
    for shape in [Shape::new(1, 1), Shape::new(3, 341), Shape::new(4097, 4099)] {
        assert!(Gpu::get().unwrap().ceiling(shape).unwrap().faster().median_us > 0.0);
    }
}

#[test]
#[ignore = "needs a GPU, real or simulated"]
fn the_copy_kernel_refuses_a_buffer_that_is_not_aligned() {
    let gpu = Gpu::real_or_simulated().unwrap();
    let [mut out, input] = [(); 2].map(|()| gpu.stream().alloc_zeros::<u32>(1024).unwrap());
    let refusal =
        Copier::Kernel.enqueue(gpu, &mut out.as_view_mut(), &input.slice(1..)).unwrap_err();
    assert!(refusal.to_string().contains("a multiple of 16 bytes"), "{refusal}");
}

#[test]
#[ignore = "needs a GPU"]
fn too_large_a_matrix_is_explained() {
    let (gpu, huge) = (Gpu::get().unwrap(), Shape::square(1 << 20));
    assert!(format!("{:#}", gpu.ceiling(huge).unwrap_err()).contains("out of memory"));
    let refusal = Sizes::of([], Device::Gpu(gpu)).unwrap().check(huge).unwrap_err();
    assert!(refusal.to_string().contains("the nearest size"));
}
