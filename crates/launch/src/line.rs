//! The launch line: the options of `episodes check`, in a comment of the kernel's own file.
//!
//! ```text
//! // launch: --block 32x8 --tile 32x32 --shared-bytes 4224
//! ```

use anyhow::{Result, anyhow, bail, ensure};
use clap::{Args, Command, FromArgMatches};

use crate::Launch;

const MOST_LINES: usize = 16;

impl Launch {
    /// Reads a file's launch line. A file with none leaves every setting open.
    pub fn in_file(text: &str) -> Result<Self> {
        match &Self::lines_in(text)?[..] {
            [] => Ok(Self::new()),
            [(_, only)] => Ok(only.clone()),
            [(first, _), (second, _), ..] => {
                bail!("lines {first} and {second} are different launch lines; keep one")
            }
        }
    }

    /// Reads each different launch line of a file, with the number of its line.
    pub fn lines_in(text: &str) -> Result<Vec<(usize, Self)>> {
        let mut lines: Vec<(usize, Self)> = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            let Some(options) = options_on(line) else { continue };
            let launch = Self::of_options(options).map_err(|cause| {
                anyhow!(
                    "the launch on line {number} cannot be read: {cause}\nwrite it with plain \
                     numbers, as in `// launch: --block 32x8 --tile 32x32 --shared-bytes 1024`"
                )
            })?;
            if lines.iter().all(|(_, earlier)| *earlier != launch) {
                lines.push((number, launch));
            }
            ensure!(lines.len() <= MOST_LINES, "a file may have {MOST_LINES} launch lines at most");
        }
        Ok(lines)
    }

    /// Reads options such as `--block 256 --grid 4`.
    pub fn of_options(options: &str) -> Result<Self> {
        // Quotes keep a template's arguments together, as in a shell.
        let words = shlex::split(options)
            .unwrap_or_else(|| options.split_whitespace().map(String::from).collect());
        let parser = Command::new("launch").no_binary_name(true).disable_help_flag(true);
        let matches = Self::augment_args(parser).try_get_matches_from(words);
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|error| {
            let error = error.to_string();
            anyhow!("{}", error.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }
}

/// The options of a launch line. Prose that happens to start with "launch:" is not one.
fn options_on(line: &str) -> Option<&str> {
    let (label, options) = line.trim().strip_prefix("//")?.split_once(':')?;
    let options = options.split("//").next()?.trim();
    (label.trim().eq_ignore_ascii_case("launch") && options.starts_with('-')).then_some(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        Launch::in_file(text).map_or_else(|error| error.to_string(), |it| it.to_string())
    }

    #[test]
    fn a_launch_line_sets_the_launch_and_prose_does_not() {
        assert_eq!(
            read("int a;\n  //Launch : --tile=64x16 --block 16X4 --shared-bytes 8 // mine"),
            "--block 16x4 --tile 64x16 --shared-bytes 8"
        );
        for options in [
            "--block 32x8 --tile 32x32 --element-bytes 2 --tma-box 8x64 --swizzle 128",
            "--block 256x1 --grid (cols+255)/256xrows --copy",
        ] {
            assert_eq!(read(&format!("// launch: {options}")), options);
        }
        assert_eq!(read("// launch: one block for each tile"), "--block 32x8 --tile 32x32");
    }

    #[test]
    fn a_bad_launch_line_is_named() {
        assert!(read("\n// launch: --block 32,8").contains("line 2 cannot be read"));
        assert!(read("// launch: --block 32 x 8").contains("unexpected argument 'x'"));
        assert!(read("// launch: --shared-bytes 32*33*4").contains("plain numbers"));
        assert!(read("// launch: --swizzle 100").contains("one of [0, 32, 64, 128]"));
        assert!(read("// launch: --grid 1x1x1x1").contains("along x, y and z"));
        assert!(read("// launch: --block 8\n// launch: --block 4").contains("lines 1 and 2"));
    }
}
