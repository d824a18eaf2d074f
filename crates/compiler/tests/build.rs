//! What each compiler makes of a whole program.

use std::fs;
use std::path::Path;

use compiler::{Compiler, Source};
use launch::{Architecture, Build, Passed, Rejection};

fn build(compiler: &Compiler, path: &Path, kernel: Option<&str>) -> Result<Build, Rejection> {
    compiler.build(&Source::read(path).unwrap(), kernel, kernel_file::READ_VARIABLES).unwrap()
}

fn assert_describes_a_whole_program(compiler: &Compiler) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/whole_program.cu");
    let all = build(compiler, &path, None).unwrap();
    assert_eq!(all.signatures.len(), 4);
    assert_eq!(
        (&all.templates[..], &all.unread_templates[..]),
        (&["never_launched".into()][..], &[][..])
    );
    for (symbol, _) in &all.signatures {
        let entry = format!(".entry {symbol}(");
        assert!(all.ptx.contains(&entry) && all.faithful_ptx.as_ref().unwrap().contains(&entry));
    }
    assert!(all.faithful_ptx.as_ref().unwrap().contains("__assertfail"));

    // Each call is of the instance or the overload that has its types.
    let calls = all.calls.iter().map(|call| {
        let first = &all.parameters(call.symbol.as_ref().unwrap()).unwrap()[0];
        let Passed::Buffer { bytes: Some(bytes), .. } = &call.arguments[0] else {
            panic!("{call:?}")
        };
        let (name, blocks) = (first.name.as_ref().unwrap(), &call.grid.as_ref().unwrap()[0]);
        format!("{blocks} blocks, {name} has {bytes} bytes in elements of {}", first.element.bytes)
    });
    let expected = [
        "(n+127)/128 blocks, out has n*2 bytes in elements of 2",
        "(n+127)/128 blocks, out has n*8 bytes in elements of 8",
        "1 blocks, cells has 128 bytes in elements of 4",
    ];
    assert_eq!(calls.collect::<Vec<_>>(), expected);

    let others = [&all.other_architectures[..], &all.architectures_out_of_reach].concat();
    assert_eq!(others.iter().map(Architecture::number).collect::<Vec<_>>(), [80, 121]);
    assert_eq!(all.other_architectures[0].number(), 80);

    let asked = build(compiler, &path, Some("shift<char, CLAMP>")).unwrap();
    assert_eq!(asked.parameters(asked.kernel.as_ref().unwrap()).unwrap()[0].element.bytes, 1);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_describes_a_whole_program() {
    let nvrtc = Compiler::installed_nvrtc().unwrap().map_or_else(Compiler::pinned_nvrtc, Ok);
    assert_describes_a_whole_program(&nvrtc.unwrap());
}

#[test]
#[ignore = "needs clang"]
fn clang_describes_a_whole_program() {
    assert_describes_a_whole_program(&Compiler::clang().unwrap());
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn headers_past_their_limit_are_an_error_even_if_no_kernel_needs_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut text = String::from("__global__ void k() {}\n");
    for number in 0..33 {
        fs::write(folder.path().join(format!("{number}.h")), "").unwrap();
        text += &format!("#include \"{number}.h\"\n");
    }
    let path = folder.path().join("kernel.cu");
    fs::write(&path, text).unwrap();
    let rejection = build(&Compiler::pinned_nvrtc().unwrap(), &path, None).unwrap_err();
    assert!(
        rejection.to_string().starts_with("line 34: the file 32.h is over the limit"),
        "{rejection}"
    );
}
