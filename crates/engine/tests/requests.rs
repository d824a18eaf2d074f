//! The engine's requests, with checked-in PTX in place of a compiler. `book/editor/engine` tests
//! the same engine as WebAssembly.

use anyhow::bail;
use engine::Engine;
use kernel_file::Builder;
use launch::Build;
use serde_json::{Value, json};

const TILE: &str = include_str!("../../../episode03-shared/tile.cu");
const AS_THE_TILE: Builder =
    |_, kernel| Ok(Ok(Build::of_ptx(include_str!("../../../episode03-shared/tile.ptx"), kernel)));
const NO_COMPILER: Builder = |_, _| bail!("there is no compiler");

fn engine(builder: Builder) -> impl FnMut(&str, Value) -> Result<Value, String> {
    let mut engine = Engine::new(builder, |_| {});
    move |name, takes| {
        let request = json!({ "name": name, "takes": takes });
        engine.ask(&request.to_string()).map_err(|why| format!("{why:#}"))
    }
}

fn kernel(text: &str, options: &str) -> Value {
    json!({ "files": { "tile.cu": text }, "main": "tile.cu", "options": options })
}

fn with(mut work: Value, field: &str, value: impl Into<Value>) -> Value {
    work[field] = value.into();
    work
}

#[test]
fn a_report_has_a_picture_for_each_line_and_an_estimate_at_the_size_asked_for() {
    let tile = with(kernel(TILE, "--size 64"), "estimate", "--size 1024 --card h200");
    let report = engine(AS_THE_TILE)("check", json!({ "kernel": tile })).unwrap();
    let (check, pictures) = (&report["check"], report["pictures"].as_array().unwrap());
    assert_eq!((&check["verdict"], &check["rows"]), (&json!("ok"), &json!(64)));
    assert_eq!(pictures.len(), check["lines"].as_array().unwrap().len());
    let worst = &pictures[report["worst"].as_u64().unwrap() as usize];
    assert_eq!((&worst["unit"], &worst["actual"]), (&json!("wavefronts"), &json!(32)));
    assert!(
        report["estimate"]
            .as_str()
            .unwrap()
            .starts_with("At 1024 x 1024, estimated for the NVIDIA H200")
    );
}

#[test]
fn an_estimate_that_cannot_be_made_says_why_and_costs_no_verdict() {
    for (size, cause) in [("1048576", "no room"), ("64x32", "must be square")] {
        let tile = with(kernel(TILE, "--size 32"), "estimate", format!("--size {size}"));
        let report = engine(AS_THE_TILE)("check", json!({ "kernel": tile })).unwrap();
        assert_eq!(report["check"]["verdict"], "ok");
        assert!(report["estimate"].as_str().unwrap().contains(cause), "{}", report["estimate"]);
    }
}

#[test]
fn a_prepared_kernel_needs_no_compiler_until_its_code_changes() {
    let prepared = engine(AS_THE_TILE)("prepare", json!({ "work": kernel(TILE, "") })).unwrap();
    let check = |text: &str, options| {
        let kernel = with(kernel(text, options), "prepared", prepared.clone());
        engine(NO_COMPILER)("check", json!({ "kernel": kernel }))
            .map(|it| it["check"]["verdict"].clone())
    };
    assert_eq!(check(TILE, "--size 32"), Ok(json!("ok")));
    assert_eq!(check(&TILE.replace('\n', "\r\n"), "--size 32 --copy"), Ok(json!("wrong")));
    let needs_one = Err("there is no compiler".into());
    assert_eq!(check(&TILE.replace("__syncthreads();", ""), "--size 32"), needs_one);
    assert_eq!(check(TILE, "--size 32 -D TILE=16"), needs_one);
    assert_eq!(check(TILE, "--size 32 --arch sm_90"), needs_one);
}

#[test]
fn a_cell_is_of_the_work_that_is_named_and_not_of_the_latest() {
    let mut ask = engine(AS_THE_TILE);
    ask("check", json!({ "kernel": kernel(TILE, "--size 32") })).unwrap();
    let mut cell = |size| ask("cell", json!({ "work": kernel(TILE, size), "row": 3, "col": 40 }));
    assert!(cell("--size 64").unwrap()["text"].as_str().unwrap().contains("from in[40][3]"));
    assert!(cell("--size 32").unwrap_err().contains("has no cell 3,40"));
}

#[test]
fn an_attempt_earns_the_goals_that_it_meets() {
    let mut ask = engine(AS_THE_TILE);
    let mut judge = |text: &str| {
        let files = json!({ "no_padding.cu": text });
        let attempt = json!({ "set": "transpose", "exercise": "no_padding", "files": files });
        ask("judge", json!({ "attempt": attempt })).unwrap()
    };
    let unpadded = judge(TILE);
    let last_goal = unpadded["goals"].as_array().unwrap().last().unwrap();
    assert!(unpadded["passed"] == false && last_goal["state"] != "met", "{unpadded}");
    assert_eq!(unpadded["report"]["check"]["verdict"], "ok");
    let with_gaps = judge(&format!("{TILE}// launch: --tile 64x64"));
    assert_eq!(
        (&with_gaps["points"], &with_gaps["report"]["check"]["verdict"]),
        (&json!(0.0), &json!("wrong"))
    );
}

#[test]
fn each_set_has_a_folder_with_its_rubric_and_the_students_files() {
    let mut ask = engine(NO_COMPILER);
    let sets = ask("sets", json!({})).unwrap();
    assert!(sets.as_array().unwrap().len() >= 3);
    for set in sets.as_array().unwrap() {
        let tasks = ask("exercises", json!({ "set": set })).unwrap();
        let [first, second] = [0, 1].map(|index| tasks[index]["main"].as_str().unwrap());
        let folder = ask("folder", json!({ "set": set, "files": { first: "mine" } })).unwrap();
        assert_eq!((&folder[first], &folder[second]), (&json!("mine"), &tasks[1]["files"][second]));
        assert!(folder["rubric.toml"].as_str().unwrap().contains("[[exercise]]"));
    }
}

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    let check = |kernel| ("check", json!({ "kernel": kernel }));
    let mut ask = engine(AS_THE_TILE);
    for ((name, takes), cause) in [
        (check(kernel(TILE, "--blok 32")), "unexpected argument '--blok'"),
        (check(kernel(TILE, "--kernel 'a")), "quote"),
        (check(kernel(TILE, "--size 100000")), "1 to 2048 x 2048 cells"),
        (
            check(kernel(TILE, "--expect ../a.cu")),
            "cannot read ../a.cu: this page has no such file",
        ),
        (check(kernel(&"a".repeat(300_000), "")), "size limit of 256 KiB"),
        (check(kernel("a\0", "")), "binary data"),
        (check(with(kernel(TILE, ""), "estimate", "--card a100")), "choose h100 or h200"),
        (("exercises", json!({ "set": "variants" })), "choose one of: transpose"),
        (("folder", json!({ "set": "transpose", "files": { "../a": "" } })), "have no file ../a"),
        (("run", json!({})), "the request cannot be read"),
    ] {
        let refusal = ask(name, takes).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
