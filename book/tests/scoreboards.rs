//! The library's chapter takes any scoreboard that a reader can record.

use std::fs;

use book::{Pages, workspace};

const RESULTS: &str = "copy_gbs,cublas,torch,torch_compile,cupy,jax,ours";
const EXAMPLE: &str = "transpose/examples/planes.rs";

/// Expands a page in a workspace whose only scoreboard, `h100`, is `csv`. It is of version 1.
fn expand(page: &str, columns: &str, rows: &str) -> String {
    expand_with(page, columns, rows, "")
}

/// The same, with more fields in its JSON.
fn expand_with(page: &str, columns: &str, rows: &str, fields: &str) -> String {
    let root = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("benches/scoreboards/h100.csv", &format!("{columns},{RESULTS}\n{rows}"));
    let about = format!(r#"{{{fields} "card": {{"name": "Card"}}, "date": "today"}}"#);
    write("benches/scoreboards/h100.json", &about);
    write(EXAMPLE, &fs::read_to_string(workspace().join(EXAMPLE)).unwrap());
    Pages::new(root.path()).unwrap().expand("library.md", page).unwrap()
}

#[test]
fn the_chapter_builds_with_no_peer_and_claims_no_win() {
    let chapter = include_str!("../templates/library.md");
    let page = expand(chapter, "bytes,batch,rows,cols", "1,2,8,9,1000,,,,,,64\n");
    assert!(page.contains("No peer was measured") && page.contains("with no peer measured"));
    assert!(!page.contains("No peer is ahead") && !page.contains("the best peer measured"));
}

#[test]
fn a_chart_names_its_only_peer_and_each_kind_of_workload() {
    let chart = |columns, rows| expand("{{ peers('h100') }}", columns, rows);
    let matrices =
        chart("bytes,batch,rows,cols,in_place", "4,1,8,9,no,1,90,,,,,95\n4,1,8,8,yes,1,,,,,,80\n");
    assert!(matrices.contains("and cuBLAS where it ran") && !matrices.contains("best peer"));
    assert!(matrices.contains("8 x 8 in place, 4 B"), "{matrices}");

    let tensors = chart("name,bytes,shape,axes", "heads,2,4x5,1 0,1,,,,,,9\n,2,4x5,1 0,1,,,,,,9\n");
    assert!(tensors.contains("heads, 2 B") && tensors.contains("4x5 to 1 0, 2 B"), "{tensors}");
}

#[test]
fn a_chart_marks_just_the_figures_of_older_code() {
    let (page, columns) = ("{{ peers('h100') }}", "bytes,batch,rows,cols");
    let rows = "4,1,8,9,1,,,,,,95\n4,1,8,8,1,,,,,,80\n";
    assert!(expand(page, columns, rows).contains("These figures are of older code."));

    let plain = benches::fingerprint::of_family("plain").unwrap();
    let fields = format!(
        r#""format_version": 2, "fingerprints": {{"plain": "{plain}", "direct": "0123"}},
        "timings": [{{"family": "plain"}}, {{"family": "direct"}}],"#
    );
    let chart = expand_with(page, columns, rows, &fields);
    assert!(chart.contains("8 x 8, 4 B †") && !chart.contains("8 x 9, 4 B †"), "{chart}");
}

#[test]
fn the_chapter_says_when_the_peers_are_from_an_earlier_run() {
    let (chapter, columns) = (include_str!("../templates/library.md"), "bytes,batch,rows,cols");
    let (row, words) = ("4,1,8,9,1000,,91,,,,95\n", "from an earlier run");
    assert!(!expand(chapter, columns, row).contains(words));
    assert!(
        expand_with(chapter, columns, row, r#""kept": {"torch": "yesterday"},"#).contains(words)
    );
}
