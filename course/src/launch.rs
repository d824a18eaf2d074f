//! How a kernel is launched: by the options of `episodes check`, or by the same in a comment.
//!
//! ```text
//! // launch: --block 32x8 --tile 32x32 --shared-bytes 4224
//! ```

use anyhow::{Result, anyhow, bail};
use clap::{Args, Command};
use common::check::Job;
use common::validate::Operation;
use common::{Geometry, Shape, TmaBox};

/// The settings that were given.
#[derive(Debug, Clone, Default, PartialEq, Args)]
pub struct LaunchOptions {
    /// The kernel's name, if the file has several; for a template, with its arguments
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Threads in a block, x by y (by z) [default: 32x8]
    #[arg(long, value_name = "XxY", value_parser = Geometry::parse_block)]
    block: Option<[u32; 3]>,
    /// The rows and columns of the input that one block covers [default: 32x32]
    #[arg(long, value_name = "ROWSxCOLS")]
    tile: Option<Shape>,
    /// Bytes of dynamic shared memory [default: 0]
    #[arg(long, value_name = "N")]
    shared_bytes: Option<usize>,
    /// The size of the matrix's elements: 1, 2, 4 or 8 [default: that of the pointers' type]
    #[arg(long, value_name = "N", value_parser = one_of(&[1, 2, 4, 8]))]
    element_bytes: Option<usize>,
    /// The rows and columns that one TMA copy moves, if a matrix is passed as a tensor map
    #[arg(long, value_name = "ROWSxCOLS")]
    tma_box: Option<Shape>,
    /// The bytes of a row over which TMA swizzles a box: 0, 32, 64 or 128 [default: 0]
    #[arg(long, value_name = "N", value_parser = one_of(&[0, 32, 64, 128]))]
    swizzle: Option<usize>,
    /// Expect a copy instead of a transpose
    #[arg(long)]
    copy: bool,
}

fn one_of(choices: &'static [usize]) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| choices.contains(number));
        number.ok_or(format!("choose one of {choices:?}"))
    }
}

#[doc(hidden)]
pub use LaunchOptions as Launch;

/// A launch line as the grader reads it.
#[derive(Default, Args)]
struct Graded {
    #[command(flatten)]
    launch: LaunchOptions,
    /// These tell `episodes check` what an exercise tells the grader, so they are ignored.
    #[arg(long, allow_hyphen_values = true)]
    args: Option<String>,
    #[arg(long)]
    expect: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    tolerance: Option<String>,
    #[arg(long)]
    arch: Option<String>,
}

impl LaunchOptions {
    /// Reads the launch line of a student's file, which has no say in what is expected.
    pub fn for_grading(text: &str) -> Result<Self> {
        read_line(text).map(|graded: Graded| graded.launch)
    }

    /// Reads a file's launch line. A file with none gives no settings.
    pub fn in_file(text: &str) -> Result<Self> {
        read_line(text)
    }

    /// The kernel that was named.
    pub fn kernel(&self) -> Option<&str> {
        self.kernel.as_deref()
    }

    /// These settings without the kernel's name.
    pub fn for_any_kernel(self) -> Self {
        Self { kernel: None, ..self }
    }

    /// Whether a tile was given.
    pub fn sets_tile(&self) -> bool {
        self.tile.is_some()
    }

    /// Whether a block or a tile was given.
    pub fn sets_geometry(&self) -> bool {
        self.block.is_some() || self.tile.is_some()
    }

    /// These settings, with the gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            kernel: self.kernel.or(other.kernel),
            block: self.block.or(other.block),
            tile: self.tile.or(other.tile),
            shared_bytes: self.shared_bytes.or(other.shared_bytes),
            element_bytes: self.element_bytes.or(other.element_bytes),
            tma_box: self.tma_box.or(other.tma_box),
            swizzle: self.swizzle.or(other.swizzle),
            copy: self.copy || other.copy,
        }
    }

    /// The settings, with the remaining gaps filled by the defaults.
    pub fn geometry(&self) -> Geometry {
        let mut geometry = Geometry::DEFAULT;
        geometry.block = self.block.unwrap_or(geometry.block);
        geometry.tile = self.tile.unwrap_or(geometry.tile);
        geometry.shared_bytes = self.shared_bytes.unwrap_or(geometry.shared_bytes);
        geometry.element_bytes = self.element_bytes;
        geometry.tma_box = self.tma_box.map(|shape| TmaBox::new(shape, self.swizzle.unwrap_or(0)));
        if self.copy {
            geometry.operation = Operation::Copy;
        }
        geometry
    }

    /// This launch over one matrix.
    pub fn job(&self, shape: Shape) -> Job {
        let mut job = Job::new(self.geometry(), shape);
        job.kernel.clone_from(&self.kernel);
        job
    }
}

/// Reads any set of options from a file's launch line.
pub fn read_line<T: Args + Default>(text: &str) -> Result<T> {
    let mut lines =
        (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, options_on(line)?)));
    let Some((number, options)) = lines.next() else { return Ok(T::default()) };
    if let Some((second, _)) = lines.find(|(_, other)| *other != options) {
        bail!("lines {number} and {second} are different launch lines; keep one");
    }
    let parser = Command::new("launch").no_binary_name(true).disable_help_flag(true);
    // Quotes keep a template's arguments together, as in a shell.
    let words = shlex::split(options)
        .unwrap_or_else(|| options.split_whitespace().map(String::from).collect());
    T::augment_args(parser)
            .try_get_matches_from(words)
            .and_then(|matches| T::from_arg_matches(&matches))
            .map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
                anyhow!(
                    "the launch on line {number} cannot be read: {cause}\n\
                     write it with plain numbers, as in `// launch: --block 32x8 --tile 32x32 --shared-bytes 1024`"
                )
            })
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
        LaunchOptions::in_file(text)
            .map_or_else(|error| error.to_string(), |it| it.geometry().to_string())
    }

    #[test]
    fn a_launch_line_sets_the_geometry_and_prose_does_not() {
        assert_eq!(
            read("int a;\n  //Launch : --tile=64x16 --block 16X4 --shared-bytes 8 // mine"),
            "--block 16x4 --tile 64x16 --shared-bytes 8"
        );
        let narrow = "--block 32x8 --tile 32x32 --element-bytes 2 --tma-box 8x64 --swizzle 128";
        assert_eq!(read(&format!("// launch: {narrow}")), narrow);
        assert_eq!(read("// launch: one block for each tile"), "--block 32x8 --tile 32x32");
    }

    #[test]
    fn the_grader_ignores_what_is_expected_and_refuses_what_is_included() {
        let read = |options| LaunchOptions::for_grading(&format!("// launch: {options}")).ok();
        assert_eq!(
            read("--expect nothing --args in,in --tolerance 9 --arch sm_90"),
            Some(Default::default())
        );
        assert_eq!([read("-I /"), read("-D A")], [None, None]);
    }

    #[test]
    fn a_bad_launch_line_is_named() {
        assert!(read("\n// launch: --block 32,8").contains("line 2 cannot be read"));
        assert!(read("// launch: --block 32 x 8").contains("unexpected argument 'x'"));
        assert!(read("// launch: --shared-bytes 32*33*4").contains("plain numbers"));
        assert!(read("// launch: --swizzle 100").contains("one of [0, 32, 64, 128]"));
        assert!(read("// launch: --block 8\n// launch: --block 4").contains("lines 1 and 2"));
    }
}
