//! The exercises are cut from a snapshot of the episodes, which must keep up with them.

use std::collections::BTreeSet;
use std::fs;

use exercise::{Exercise, Rubric, Set};

use crate::class::fixture;

/// Each kernel and header that a recipe names, as its episode has it now.
fn snapshot() -> String {
    let exercises = [Set::Transpose, Set::Modern].map(|set| Rubric::of_set(set).exercises).concat();
    let named = |key: &str| -> BTreeSet<String> {
        let in_recipe = |exercise: &Exercise| {
            let recipe = read(&format!("exercises/{}.toml", exercise.name));
            Some(toml::from_str::<toml::Table>(&recipe).unwrap().get(key)?.as_str()?.into())
        };
        exercises.iter().filter_map(in_recipe).collect()
    };
    let mut text = String::from("# Generated from the episodes by `.ci/renew`.\n");
    for kernel in named("kernel") {
        let mut variants = series::SERIES.iter().flat_map(|episode| episode.variants());
        let variant = variants.find(|variant| variant.kernel().name() == kernel).unwrap();
        let source = variant.kernel().source().unwrap().text();
        let lines = source.lines().skip_while(|line| line.starts_with("//"));
        let code: String = lines.flat_map(|line| [line, "\n"]).collect();
        text += &format!("\n[\"{kernel}\"]\nlaunch = \"{}\"\n", variant.launch());
        text.extend(
            launch::Launch::in_file(source)
                .unwrap()
                .arch
                .map(|it| format!("arch = \" --arch {it}\"\n")),
        );
        text += &format!("code = '''\n{code}'''\n");
    }
    for header in named("header") {
        text += &format!("\n[\"{header}\"]\ncode = '''\n{}'''\n", read(&format!("../{header}")));
    }
    text
}

/// A file, from the folder of this crate.
fn read(path: &str) -> String {
    fs::read_to_string(fixture(&format!("../{path}"))).unwrap()
}

#[test]
#[ignore = "a reader may edit an episode, so only CI checks this"]
fn the_snapshot_is_current() {
    let path = fixture("../exercises/snapshot.toml");
    snapbox::assert_data_eq!(snapshot(), snapbox::Data::read_from(&path, None).raw());
}
