//! The settings of a launch. They are the options of `episodes check`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::str::FromStr;

use crate::shape::{SEPARATORS, parse_sides};
use crate::{Architecture, Boxes, Formula, Item, Shape};

/// How to compile and launch a kernel, and what to expect of it. Any setting may be left open.
#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct Launch {
    /// The kernel's name, if the file has several; for a template, with its arguments
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Threads in a block, x by y (by z) [default: the file's own launch, or 32x8]
    #[arg(long, value_name = "XxY", value_parser = parse_block)]
    pub block: Option<[u32; 3]>,
    /// The rows and columns of the input that one block covers [default: read from the kernel]
    #[arg(long, value_name = "ROWSxCOLS")]
    pub tile: Option<Shape>,
    /// Blocks in the grid [default: one for each tile, with x along the columns]
    #[arg(long, value_name = "X[xY[xZ]]", value_parser = parse_grid)]
    pub grid: Option<[Formula; 3]>,
    /// Bytes of dynamic shared memory [default: 0]
    #[arg(long, value_name = "N")]
    pub shared_bytes: Option<usize>,
    /// One item for each parameter: in, out or zeros, each with an optional number of elements in
    /// square brackets; a .npy file; a number; or a formula of rows and cols [default: read from
    /// the file]
    #[arg(long, value_name = "ITEM,...", value_delimiter = ',', allow_hyphen_values = true)]
    pub args: Vec<Item>,
    /// What a `__constant__` or `__device__` array holds: in, sorted, zeros or a .npy file
    #[arg(long = "constant", value_name = "NAME=ITEM", value_parser = parse_constant)]
    pub constants: Vec<Item>,
    /// The size of the matrix's elements: 1, 2, 4 or 8 [default: that of the pointers' type]
    #[arg(long, value_name = "N", value_parser = one_of(&[1, 2, 4, 8]))]
    pub element_bytes: Option<usize>,
    /// The rows and columns that one TMA copy moves, if a matrix is passed as a tensor map; or one
    /// box for each map
    #[arg(long, value_name = "ROWSxCOLS,...")]
    pub tma_box: Option<Boxes>,
    /// The bytes of a row over which TMA swizzles a box: 0, 32, 64 or 128 [default: 0]
    #[arg(long, value_name = "N", value_parser = one_of(&[0, 32, 64, 128]))]
    pub swizzle: Option<usize>,
    /// What the output must be: transpose, copy, nothing, or a .cu file whose kernel gives the
    /// right output [default: transpose]
    #[arg(long, value_name = "WHAT", conflicts_with = "copy")]
    pub expect: Option<Expect>,
    /// Short for `--expect copy`
    #[arg(long)]
    pub copy: bool,
    /// How far a value may be from a reference's, as a share of it [default: 1e-4 for floats]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true, value_parser = parse_share)]
    pub tolerance: Option<f64>,
    /// The GPU generation to compile for [default: sm_75]
    #[arg(long, value_name = "sm_NN")]
    pub arch: Option<Architecture>,
    /// A folder with headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_folders: Vec<PathBuf>,
    /// A macro to define
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
}

/// The value of `--expect`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expect {
    /// The input, transposed.
    Transpose,
    /// The input as it is.
    Copy,
    /// Nothing: accesses are counted and faults are found.
    Nothing,
    /// The output of the kernel in this file.
    Reference(PathBuf),
}

impl Launch {
    /// The block of the series, and of a kernel that says nothing about its own.
    pub const USUAL_BLOCK: [u32; 3] = [32, 8, 1];
    /// The tile that goes with it.
    pub const USUAL_TILE: Shape = Shape::square(32);

    /// A launch with every setting open.
    pub const fn new() -> Self {
        Self {
            kernel: None,
            block: None,
            tile: None,
            grid: None,
            shared_bytes: None,
            args: Vec::new(),
            constants: Vec::new(),
            element_bytes: None,
            tma_box: None,
            swizzle: None,
            expect: None,
            copy: false,
            tolerance: None,
            arch: None,
            include_folders: Vec::new(),
            defines: Vec::new(),
        }
    }

    /// These settings, with the gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        // A tile is one way to give the grid, so either one replaces both.
        let sets_grid = self.grid.is_some() || self.tile.is_some();
        Self {
            expect: self.expected().or(other.expected()),
            copy: false,
            kernel: self.kernel.or(other.kernel),
            block: self.block.or(other.block),
            tile: self.tile.or(other.tile),
            grid: if sets_grid { self.grid } else { other.grid },
            shared_bytes: self.shared_bytes.or(other.shared_bytes),
            args: if self.args.is_empty() { other.args } else { self.args },
            constants: [self.constants, other.constants].concat(),
            element_bytes: self.element_bytes.or(other.element_bytes),
            tma_box: self.tma_box.or(other.tma_box),
            swizzle: self.swizzle.or(other.swizzle),
            tolerance: self.tolerance.or(other.tolerance),
            arch: self.arch.or(other.arch),
            include_folders: [self.include_folders, other.include_folders].concat(),
            // Of two definitions of one macro, the later counts.
            defines: [other.defines, self.defines].concat(),
        }
    }

    /// What `--expect` or `--copy` says.
    pub fn expected(&self) -> Option<Expect> {
        if self.copy { Some(Expect::Copy) } else { self.expect.clone() }
    }

    /// Whether it says anything about where the threads are.
    pub fn places_threads(&self) -> bool {
        self.block.is_some() || self.tile.is_some() || self.grid.is_some()
    }

    /// The block, or else the usual one.
    pub fn block(&self) -> [u32; 3] {
        self.block.unwrap_or(Self::USUAL_BLOCK)
    }

    /// The tile, or else the usual one.
    pub fn tile(&self) -> Shape {
        self.tile.unwrap_or(Self::USUAL_TILE)
    }

    /// The grid over a matrix: as it was given, or else with one block for each tile. A side that
    /// cannot be worked out is 0, which no GPU takes.
    pub fn grid_over(&self, matrix: Shape) -> [u32; 3] {
        let Some(grid) = &self.grid else {
            let tiles = |side: u64, tile: u64| {
                u32::try_from(side.div_ceil(tile.max(1))).unwrap_or(u32::MAX)
            };
            return [tiles(matrix.cols, self.tile().cols), tiles(matrix.rows, self.tile().rows), 1];
        };
        let blocks = |side: &Formula| side.at(matrix).unwrap_or(0).clamp(0, u32::MAX.into()) as u32;
        grid.each_ref().map(blocks)
    }
}

/// The options that say where the threads are, as `episodes check` takes them.
impl Display for Launch {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [x, y, z] = self.block();
        let depth = if z == 1 { String::new() } else { format!("x{z}") };
        write!(f, "--block {x}x{y}{depth}")?;
        match &self.grid {
            None => write!(f, " --tile {}x{}", self.tile().rows, self.tile().cols)?,
            Some([x, Formula::Number(1), Formula::Number(1)]) => write!(f, " --grid {x}")?,
            Some([x, y, Formula::Number(1)]) => write!(f, " --grid {x}x{y}")?,
            Some([x, y, z]) => write!(f, " --grid {x}x{y}x{z}")?,
        }
        if let Some(bytes @ 1..) = self.shared_bytes {
            write!(f, " --shared-bytes {bytes}")?;
        }
        if let Some(bytes) = self.element_bytes {
            write!(f, " --element-bytes {bytes}")?;
        }
        if let Some(boxes) = self.tma_box {
            write!(f, " --tma-box {boxes}")?;
        }
        if let Some(bytes @ 1..) = self.swizzle {
            write!(f, " --swizzle {bytes}")?;
        }
        f.write_str(if self.expected() == Some(Expect::Copy) { " --copy" } else { "" })
    }
}

impl FromStr for Expect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "transpose" => Ok(Self::Transpose),
            "copy" => Ok(Self::Copy),
            "nothing" => Ok(Self::Nothing),
            name if name.contains('.') => Ok(Self::Reference(text.into())),
            _ => Err("--expect takes transpose, copy, nothing or a .cu file".into()),
        }
    }
}

fn parse_block(text: &str) -> Result<[u32; 3], String> {
    let sides = parse_sides(text).filter(|sides| sides.len() <= 3);
    let sides = sides.ok_or("give the threads along x and y, as in 32x8")?;
    let side = |axis| sides.get(axis).map_or(1, |&side: &u64| side.try_into().unwrap_or(u32::MAX));
    Ok([0, 1, 2].map(side))
}

fn parse_grid(text: &str) -> Result<[Formula; 3], String> {
    let advice = "give the blocks along x, y and z, as in 64, 8x8 or (cols+255)/256";
    let mut sides = text.split(SEPARATORS).map(str::parse).collect::<Result<Vec<_>, _>>();
    sides.iter_mut().for_each(|sides| sides.resize(sides.len().max(3), Formula::Number(1)));
    sides.ok().and_then(|sides| sides.try_into().ok()).ok_or(advice.into())
}

fn parse_constant(text: &str) -> Result<Item, String> {
    let item = text.parse().ok().filter(|item| matches!(item, Item::Named(..)));
    item.ok_or("give the array's name and what it holds, as in MASK=in or MASK=mask.npy".into())
}

fn parse_share(text: &str) -> Result<f64, String> {
    let share = text.parse().ok().filter(|share: &f64| *share >= 0.0 && share.is_finite());
    share.ok_or("--tolerance must be 0 or more, as in 1e-4".into())
}

fn one_of(choices: &'static [usize]) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| choices.contains(number));
        number.ok_or(format!("choose one of {choices:?}"))
    }
}
