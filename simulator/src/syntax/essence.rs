//! What is left of PTX without all that cannot change what it does.
//!
//! Recordings store a hash of these words. A change to them makes every recording look stale.

use rustc_hash::FxHashMap;

use super::lexer::split;
use crate::error::Result;

/// The directives that give something a name.
const DECLARES: [&str; 6] = ["const", "func", "global", "local", "param", "shared"];

/// The words and marks of some PTX that decide what runs. `//` comments, line numbers, unused
/// constants and the names of variables and functions are not among them. The kernels' names are.
pub fn essence(ptx: &str) -> Result<Vec<String>> {
    let lines = lines_of_code(ptx)?;
    let mut uses = FxHashMap::<&str, usize>::default();
    lines.iter().flatten().for_each(|word| *uses.entry(word).or_default() += 1);
    // Each name becomes a number, in the order of their declarations.
    let mut numbers = FxHashMap::default();
    let mut essence = Vec::new();
    for line in &lines {
        // NVRTC declares every `constexpr` of the source, though no instruction refers to it.
        let is_unused = names(line).next().is_some_and(|name| uses[name] == 1);
        if line.starts_with(&[".", "global"]) && is_unused {
            continue;
        }
        let declares = DECLARES.iter().any(|directive| line.contains(directive));
        if line[0] == "." && declares && !line.contains(&"entry") {
            for name in names(line) {
                let next = numbers.len();
                numbers.entry(name).or_insert(next);
            }
        }
        essence.extend(line.iter().map(|word| match numbers.get(word) {
            Some(number) => format!("#{number}"),
            None => word.to_string(),
        }));
    }
    Ok(essence)
}

/// The words and marks of each line that the GPU cares about.
fn lines_of_code(ptx: &str) -> Result<Vec<Vec<&str>>> {
    let tokens = split(ptx)?;
    let lines = tokens.chunk_by(|(_, line), (_, next_line)| line == next_line);
    let lines =
        lines.map(|line| line.iter().flat_map(|(token, _)| pieces(token)).collect::<Vec<_>>());
    // Sections come last, and hold only the names that a debugger shows.
    let code = lines.take_while(|line| !line.starts_with(&[".", "section"]));
    Ok(code.filter(|line| !matches!(line[..], [".", "loc" | "file", ..])).collect())
}

/// `ld`, `.` and `global` for the token `ld.global`.
fn pieces(token: &str) -> impl Iterator<Item = &str> {
    let is_mark = |letter: char| !letter.is_alphanumeric() && !"_$%".contains(letter);
    let pieces = token.split_inclusive(is_mark).flat_map(move |piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(is_mark).len());
        [word, mark.trim()]
    });
    pieces.filter(|piece| !piece.is_empty())
}

/// The words of a line that are names. A word after a dot is a directive, as in `.shared`, and the
/// compiler numbers the registers (`%r1`) itself.
fn names<'a>(line: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let starts_a_name = |first: char| first.is_alphabetic() || "_$".contains(first);
    let pairs = line.windows(2).filter(|pair| pair[0] != ".");
    pairs.map(|pair| pair[1]).filter(move |word| word.starts_with(starts_a_name))
}

#[cfg(test)]
mod tests {
    use super::essence;

    const PTX: &str = ".global .align 4 .u32 TILE = 32;\n.global .u32 used = 1;\n\
        .visible .entry turn(\n.param .u64 turn_param_0\n)\n{\n\t.loc\t1 7 0\n\
        .shared .align 4 .b8 _ZZ4turnE4tile[4224]; // demoted\n\
        mov.u32 %r1, _ZZ4turnE4tile;\nld.global.u32 %r2, [used];\nadd.s32 %r3, %r1, 4;\n}\n";

    #[test]
    fn only_what_runs_counts() {
        let changes = |from, to| essence(&PTX.replace(from, to)).unwrap() != essence(PTX).unwrap();
        for (from, to) in [
            ("demoted", "why"),
            ("1 7 0", "1 9 0"),
            ("TILE", "SIDE"),
            ("4tile", "5cells"),
            (", ", ","),
        ] {
            assert!(!changes(from, to), "{from}");
        }
        for (from, to) in [
            ("4224", "4096"),
            ("add.", "sub."),
            ("%r1, 4", "%r2, 4"),
            ("used = 1", "used = 2"),
            (".shared", ".local"),
            ("entry turn", "entry other"),
        ] {
            assert!(changes(from, to), "{from}");
        }
    }
}
