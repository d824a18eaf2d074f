//! `episodes new`, in a copy of the workspace.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::{TempDir, tempdir};
use walkdir::WalkDir;

use crate::class::write;
use crate::support::{assert_says, episodes, output_of, refusal};

fn copy_of_the_workspace() -> TempDir {
    let (root, copy) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap(), tempdir().unwrap());
    let is_ours = |name: &str| !["target", "node_modules", ".git"].contains(&name);
    let walk = WalkDir::new(root).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name().to_str().is_some_and(is_ours)) {
        let entry = entry.unwrap();
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(root).unwrap().to_str().unwrap();
            write(copy.path(), name, fs::read(entry.path()).unwrap());
        }
    }
    copy
}

/// The new crate's name.
fn add(root: &Path, name: &str) -> String {
    episodes(root, &format!("new {name}")).split([' ', ',']).nth(1).unwrap().into()
}

#[test]
fn each_new_episode_follows_the_last_in_the_series_and_the_book() {
    let copy = copy_of_the_workspace();
    let read = |path: &str| fs::read_to_string(copy.path().join(path)).unwrap();
    let first = add(copy.path(), "two-steps");
    write(copy.path(), &format!("{first}/two_steps.cu"), "// mine");
    let second = add(copy.path(), "further");

    assert_eq!(read(&format!("{second}/further.cu")), "// mine");
    let series = format!("    &{first}::EPISODE,\n    &{second}::EPISODE,\n").replace('-', "_");
    assert_says(&read("crates/series/src/lib.rs"), &series);
    assert_says(
        &read("crates/series/Cargo.toml"),
        &format!("{second} = {{ path = \"../../{second}\" }}"),
    );
    let chapter = format!("book/templates/episodes/{}.md", second.trim_start_matches("episode"));
    assert_says(&read(&chapter), &format!("{second}/further.cu"));
}

#[test]
fn an_episode_can_start_from_an_earlier_one_and_still_comes_last() {
    let copy = copy_of_the_workspace();
    let read = |path: &str| fs::read_to_string(copy.path().join(path)).unwrap();
    let name = add(copy.path(), "again --from 5");
    assert_eq!(read(&format!("{name}/again.cu")), read("episode05-profiler/walk_down.cu"));
    assert_says(&read(&format!("{name}/src/lib.rs")), "episode05_profiler::WALK_DOWN");
    let last_two = format!("&{}::EPISODE,\n    &episode_x", name.replace('-', "_"));
    assert_says(&read("crates/series/src/lib.rs"), &last_two);
    assert_says(&refusal(copy.path(), "new other --from 99"), "there is no episode 99");
}

#[test]
fn a_refusal_leaves_the_workspace_as_it_was() {
    let copy = copy_of_the_workspace();
    let entries = || fs::read_dir(copy.path()).unwrap().count();
    let before = entries();
    for name in ["../up", "Tile", "08-next", "a--b"] {
        assert_says(&refusal(copy.path(), &format!("new {name}")), "cannot name a crate");
    }
    assert_says(&refusal(copy.path(), "new shared"), "episode03-shared exists already");
    write(copy.path(), "crates/series/src/lib.rs", "");
    assert_says(&refusal(copy.path(), "new next"), "`SERIES` does not list episode");
    assert_eq!(entries(), before);
    assert_says(&refusal(tempdir().unwrap().path(), "new next"), "run it inside one");
}

#[test]
#[ignore = "needs a minute or two to build a copy of the workspace"]
fn a_new_episode_runs_tests_and_benches_at_once() {
    let copy = copy_of_the_workspace();
    let name = add(copy.path(), "next-step");
    let cargo = |arguments: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).args(["-p", &name]).current_dir(copy.path());
        cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("new-episode"));
        // No compiler can be found under this name, and none must be needed.
        output_of(cargo.env("EPISODES_COMPILER", "none"))
    };
    let mut numbered = series::SERIES.iter().filter(|episode| !episode.name().contains("-x-"));
    let predecessor = numbered.next_back().unwrap().variants().last().unwrap().name();

    assert_says(&cargo("test"), "every_variant_is_sound_on_the_simulator ... ok");
    // The bench's own profile would build everything a second time.
    for report in [cargo("run"), cargo("bench --profile dev")] {
        assert_says(&report, "next-step");
        assert_says(&report, predecessor);
    }
}
