//! The sizes at which a kernel is tried: those that the rubric publishes, and some others.

use anyhow::{Context, Result, anyhow};
use launch::Shape;
use serde::{Deserialize, Serialize};

use super::Exercise;
use super::dice::Dice;

/// Matrices are rounded up to whole tiles, so this bounds the work.
const LARGEST_TILE: u64 = 256;

/// A size as a rubric writes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a size is a number, or rows and columns as in \"100x75\"")]
pub(super) enum Size {
    Side(u64),
    Written(String),
}

impl Size {
    pub fn shape(&self) -> Result<Shape> {
        match self {
            Self::Side(side) => Ok(Shape::square(*side)),
            Self::Written(text) => {
                text.parse().map_err(|advice| anyhow!("`{text}` is no size; {advice}"))
            }
        }
    }
}

/// The sizes at which a kernel must be sound to meet a goal.
#[derive(Clone)]
pub(super) struct Sizes {
    /// The published ones, and then the others.
    pub all: Vec<Shape>,
    /// The last published one, at which the goal is measured.
    pub measured: Shape,
}

impl Exercise {
    /// What a list of sizes comes to for a kernel with this tile.
    pub(super) fn sizes_of(&self, list: &[Size], tile: Shape, seed: &str) -> Result<Sizes> {
        let written = list.iter().map(Size::shape).collect::<Result<Vec<_>>>()?;
        let mut all: Vec<Shape> = Vec::new();
        for mut shape in written.iter().copied() {
            // A large tile must not round several sizes up to the same one.
            if let Some(before) = all.last().filter(|_| self.rounds_to_tiles()) {
                shape = shape.max(Shape::square(before.rows + 1));
            }
            all.push(self.rounded(shape, tile)?);
        }
        let measured = *all.last().context("there are no sizes")?;
        let (count, dice) = (self.unpublished_sizes.unwrap_or(0), Dice::new(&[seed, &self.name]));
        for shape in unpublished(&written, count, &dice) {
            all.push(self.rounded(shape, tile)?);
        }
        Ok(Sizes { all, measured })
    }

    /// `shape`, or else the next square of whole tiles.
    pub(super) fn rounded(&self, shape: Shape, tile: Shape) -> Result<Shape> {
        if !self.rounds_to_tiles() {
            return Ok(shape);
        }
        let period = (1..=LARGEST_TILE)
            .find(|side| side.is_multiple_of(tile.rows) && side.is_multiple_of(tile.cols))
            .with_context(|| {
                format!(
                    "a tile of {tile} is not graded: choose one whose sides both divide a number \
                     up to {LARGEST_TILE}, as those of 64x32 do"
                )
            })?;
        Ok(Shape::square(shape.rows.next_multiple_of(period)))
    }
}

/// Up to `count` more sizes of the same kind as the published ones. The first is larger than all
/// of those, the second is not, and so on in turn.
///
/// A kernel may rely on whatever the published sizes have in common. So if they are all square,
/// these are too. A side that never changes is kept, and any other is a multiple of the greatest
/// number that divides all its published values.
fn unpublished(published: &[Shape], count: usize, dice: &Dice) -> Vec<Shape> {
    let is_square = published.iter().all(|shape| shape.rows == shape.cols);
    let mut drawn = Vec::new();
    for index in 0..count {
        let side = |name: &str, of: fn(&Shape) -> u64| {
            let sides: Vec<_> = published.iter().map(of).collect();
            draw_side(&sides, index % 2 == 0, |low, high| {
                dice.between(&format!("{name} {index}"), low, high)
            })
        };
        let rows = side("rows", |shape| shape.rows);
        let cols = if is_square { rows } else { side("cols", |shape| shape.cols) };
        let shape = Shape::new(rows, cols);
        if !published.contains(&shape) && !drawn.contains(&shape) {
            drawn.push(shape);
        }
    }
    drawn
}

fn draw_side(sides: &[u64], is_larger: bool, between: impl Fn(u64, u64) -> u64) -> u64 {
    let step = sides.iter().copied().fold(0, greatest_divisor);
    let [least, most] = [sides.iter().min(), sides.iter().max()].map(|it| it.unwrap_or(&0) / step);
    if least == most {
        return sides[0];
    }
    if is_larger {
        return step * between(most + 1, most + (most / 2).max(1));
    }
    let gaps: Vec<_> = (least..=most).map(|n| n * step).filter(|it| !sides.contains(it)).collect();
    if gaps.is_empty() { sides[0] } else { gaps[between(0, gaps.len() as u64 - 1) as usize] }
}

fn greatest_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(published: &[&str], seed: &str) -> Vec<Shape> {
        let published: Vec<_> = published.iter().map(|size| size.parse().unwrap()).collect();
        unpublished(&published, 2, &Dice::new(&[seed]))
    }

    #[test]
    fn a_drawn_size_keeps_what_the_published_ones_have_in_common() {
        for seed in (0..50).map(|seed| seed.to_string()) {
            let [larger, smaller] = drawn(&["64", "192", "256"], &seed)[..] else { panic!() };
            assert!([320, 384].map(Shape::square).contains(&larger), "{larger}");
            assert_eq!(smaller, Shape::square(128));
            for shape in drawn(&["1000x3", "1024x3"], &seed) {
                assert!(shape.cols == 3 && shape.rows % 8 == 0 && shape.rows > 1000, "{shape}");
            }
            assert_eq!(drawn(&["100x75"], &seed), []);
        }
    }

    #[test]
    fn the_seed_decides_and_always_in_the_same_way() {
        let sizes = |seed| drawn(&["1x1", "255x257"], seed)[0].as_option();
        assert_eq!([sizes("autumn"), sizes("spring")], ["354x365", "275x295"]);
    }
}
