//! Finds hand-ins that are the same but for names, comments and layout.

use std::collections::{BTreeMap, HashMap};

use exercise::{Exercise, Rubric};
use once_cell::sync::Lazy;
use regex_lite::Regex;

use super::report::Student;

/// With fewer new words and signs than this, as in a repair, there is only one way to write it.
const FEWEST_NEW_TOKENS: usize = 25;
/// Words that mean the same in every file. So do those that start with `__` or follow a dot.
const FIXED_WORDS: &str = "threadIdx blockIdx blockDim gridDim if else for while do return \
    float float2 float4 double int unsigned atomicAdd";

static TOKEN: Lazy<Regex> = Lazy::new(|| {
    Regex::new(r"//[^\n]*|(?s:/\*.*?\*/)|\.?\w+|\S").expect("the pattern is a constant, and tested")
});

/// A file with each name replaced by its number, in the order in which the names appear.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outline(String);

/// Students whose files for one exercise have the same outline.
pub struct Group {
    pub exercise: String,
    /// Their places in the class.
    pub students: Vec<usize>,
    /// Whether the exercise's solution has that outline too.
    pub is_solution: bool,
}

impl Outline {
    /// `None` if the file adds too little to the starter for a likeness to mean anything.
    pub fn of_work(text: &str, rubric: &Rubric, exercise: &Exercise) -> Option<Self> {
        let starter = rubric.starter(exercise).unwrap_or_default();
        let new = tokens(text).count().abs_diff(tokens(&starter).count());
        (new >= FEWEST_NEW_TOKENS).then(|| Self::of(text))
    }

    fn of(text: &str) -> Self {
        let mut names = HashMap::new();
        let renamed = tokens(text).map(|token| {
            let is_name = token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && !token.starts_with("__")
                && !FIXED_WORDS.split(' ').any(|word| word == token);
            let next = names.len();
            if is_name {
                format!("${} ", names.entry(token).or_insert(next))
            } else {
                format!("{token} ")
            }
        });
        Self(renamed.collect())
    }
}

/// Braces and `const` come and go with a change of style.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_code = |token: &&str| {
        !token.starts_with("//") && !token.starts_with("/*") && !["{", "}", "const"].contains(token)
    };
    TOKEN.find_iter(text).map(|token| token.as_str()).filter(is_code)
}

pub fn groups(students: &[Student], rubric: &Rubric) -> Vec<Group> {
    let mut groups = Vec::new();
    for (index, exercise) in rubric.exercises.iter().enumerate() {
        let mut by_outline = BTreeMap::<_, Vec<_>>::new();
        for (place, student) in students.iter().enumerate() {
            if let Some(outline) = &student.outlines[index] {
                by_outline.entry(outline).or_default().push(place);
            }
        }
        let solution = rubric.solution(exercise).ok().flatten().map(|text| Outline::of(&text));
        for (outline, students) in by_outline.into_iter().filter(|(_, group)| group.len() > 1) {
            let is_solution = solution.as_ref() == Some(outline);
            groups.push(Group { exercise: exercise.name.clone(), students, is_solution });
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_comments_and_layout_do_not_count_and_all_else_does() {
        let first = Outline::of("int row = threadIdx.y; if (row < n) out[row] = 1;");
        let renamed = "const int r=threadIdx.y; // mine\nif(r<m) {\n/* a\nb */ dst[r] = 1;\n}";
        assert_eq!(first, Outline::of(renamed));
        for (from, to) in [(".y", ".x"), ("= 1", "= 2"), ("[r]", "[m]"), ("threadIdx", "blockIdx")]
        {
            assert_ne!(first, Outline::of(&renamed.replace(from, to)), "{to}");
        }
    }
}
