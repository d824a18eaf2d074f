//! The kernels' files agree with the host, and with each other.

use std::path::{Path, PathBuf};

use compiler::Source;

use crate::plan::{Family, Work};
use crate::ptx::fitted;

fn sources() -> Vec<PathBuf> {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")).unwrap();
    let paths = files.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension() == Some("cu".as_ref())).collect()
}

#[test]
fn the_ptx_is_current() {
    assert_eq!(sources().len(), Family::MODULES.len());
    for path in sources() {
        let ptx = std::fs::read_to_string(path.with_extension("ptx")).unwrap();
        let is_current = compiler::stamp::is_current(&ptx, &Source::read(&path).unwrap());
        assert!(is_current, "{} changed; run `cargo run --release -- ptx`", path.display());
    }
}

#[test]
fn the_host_lists_every_entry_with_its_sizes() {
    let text: String =
        sources().iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let entries = text.lines().filter_map(|line| line.strip_prefix("ENTRY(")?.strip_suffix(')'));
    let entries: Vec<Vec<_>> = entries.map(|entry| entry.split(", ").collect()).collect();
    let kernels: Vec<_> = Family::all().flat_map(Family::kernels).collect();
    assert_eq!(entries.len(), kernels.len());

    for kernel in kernels {
        let entry = entries.iter().find(|entry| entry[0] == kernel.symbol()).unwrap();
        let number = |field: usize| entry[field].parse::<usize>().unwrap();
        let work = match kernel.work {
            Work::Tile(..) => Work::Tile(number(6), number(7.min(entry.len() - 1))),
            Work::Loads(_) => Work::Loads(number(6)),
            Work::AnyBox => Work::AnyBox,
        };
        let sizes = (kernel.threads, kernel.registers, kernel.work);
        assert_eq!((number(4), number(5), work), sizes, "{entry:?}");
        assert!(kernel.threads * number(5) <= 65_536, "no SM has the registers for {entry:?}");
    }
}

/// A bound on the blocks of an SM is dropped, with a warning, where the SM holds fewer threads.
#[test]
fn every_kernel_limits_its_registers_in_a_way_that_holds_on_every_card() {
    for (ptx, _) in Family::MODULES {
        assert_eq!(ptx.matches(".maxnreg").count(), ptx.matches(".entry").count());
        assert!(!ptx.contains(".minnctapersm"));
        // The compiler can emit this, but it is newer than the version that the PTX declares.
        assert!(!ptx.contains("used_bytes_mask"));
    }
}

/// A line that stays held would slow the caller's next kernels.
#[test]
fn a_kernel_that_holds_lines_in_l2_releases_them() {
    let entries = Family::MODULES.iter().flat_map(|(ptx, _)| ptx.split(".entry"));
    let holders: Vec<_> = entries.filter(|entry| entry.contains("L2::evict_last")).collect();
    assert!(!holders.is_empty());
    for entry in holders {
        assert!(entry.contains("L2::evict_normal") && entry.contains("st.global.L2::cache_hint"));
    }
}

#[test]
fn each_card_gets_the_instructions_that_it_has() {
    let has = |capability, text: &str| {
        let all: String = Family::MODULES.iter().map(|(ptx, _)| fitted(ptx, capability)).collect();
        all.lines().any(|line| line.split("//").next().unwrap().contains(text))
    };
    for (capability, target) in [((7, 5), 75), ((8, 6), 80), ((9, 0), 90), ((12, 0), 90)] {
        assert!(has(capability, &format!(".target sm_{target}")));
        assert_eq!(has(capability, "cp.async"), target >= 80);
        assert_eq!(has(capability, "L2::256B"), target >= 80);
        assert_eq!(has(capability, "L2::cache_hint"), target >= 80);
        assert_eq!(has(capability, "createpolicy"), target >= 80);
        assert_eq!(has(capability, "griddepcontrol.wait"), target >= 90);
    }
}

/// Else it could read what the kernel before it has not written yet.
#[test]
fn every_kernel_waits_before_it_touches_global_memory() {
    for entry in Family::MODULES.iter().flat_map(|(ptx, _)| ptx.split(".entry").skip(1)) {
        let (before, _) = entry.split_once("griddepcontrol.wait").unwrap();
        let touches = ["ld.global", "st.global", "cp.async", "call"];
        assert!(!touches.iter().any(|it| before.contains(it)), "{}", &entry[..30]);
    }
}

#[test]
fn a_family_by_itself_has_just_its_own_kernels() {
    let ptx = crate::inspect::ptx_of_family("shifted").unwrap();
    let entries = ptx.split(".entry ").skip(1).map(|entry| entry.split_once('(').unwrap().0);
    assert_eq!(Vec::from_iter(entries), ["shifted_1", "shifted_2"]);
    assert_eq!(crate::inspect::ptx_of_family("strided"), None);
}
