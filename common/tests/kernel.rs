//! A kernel that is built into a program needs none of its files, nor a compiler.

use common::Kernel;
use compiler::Source;
use compiler::source::Includes;
use compiler::stamp::stamped;

#[test]
fn an_embedded_header_stands_in_for_the_file_that_the_ptx_was_made_from() {
    let (code, header) = ("#include \"tile.cuh\"\n", "constexpr int TILE = 32;\n");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tile.cuh"), header).unwrap();
    let ptx = stamped(".version 8.0\n", &Source::new(code.into(), Includes::From(folder.path())));

    let kernel = Kernel::embedded("a.cu", "gone/a.cu", code.as_bytes(), ptx.clone().leak())
        .including(vec![("tile.cuh", header.as_bytes())].leak());
    assert_eq!(kernel.ptx().unwrap(), ptx);
}
