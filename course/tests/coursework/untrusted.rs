//! What a submission cannot do to the grader.

use tempfile::tempdir;

use crate::class::{broken_files, solution, write};
use crate::support::{assert_says, result_of, results};

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_broken_file_costs_its_own_points_and_no_others() {
    for (bytes, reason) in broken_files() {
        let folder = tempdir().unwrap();
        write(folder.path(), "tile.cu", bytes);
        write(folder.path(), "missing_barrier.cu", solution("missing_barrier"));
        let results = results(folder.path());
        assert_eq!(results["score"], 5.0, "{reason}");
        assert_says(result_of(&results, "tile").1, &reason);
        assert_says(result_of(&results, "copy").1, "copy.cu was not handed in");
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_pragma_that_a_macro_builds_is_refused_with_a_form_that_works() {
    for (pragma, score) in [("_Pragma(TEXT(unroll 4))", 0.0), ("_Pragma(\"unroll 4\")", 10.0)] {
        let folder = tempdir().unwrap();
        let kernel = solution("tile").replace("for (", "UNROLL for (");
        let macros = format!("#define TEXT(words) #words\n#define UNROLL {pragma}\n");
        write(folder.path(), "tile.cu", macros + &kernel);
        let results = results(folder.path());
        let (found, output) = result_of(&results, "tile");
        assert_eq!((found, output.contains("write it out")), (score, score == 0.0), "{output}");
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;
    use std::process::Command;

    use quick_xml::events::Event;

    use super::*;
    use crate::support::{episodes, output_of};

    #[test]
    #[ignore = "needs a CUDA compiler"]
    fn nothing_is_read_from_outside_the_submission() {
        let class = tempdir().unwrap();
        let (outside, work) = (class.path().join("student01"), class.path().join("student02"));
        write(&outside, "decoy.h", "#error DECOY_TEXT\n");
        write(&outside, "vector.cu", solution("vector"));
        write(&work, "copy.cu", "#include \"../student01/decoy.h\"\n");
        write(&work, "naive.cu", format!("#include \"{}/decoy.h\"\n", outside.display()));
        write(&work, "tile.cu", "#include \"link.h\"\n");
        let pasted = "#define P(a, b) a##b\n#define S(x) #x\n#define T(x) _Pragma(S(x))\n";
        let decoy = format!("\"{}/decoy.h\"", outside.display());
        let test = format!("#if P(__has_inc, lude)({decoy})\n#error DECOY_TEXT\n#endif\n");
        write(&work, "ragged_edge.cu", format!("{pasted}{test}"));
        let kernel = format!("__global__ void k() {{ T(GCC P(depend, ency) {decoy}) }}");
        write(&work, "whole_sectors.cu", format!("{pasted}{kernel}"));
        write(&work, "mine.txt", solution("no_padding"));
        for (target, link) in [
            ("../student01/decoy.h", "link.h"),
            ("../student01/decoy.h", "occupancy.cu"),
            ("../student01/absent.h", "block_order.cu"),
            ("../student01", "neighbour"),
            ("mine.txt", "no_padding.cu"),
        ] {
            symlink(target, work.join(link)).unwrap();
        }
        output_of(Command::new("mkfifo").arg(work.join("memoryless.cu")));

        let results = results(&work);
        assert!(!results.to_string().contains("DECOY_TEXT"));
        assert_eq!((&results["score"], result_of(&results, "no_padding").0), (&5.0.into(), 5.0));
        for (exercise, reason) in [
            ("copy", "is not available"),
            ("naive", "is not available"),
            ("tile", "is not available"),
            ("occupancy", "a link to no file in this folder"),
            ("block_order", "a link to no file in this folder"),
            ("ragged_edge", "does not compile"),
            ("whole_sectors", "does not compile"),
            ("vector", "was not handed in"),
            ("memoryless", "not a regular file"),
        ] {
            assert_says(result_of(&results, exercise).1, reason);
        }
    }

    #[test]
    #[ignore = "needs a CUDA compiler"]
    fn names_and_messages_stay_text_in_every_format() {
        let class = tempdir().unwrap();
        let work = class.path().join("=1+1,\"<b>&\n\x1b[31m");
        write(&work, "copy.cu", "#error ]]></failure>\"&\x1b]0;title\x07\u{ffff}\n");
        write(&work, "a\nb\x1b[2J/naive.cu.txt", "");
        let report = |format| episodes(class.path(), &format!("grade . --class --format {format}"));
        let name = "=1+1,\"<b>& \u{fffd}[31m";

        let (table, csv, junit) = (report("table"), report("csv"), report("junit"));
        let json = results(&work);
        for text in [&table, &csv, &junit, result_of(&json, "copy").1, result_of(&json, "naive").1]
        {
            assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
        }
        assert_says(&table, name);
        assert_says(&table, "graded a b\u{fffd}[2J/naive.cu.txt");
        let row = csv::Reader::from_reader(csv.as_bytes()).records().next().unwrap().unwrap();
        assert_eq!(row[0], format!("'{name}"));

        let (mut xml, mut failures) = (quick_xml::Reader::from_str(&junit), 0);
        loop {
            match xml.read_event().unwrap() {
                Event::Eof => break,
                Event::Start(tag) => failures += usize::from(tag.starts_with("failure ")),
                _ => {}
            }
        }
        assert_eq!(failures, 11);
        // The schema asks for `errors`, and allows properties only in a suite.
        assert_says(&junit, "errors=\"0\"");
        assert_eq!(junit.matches("<properties>").count(), 1);
        assert_says(&junit, "<property name=\"tile.max_score\" value=\"10\"/>");
        assert_says(&junit, "name=\"=1+1,&quot;&lt;b&gt;&amp; ");
        assert!(!junit.contains('\u{ffff}'));
    }
}
