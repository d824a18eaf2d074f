//! `episodes new`, in a copy of the workspace. `.ci/promise/run` also builds what it writes.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};
use walkdir::WalkDir;

/// The parts that adding an episode reads and writes.
fn copy_of_the_workspace() -> TempDir {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let copy = tempdir().unwrap();
    let episodes = series::SERIES.iter().map(|episode| episode.name());
    for folder in episodes.chain(["series", "book/templates"]) {
        for entry in WalkDir::new(root.join(folder)).into_iter().map(Result::unwrap) {
            let to = copy.path().join(entry.path().strip_prefix(root).unwrap());
            if entry.file_type().is_dir() {
                fs::create_dir_all(to).unwrap();
            } else {
                fs::copy(entry.path(), to).unwrap();
            }
        }
    }
    copy
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in:\n{text}");
}

fn refusal(root: &Path, name: &str, from: Option<u32>) -> String {
    format!("{:#}", series::new::add(root, name, from).unwrap_err())
}

/// The new crate's name.
fn add(root: &Path, name: &str, from: Option<u32>) -> String {
    series::new::add(root, name, from).unwrap().split([' ', ',']).nth(1).unwrap().into()
}

#[test]
fn each_new_episode_follows_the_last_in_the_series_and_the_book() {
    let copy = copy_of_the_workspace();
    let read = |path: &str| fs::read_to_string(copy.path().join(path)).unwrap();
    let first = add(copy.path(), "two-steps", None);
    fs::write(copy.path().join(&first).join("two_steps.cu"), "// mine").unwrap();
    let second = add(copy.path(), "further", None);

    assert_eq!(read(&format!("{second}/further.cu")), "// mine");
    let series = format!("    &{first}::EPISODE,\n    &{second}::EPISODE,\n").replace('-', "_");
    assert_says(&read("series/src/lib.rs"), &series);
    assert_says(&read("series/Cargo.toml"), &format!("{second} = {{ path = \"../{second}\" }}"));
    let chapter = format!("book/templates/episodes/{}.md", second.trim_start_matches("episode"));
    assert_says(&read(&chapter), &format!("{second}/further.cu"));
}

#[test]
fn an_episode_can_start_from_an_earlier_one_and_still_comes_last() {
    let copy = copy_of_the_workspace();
    let read = |path: &str| fs::read_to_string(copy.path().join(path)).unwrap();
    let name = add(copy.path(), "again", Some(5));
    assert_eq!(read(&format!("{name}/again.cu")), read("episode05-profiler/walk_down.cu"));
    assert_says(&read(&format!("{name}/src/lib.rs")), "episode05_profiler::WALK_DOWN");
    let last_two = format!("&{}::EPISODE,\n    &episode_x", name.replace('-', "_"));
    assert_says(&read("series/src/lib.rs"), &last_two);
    assert_says(&refusal(copy.path(), "other", Some(99)), "there is no episode 99");
}

#[test]
fn a_refusal_leaves_the_workspace_as_it_was() {
    let copy = copy_of_the_workspace();
    let entries = || fs::read_dir(copy.path()).unwrap().count();
    let before = entries();
    for name in ["../up", "Tile", "08-next", "a--b"] {
        assert_says(&refusal(copy.path(), name, None), "cannot name a crate");
    }
    assert_says(&refusal(copy.path(), "shared", None), "episode03-shared exists already");
    fs::write(copy.path().join("series/src/lib.rs"), "").unwrap();
    assert_says(&refusal(copy.path(), "next", None), "`SERIES` does not list episode");
    assert_eq!(entries(), before);
}
