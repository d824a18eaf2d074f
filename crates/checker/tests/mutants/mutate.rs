//! Makes the mistakes that people make, one at a time: each barrier, fence, guard and index term is
//! removed, and shifted.

use std::ops::Range;

use tree_sitter::{Node, Parser};

/// A call with one of these in its name orders the work of threads.
const ORDERING: [&str; 8] =
    ["sync", "fence", "wait", "commit", "is_open", "expect_bytes", "set_up", "barrier"];

/// A file with one mistake.
pub struct Mutant {
    /// The old code and the new, which still name the mistake after the file's lines have moved.
    pub change: String,
    pub text: String,
}

pub fn mutants(text: &str) -> Vec<Mutant> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).unwrap();
    let tree = parser.parse(text, None).unwrap();
    let mut mutator = Mutator { text, mutants: Vec::new() };
    mutator.visit(tree.root_node(), false);
    mutator.mutants
}

struct Mutator<'a> {
    text: &'a str,
    mutants: Vec<Mutant>,
}

impl<'a> Mutator<'a> {
    fn visit(&mut self, node: Node, is_in_a_function: bool) {
        if is_in_a_function && node.kind() != "static_assert_declaration" {
            self.order(node);
            self.guard(node);
            self.index(node);
        }
        for child in node.named_children(&mut node.walk()) {
            self.visit(child, is_in_a_function || node.kind() == "compound_statement");
        }
    }

    /// Removes a barrier or a fence, and swaps it with the statement before and with the one after.
    fn order(&mut self, node: Node) {
        let call = self.code(node).trim_start_matches("while (!").split('(').next().unwrap();
        let is_call = matches!(node.kind(), "expression_statement" | "while_statement");
        let orders = ORDERING.iter().any(|word| call.contains(word)) && !call.contains("async");
        if !is_call || !orders || call.contains('=') {
            return;
        }
        self.replace(node.byte_range(), "{}", format!("remove `{}`", self.brief(node)));
        let block = node.parent().filter(|parent| parent.kind() == "compound_statement");
        let others: Vec<_> = block
            .iter()
            .flat_map(|it| it.named_children(&mut it.walk()).collect::<Vec<_>>())
            .collect();
        // To pass only a declaration seldom changes anything.
        let acts = |it: &&Node| !matches!(it.kind(), "declaration" | "comment");
        let mut statements = others.iter().filter(acts).copied();
        if let Some(before) = statements.clone().rfind(|it| it.end_byte() <= node.start_byte()) {
            let passed = &self.text[before.start_byte()..node.start_byte()];
            let change = format!("move `{}` above `{}`", self.brief(node), self.brief(before));
            self.replace(
                before.start_byte()..node.end_byte(),
                &format!("{}{passed}", self.code(node)),
                change,
            );
        }
        if let Some(after) = statements.find(|it| it.start_byte() >= node.end_byte()) {
            let passed = &self.text[node.end_byte()..after.end_byte()];
            let change = format!("move `{}` below `{}`", self.brief(node), self.brief(after));
            self.replace(
                node.start_byte()..after.end_byte(),
                &format!("{passed}{}", self.code(node)),
                change,
            );
        }
    }

    /// Makes a test always hold, drops each half of an `&&`, and moves each bound by one.
    fn guard(&mut self, node: Node) {
        if matches!(node.kind(), "if_statement" | "conditional_expression") {
            self.rewrite(node.child_by_field_name("condition").unwrap(), "(true)");
        }
        let Some([left, operator, right]) = self.binary(node) else { return };
        match operator {
            "&&" => [left, right].into_iter().for_each(|half| self.rewrite(node, half)),
            "<" | ">" => self.rewrite(node, &format!("{left} {operator}= {right}")),
            "<=" | ">=" => self.rewrite(node, &format!("{left} {} {right}", &operator[..1])),
            _ => {}
        }
    }

    /// Drops each term of a sum, and adds one to each index and to each whole variable.
    fn index(&mut self, node: Node) {
        if let Some([left, "+" | "-" | "^", right]) = self.binary(node) {
            [left, right].into_iter().for_each(|term| self.rewrite(node, term));
        }
        let is_whole = |it: Node| matches!(self.code(it), "int" | "unsigned");
        let declares_a_whole =
            node.parent().and_then(|it| it.child_by_field_name("type")).is_some_and(is_whole);
        let shifted = match node.kind() {
            "subscript_argument_list" => node.named_child(0),
            "init_declarator" if declares_a_whole => node.child_by_field_name("value"),
            _ => None,
        };
        if let Some(shifted) = shifted {
            self.rewrite(shifted, &format!("({}) + 1", self.code(shifted)));
        }
    }

    fn binary(&self, node: Node) -> Option<[&'a str; 3]> {
        let part = |name| self.code(node.child_by_field_name(name).unwrap());
        (node.kind() == "binary_expression").then(|| ["left", "operator", "right"].map(part))
    }

    fn code(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn brief(&self, node: Node) -> &'a str {
        self.code(node).lines().next().unwrap_or_default()
    }

    fn rewrite(&mut self, node: Node, new: &str) {
        let on_one_line = |code: &str| code.split_whitespace().collect::<Vec<_>>().join(" ");
        let change = format!("`{}` to `{}`", on_one_line(self.code(node)), on_one_line(new));
        self.replace(node.byte_range(), new, change);
    }

    fn replace(&mut self, old: Range<usize>, new: &str, mut change: String) {
        let earlier = self.mutants.iter().filter(|it| it.change.starts_with(&change)).count();
        if earlier > 0 {
            change += &format!(" ({})", earlier + 1);
        }
        let text = [&self.text[..old.start], new, &self.text[old.end..]].concat();
        self.mutants.push(Mutant { change, text });
    }
}
