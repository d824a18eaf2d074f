//! The syntax tree of some code, from tree-sitter's grammar for CUDA.

use std::cell::RefCell;

use tree_sitter::{Parser, TreeCursor};

/// What lies deeper counts as an error, so that no walk of a tree can overflow the stack.
const DEEPEST: usize = 100;

/// One part of the code. The kinds and the fields have the grammar's names.
#[derive(Debug)]
pub struct Node<'a> {
    pub kind: &'static str,
    pub text: &'a str,
    /// Its first byte in the whole program.
    pub start: usize,
    /// What it is to its parent, such as `condition`.
    role: Option<&'static str>,
    /// False for a keyword or a mark.
    is_part: bool,
    children: Vec<Node<'a>>,
}

/// Two nodes are equal only if they are the same piece of the program.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<'a> Node<'a> {
    /// The children with this role.
    pub fn fields(&self, role: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.role == Some(role))
    }

    pub fn field(&self, role: &'static str) -> Option<&Self> {
        self.fields(role).next()
    }

    /// The children that are neither keywords nor marks.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_part)
    }

    /// The parts of the list in a field, such as `arguments`.
    pub fn list(&self, role: &'static str) -> Vec<&Self> {
        self.fields(role).flat_map(Self::parts).collect()
    }

    /// Whether one of its children is just this word.
    pub fn has_word(&self, word: &str) -> bool {
        self.children.iter().any(|child| child.text == word)
    }

    /// Itself and all below it, in the order of the text.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            waiting.pop().inspect(|node| waiting.extend(node.children.iter().rev()))
        })
    }

    /// Itself and the declarators inside it, down to the name: `*a[4]`, `a[4]`, `a`.
    pub fn declarators(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |node| match node.kind {
            "reference_declarator" | "parenthesized_declarator" => node.parts().next_back(),
            _ => node.field("declarator"),
        })
    }

    /// The name that a declarator, a parameter or a function declares.
    pub fn declared(&self) -> Option<&Self> {
        let is_name = |node: &&Self| {
            node.kind.ends_with("identifier")
                || node.kind.ends_with("_name")
                || matches!(node.kind, "template_function" | "primitive_type")
        };
        self.declarators().last().filter(is_name)
    }

    /// Its text with no spaces, as in `std::min`.
    pub fn spelled(&self) -> String {
        self.text.replace(' ', "")
    }

    /// Whether it is a variable with arguments, which the grammar takes for a function because it
    /// cannot tell types from values: `dim3 grid(rows, cols);`.
    fn is_mistaken_for_a_function(&self) -> bool {
        let could_be_a_value = |parameter: &&Self| {
            let kind_of = |role| parameter.field(role).map_or("", |node| node.kind);
            kind_of("type").ends_with("identifier")
                && !matches!(kind_of("declarator"), "identifier" | "abstract_pointer_declarator")
        };
        let parameters = self.list("parameters");
        self.field("declarator").is_some_and(|name| name.kind == "identifier")
            && !parameters.is_empty()
            && parameters.iter().all(could_be_a_value)
    }
}

/// Parses `code`, which starts at byte `start` of the program. The nodes show `text`, which is the
/// same code before anything was blanked for the parser's sake.
pub fn parse<'a>(text: &'a str, start: usize, code: &str) -> Node<'a> {
    let tree = parse_once(text, start, code.as_bytes());
    let is_function = tree.descendants().any(|node| node.kind == "compound_statement");
    let declarations = tree.descendants().filter(|node| {
        node.kind == "declaration"
            && (is_function || node.has_word("dim3") || node.has_word("const"))
    });
    let mistaken = (declarations.flat_map(|it| it.fields("declarator")))
        .filter(|declarator| declarator.is_mistaken_for_a_function());
    // With braces, as in `dim3 grid{rows, cols};`, there is no doubt.
    let mut mended = code.as_bytes().to_vec();
    for list in mistaken.flat_map(|it| it.field("parameters")).filter(|it| it.text.ends_with(')')) {
        mended[list.start - start] = b'{';
        mended[list.start - start + list.text.len() - 1] = b'}';
    }
    if mended == code.as_bytes() { tree } else { parse_once(text, start, &mended) }
}

fn parse_once<'a>(text: &'a str, start: usize, code: &[u8]) -> Node<'a> {
    thread_local! {
        static PARSER: RefCell<Parser> = RefCell::new({
            #[cfg(target_family = "wasm")]
            super::allocator::install();
            let mut parser = Parser::new();
            let grammar = tree_sitter_cuda::LANGUAGE.into();
            parser.set_language(&grammar).expect("the grammar fits this tree-sitter");
            parser
        });
    }
    let tree = PARSER.with_borrow_mut(|parser| parser.parse(code, None));
    copy(&mut tree.expect("nothing cancels the parser").walk(), text, start, 0)
}

fn copy<'a>(cursor: &mut TreeCursor, text: &'a str, start: usize, depth: usize) -> Node<'a> {
    let (node, role, mut children) = (cursor.node(), cursor.field_name(), Vec::new());
    if depth < DEEPEST && cursor.goto_first_child() {
        children.push(copy(cursor, text, start, depth + 1));
        while cursor.goto_next_sibling() {
            children.push(copy(cursor, text, start, depth + 1));
        }
        cursor.goto_parent();
    }
    Node {
        kind: if depth < DEEPEST { node.kind() } else { "ERROR" },
        text: text.get(node.byte_range()).unwrap_or_default(),
        start: start + node.start_byte(),
        role,
        is_part: node.is_named(),
        children,
    }
}
