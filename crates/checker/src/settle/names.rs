//! What people call their parameters.

use launch::Parameter;

/// What a name says of its parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Meaning {
    Input,
    Output,
    Rows,
    Cols,
}

const POINTERS: [(Meaning, &str); 2] = [
    (Meaning::Input, "in input idata indata src source from"),
    (Meaning::Output, "out output odata outdata dst dest destination to result res transposed"),
];
const SIZES: [(Meaning, &str); 2] = [
    (Meaning::Rows, "rows row nrows nrow height"),
    (Meaning::Cols, "cols col ncols ncol columns column width"),
];
/// Whole numbers that are something other than a side of the matrix.
const NOT_SIZES: &str = "alpha batch batches beta bins block count factor flag flags iters \
    iterations ld lda ldb mode nreps offset pad padding pitch radius repeat reps scale seed shift \
    step stride tile window";

pub(crate) fn meaning(parameter: &Parameter) -> Option<Meaning> {
    let words = words(parameter);
    let table = if parameter.is_pointer { POINTERS } else { SIZES };
    let mut fitting = table.into_iter().filter(|(_, names)| has_one_of(&words, names));
    let meaning = fitting.next().filter(|_| fitting.next().is_none())?.0;
    // The output's rows are the input's columns, and `row_size` counts columns too.
    let is_unclear = has_one_of(&words, POINTERS[1].1) || has_one_of(&words, "size len length");
    (parameter.is_pointer || !is_unclear).then_some(meaning)
}

pub(crate) fn may_be_a_size(parameter: &Parameter) -> bool {
    meaning(parameter).is_some() || !has_one_of(&words(parameter), NOT_SIZES)
}

/// Of two orders, `usual` and its reverse, the one that the names of two parameters ask for.
/// If they ask for neither, both.
pub(crate) fn orders<T>(
    first: &Parameter,
    second: &Parameter,
    usual: [Meaning; 2],
    orders: [T; 2],
) -> Vec<T> {
    let meanings = [meaning(first), meaning(second)];
    let fits = |[a, b]: [Meaning; 2]| meanings[0] == Some(a) || meanings[1] == Some(b);
    let [straight, reversed] = orders;
    match (fits(usual), fits([usual[1], usual[0]])) {
        (true, false) => vec![straight],
        (false, true) => vec![reversed],
        _ => vec![straight, reversed],
    }
}

/// `d_inputMatrix` has the words `d`, `input` and `matrix`.
fn words(parameter: &Parameter) -> Vec<String> {
    let (mut spaced, mut after_lower_case) = (String::new(), false);
    for letter in parameter.name.iter().flat_map(|name| name.chars()) {
        if letter.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        after_lower_case = letter.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn has_one_of(words: &[String], names: &str) -> bool {
    names.split_whitespace().any(|name| words.iter().any(|word| word == name))
}

#[cfg(test)]
mod tests {
    use launch::Element;

    use super::Meaning::*;
    use super::*;

    #[test]
    fn names_are_read_word_by_word() {
        for (is_pointer, name, expected) in [
            (true, "d_inputMatrix", Some(Input)),
            (true, "g_odata", Some(Output)),
            (true, "index", None),
            (true, "in_out", None),
            (false, "numCols", Some(Cols)),
            (false, "HEIGHT", Some(Rows)),
            (false, "out_rows", None),
            (false, "row_size", None),
        ] {
            let mut parameter = Parameter::new(is_pointer, Element::FLOAT);
            parameter.name = Some(name.into());
            assert_eq!(meaning(&parameter), expected, "{name}");
        }
    }
}
