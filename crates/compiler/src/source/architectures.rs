//! Finds the versions of a program that its tests of `__CUDA_ARCH__` select.

use launch::Architecture;

use super::Source;
use super::syntax::Preprocessed;

/// Every architecture that CUDA 12 or 13 takes, the oldest first.
const ALL: &str = "50 52 53 60 61 62 70 72 75 80 86 87 89 90 90a 100 100a 103 110 120 120a 121";

/// The macros that tell a program what it is compiled for, as directives.
pub(super) fn macros_of(architecture: &Architecture) -> String {
    let number = architecture.number();
    let mut macros = format!("#define __CUDA_ARCH__ {number}0\n");
    if architecture.suffix().ends_with('a') {
        macros += &format!("#define __CUDA_ARCH_FEAT_SM{number}_ALL 1\n");
    }
    macros
}

impl Source {
    /// For each other version of the code, the nearest architecture that gets it. One that the
    /// program turns away with an `#error` is left out. `macros` are the compiler's own.
    pub(crate) fn other_architectures(&self, macros: &str) -> Vec<Architecture> {
        if !self.own_files().iter().any(|(_, code)| code.contains("__CUDA_ARCH")) {
            return Vec::new();
        }
        let read = |architecture: &Architecture| {
            let macros = macros.to_string() + &macros_of(architecture);
            self.preprocessed(&macros, |code| (version(code), code.errors))
        };
        let own = &self.settings.architecture;
        let (older, newer): (Vec<Architecture>, _) = ALL
            .split(' ')
            .flat_map(str::parse)
            .partition(|it: &Architecture| it.number() < own.number());
        let (own_version, own_errors) = read(own);
        let (mut versions, mut others) = (vec![own_version], Vec::new());
        for architecture in newer.into_iter().chain(older.into_iter().rev()) {
            let (version, errors) = read(&architecture);
            if errors <= own_errors && !versions.contains(&version) {
                versions.push(version);
                others.push(architecture);
            }
        }
        others
    }
}

/// The code, with the outcome in place of each test such as `if (__CUDA_ARCH__ >= 800)`.
fn version(code: &Preprocessed) -> String {
    let number_at = |index: usize| code.pieces.get(index)?.text.parse::<u32>().ok();
    let words = code.pieces.iter().enumerate().map(|(index, piece)| {
        if piece.constant.is_none_or(|(name, _)| name != "__CUDA_ARCH__") {
            return piece.text.to_string();
        }
        let own = number_at(index);
        let beside = [(index + 1, index + 2), (index.wrapping_sub(1), index.wrapping_sub(2))];
        let outcomes = beside.into_iter().filter_map(|(operator, other)| {
            let other = Some(number_at(other)?);
            let is_after = operator > index;
            match (&*code.pieces[operator].text, is_after) {
                ("<" | ">=", true) | (">" | "<=", false) => Some(own < other),
                (">" | "<=", true) | ("<" | ">=", false) => Some(own > other),
                ("==" | "!=", _) => Some(own == other),
                _ => None,
            }
        });
        outcomes.map(|outcome| outcome.to_string()).collect()
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use crate::source::{Includes, Source};

    #[test]
    fn each_version_of_the_code_gets_one_architecture() {
        for (code, others) in [
            ("a", ""),
            ("#ifdef __CUDA_ARCH__\na\n#else\nb\n#endif\nprint(__CUDA_ARCH__);", ""),
            ("#if __CUDA_ARCH__ >= 900\na\n#elif __CUDA_ARCH__ >= 800\nb\n#endif", "sm_80 sm_90"),
            ("#define OLD (__CUDA_ARCH__ < 600)\n#if OLD\n#define N 1\n#endif\nN", "sm_53"),
            ("#if __CUDA_ARCH__ >= 700\na\n#else\n#error too old\n#endif", ""),
            ("#ifdef __CUDA_ARCH_FEAT_SM90_ALL\na\n#endif", "sm_90a"),
            ("if (__CUDA_ARCH__ >= 800) a; if (860 < __CUDA_ARCH__) b;", "sm_80 sm_87"),
        ] {
            let found = Source::new(code.into(), Includes::None).other_architectures("");
            let names: Vec<_> = found.iter().map(ToString::to_string).collect();
            assert_eq!(names.join(" "), others, "{code}");
        }
    }
}
