//! What learning platforms export, and what goes back to them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use tempfile::tempdir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::class::{solution, write};
use crate::support::{assert_says, episodes};

type Files<'a> = [(&'a str, &'a [u8])];
type Row = BTreeMap<String, String>;

pub fn zip(files: &Files) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn rows(folder: &Path, class: &str) -> Vec<Row> {
    let report = episodes(folder, &format!("grade {class} --class --format csv"));
    csv::Reader::from_reader(report.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn summary(rows: &[Row]) -> Vec<String> {
    let fields = |row: &Row| ["student", "id", "late", "score"].map(|key| &*row[key]).join("|");
    rows.iter().map(fields).collect()
}

/// Grades an export as a folder, as a zip, and as a zip that lies alone in a folder.
fn export(name: &str, files: &Files) -> Vec<Row> {
    let home = tempdir().unwrap();
    files.iter().for_each(|(path, bytes)| write(&home.path().join(name), path, bytes));
    write(home.path(), &format!("downloads/{name}.zip"), zip(files));
    let graded = rows(home.path(), name);
    assert_eq!(rows(home.path(), &format!("downloads/{name}.zip")), graded);
    assert_eq!(rows(home.path(), "downloads"), graded);
    graded
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn canvas_gives_flat_files_and_zips() {
    let (copy, with_header) =
        (solution("copy"), format!("#include \"mine.h\"\n{}", solution("copy")));
    let rows = export(
        "submissions",
        &[
            ("lastfirst_LATE_12345_678_copy-1.cu", with_header.as_bytes()),
            ("lastfirst_LATE_12345_679_mine-1.h", b""),
            ("lastfirst_LATE_12345_680_transposition.cu", b""),
            ("lastfirst_777_681_my work.zip", &zip(&[("work\\copy.cu", copy.as_bytes())])),
            ("peeker_8_682_copy.cu", b"#include \"lastfirst_LATE_12345_678_copy-1.cu\""),
            ("typist_9_text.html", b""),
        ],
    );
    let expected = ["lastfirst|12345|yes|10", "lastfirst|777||10", "peeker|8||0", "typist|9||0"];
    assert_eq!(summary(&rows), expected);
    assert_says(&rows[0]["remarks"], "no exercise matches transposition.cu");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn moodle_gives_folders_or_flat_files() {
    let copy = solution("copy").into_bytes();
    let rows = export(
        "GPU-Week1-42",
        &[
            ("First Last_91_assignsubmission_file/work.zip", &zip(&[("copy.cu", &copy)])),
            ("First Last_91_assignsubmission_onlinetext/onlinetext.html", b""),
            ("Núñez Two_92_assignsubmission_file_copy.cu", &copy),
        ],
    );
    assert_eq!(summary(&rows), ["First Last|91||10", "Núñez Two|92||10"]);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn classroom_50_gives_a_clone_for_each_student() {
    let copy = solution("copy").into_bytes();
    let mut files: Vec<(&str, &[u8])> = vec![
        ("gpu-week-1-a-user/copy.cu", &copy),
        ("gpu-week-1-a-user/result.json", b"{}"),
        ("gpu-week-1-other/.git/copy.cu", &copy),
        ("gpu-week-1-other/README.md", b""),
        ("scores.csv", b"username"),
    ];
    let expected = ["gpu-week-1-a-user|a-user||10", "gpu-week-1-other|other||0"];
    let graded = export("gpu-week-1_submissions_2026_10_05_T_09_14_00", &files);
    assert_eq!(summary(&graded), expected);
    assert!(!graded[0]["remarks"].contains("result.json"));

    // With `--dir`, the folder's name says nothing.
    let home = tempdir().unwrap();
    files.push((
        "gpu-week-1-other/.classroom50.yaml",
        b"classroom: \"gpu\"\nassignment: \"week-1\"",
    ));
    files.iter().for_each(|(path, bytes)| write(&home.path().join("mine"), path, bytes));
    assert_eq!(summary(&rows(home.path(), "mine")), expected);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_hostile_zip_costs_only_its_own_points() {
    let (home, copy) = (tempdir().unwrap(), solution("copy").into_bytes());
    let (home, escaped) = (home.path(), home.path().join("escaped.cu"));
    let plain = zip(&[("copy.cu", &copy)]);
    let mut link = ZipWriter::new(Cursor::new(Vec::new()));
    link.add_symlink("copy.cu", "../../honest/copy.cu", SimpleFileOptions::default()).unwrap();
    let names: Vec<_> = (0..5001).map(|number| number.to_string()).collect();
    let many: Vec<_> = names.iter().map(|name| (&**name, &[][..])).collect();
    let hand_ins = [
        (zip(&[("copy.cu", &vec![b' '; 4 << 20])]), "over the size limit"),
        (zip(&[("../copy.cu", &copy), (escaped.to_str().unwrap(), b"")]), "no place in its folder"),
        (zip(&[("a", b""), ("a/copy.cu", &copy)]), "is in it twice"),
        (link.finish().unwrap().into_inner(), "it is a link"),
        (zip(&many), "5,000 files"),
        (zip(&[("a.zip", &zip(&[("b.zip", &plain)]))]), "inside too many zips"),
        (plain[..plain.len() / 2].into(), "not a whole zip"),
    ];
    write(home, "class/honest.zip", &plain);
    for (number, (bytes, _)) in hand_ins.iter().enumerate() {
        write(home, &format!("class/{number}.zip"), bytes);
    }
    let rows = rows(home, "class");
    for (row, (_, reason)) in rows.iter().zip(&hand_ins) {
        assert_eq!(row["score"], "0");
        assert_says(&row["remarks"], reason);
    }
    assert_eq!(summary(&rows[hand_ins.len()..]), ["honest|||10"]);
    assert!(!escaped.exists());
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn likeness_is_in_the_class_report_and_not_in_the_feedback() {
    let home = tempdir().unwrap();
    let (home, own) = (home.path(), solution("tile").replace("TILE + 1", "TILE"));
    write(home, "class/first/tile.cu", &own);
    write(home, "class/second/tile.cu", own.replace("left", "x0").replace("\n  ", "\n\t"));
    write(home, "class/third/tile.cu", solution("no_padding"));
    for student in ["first", "third"] {
        write(home, &format!("class/{student}/missing_barrier.cu"), solution("missing_barrier"));
    }
    let report = episodes(home, "grade class --class --feedback notes");
    assert_says(&report, "the book has solutions.\n  tile: first, second\n\n");
    let alike: Vec<_> = rows(home, "class").iter().map(|row| row["alike"].clone()).collect();
    assert_eq!(alike, ["tile: first, second", "tile: first, second", ""]);

    let feedback = fs::read_to_string(home.join("notes/first.txt")).unwrap();
    for words in
        ["first: 11 of 95 points", "tile.cu: 6 of 10", "32x the wavefronts", "tile[col][row]"]
    {
        assert_says(&feedback, words);
    }
    assert!(!feedback.contains("second") && !feedback.contains('\x1b'), "{feedback}");
}
