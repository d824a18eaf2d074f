//! The book as it stands is sound, and each way of breaking it is noticed.

use std::fs;

use book::{Pages, links, workspace};
use serde_json::Value;
use tempfile::TempDir;

const RESULTS: &str = "benches/results/nvidia-h100-80gb-hbm3.json";

fn expand(page: &str) -> anyhow::Result<String> {
    Pages::new(workspace())?.expand("episodes/page.md", page)
}

fn error(page: &str) -> String {
    format!("{:#}", expand(page).unwrap_err())
}

/// A workspace in which a reader saved an edited copy of the H100's results as `name`.
fn recorded(name: &str, edit: impl FnOnce(&mut Value)) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let original = serde_json::to_string(common::record::Record::h100().unwrap()).unwrap();
    let mut record = serde_json::from_str(&original).unwrap();
    edit(&mut record);
    fs::create_dir_all(root.path().join("benches/results")).unwrap();
    fs::write(root.path().join(name), record.to_string()).unwrap();
    root
}

#[test]
#[ignore = "before a release: until then, a figure of older code is only marked"]
fn no_page_shows_a_figure_of_older_code() {
    assert_eq!(book::Chapters::generate(workspace()).unwrap().older(), [""; 0]);
}

#[test]
#[ignore = "the check for CI: it reads book/src as it is checked in"]
fn stock_mdbook_builds_the_checked_in_chapters() {
    let site = tempfile::tempdir().unwrap();
    let mut book = mdbook_driver::MDBook::load(workspace().join("book")).unwrap();
    book.config.build.build_dir = site.path().into();
    book.build().unwrap();
    let page = fs::read_to_string(site.path().join("episodes/03-shared.html")).unwrap();
    assert!(page.contains("language-diff") && page.contains("<img") && !page.contains("{{"));
    // Links to the repository's own files lead out of the book.
    let mut broken = links::broken(site.path()).unwrap();
    broken.retain(|link| !link.contains("links to ../") || link.contains("images/"));
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
fn every_episode_has_the_same_shape() {
    let shape =
        ["The change", "Predict", "Run it", "Result", "Why", "What to record", "Quiz", "Exercise"];
    let chapters = [
        "01-copy",
        "02-naive",
        "03-shared",
        "04-occupancy",
        "05-profiler",
        "06-vector",
        "07-ragged",
        "x-memoryless",
    ];
    for chapter in chapters {
        let page =
            fs::read_to_string(workspace().join(format!("book/templates/episodes/{chapter}.md")))
                .unwrap();
        let headings = page.lines().filter_map(|line| line.strip_prefix("## "));
        assert_eq!(headings.collect::<Vec<_>>(), shape, "{chapter}");
    }
}

#[test]
fn a_missing_file_line_kernel_or_figure_is_an_error_that_names_it() {
    assert!(error("\n{{ listing('gone.cu') }}").contains("gone.cu"));
    assert!(error("\n{{ listing('gone.cu') }}").contains("episodes/page.md:2"));
    assert!(error("{{#include gone.cu}}").contains("gone.cu"));
    assert!(error("{{ listing('book/Cargo.toml', start='absent') }}").contains("`absent`"));
    assert!(error("{{ speed('cpoy').gbs }}").contains("choose from: copy"));
    assert!(error("{{ speed('copy', 77).gbs }}").contains("no recorded speed at 77"));
    assert!(error("{{ speed('copy').gps }}").contains("undefined"));
    assert!(error("{{ none }}").contains("no such figure"));
}

#[test]
fn a_diff_shows_the_change_and_not_the_heading() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("old.cu"), "// A tile.\n\nint width = TILE;\n").unwrap();
    fs::write(root.path().join("new.cu"), "// Pad the tile.\n\nint width = TILE + 1;\n").unwrap();
    let pages = Pages::new(root.path()).unwrap();
    let diff = pages.expand("page.md", "{{ diff('old.cu', 'new.cu') }}").unwrap();
    let lines = "```diff\n@@ -3,1 +3,1 @@\n-int width = TILE;\n+int width = TILE + 1;\n```";
    assert!(diff.contains(lines) && diff.contains("[`new.cu`](../../new.cu)"), "{diff}");
}

#[test]
fn part_of_a_file_keeps_its_line_numbers_and_its_backticks() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("a.cu"), "one\r\n  two ```\r\n    three\r\nfour\r\n").unwrap();
    let page = "{{ listing('a.cu', start='two', end='three') }}";
    let part = Pages::new(root.path()).unwrap().expand("episodes/page.md", page).unwrap();
    let shown = "data-first-line=\"2\">\n\n[`a.cu`](../../../a.cu), lines 2 to 3\n\n\
                 ````cpp\ntwo ```\n  three\n````";
    assert!(part.contains(shown), "{part}");
}

#[test]
fn a_result_is_folded_away_from_its_prediction() {
    let page = expand("\n## Predict\nWhich?\n## Result\nThis.\n## Quiz\nWhy this?").unwrap();
    let (shown, hidden) = page.split_once("<details").unwrap();
    assert!(shown.contains("Which?") && hidden.contains("This."));
    assert!(hidden.ends_with("Why this?\n\n</details>\n"), "{hidden}");
}

#[test]
fn a_false_claim_is_reported_with_its_page() {
    let pages = Pages::new(workspace()).unwrap();
    let page = "{{ claim('a row is 4 sectors', warp(4, 4).sectors == 4) }}\
                {{ claim('a column is too', warp(4, 4096).sectors == 4) }}";
    assert_eq!(pages.expand("page.md", page).unwrap(), "");
    assert_eq!(
        pages.warnings(),
        ["page.md says that a column is too, but the figures do not; reword it"]
    );
}

#[test]
fn a_figure_of_older_code_is_marked_and_fails_nothing() {
    let root = recorded(RESULTS, |record| {
        for list in ["results", "experiments"] {
            for entry in record[list].as_array_mut().unwrap() {
                // A peer has none.
                if entry["fingerprint"].is_string() {
                    entry["fingerprint"] = "of other code".into();
                }
            }
        }
    });
    let pages = Pages::new(root.path()).unwrap();
    let page = "# Title\n{{ ladder(['copy'], [geam]) }} {{ experiment('banks') | length }}\
                {{ claim('it is still as fast', false) }}";
    let filled = pages.expand("page.md", page).unwrap();
    let notice = "# Title\n\n> **Older code.** The code has changed since these were measured: \
                  the experiment “banks” on the NVIDIA H100 80GB HBM3; the speed of “copy” on";
    assert!(filled.starts_with(notice), "{filled}");
    assert!(filled.contains("copy (older code): ") && filled.contains("cuBLAS geam: "), "{filled}");
    assert_eq!((pages.warnings().len(), pages.older().len()), (0, 2));
    assert!(!pages.expand("next.md", "# Next\n{{ speed(geam).gbs }}").unwrap().contains("Older"));
}

#[test]
fn a_readers_card_joins_the_charts_even_if_it_is_small() {
    let root = recorded("benches/results/small.json", |record| {
        record["card"]["name"] = "Small card".into();
        for list in ["results", "ceilings"] {
            record[list]
                .as_array_mut()
                .unwrap()
                .retain(|entry| entry["rows"].as_u64() <= Some(4096));
        }
    });
    let pages = Pages::new(root.path()).unwrap();
    for chart in ["ladder(['copy'])", "sizes(['copy'])", "occupancy('blocks/SM', 'blocks')"] {
        let figures = pages.expand("page.md", &format!("{{{{ {chart} }}}}")).unwrap();
        let (first, second) = figures.split_once("</figure>").unwrap();
        assert!(first.contains("H100") && second.contains("Small card"), "{chart}");
    }
    assert!(pages.expand("page.md", "{{ ladder(['copy']) }}").unwrap().contains("4096 x 4096"));
}

#[test]
fn a_scoreboard_is_summed_up_over_the_workloads_that_each_peer_ran() {
    let root = recorded(RESULTS, |_| {});
    let board = root.path().join("benches/scoreboards/card");
    fs::create_dir(board.parent().unwrap()).unwrap();
    let rows = "bytes,batch,rows,cols,copy_gbs,cublas,torch,torch_compile,cupy,jax,ours\n\
                4,1,8,9,1000,90,10,,,,100\n1,2,8,9,1000,,40,,,,64\n4,1,99999,99999,,,,,,,\n";
    fs::write(board.with_extension("csv"), rows).unwrap();
    fs::write(board.with_extension("json"), r#"{"card": {"name": "Card"}, "date": "today"}"#)
        .unwrap();
    let pages = Pages::new(root.path()).unwrap();
    let page = "{% for row in scoreboard(scoreboards()[0]).summaries %}\
                {{ row.name }} {{ row.workloads }} {{ row.mean }} {{ row.worst }}; {% endfor %}";
    // It has no fingerprints, so a notice comes first.
    let page = pages.expand("page.md", page).unwrap();
    let (notice, summaries) = page.rsplit_once("\n\n").unwrap();
    assert!(notice.contains("**Older code.**"), "{notice}");
    assert_eq!(
        summaries,
        "this library 2 80 64; the best peer on each 2 60 40; cuBLAS 1 90 90; PyTorch 2 20 10; "
    );
    let chart = pages.expand("page.md", "{{ peers('card') }}").unwrap();
    assert!(chart.contains("2 of 8 x 9, 1 B: 64.0 · PyTorch 40.0"), "{chart}");
}

#[test]
fn a_quiz_needs_exactly_one_right_answer() {
    let quiz = |answers: &str| format!("\n```quiz\n? Is it?\n{answers}\n= Because.\n```\n");
    assert!(expand(&quiz("+ yes\n- no")).unwrap().contains("<form"));
    assert!(error(&quiz("+ yes\n+ no")).contains("Is it?"));
    assert!(error(&quiz("- yes\n- no")).contains("Is it?"));
}

#[test]
fn broken_links_and_anchors_are_found() {
    let site = tempfile::tempdir().unwrap();
    let targets = [
        "b.html",
        "b.html#here",
        "#top",
        "https://example.org/",
        "mailto:a@example.org",
        "b.html#there",
        "c.html",
    ];
    let anchors = targets.map(|target| format!("<a id=\"top\" href=\"{target}\">")).concat();
    fs::write(site.path().join("a.html"), anchors).unwrap();
    fs::write(site.path().join("b.html"), "<h2 id=\"here\">").unwrap();
    assert_eq!(
        links::broken(site.path()).unwrap(),
        [
            "a.html links to b.html#there: no such anchor",
            "a.html links to c.html: no such file in the book"
        ]
    );
}

#[test]
fn only_code_that_can_run_is_marked_for_the_editor() {
    let marks = |page: &str| -> Vec<String> {
        let page = expand(page).unwrap();
        let after_marks = page.split("data-editor=\"").skip(1);
        after_marks.map(|rest| rest.split('"').next().unwrap().into()).collect()
    };
    let (tile, program) = ("episode03-shared/tile.cu", "book/first-launch/first_launch.cu");
    let of_tile = [format!("kernel/{tile}")];
    assert_eq!(marks(&format!("{{{{ listing('{tile}', start='__syncthreads') }}}}")), of_tile);
    assert_eq!(marks(&format!("{{{{ diff('episode01-copy/copy.cu', '{tile}') }}}}")), of_tile);
    assert_eq!(marks("{{ exercise('tile') }} {{ listing('book/book.toml') }}"), ["exercise/tile"]);

    let listing = format!("{{{{ listing('{program}') }}}}");
    assert!(marks(&listing).is_empty());
    assert_eq!(marks(&format!("{{{{ launch('{program}', '--copy') }}}}{listing}")).len(), 1);

    let edit = format!("{{{{ edit('{tile}', {{'WIDTH = TILE': 'WIDTH = 40'}}) }}}}");
    assert_eq!(marks(&edit), ["edit/episodes-page/tile.cu"]);
    assert!(format!("{:#}", expand(&edit.repeat(2)).unwrap_err()).contains("only one edit"));
}
