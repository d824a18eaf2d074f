//! The scoreboard as its user meets it, and the recorded scoreboards.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const COLUMNS: &str =
    "bytes,batch,rows,cols,copy_gbs,cublas,torch,torch_compile,cupy,jax,cutensor,ours";
/// The project's own recordings, each with its list of workloads.
const RECORDINGS: [(&str, &str); 10] = [
    ("h100", "workloads"),
    ("h100-permutations", "permutations"),
    ("h100-hard-cases", "hard-cases"),
    ("h100-other-permutations", "other-permutations"),
    ("h100-other-shapes", "other-shapes"),
    ("h200", "workloads"),
    ("h200-casts", "casts"),
    ("h200-drawn-large", "drawn-large"),
    ("h200-drawn-small", "drawn-small"),
    ("h200-ttc", "ttc"),
];

fn scoreboard(workloads: &str, folder: &Path) -> Output {
    let path = folder.join("workloads.csv");
    fs::write(&path, workloads).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_scoreboard"));
    command.arg(path).arg("--record").arg(folder.join("record.csv")).output().unwrap()
}

fn fields(line: &str) -> Vec<&str> {
    line.split(',').collect()
}

#[test]
fn bad_workloads_are_explained_and_nothing_is_recorded() {
    for (workloads, explanation) in [
        ("", "must begin with bytes,batch,rows,cols"),
        ("rows,cols\n8,8\n", "must begin with bytes,batch,rows,cols"),
        ("bytes,batch,rows,cols\n", "there are none"),
        ("bytes,batch,rows,cols\n3,1,8,8\n", "use 1, 2, 4, 8 or 16"),
        ("bytes,batch,rows,cols\n4,1,8,8\n4,1,0,8\n", "workload 2: `rows` is `0`"),
        ("\u{feff}bytes,batch,rows,cols,note\r\n4, 1, 8, many, x\r\n", "`cols` is `many`"),
        ("bytes,batch,rows,cols\n4,1,8\n", "`cols` is ``"),
        ("bytes,batch,rows,cols\n4,1,4294967296,4294967296\n", "overflows"),
        ("bytes;batch;rows;cols\n4;1;8.000;8\n", "`rows` is `8.000`"),
        ("bytes,batch,rows,cols\n4.5,1,8,8\n", "`bytes` is `4.5`"),
        ("bytes,batch,rows,cols,in_place\n4,1,8,9,yes\n", "make `rows` equal to `cols`"),
        ("name,bytes,shape,axes\na,4,2x3,1 1\n", "list each number from 0 to 1 once"),
        ("name,bytes,shape,axes\na,4,2x3,1,0\n", "put quotes around"),
        ("name,bytes,shape,axes\na,4,2 by 3,1 0\n", "`shape` is `2 by 3`"),
        ("name,bytes,shape,axes\na,4,2x0,1 0\n", "a side of 0"),
        ("name,bytes,shape,axes,cast\na,4,2x3,1 0,half\n", "such as `float32 to bfloat16`"),
        ("name,bytes,shape,axes,cast\na,4,2x3,1 0,float16 to float32\n", "make it 2 for float16"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let output = scoreboard(workloads, folder.path());
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!(message.contains(explanation), "{message}");
        assert!(!folder.path().join("record.csv").exists());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_workload_that_does_not_fit_costs_only_its_own_row() {
    let folder = tempfile::tempdir().unwrap();
    let output = scoreboard(
        "bytes,batch,rows,cols,ours\n16,1000,100000,100000,9\n1,3,301,7,9\n",
        folder.path(),
    );
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));

    let recorded = fs::read_to_string(folder.path().join("record.csv")).unwrap();
    assert_eq!(recorded.as_bytes(), output.stdout);
    let lines: Vec<_> = recorded.lines().collect();
    assert_eq!(lines[..2], [COLUMNS, "16,1000,100000,100000,,,,,,,,"]);
    assert_eq!(fields(lines[2])[..4], ["1", "3", "301", "7"]);
    assert!(fields(lines[2])[11].parse::<f64>().unwrap() > 0.0);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_recording_of_permutations_can_be_run_again() {
    let folder = tempfile::tempdir().unwrap();
    let first =
        scoreboard("Shape;Axes;Bytes;Name\n30x40x3;1 0 2;1;an image, turned\n", folder.path());
    let again = scoreboard(&String::from_utf8(first.stdout).unwrap(), folder.path());
    assert!(again.status.success(), "{}", String::from_utf8_lossy(&again.stderr));
    let printed = String::from_utf8(again.stdout).unwrap();
    assert!(printed.starts_with("name,bytes,shape,axes,copy_gbs,"), "{printed}");
    assert!(printed.contains("\n\"an image, turned\",1,30x40x3,1 0 2,"), "{printed}");
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The JSON beside a recording.
fn about(name: &str) -> serde_json::Value {
    serde_json::from_str(&read(format!("scoreboards/{name}.json"))).unwrap()
}

#[test]
fn each_recording_follows_from_its_timings_and_covers_its_workloads() {
    for (name, list) in RECORDINGS {
        let (csv, about) = (read(format!("scoreboards/{name}.csv")), about(name));
        let workloads = read(format!("peers/{list}.csv"));
        assert_eq!(csv.lines().count(), workloads.lines().count(), "{name}");

        for (index, (line, workload)) in csv.lines().zip(workloads.lines()).skip(1).enumerate() {
            let gbs = |name: &str| about["timings"][index][name]["gbs"].as_f64().unwrap();
            let ours = format!(",{:.1}", 100.0 * gbs("ours") / gbs("ceiling"));
            assert!(line.starts_with(workload) && line.ends_with(&ours), "{name}: {line}");
        }
    }
}

#[test]
fn check_refuses_only_figures_of_older_code() {
    let folder = tempfile::tempdir().unwrap();
    let check = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scoreboard"));
        let output = command.arg("--check").arg(folder.path()).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(check().0, 2);

    let current = serde_json::json!({
        "format_version": 2,
        "fingerprints": {"plain": benches::fingerprint::of_family("plain")},
        "timings": [{"family": "plain"}, {"family": "plain"}],
    });
    fs::write(folder.path().join("new.json"), current.to_string()).unwrap();
    assert_eq!(check(), (0, "new: all 2 figures are of today's kernels\n".into()));

    let version_1 = r#"{"format_version": 1, "fingerprint": "85385f3404e93d8f", "timings": [{}]}"#;
    fs::write(folder.path().join("old.json"), version_1).unwrap();
    let (code, printed) = check();
    assert_eq!(code, 1);
    assert!(printed.ends_with("old: 1 of 1 figures are of older code\n"), "{printed}");
}
