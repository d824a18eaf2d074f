//! Variants of the transpose that the book does not solve. Each makes its own starter, reference
//! and solution from the templates in `course/exercises/variants`.

use anyhow::{Result, ensure};
use launch::Shape;
use serde::{Deserialize, Serialize};

use super::dice::Dice;

const MOST_MATRICES: u64 = 8;
const MOST_PADDING: u64 = 256;
const LARGEST_TILE: u64 = 128;
const USUAL_TILE: Shape = Shape::square(32);
const HANDED_OUT_TO: &str = "// Handed out to: ";

/// What a seed may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Aspect {
    Element,
    Turn,
    Pitch,
    Batch,
    Tile,
}

/// How one variant differs from the book's transpose.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Variant {
    element: Option<Element>,
    turn: Option<Turn>,
    /// Unused elements after each row of the input.
    padding: Option<u64>,
    /// How many matrices there are, one after another.
    pub batch: Option<u64>,
    /// The rows and columns that a block must cover.
    tile: Option<[u64; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Element {
    Double,
    Float2,
    Float4,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Turn {
    Clockwise,
    Anticlockwise,
    Flip,
}

/// The student whom a starter names, if each student had their own.
pub fn handed_out_to(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix(HANDED_OUT_TO)).map(str::trim)
}

impl Variant {
    pub fn draw(vary: &[Aspect], dice: &Dice) -> Self {
        let varies = |aspect| vary.contains(&aspect);
        let turns = [Turn::Clockwise, Turn::Anticlockwise, Turn::Flip];
        let elements = [Element::Double, Element::Float2, Element::Float4];
        // A large tile of `float4` would not fit in 48 KiB.
        let elements = if varies(Aspect::Tile) { &elements[..2] } else { &elements };
        Self {
            element: varies(Aspect::Element).then(|| dice.one_of("element", elements)),
            turn: varies(Aspect::Turn).then(|| dice.one_of("turn", &turns)),
            // Whole sectors, so that a row still starts on one.
            padding: varies(Aspect::Pitch).then(|| 8 * dice.between("padding", 1, 5)),
            batch: varies(Aspect::Batch).then(|| dice.between("batch", 2, 3)),
            tile: varies(Aspect::Tile).then(|| dice.one_of("tile", &[[128, 32], [32, 128]])),
        }
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.batch.is_none_or(|batch| (1..=MOST_MATRICES).contains(&batch)),
            "a batch has from 1 to {MOST_MATRICES} matrices"
        );
        ensure!(
            self.padding.is_none_or(|padding| padding <= MOST_PADDING),
            "the padding is from 0 to {MOST_PADDING} elements"
        );
        ensure!(
            self.tile.iter().flatten().all(|side| (1..=LARGEST_TILE).contains(side)),
            "a tile's sides are from 1 to {LARGEST_TILE}"
        );
        Ok(())
    }

    /// The tile, if it is not the student's to choose.
    pub fn tile(&self) -> Option<Shape> {
        self.tile.map(|[rows, cols]| Shape::new(rows, cols))
    }

    pub fn args(&self) -> Vec<String> {
        let (batch, padding) = (self.batch.unwrap_or(1), self.padding.unwrap_or(0));
        let cells = format!("{batch} * rows * cols");
        let mut args =
            vec![format!("out[{cells}]"), format!("in[{cells} + {batch} * rows * {padding}]")];
        args.extend(["rows".into(), "cols".into()]);
        args.extend(self.padding.map(|padding| format!("cols + {padding}")));
        args
    }

    pub fn starter(&self, student: Option<&str>) -> String {
        let task: String = self.task().iter().flat_map(|line| ["// ", line, "\n"]).collect();
        let owner = student.map(|id| format!("{HANDED_OUT_TO}{id}\n")).unwrap_or_default();
        let code = self.fill(include_str!("../../../course/exercises/variants/starter.cu.in"));
        format!("{task}//\n{owner}{code}")
    }

    pub fn reference(&self) -> String {
        self.fill(include_str!("../../../course/exercises/variants/reference.cu.in"))
    }

    pub fn solution(&self) -> String {
        self.fill(include_str!("../../../course/exercises/variants/solution.cu.in"))
    }

    pub fn hints(&self) -> Vec<String> {
        [
            "Start from your ragged_edge.cu, or from the guarded kernel of episode 07. \
             Get the result right first: the indices of the task are all that has to change.",
            "A row of the output is still a column of the input, forwards or backwards. \
             Lanes that store backwards along a row fill the same sectors as lanes that \
             store forwards.",
            "Pad each row of the tile by one `Element`, whatever its size. If a side of the tile \
             is longer than the block's, loop over it.",
        ]
        .map(String::from)
        .into()
    }

    fn task(&self) -> Vec<String> {
        let verb = match self.turn {
            None => "Transpose the rows x cols matrix",
            Some(Turn::Clockwise) => "Turn the rows x cols matrix clockwise by a quarter",
            Some(Turn::Anticlockwise) => "Turn the rows x cols matrix anticlockwise by a quarter",
            Some(Turn::Flip) => "Flip the rows x cols matrix over its other diagonal",
        };
        let mut lines = vec![
            format!("{verb}, through a tile in shared memory:"),
            self.fill("  out[$TO_ROW][$TO_COL] = in[row][col]"),
            self.fill(
                "The sides can be any. An element is a `$ELEMENT`. The output is cols x rows.",
            ),
        ];
        let pitch = "The rows of the input are `pitch` elements apart. The output has no gaps.";
        let batch =
            "Several matrices lie one after another, and `blockIdx.z` says which is this block's.";
        lines.extend(self.padding.map(|_| pitch.into()));
        lines.extend(self.batch.map(|_| batch.into()));
        lines.extend(self.tile().map(|tile| format!("A block must cover a tile of {tile}.")));
        lines
    }

    fn fill(&self, template: &str) -> String {
        let element = match self.element {
            None => "float",
            Some(Element::Double) => "double",
            Some(Element::Float2) => "float2",
            Some(Element::Float4) => "float4",
        };
        let (to_row, to_col) = match self.turn {
            None => ("col", "row"),
            Some(Turn::Clockwise) => ("col", "rows - 1 - row"),
            Some(Turn::Anticlockwise) => ("cols - 1 - col", "row"),
            Some(Turn::Flip) => ("cols - 1 - col", "rows - 1 - row"),
        };
        let (pitch, parameters) = match self.padding {
            None => ("cols", "int rows, int cols"),
            Some(_) => ("pitch", "int rows, int cols, int pitch"),
        };
        let batch = "  in += blockIdx.z * rows * $PITCH;\n  out += blockIdx.z * rows * cols;\n";
        let tile = self.tile().unwrap_or(USUAL_TILE);
        let words = [
            ("$BATCH\n", if self.batch.is_some() { batch } else { "" }),
            ("$ELEMENT", element),
            ("$TO_ROW", to_row),
            ("$TO_COL", to_col),
            ("$PITCH", pitch),
            ("$SIZES", parameters),
            ("$TILE_ROWS", &tile.rows.to_string()),
            ("$TILE_COLS", &tile.cols.to_string()),
        ];
        words.iter().fold(template.into(), |text: String, (word, value)| text.replace(word, value))
    }
}
