//! The way back: a filled gradebook, and feedback under the names that a platform expects.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::class::{fixture, solution, write};
use crate::exports::zip;
use crate::support::{assert_says, assert_snapshot, command, episodes, refusal};

const CANVAS: &str = "grade canvas --class --gradebook canvas.csv";
const MOODLE: &str = "grade moodle --class --gradebook moodle.csv";

/// A download of hand-ins and an exported gradebook from each platform.
fn course() -> TempDir {
    let (home, copy) = (tempdir().unwrap(), solution("copy").into_bytes());
    for name in ["canvas.csv", "moodle.csv"] {
        fs::copy(fixture("gradebooks").join(name), home.path().join(name)).unwrap();
    }
    for (name, bytes) in [
        ("canvas/núñezfirst_LATE_12345_1_work.zip", &*zip(&[("copy.cu", &copy)])),
        ("canvas/12_34567_678_copy.cu", &copy),
        ("canvas/excusedfourth_999_3_notes.md", b""),
        ("canvas/dropped_555_text.html", b""),
        ("moodle/First Núñez_91_assignsubmission_file/copy.cu", &copy),
        ("moodle/Second_Locked_92_assignsubmission_file/notes.md", b""),
    ] {
        write(home.path(), name, bytes);
    }
    home
}

/// Standard output, and then the notes.
fn all_said(home: &Path, arguments: &str) -> String {
    let output = command(home, arguments).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].join(&b'\n')).unwrap()
}

fn names_in(path: &Path) -> Vec<String> {
    let mut zip = zip::ZipArchive::new(File::open(path).unwrap()).unwrap();
    (0..zip.len()).map(|index| zip.by_index(index).unwrap().name().unwrap().into()).collect()
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn canvas_gets_its_gradebook_and_its_feedback_back() {
    let home = course();
    let said = all_said(home.path(), &format!("{CANVAS} --column 71 --feedback back.zip"));
    assert_snapshot("canvas", &said);
    let back = home.path().join("back.zip");
    let names = [
        "student12_34567_678_copy.cu",
        "excusedfourth_999_3_notes.md",
        "núñezfirst_LATE_12345_1_work.zip",
    ];
    assert_eq!(names_in(&back), names);
    let (mut zip, mut text) = (zip::ZipArchive::new(File::open(back).unwrap()).unwrap(), "".into());
    zip.by_index(0).unwrap().read_to_string(&mut text).unwrap();
    assert_says(&text, "12 (34567): 10 of 95 points");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn moodle_gets_its_worksheet_and_its_feedback_back_in_any_language() {
    let home = course();
    let home = home.path();
    assert_snapshot("moodle", &all_said(home, &format!("{MOODLE} --scale --feedback back.zip")));
    let names = ["First-Núñez_91", "Second-Locked_92"];
    let names = names.map(|name| format!("{name}_assignsubmission_file_feedback.txt"));
    assert_eq!(names_in(&home.join("back.zip")), names);

    write(home, "moodle.csv", "ID;Name;Bewertung;Bestwertung\nTeilnehmer/in91;Núñez;;9,50");
    let filled = episodes(home, &format!("{MOODLE} --scale --column Bewertung"));
    assert_eq!(filled, "ID,Name,Bewertung,Bestwertung\nTeilnehmer/in91,Núñez,1,\"9,50\"\n");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_gradebook_is_the_same_however_a_spreadsheet_saved_it() {
    let home = course();
    let home = home.path();
    let clean = "Student,ID,Section,Week (71)\nPoints Possible,,,95\n\"Núñez, First\",12345,A,";
    let filled = format!("{clean}10\n");
    let tabs =
        "Student\tID\tSection\tWeek (71)\r\nPoints Possible\t\t\t95\r\nNúñez, First\t12345\tA";
    let saved: [Vec<u8>; 4] = [
        format!("\u{feff}{clean}\n,,,\n").into(),
        format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        b"sep=;\nstudent;id ;Section;Week (71);\npoints possible;;;95;\n\
          N\xfa\xf1ez, First;12345;A;;"
            .into(),
        "My course\n\nWeek (71), Section, ID, Student\n95,,,Points Possible\n\
         , A, 12345.0, \"Núñez, First\""
            .into(),
    ];
    for bytes in saved {
        write(home, "canvas.csv", &bytes);
        assert_eq!(episodes(home, CANVAS), filled, "{}", String::from_utf8_lossy(&bytes));
    }
    let workbook = CANVAS.replace("canvas.csv", "canvas.xlsx");
    fs::copy(fixture("gradebooks/canvas.xlsx"), home.join("canvas.xlsx")).unwrap();
    assert_eq!(episodes(home, &workbook), filled);
}

#[test]
fn a_gradebook_that_does_not_fit_is_refused_with_the_fix() {
    let home = course();
    write(home.path(), "twice.csv", "Student,ID,Section,Week (71)\nA,1,,\nB,1,,");
    write(home.path(), "rounded.csv", "Student,ID,Section,Week (71)\nA,1.2E+13,,");
    write(home.path(), "other.csv", "name,grade\nA,");
    for (arguments, fix) in [
        (CANVAS, "which assignment this is: `Quiz (70)`, `Week 1 (71)`"),
        (MOODLE, "worth 100 points in the gradebook, and the rubric has 95; add --scale"),
        ("grade canvas --class --gradebook twice.csv", "lines 2 and 3 both have the ID 1"),
        ("grade canvas --class --gradebook rounded.csv", "on line 2: a spreadsheet has rounded"),
        ("grade canvas --class --gradebook other.csv", "neither the headings of Canvas's"),
    ] {
        assert_says(&refusal(home.path(), arguments), fix);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn hand_ins_of_other_people_are_refused() {
    let home = course();
    write(home.path(), "other.csv", "Student,ID,Section,Week (71)\nA,91,,");
    let against_other = |class| format!("grade {class} --class --gradebook other.csv");
    assert_says(&refusal(home.path(), &against_other("canvas")), "none of the hand-ins");
    assert_says(&refusal(home.path(), &against_other("moodle")), "stand for different people");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn feedback_replaces_only_feedback_that_nobody_has_edited() {
    let home = tempdir().unwrap();
    let home = home.path();
    write(home, "class/ada/notes.md", "");
    for (place, file) in [("notes", "notes/ada.txt"), ("notes.zip", "notes.zip")] {
        let grade = format!("grade class --class --feedback {place}");
        episodes(home, &grade);
        episodes(home, &grade);
        let written = fs::read(home.join(file)).unwrap();
        let edited = [b"Well done.\n", &written[..]].concat();
        let own = zip(&[("ada.txt", b"Mine.")]);
        for bytes in [own].into_iter().chain((place == "notes").then_some(edited)) {
            write(home, file, &bytes);
            assert_says(&refusal(home, &grade), "would be lost");
            assert_eq!(fs::read(home.join(file)).unwrap(), bytes);
        }
    }
}
