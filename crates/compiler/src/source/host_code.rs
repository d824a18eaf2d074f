//! Takes the host's code out of a whole program, since the compilers here take device code only.
//!
//! It starts from the kernels and keeps what they name, what that names, and so on. The rest is
//! blanked, so every line keeps its number.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::syntax::{Item, Node, Preprocessed, Token, base_name, blank, items, lines, tokens};

/// The words that make a function one that the device can call.
const FUNCTION_MARKS: &str = "__global__ __device__ constexpr";
/// The words that make any other item one that the device can use.
const DATA_MARKS: &str = "__global__ __device__ constexpr __constant__ __managed__ __shared__ \
    class const enum namespace struct typedef union using";

/// What must stay.
pub(super) struct Wanted<'a> {
    /// The one kernel, if not all.
    pub only: Option<&'a str>,
    /// Code that will be added below the program, such as `flip<Pair>`.
    pub instances: &'a [String],
    /// Code that is kept whole beside the program.
    pub built_in: &'a str,
}

/// Blanks what no kernel needs in `files`, which gave `code`. Returns the host's own names.
pub(super) fn remove(
    code: &Preprocessed,
    wanted: &Wanted,
    files: &mut [&mut String],
) -> Vec<String> {
    let items = items(code);
    let mut is_kept = vec![true; code.pieces.len()];
    let mut unwanted = Vec::new();
    for (item, is_needed) in items.iter().zip(needed(code, &items, wanted)) {
        unwanted.extend(if is_needed {
            host_members(code, item)
        } else {
            vec![item.pieces.clone()]
        });
    }
    unwanted.iter().for_each(|part| is_kept[part.clone()].fill(false));

    // One use of a macro can give both a kernel and host code. Then all of it must stay.
    let kept = code.pieces.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
    let kept: HashSet<_> = kept.map(|(piece, _)| (piece.file, piece.written.start)).collect();
    let mut spans = vec![Vec::new(); files.len()];
    for part in unwanted {
        for run in code.pieces[part].chunk_by(|a, b| a.file == b.file) {
            if run.iter().all(|piece| !kept.contains(&(piece.file, piece.written.start))) {
                spans[run[0].file].push(run[0].written.start..run[run.len() - 1].written.end);
            }
        }
    }
    files.iter_mut().zip(spans).for_each(|(file, spans)| blank_code(file, spans));

    let hosts = items.iter().filter(|item| !is_for_the_device(item));
    hosts.flat_map(declared).map(String::from).collect()
}

/// For each item, whether a kernel needs it.
fn needed(code: &Preprocessed, items: &[Item], wanted: &Wanted) -> Vec<bool> {
    let mut declared_by = HashMap::<&str, Vec<usize>>::new();
    for (index, item) in items.iter().enumerate().filter(|(_, item)| is_for_the_device(item)) {
        declared(item)
            .into_iter()
            .for_each(|name| declared_by.entry(name).or_default().push(index));
    }
    let is_namespace = |name: &str| {
        items.iter().any(|item| item.namespace.split("::").any(|own| own == name))
            || wanted.built_in.contains(&format!("namespace {name} "))
    };
    let is_root = |item: &Item| match item.head[..] {
        ["using", "namespace", .., name, _] => is_namespace(name),
        _ if item.is_kernel() => wanted.only.is_none_or(|only| declared(item).contains(&only)),
        // Nothing names an operator where it is used.
        _ => is_for_the_device(item) && item.head.contains(&"operator"),
    };
    let mut waiting: Vec<_> = (0..items.len()).filter(|&index| is_root(&items[index])).collect();
    let named = wanted.instances.iter().flat_map(|instance| tokens(instance));
    waiting.extend(named.flat_map(|word| declared_by.remove(word.text)).flatten());
    let mut is_needed = vec![false; items.len()];
    while let Some(index) = waiting.pop() {
        if !std::mem::replace(&mut is_needed[index], true) {
            // A parameter hides whatever else has its name.
            let own = top(&items[index]).and_then(function_of).map(|it| it.list("parameters"));
            let own: Vec<_> =
                own.iter().flatten().flat_map(|it| it.declared()).map(|it| it.text).collect();
            let words = code.pieces[items[index].pieces.clone()].iter().map(|piece| &*piece.text);
            let words = words.filter(|word| !own.contains(word));
            waiting.extend(words.flat_map(|word| declared_by.remove(word)).flatten());
        }
    }
    is_needed
}

/// The declaration itself, below any `template <...>` or `extern "C"`.
fn top<'a>(item: &'a Item) -> Option<&'a Node<'a>> {
    std::iter::successors(item.tree.parts().next(), |node| {
        let is_wrapper = matches!(node.kind, "template_declaration" | "linkage_specification");
        node.parts().next_back().filter(|_| is_wrapper)
    })
    .last()
}

/// The part of a declaration that has a function's name and parameters.
fn function_of<'a>(declaration: &'a Node) -> Option<&'a Node<'a>> {
    let is_function = |it: &&Node| {
        let is_pointer = it.field("declarator").is_some_and(|it| it.text.starts_with('('));
        it.kind == "function_declarator" && !is_pointer || it.kind == "operator_cast"
    };
    declaration.declarators().find(is_function).filter(|_| declaration.kind != "type_definition")
}

fn has_any(words: &[&str], marks: &str) -> bool {
    marks.split_whitespace().any(|mark| words.contains(&mark))
}

fn is_for_the_device(item: &Item) -> bool {
    let is_function = top(item).and_then(function_of).is_some();
    has_any(&item.head, if is_function { FUNCTION_MARKS } else { DATA_MARKS })
}

/// The names that an item declares. If it cannot be parsed, that may be any word of its head.
fn declared<'a>(item: &'a Item) -> Vec<&'a str> {
    let Some(node) = top(item) else { return Vec::new() };
    let types =
        std::iter::once(node).chain(node.field("type")).filter(|it| it.field("body").is_some());
    let enumerators =
        types.clone().flat_map(|it| it.list("body")).filter(|it| it.kind == "enumerator");
    let named =
        std::iter::once(node).chain(types).chain(enumerators).flat_map(|it| it.field("name"));
    let used = node.parts().filter(|_| node.kind == "using_declaration");
    let names = node.fields("declarator").flat_map(Node::declared).chain(named).chain(used);
    // A member that is defined outside its type goes with that type.
    let scope = |name: &'a Node| name.field("scope").filter(|_| node.kind != "using_declaration");
    let mut names: Vec<_> = names.map(|it| base_name(scope(it).unwrap_or(it).text)).collect();
    let body = node.field("body").map_or(usize::MAX, |body| body.start);
    if names.is_empty() || item.tree.descendants().any(|it| it.kind == "ERROR" && it.start < body) {
        names.extend(
            item.head
                .iter()
                .filter(|word| !word.starts_with("__") && !has_any(&[word], DATA_MARKS)),
        );
    }
    names
}

/// The tokens of each member function of a type that the device cannot call.
fn host_members(code: &Preprocessed, item: &Item) -> Vec<Range<usize>> {
    let types = item.tree.descendants().filter(|node| node.kind == "field_declaration_list");
    let mut found = Vec::new();
    for body in types.filter(|_| top(item).and_then(function_of).is_none()) {
        // The parser was not shown the marks, so they stand between one member and the next.
        let mut start = code.piece_at(body.start) + 1;
        for member in body.parts() {
            let end = code.piece_at(member.start + member.text.len().saturating_sub(1)) + 1;
            let words: Vec<_> =
                code.pieces[start.min(end)..end].iter().map(|it| &*it.text).collect();
            let inner =
                member.parts().next_back().filter(|_| member.kind == "template_declaration");
            // The compiler writes a `= default` for the device too.
            let is_marked =
                has_any(&words, FUNCTION_MARKS) || words.ends_with(&["=", "default", ";"]);
            if function_of(inner.unwrap_or(member)).is_some() && !is_marked {
                found.push(start.min(end)..end);
            }
            start = end + usize::from(member.kind == "access_specifier");
        }
    }
    found
}

/// Blanks the code in some spans of a file. A directive stays, since a macro that is defined inside
/// a host function may be used by a kernel below it.
fn blank_code(file: &mut String, mut spans: Vec<Range<usize>>) {
    spans.sort_by_key(|span| span.start);
    let is_inside = |byte: usize| {
        spans[..spans.partition_point(|span| span.start <= byte)]
            .last()
            .is_some_and(|it| byte < it.end)
    };
    let is_code = |line: &&Vec<Token>| {
        line[0].text != "#" || line.get(1).is_some_and(|it| it.text == "pragma")
    };
    let parts: Vec<_> =
        lines(file).iter().filter(is_code).flatten().map(|token| token.range()).collect();
    parts.into_iter().filter(|part| is_inside(part.start)).for_each(|part| blank(file, part));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(program: &str, only: Option<&str>) -> String {
        let wanted = Wanted { only, instances: &[], built_in: "namespace std {}" };
        let mut kept = program.to_string();
        remove(&Preprocessed::new(&[("", program)], ""), &wanted, &mut [&mut kept]);
        kept
    }

    /// Lines that end in `// host` must go, and the others must stay.
    fn assert_removes(program: &str, only: Option<&str>) {
        let kept = kept(program, only);
        assert_eq!(kept.lines().count(), program.lines().count());
        for (before, after) in program.lines().zip(kept.lines()) {
            let code = |line: &str| line.split("// host").next().unwrap().trim().to_string();
            let expected = if before.ends_with("// host") { String::new() } else { code(before) };
            assert_eq!(code(after), expected, "{before}");
        }
    }

    #[test]
    fn what_no_kernel_needs_goes_and_the_rest_keeps_its_lines() {
        assert_removes(
            r#"#define HD __host__ __device__
using namespace std;
using namespace cv; // host
using std::cout; // host
const int SIDE = 4, OTHER = 5;
const char* title = "}"; // host
dim3 threads(32, 8); // host
enum Order { ACROSS, DOWN };
typedef struct { int a; } Pair;
template <class T, int N = 2> struct Box {
 public:
  Box(int é) : size{1}, cells{2} { throw é; } // host
  Box() = default;
  HD T get() const { return cells; }
  T size, cells;
};
#define NAME(T) struct Named##T { const char* name() { return #T; } };
NAME(Pair) // host
FROM_A_MISSING_HEADER(1) // host
const float b = sqrtf(2); // host
class Timer { cudaEvent_t begin; }; // host
constexpr int twice(int n) { return 2 * n; }
HD Pair operator+(Pair a, Pair b) { return a; }
void stray() { exit(1); }; // host
void prototype(std::vector<float>& cells); // host
namespace n { __global__ void __launch_bounds__(256) k(Box<Pair> b) { twice(OTHER + DOWN); } }
int main() { // host
#define LATE 1
  puts("}"); k<<<1, 1>>>(); // host
} // host"#,
            None,
        );
    }

    #[test]
    fn one_kernel_can_be_kept_alone() {
        assert_removes(
            "__global__ void a() { thrust::x(); } // host\n__global__ void b() {}",
            Some("b"),
        );
    }

    #[test]
    fn broken_code_is_left_for_the_compiler() {
        for broken in
            ["__global__ void k() { if (1) {", "__global__ void k( {", "} } __global__ é ("]
        {
            assert_eq!(kept(broken, None), broken);
        }
    }
}
