//! Resolves `#include` before the compiler sees it, so that the compiler never opens a file.

use std::path::{Path, PathBuf};

use once_cell::sync::Lazy;
use regex_lite::{Captures, Regex};

use super::{Includes, SOURCE_BYTES, pattern, read_text, stand_ins};

const MOST_HEADERS: usize = 32;
const TOO_MUCH: &str = "is over the limit of 32 headers with 256 KiB in all; \
    keep only those that the kernel needs";
const NOT_THERE: &str = "is not available: it is no usual standard header, \
    and no such file is beside the kernel or in a -I folder";

/// How the message about a header that is not there begins. A kernel may do without it.
pub(crate) const MISSING_HEADER: &str = "the header";

static INCLUDE: Lazy<Regex> =
    Lazy::new(|| pattern(r#"^\s*#\s*include\s*(?:<([^>]+)>|"([^"]+)")(.*)$"#));
/// No macro can spell a directive's name, so renaming these words disarms every directive.
static OPENS_A_FILE: Lazy<Regex> =
    Lazy::new(|| pattern(r"\b((?:__has_)?(?:include|include_next|embed)|import|dependency)\b"));
/// What could be the first piece of a word that `##` pastes together; and `_Pragma`, with the
/// start of its string if that is written out.
static PIECE: Lazy<Regex> = Lazy::new(|| pattern(r#"\b(_\w*)(\s*\(\s*")?"#));
/// The words that open a file and that a macro can spell. `_Pragma` can spell any pragma.
const PASTED: [&str; 3] = ["__has_include_next", "__has_embed", "_Pragma"];
/// A lone `_`, after [`disarm_untrusted`].
static RENAMED_SINK: Lazy<Regex> = Lazy::new(|| pattern(r"([\s,{|])_0\b"));
/// One logical line: a backslash at the end of a line joins it to the next.
static LINE: Lazy<Regex> = Lazy::new(|| pattern(r"(?:[^\n]*(?:\\|\?\?/)[ \t]*\n)*[^\n]*\n?"));
static SPLICE: Lazy<Regex> = Lazy::new(|| pattern(r"(?:\\|\?\?/)[ \t]*\n|\n"));

/// The code with each include rewritten to name one of the returned headers.
pub(super) fn resolve(
    text: &str,
    includes: Includes,
    more_folders: &[PathBuf],
    given: &[(String, String)],
) -> (String, Vec<(String, String)>) {
    let (folder, root) = match includes {
        Includes::None => (None, None),
        Includes::From(folder) => (Some(folder), None),
        Includes::Confined(folder, root) => (Some(folder), Some(root)),
    };
    let mut resolver = Resolver { root, more_folders, given, ..Resolver::default() };
    (resolver.rewrite(text, folder), resolver.headers)
}

#[derive(Default)]
struct Resolver<'a> {
    root: Option<&'a Path>,
    more_folders: &'a [PathBuf],
    /// Headers from memory, for names that no file has.
    given: &'a [(String, String)],
    /// Where each header came from.
    paths: Vec<PathBuf>,
    headers: Vec<(String, String)>,
    bytes: usize,
    reads: usize,
}

impl<'a> Resolver<'a> {
    fn rewrite(&mut self, text: &str, folder: Option<&Path>) -> String {
        let mut code = String::new();
        for line in LINE.find_iter(text).map(|line| line.as_str()) {
            let joined = SPLICE.replace_all(line, "");
            let disarm = if self.root.is_some() { disarm_untrusted } else { disarm };
            if disarm(&joined) == joined {
                code += line;
                continue;
            }
            if let Some(include) = INCLUDE.captures(&joined) {
                let name = include.get(1).or(include.get(2)).map_or("", |name| name.as_str());
                code += &match self.header(name, folder.filter(|_| include.get(2).is_some())) {
                    Ok(header) => format!("#include \"{header}\""),
                    Err(NOT_THERE) => {
                        disarm(&format!("#error {MISSING_HEADER} {} {NOT_THERE}", tidy(name)))
                    }
                    Err(reason) => disarm(&format!("#error the file {} {reason}", tidy(name))),
                };
                code += &disarm(&include[3]);
            } else {
                code += &disarm(&joined);
            }
            code += &"\n".repeat(line.matches('\n').count());
        }
        code
    }

    /// The name under which the compiler will find a header, or why it will not.
    fn header(&mut self, name: &str, folder: Option<&Path>) -> Result<String, &'static str> {
        let beside = folder.and_then(|folder| self.find(name, folder));
        // The real standard headers are too large, and lean on a host compiler's own.
        if let Some(stand_in) = stand_ins::find(name).filter(|_| beside.is_none()) {
            for (name, code) in [stand_ins::STANDARD, stand_in] {
                if self.headers.iter().all(|(known, _)| known != name) {
                    self.paths.push(PathBuf::new());
                    self.headers.push((name.into(), code.into()));
                }
            }
            return Ok(stand_in.0.into());
        }
        let file =
            beside.or_else(|| self.more_folders.iter().find_map(|folder| self.find(name, folder)));
        let given = self.find_given(name).filter(|_| file.is_none());
        let path = file.or(given.map(|(name, _)| name.into())).ok_or(NOT_THERE)?;
        if let Some(index) = self.paths.iter().position(|known| *known == path) {
            return Ok(self.headers[index].0.clone());
        }
        // Failed reads count too, or one bad header could be read once for every line of a file.
        self.reads += 1;
        if self.reads > MOST_HEADERS {
            return Err(TOO_MUCH);
        }
        let text = given
            .map_or_else(|| read_text(&path, SOURCE_BYTES), |(_, text)| Ok(text.clone()))
            .map_err(|_| "is not a text file within the size limit")?;
        self.bytes += text.len();
        if self.bytes > SOURCE_BYTES {
            return Err(TOO_MUCH);
        }
        let index = self.headers.len();
        self.headers.push((format!("{index}-{}", tidy(name).replace('/', "_")), String::new()));
        self.paths.push(path.clone());
        let folder = if given.is_some() { folder } else { path.parent() };
        self.headers[index].1 = self.rewrite(&text, folder);
        Ok(self.headers[index].0.clone())
    }

    /// One given header may name another from its own folder, so the end of a name is enough.
    fn find_given(&self, name: &str) -> Option<&'a (String, String)> {
        let name = name.trim_start_matches(['.', '/']);
        let matches = self.given.iter().filter(|(own, _)| Path::new(own).ends_with(name));
        matches.min_by_key(|(own, _)| own.len())
    }

    /// A file outside the root looks just like one that does not exist.
    fn find(&self, name: &str, folder: &Path) -> Option<PathBuf> {
        let path = folder.join(name.replace('\\', "/")).canonicalize().ok()?;
        let is_inside = |root: &Path| root.canonicalize().is_ok_and(|root| path.starts_with(root));
        self.root.is_none_or(is_inside).then_some(path)
    }
}

fn disarm(line: &str) -> String {
    OPENS_A_FILE.replace_all(line, "${1}_").into_owned()
}

/// Also renames each word with which one of [`PASTED`] begins. Every use gets the same new name.
fn disarm_untrusted(line: &str) -> String {
    let rename = |found: &Captures| {
        let (word, string) = (&found[1], found.get(2).map_or("", |it| it.as_str()));
        let is_plain_pragma = word == "_Pragma" && !string.is_empty();
        let is_piece = !is_plain_pragma && PASTED.iter().any(|whole| whole.starts_with(word));
        format!("{word}{}{string}", if is_piece { "0" } else { "" })
    };
    disarm(&PIECE.replace_all(line, rename))
}

/// Inline PTX writes `_` for a result that it does not want, and [`disarm_untrusted`] has renamed
/// that too. This gives it back, unless the PTX declares something of the new name.
pub(super) fn restore_unwanted_results(ptx: &str) -> String {
    let is_declared =
        ptx.lines().any(|line| line.trim_start().starts_with('.') && RENAMED_SINK.is_match(line));
    if is_declared { ptx.into() } else { RENAMED_SINK.replace_all(ptx, "${1}_").into_owned() }
}

fn tidy(name: &str) -> String {
    name.chars()
        .take(80)
        .map(|c| if c.is_ascii_alphanumeric() || "./-+".contains(c) { c } else { '_' })
        .collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn headers_beside_the_kernel_are_gathered_once() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("tile.cuh"), "#include \"tile.cuh\"\n#include <cstdint>\n")
            .unwrap();
        let (code, headers) = resolve(
            "#include \"tile.cuh\" // why\nint a;\n",
            Includes::From(folder.path()),
            &[],
            &[],
        );
        assert_eq!(code, "#include \"0-tile.cuh\" // why\nint a;\n");
        assert_eq!(headers[0].1, "#include \"0-tile.cuh\"\n#include \"standard.cuh\"\n");
        assert_eq!(headers.len(), 2);
    }

    #[test]
    fn a_bad_header_is_not_read_again_and_again() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.h"), b"abc\0").unwrap();
        let (code, _) =
            resolve(&"#include \"a.h\"\n".repeat(100), Includes::From(folder.path()), &[], &[]);
        assert_eq!(code.matches("is not a text file").count(), MOST_HEADERS);
    }

    #[test]
    fn no_piece_of_a_word_that_opens_a_file_is_left_to_paste() {
        let root = Includes::Confined(Path::new("."), Path::new("."));
        let code = |text| resolve(text, root, &[], &[]).0;
        assert_eq!(
            code("P(__has_inc,lude) P(_,_has_embed)"),
            "P(__has_inc0,lude) P(_0,_has_embed)"
        );
        assert_eq!(code("__h\\\nas _Pragma(S(x))"), "__has0 _Pragma0(S(x))\n");
        let harmless = "_Pragma(\"unroll\") __half _x = a_ ## __shared__;";
        assert_eq!(code(harmless), harmless);
    }

    #[test]
    fn inline_ptx_can_still_throw_a_result_away() {
        let ptx = "mov.b64 {%r1, _}, %rd1;\nmbarrier.arrive.b64 _, [f_param_0];\n";
        assert_eq!(restore_unwanted_results(&disarm_untrusted(ptx)), ptx);
        let own = ".global .u32 _0;\nmov.u64 %rd1, _0;\n";
        assert_eq!(restore_unwanted_results(own), own);
    }

    #[test]
    fn no_spelling_of_an_include_leaves_the_root() {
        let outside = tempfile::tempdir().unwrap();
        let (root, secret) = (outside.path().join("root"), outside.path().join("secret.h"));
        fs::create_dir(&root).unwrap();
        fs::write(&secret, "SECRET").unwrap();
        #[cfg(unix)]
        std::os::unix::fs::symlink(&secret, root.join("link.h")).unwrap();
        let secret = secret.display();
        for text in [
            "#include \"../secret.h\"\n".to_string(),
            "#include \"link.h\"\n".to_string(),
            format!("#include <{secret}>\n"),
            format!("#define FILE \"{secret}\"\n#include FILE\n"),
            format!("#inc\\\nlude \"{secret}\"\n"),
            format!("#inc\\  \nlude \"{secret}\"\n"),
            format!("%:include \"{secret}\"\n"),
            format!("#/*\n*/include \"{secret}\"\n"),
            format!("#import \"{secret}\"\n#include_next \"{secret}\"\n#embed \"{secret}\"\n"),
        ] {
            let (code, headers) = resolve(&text, Includes::Confined(&root, &root), &[], &[]);
            assert!(headers.is_empty() && !OPENS_A_FILE.is_match(&code), "{code}");
            assert_eq!(code.lines().count(), text.lines().count());
        }
    }
}
