//! Joins the PTX of files that were compiled apart (`-rdc`). NVIDIA's linker has already checked
//! that they fit together, but it makes only machine code.
//!
//! This works on lines, as nvcc lays them out. What they mean is left to the simulator's parser.

use std::collections::HashSet;

use regex_lite::{Captures, Regex};

/// Each file numbers its sources from 1, so the numbers of two files are set this far apart.
const SOURCES_OF_A_FILE: usize = 10_000;
const HEADER: [&str; 3] = [".version", ".target", ".address_size"];

/// A function, a variable or a directive at the top level.
struct Item<'a> {
    text: &'a str,
    name: Option<&'a str>,
}

impl Item<'_> {
    fn starts_with(&self, word: &str) -> bool {
        self.text.starts_with(word)
    }

    /// `extern __shared__` arrays are defined by the launch.
    fn only_declares(&self) -> bool {
        let is_prototype = self.text.contains(".func") && !self.text.contains('{');
        is_prototype || self.starts_with(".extern") && !self.text.contains(".shared")
    }

    fn is_private(&self) -> bool {
        ![".visible", ".weak", ".extern", ".common"].iter().any(|word| self.starts_with(word))
    }
}

pub(crate) fn link(files: &[String]) -> String {
    if let [only] = files {
        return only.clone();
    }
    let mut names = HashSet::new();
    let files: Vec<_> =
        files.iter().enumerate().map(|(index, ptx)| set_apart(ptx, index, &mut names)).collect();
    let all: Vec<_> = files.iter().flat_map(|ptx| items(ptx)).collect();

    let newest = |word| all.iter().filter(|it| it.starts_with(word)).map(|it| it.text).max();
    let mut linked: Vec<_> = HEADER.into_iter().filter_map(newest).collect();
    let definitions = all.iter().filter(|item| !item.only_declares());
    let defined: HashSet<_> = definitions.filter_map(|item| item.name).collect();
    // An inline function or a template is in every file that uses it.
    let mut seen = HashSet::new();
    for item in &all {
        let is_needed = match item.name {
            Some(name) => !(item.only_declares() && defined.contains(name)) && seen.insert(name),
            None => item.starts_with(".file"),
        };
        linked.extend(is_needed.then_some(item.text));
    }
    linked.join("\n")
}

/// Renumbers a file's sources, and renames what is private to it if that name is taken.
fn set_apart(ptx: &str, index: usize, taken: &mut HashSet<String>) -> String {
    let private = items(ptx).into_iter().filter(|item| item.is_private() && !item.only_declares());
    let clashing: HashSet<&str> = private
        .filter_map(|item| item.name)
        .filter(|&name| !taken.insert(name.to_owned()))
        .collect();
    let pattern = Regex::new(r"(\.file|\.loc|inlined_at)\s+(\d+)|[\w$]+").expect("it is constant");
    let replace = |found: &Captures| match found.get(2).map(|it| it.as_str().parse::<usize>()) {
        Some(Ok(number)) => format!("{} {}", &found[1], number + index * SOURCES_OF_A_FILE),
        _ if clashing.contains(&found[0]) => format!("{}${index}", &found[0]),
        _ => found[0].to_owned(),
    };
    pattern.replace_all(ptx, replace).into()
}

fn items(ptx: &str) -> Vec<Item<'_>> {
    let (mut items, mut start, mut end, mut depth) = (Vec::new(), 0, 0, 0);
    for line in ptx.split_inclusive('\n') {
        end += line.len();
        let is_first = end - line.len() == start;
        let code = line.split("//").next().unwrap_or_default().trim();
        let is_one_line = HEADER.iter().chain(&[".file"]).any(|word| code.starts_with(word));
        if !is_one_line {
            depth += code.matches('{').count() as isize - code.matches('}').count() as isize;
        }
        if is_first && code.is_empty() {
            start = end;
        } else if is_one_line && is_first || depth == 0 && code.ends_with([';', '}']) {
            let text = ptx[start..end].trim();
            items.push(Item { text, name: if is_one_line { None } else { name_of(text) } });
            start = end;
        }
    }
    items
}

/// The first word that is no directive, no number, and not in parentheses as a result is.
fn name_of(item: &str) -> Option<&str> {
    let outside = item.split(')').filter_map(|part| part.split('(').next());
    let mut words = outside.flat_map(|part| part.split([' ', '\t', '\n', '[', ';', '=']));
    let is_name =
        |word: &&str| word.starts_with(|it: char| it.is_alphabetic() || "_$".contains(it));
    words.find(is_name).filter(|_| !item.starts_with(".section") && !item.starts_with(".pragma"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_name_is_defined_once_and_private_ones_stay_apart() {
        let file = |rest: &str| {
            format!(
                ".version 8.0\n.target sm_80\n.address_size 64\n.global .b8 $str[2] = {{65, 0}};\n\
                 .weak .func same()\n{{\n  ret;\n}}\n{rest}\n.file 1 \"a.cu\"\n"
            )
        };
        let linked = super::link(&[
            file(".extern .func (.param .b32 out) other\n(\n)\n;\n.extern .global .u32 count;"),
            file(
                ".visible .global .u32 count;\n.visible .func (.param .b32 out) other()\n{\n  \
                 .reg .b64 %a;\n  .loc 1 7 3\n  mov.u64 %a, $str;\n}",
            ),
        ]);
        let variables = simulator::Module::parse(&linked).unwrap().variables();
        let symbols: Vec<_> = variables.iter().map(|variable| &variable.symbol).collect();
        assert_eq!(symbols, ["$str", "$str$1", "count"]);
        assert!(linked.contains("%a, $str$1;") && linked.contains(".loc 10001 7 3"), "{linked}");
        assert!(linked.matches("same()").count() == 1 && !linked.contains(".extern"), "{linked}");
    }
}
