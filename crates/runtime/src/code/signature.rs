//! What a kernel's C++ symbol tells about its parameters. Its PTX gives only their sizes.

const NUMBERS: [&str; 11] = [
    "const",
    "volatile",
    "restrict",
    "unsigned",
    "short",
    "int",
    "long",
    "float",
    "double",
    "__half",
    "__nv_bfloat16",
];

const OTHER_TYPES: &str = "void bool char signed uchar ushort uint ulong longlong ulonglong dim";

/// The type of each parameter. An `extern "C"` kernel has none here.
pub(crate) struct Signature(Vec<String>);

impl Signature {
    pub fn of(symbol: &str) -> Self {
        let parsed = cpp_demangle::Symbol::new(symbol).ok();
        let text = parsed.and_then(|symbol| symbol.demangle().ok()).unwrap_or_default();
        // The list is read from its end, since the name before it may have brackets too.
        let (mut types, mut depth, mut end) = (Vec::new(), 0, text.len().saturating_sub(1));
        for (position, character) in text.char_indices().rev() {
            depth += i32::from(")>".contains(character)) - i32::from("(<".contains(character));
            if depth == 0 && position < end || depth == 1 && character == ',' {
                types.insert(0, text[position + 1..end].trim().to_owned());
                end = position;
            }
            if depth == 0 {
                break;
            }
        }
        Self(types)
    }

    /// Whether a parameter, counted from 0, is known to be a plain number.
    pub fn is_number(&self, index: usize) -> bool {
        self.0.get(index).is_some_and(|it| !it.contains('*') && is_about_numbers(it))
    }

    /// Whether any parameter may lead to a structure. A `char *` or a `void *` may.
    pub fn may_have_structures(&self) -> bool {
        self.0.is_empty() || !self.0.iter().all(|it| it == "bool" || is_about_numbers(it))
    }

    /// Whether a parameter may have a type that is not CUDA's or C's own.
    pub fn may_have_padding(&self) -> bool {
        // A vector's type is that of its elements, and their number.
        let words = self.0.iter().flat_map(|it| it.split([' ', '*'])).filter(|it| !it.is_empty());
        let mut names = words.map(|it| it.trim_end_matches(['1', '2', '3', '4']));
        self.0.is_empty()
            || names
                .any(|it| !NUMBERS.contains(&it) && !OTHER_TYPES.split(' ').any(|own| own == it))
    }
}

fn is_about_numbers(parameter: &str) -> bool {
    parameter.split([' ', '*']).all(|word| word.is_empty() || NUMBERS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::Signature;

    #[test]
    fn the_parameters_are_told_apart() {
        let template = Signature::of("_Z4fillIfLi4EEvPT_mPKi");
        assert_eq!(template.0, ["float*", "unsigned long", "int const*"]);
        assert!(template.is_number(1) && !template.is_number(2) && !template.may_have_structures());
        assert!(Signature::of("_Z4fillP6Padded").may_have_structures());
        assert!(Signature::of("_Z4fillP6Padded").may_have_padding());
        for plain in ["_Z4fillPhPvb", "_Z4fillP6uchar4P7__half2P6float3"] {
            assert!(!Signature::of(plain).may_have_padding(), "{plain}");
        }
        assert!(Signature::of("fill").may_have_structures());
    }
}
