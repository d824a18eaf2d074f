//! Adds checks for two faults that even a compiler with no optimiser hides.
//!
//! All local arrays of a function lie in one frame, so an index past one lands in the next. And a
//! variable that is used before it is set is given some constant. The checks go on the lines that
//! they are about, so every line keeps its number.

use std::collections::HashSet;

use super::syntax::{Item, Node, Preprocessed, items};
use super::{Source, architectures};

const CHECKS: &str = include_str!("faithful.cuh");

/// Some text to put in, and the file and the byte where it goes.
type Insertion = (usize, usize, String);

impl Source {
    /// `None` if there is nothing to check. `macros` are the compiler's own.
    pub(crate) fn with_checks(&self, macros: &str) -> Option<Self> {
        let macros = macros.to_string() + &architectures::macros_of(&self.settings.architecture);
        let mut insertions = self.preprocessed(&macros, |code| {
            let items = items(code);
            let checks =
                items.iter().filter(|it| it.runs_on_the_device()).flat_map(|it| checks(code, it));
            checks.collect::<Vec<_>>()
        });
        insertions.sort();
        insertions.dedup();
        let mut source = Self { checks: CHECKS.into(), ..self.clone() };
        let mut files = source.own_files_mut();
        insertions.iter().rev().for_each(|(file, byte, text)| files[*file].insert_str(*byte, text));
        (!insertions.is_empty()).then_some(source)
    }
}

fn checks(code: &Preprocessed, item: &Item) -> Vec<Insertion> {
    let tree = item.whole_tree(code);
    // Nothing can be put into the middle of what a macro stands for.
    let mark_at = |byte: usize| {
        Some(&code.pieces[code.piece_at(byte)])
            .filter(|it| it.written.len() == 1 && it.constant.is_none())
    };
    let last_mark = |node: &Node| mark_at(node.start + node.text.len().saturating_sub(1));
    let (mut insertions, mut arrays) = (Vec::new(), HashSet::new());

    let blocks = tree.descendants().filter(|node| node.kind == "compound_statement");
    for declaration in blocks.flat_map(Node::parts).filter(|it| is_local(code, it)) {
        for declarator in declaration.fields("declarator") {
            let Some(name) = declarator.declared().map(|name| name.text) else { continue };
            if declarator.declarators().any(|it| it.kind == "array_declarator") {
                arrays.insert(name);
            } else if declarator.kind == "identifier"
                && let Some(end) = last_mark(declaration).filter(|end| end.text == ";")
            {
                insertions.push((end.file, end.written.end, format!(" episodes_keep({name});")));
            }
        }
    }

    // The address just past an array may be taken, and `sizeof` reads nothing.
    let is_no_access = |it: &&Node| {
        matches!(it.kind, "sizeof_expression" | "decltype")
            || it.kind == "pointer_expression" && it.has_word("&")
    };
    let unread = tree.descendants().filter(is_no_access).flat_map(Node::descendants);
    let unread: HashSet<_> = unread.map(|node| node.start).collect();
    for element in tree.descendants().filter(|it| !unread.contains(&it.start)) {
        let (Some(indices), mut array) = (element.field("indices"), element) else { continue };
        let mut row = String::new();
        while let Some(outer) = array.field("argument").filter(|_| array.field("indices").is_some())
        {
            row += if outer.field("indices").is_some() { "[0]" } else { "" };
            array = outer;
        }
        let brackets = mark_at(indices.start).zip(last_mark(indices));
        if let Some((open, close)) = brackets.filter(|_| arrays.contains(array.text)) {
            let check = format!("EPISODES_INDEX({0}{row}, \"{0}\")(", array.text);
            insertions.extend([
                (open.file, open.written.end, check),
                (close.file, close.written.start, ")".into()),
            ]);
        }
    }
    insertions
}

/// Whether each thread has its own copy of what a statement declares.
fn is_local(code: &Preprocessed, statement: &Node) -> bool {
    // The parser is not shown `__shared__`, which may stand before the statement's first word.
    let (first, last) =
        (code.piece_at(statement.start), code.piece_at(statement.start + statement.text.len()));
    let before =
        code.pieces[..first].iter().rev().take_while(|it| !matches!(&*it.text, ";" | "{" | "}"));
    let mut words = before.chain(&code.pieces[first..last]);
    statement.kind == "declaration"
        && words.all(|it| !matches!(&*it.text, "__shared__" | "extern" | "static"))
}

#[cfg(test)]
mod tests {
    use crate::source::{Includes, Source};

    #[test]
    fn local_arrays_and_unset_variables_get_checks_and_nothing_else_does() {
        let kernel = "#define FIRST a[0][0]\n__global__ void k(float* p) {\n\
            __shared__ float s[2], v; float a[2][2], u, set = 1;\n\
            p[0] = s[1] + FIRST + sizeof a[2] + *&a[1][0] + a[1][p[1]];\n}";
        let checked = Source::new(kernel.into(), Includes::None).with_checks("").unwrap();
        let expected = kernel.replace("set = 1;", "set = 1; episodes_keep(u);").replace(
            "a[1][p[1]]",
            "a[EPISODES_INDEX(a, \"a\")(1)][EPISODES_INDEX(a[0], \"a\")(p[1])]",
        );
        assert_eq!(checked.code, expected);
    }
}
