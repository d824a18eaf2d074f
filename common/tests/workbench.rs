//! On a real GPU, validation catches each way of being wrong.

use common::gpu::{Copier, Gpu, Workbench};
use common::source::Includes;
use common::validate::Operation;
use common::{
    Device, DeviceChoice, Episode, Kernel, Launch, Plan, Program, RunOptions, Shape, Sizes, Source,
    Variant, kernel,
};

/// A copy kernel for 256 threads a block, with `extra` run before its store.
fn copy_with(extra: &str) -> Program {
    let ptx = format!(
        ".version 8.0 .target sm_75 .address_size 64
        .entry copy(.param .u64 out, .param .u64 in, .param .u32 rows, .param .u32 cols) {{
            .reg .b32 %index, %block, %value; .reg .b64 %out, %in;
            ld.param.u64 %out, [out]; ld.param.u64 %in, [in];
            mov.u32 %index, %tid.x; mov.u32 %block, %ctaid.x; mad.lo.u32 %index, %block, 256, %index;
            mad.wide.u32 %out, %index, 4, %out; mad.wide.u32 %in, %index, 4, %in;
            ld.global.u32 %value, [%in]; {extra} st.global.u32 [%out], %value;
        }}"
    );
    Program::new(&ptx, None).unwrap()
}

fn plan(extra: &str, options: &str, shape: Shape) -> Plan {
    copy_with(extra).plan(&Launch::of_options(options).unwrap(), &Operation::Copy, shape).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn a_wrong_kernel_gets_no_time_on_the_gpu() {
    let mut workbench = Workbench::new(Gpu::get().unwrap(), Shape::new(1, 1024)).unwrap();
    let mut failure = |extra| {
        workbench
            .validate_plan(
                plan(extra, "--block 256 --tile 1x256", Shape::new(1, 1024)),
                Operation::Copy,
            )
            .unwrap()
            .err()
            .map(|found| {
                (found.fill, found.wrong, found.unwritten, found.input_changed, found.outside)
            })
    };

    assert_eq!(failure(""), None);
    assert_eq!(failure("ret;"), Some(("index", 1024, 1024, 0, 0)));
    assert_eq!(failure("st.global.u32 [%in], -1;"), Some(("index", 0, 0, 1024, 0)));
    assert_eq!(
        failure("st.global.u32 [%out+4096], 0; st.global.u32 [%in+-4096], 0;"),
        Some(("index", 0, 0, 0, 2048))
    );
    assert_eq!(failure("cvt.rn.f32.u32 %value, %index;"), Some(("scrambled", 1024, 0, 0, 0)));
}

#[test]
#[ignore = "needs a GPU"]
fn every_byte_is_told_from_every_other_on_the_gpu() {
    // Each thread moves one word, which is four cells.
    let gpu = Gpu::real_or_simulated().unwrap();
    let mut workbench = Workbench::new(gpu, Shape::new(1, 4096)).unwrap();
    let mut failure = |extra| {
        let found = workbench
            .validate_plan(
                plan(extra, "--block 256 --tile 1x1024 --element-bytes 1", Shape::new(1, 4096)),
                Operation::Copy,
            )
            .unwrap()
            .err();
        found.map(|found| (found.wrong, found.unwritten, found.outside))
    };

    assert_eq!(failure(""), None);
    assert_eq!(failure("ret;"), Some((4096, 4096, 0)));
    // A cell from 256 places further on would look the same if it held only its index's low byte.
    let swapped = "xor.b64 %in, %in, 256; ld.global.u32 %value, [%in];";
    assert_eq!(failure(swapped), Some((4096, 0, 0)));
    assert_eq!(failure("st.global.u32 [%out+4096], 0;"), Some((0, 0, 4 * 1024)));
}

#[test]
#[ignore = "needs a GPU"]
fn a_variant_that_is_too_new_for_the_gpu_is_left_out() {
    let source = "// Its PTX is written by hand.";
    let ptx = copy_with("").ptx().replace("sm_75", "sm_199");
    let ptx = kernel::stamped(&ptx, &Source::new(source.into(), Includes::None)).leak();
    let kernel = Box::leak(Box::new(Kernel::embedded("new.cu", "new.cu", source.as_bytes(), ptx)));
    let variant = &*Box::leak(Box::new(Variant::new("too new", kernel, "copy")));
    let episode = Box::leak(Box::new(Episode::new("test", "", vec![variant].leak())));

    let gpu = Gpu::get().unwrap();
    let refusal = gpu.prepare(variant.plan(Shape::square(32)).unwrap()).err().unwrap();
    assert!(refusal.to_string().contains("needs compute capability 19.9"), "{refusal}");
    let mut options = RunOptions::default();
    options.device = DeviceChoice::Gpu;
    assert!(common::run(&[episode], &options).unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn the_ceilings_copy_takes_odd_sizes_on_the_gpu() {
    let gpu = Gpu::get().unwrap();
    for shape in [Shape::new(1, 1), Shape::new(3, 341), Shape::new(4097, 4099)] {
        let mut workbench = Workbench::new(gpu, shape).unwrap();
        assert!(
            workbench
                .validate(Operation::Copy, |out, input| Copier::Kernel.enqueue(gpu, out, input))
                .unwrap()
                .is_ok()
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn buffers_that_do_not_fit_are_refused_before_they_reach_the_gpu() {
    let gpu = Gpu::real_or_simulated().unwrap();
    let launcher = gpu.prepare(plan("", "", Shape::square(32))).unwrap();
    let [mut out, input] = [(); 2].map(|()| gpu.stream().alloc_zeros::<u32>(1024).unwrap());
    let refusal = launcher.enqueue(&mut out.as_view_mut(), &input.slice(1..)).unwrap_err();
    assert!(refusal.to_string().contains("the input has 1023 elements"), "{refusal}");
    let refusal =
        Copier::Kernel.enqueue(gpu, &mut out.as_view_mut(), &input.slice(1..)).unwrap_err();
    assert!(refusal.to_string().contains("a multiple of 16 bytes"), "{refusal}");
}

#[test]
#[ignore = "needs a GPU"]
fn too_large_a_matrix_is_explained_on_the_gpu() {
    let (gpu, huge) = (Gpu::get().unwrap(), Shape::square(1 << 20));
    assert!(format!("{:#}", Workbench::new(gpu, huge).err().unwrap()).contains("out of memory"));
    assert!(
        Sizes::of([], Device::Gpu(gpu))
            .unwrap()
            .check(huge)
            .unwrap_err()
            .to_string()
            .contains("the nearest size")
    );
}
