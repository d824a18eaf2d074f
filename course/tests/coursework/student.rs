//! `episodes start`, `hint` and `list`, and the launch line in `check`.

use std::{fs, thread};

use tempfile::{TempDir, tempdir};

use crate::class::{fixture, solution, write};
use crate::support::{assert_says, command, episodes, output_of, refusal};

pub fn started() -> TempDir {
    let folder = tempdir().unwrap();
    assert_says(&episodes(folder.path(), "start ."), "Wrote 11 exercises");
    folder
}

#[test]
fn starting_again_restores_what_is_missing_and_overwrites_nothing() {
    let folder = started();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let starter = read("naive.cu");
    write(folder.path(), "copy.cu", "my work");
    fs::remove_file(folder.path().join("naive.cu")).unwrap();

    let said = episodes(folder.path(), "start .");
    assert!(said.contains("Wrote 1 of the 11") && !said.contains("cd ."), "{said}");
    assert_eq!((read("copy.cu"), read("naive.cu")), ("my work".into(), starter));
}

#[test]
fn a_new_folder_lists_its_exercises_in_order() {
    let list = episodes(started().path(), "list");
    let names = list.split_whitespace().filter_map(|word| word.strip_suffix(".cu"));
    assert_eq!(
        names.collect::<Vec<_>>().join(" "),
        "copy naive tile missing_barrier no_padding occupancy block_order vector \
         ragged_edge whole_sectors memoryless"
    );
    assert!(list.starts_with("→  copy.cu"), "{list}");
    assert_says(&list, "0 of 11 passed, 0 of 95 points");
}

#[test]
fn hints_come_one_at_a_time_for_each_exercise() {
    let folder = started();
    let hints = |arguments| episodes(folder.path(), arguments).matches("Hint ").count();
    let asked = ["hint", "hint copy", "hint No-Padding.cu", "hint", "hint"];
    assert_eq!(asked.map(hints), [1, 2, 1, 3, 3]);
    assert_says(&refusal(folder.path(), "hint tiles"), "choose one of: copy, naive");
}

#[test]
fn outside_a_folder_of_exercises_the_way_in_is_named() {
    for command in ["watch", "hint", "list"] {
        assert_says(&refusal(tempdir().unwrap().path(), command), "episodes start DIR");
    }
}

#[test]
fn the_folder_can_be_named_in_any_usual_way() {
    let home = tempdir().unwrap();
    episodes(home.path(), "start work");
    for list in ["list work", "list --folder work"] {
        assert_says(&episodes(home.path(), list), "0 of 11 passed");
    }
    assert_says(&episodes(home.path(), "hint work"), "for copy");
    for hint in ["hint work tile", "hint work/tile.cu", "hint --folder work tile"] {
        assert_says(&episodes(home.path(), hint), "for tile");
    }
    assert_says(&refusal(home.path(), "list nowhere"), "nowhere is not a folder of exercises");
}

#[test]
fn an_instructors_own_exercise_comes_with_its_header_and_can_be_restored() {
    let home = tempdir().unwrap();
    let mut start = command(home.path(), "start work --rubric");
    output_of(start.arg(fixture("hand_ins/starter_with_header/hdr.toml")));
    let work = home.path().join("work");
    let read = || ["one_warp.cu", "common.cuh"].map(|name| fs::read(work.join(name)).unwrap());
    let handed_out = read();
    for name in ["one_warp.cu", "common.cuh"] {
        fs::remove_file(work.join(name)).unwrap();
    }
    episodes(&work, "start .");
    assert_eq!(read(), handed_out);
}

#[test]
fn a_handout_never_holds_the_seed_or_a_solution() {
    let home = tempdir().unwrap();
    let home = home.path();
    write(home, "h/rubric.toml", episodes(home, "rubric --seed secret"));
    write(home, "mine.toml", episodes(home, "rubric") + "solution = 'work/solved.cu'");
    write(home, "work/solved.cu", "");
    for (arguments, secret) in [
        ("start h --rubric h/rubric.toml", "holds the seed"),
        ("start . --rubric h/rubric.toml", "holds the seed"),
        ("start h --set beyond", "holds the seed"),
        ("start h", "holds the seed"),
        ("start work --rubric mine.toml", "solved.cu is an answer"),
    ] {
        assert_says(&refusal(home, arguments), secret);
    }
    assert_eq!(fs::read_dir(home.join("h")).unwrap().count(), 1);
}

#[test]
fn several_starts_at_once_leave_whole_files() {
    let (alone, together) = (started(), tempdir().unwrap());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| episodes(together.path(), "start ."));
        }
    });
    assert_eq!(fs::read_dir(&together).unwrap().count(), 12);
    for entry in fs::read_dir(&alone).unwrap().map(Result::unwrap) {
        let written = fs::read(together.path().join(entry.file_name())).unwrap();
        assert_eq!(written, fs::read(entry.path()).unwrap());
    }
}

#[test]
fn a_folder_in_format_1_opens_and_a_newer_one_is_refused() {
    let folder = tempdir().unwrap();
    let rubric = "version = 1\n[[exercise]]\nname = 'a'\nhints = ['x', 'y']\n\
        goals = [{ points = 1, text = 't' }]";
    write(folder.path(), "rubric.toml", rubric);
    write(folder.path(), ".progress.json", r#"{"version": 1, "current": "a", "hints": {"a": 1}}"#);
    assert_says(&episodes(folder.path(), "hint"), "Hint 2 of 2 for a\ny");

    write(folder.path(), ".progress.json", r#"{"version": 2, "hints": []}"#);
    assert_says(&refusal(folder.path(), "hint"), "install a newer `episodes`");
    write(folder.path(), "rubric.toml", "version = 4");
    assert_says(&refusal(folder.path(), "start ."), "install a newer `episodes`");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_list_and_the_hints_follow_the_work() {
    let folder = started();
    write(folder.path(), "copy.cu", solution("copy"));
    write(folder.path(), "tile.cu", solution("tile").replace("TILE + 1", "TILE"));
    let list = episodes(folder.path(), "list");
    assert_says(&list, "→  naive.cu");
    assert_says(&list, "6/10  to do: use a tile with no bank conflict");
    assert_says(&list, "1 of 11 passed, 16 of 95 points");
    assert_says(&episodes(folder.path(), "hint"), "Hint 1 of 3 for naive");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn check_follows_the_launch_line_unless_told_otherwise() {
    let folder = tempdir().unwrap();
    write(folder.path(), "k.cu", solution("occupancy"));
    let check = |options| episodes(folder.path(), &format!("check k.cu --device sim{options}"));
    assert_says(&check(""), "--tile 32x32 --shared-bytes 4224");
    assert_says(&check(" --shared-bytes 5000"), "--tile 32x32 --shared-bytes 5000");
}
