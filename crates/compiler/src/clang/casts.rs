//! Makes clang trust a cast such as `(float4*)&tile[row][col]`, as NVIDIA's compiler does.
//!
//! clang sees through that cast to the array of floats, and moves four floats one by one. The
//! kernel would then have other counts than on a card, and could never be misaligned. But clang
//! does not see through a unary plus or a call, and neither changes the pointer.

use crate::source::lines;

/// Words after which a parenthesis starts an expression, and no list of parameters.
const BEFORE_AN_EXPRESSION: [&str; 2] = ["return", "else"];
/// What can follow a cast, but cannot follow a plus.
const NO_OPERANDS: [&str; 4] = ["nullptr", "NULL", "const", "new"];

/// The same code, on the same lines, with each cast of a pointer or a reference rewritten.
pub(super) fn trusted(code: &str) -> String {
    let tokens = lines(code).concat();
    let words: Vec<_> = tokens.iter().map(|token| token.text).collect();
    let mut edits = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match words[at..] {
            ["reinterpret_cast", ..] => edits.push((token.range(), "ep_reinterpret_cast")),
            [mark @ ("*" | "&"), ")", next, ..] if is_a_cast(&words[..at], next) => {
                let end = tokens[at + 1].range().end;
                let start = words[..at].iter().rposition(|&word| word == "(");
                let start = tokens[start.unwrap_or(at)].start;
                if mark == "*" {
                    edits.push((end..end, "+"));
                } else {
                    // `(float4&)cell` means `*(float4*)&cell`.
                    edits.extend([(start..start, " *"), (token.range(), "*")]);
                    edits.push((end..end, "+&"));
                }
            }
            _ => {}
        }
    }
    let mut code = code.to_string();
    edits.sort_by_key(|(range, _)| range.start);
    edits.into_iter().rev().for_each(|(range, text)| code.replace_range(range, text));
    code
}

/// Whether a `*)` or a `&)` ends a cast. `before` is all that comes before it.
fn is_a_cast(before: &[&str], next: &str) -> bool {
    let is_name = |word: &str| word.starts_with(|it: char| it.is_alphabetic() || it == '_');
    let is_in_a_type = |word: &&&str| !matches!(**word, "(" | ")" | ";" | "{" | "}");
    let length = before.iter().rev().take_while(is_in_a_type).count();
    let (outside, ty) = before.split_at(before.len() - length);
    let follows_a_name = match outside {
        [.., "define", _, "("] | ["("] => false,
        [.., "operator", _, "("] | [.., "operator", _, _, "("] | [.., "]" | ">", "("] => true,
        [.., word, "("] => is_name(word) && !BEFORE_AN_EXPRESSION.contains(word),
        _ => true,
    };
    let is_operand =
        matches!(next, "&" | "(" | "*") || is_name(next) && !NO_OPERANDS.contains(&next);
    let is_a_type = ty.first().is_some_and(|it| is_name(it)) && ty.last() != Some(&"::");
    // In `void (*call)(float*) noexcept`, the parameters follow a parenthesis too.
    let is_declared = matches!(outside, [.., "(", "*", _, ")", "("] | [.., "(", "*", ")", "("]);
    is_a_type && is_operand && !follows_a_name && !is_declared
}

#[cfg(test)]
mod tests {
    use super::trusted;

    #[test]
    fn casts_are_hidden_from_clang() {
        for (code, expected) in [
            ("v = *(float4*)&t[r][c];", "v = *(float4*)+&t[r][c];"),
            ("((const Vec<float, 4> *) (t + 4))[0]", "((const Vec<float, 4> *)+ (t + 4))[0]"),
            ("#define AT(p) (float4*)(p)", "#define AT(p) (float4*)+(p)"),
            ("if (a) (int4&)t[0] = (int4&)b;", "if (a)  *(int4*)+&t[0] =  *(int4*)+&b;"),
            ("reinterpret_cast<int&>(t[0])", "ep_reinterpret_cast<int&>(t[0])"),
        ] {
            assert_eq!(trusted(code), expected);
        }
    }

    #[test]
    fn what_only_looks_like_a_cast_stays() {
        for code in [
            "void f(float*) noexcept; void g(int, S&) const;",
            "n = sizeof(int*) * 2; p = (int*)nullptr; q = (int*)0;",
            "void (*call)(float*) noexcept; int (*)(int); int (S::*)(int);",
            "S& operator=(const S&) noexcept; [](int*) mutable {}; // (int*)p",
            "void f(float*)\nint a; void operator()(int*) noexcept; f<int>(S&) noexcept",
        ] {
            assert_eq!(trusted(code), code);
        }
    }
}
