//! The value of `--tma-box`.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use crate::Shape;

const MOST_BOXES: usize = 4;

/// What one TMA copy moves: one box for all of a kernel's tensor maps, or one for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Boxes {
    shapes: [Shape; MOST_BOXES],
    count: usize,
}

impl Boxes {
    /// The same box for every map.
    pub const fn all(shape: Shape) -> Self {
        Self { shapes: [shape; MOST_BOXES], count: 1 }
    }

    /// The boxes as they were given.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes[..self.count]
    }

    /// The box of the map with this index, among the parameters that are maps.
    pub fn of_map(&self, index: usize) -> Option<Shape> {
        match self.shapes() {
            [only] => Some(*only),
            several => several.get(index).copied(),
        }
    }
}

impl FromStr for Boxes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let given = text.split(',').map(str::parse).collect::<Result<Vec<Shape>, _>>()?;
        let mut boxes = Self { count: given.len(), ..Self::all(given[0]) };
        let room = boxes.shapes.get_mut(..given.len());
        room.ok_or(format!("give at most {MOST_BOXES} boxes"))?.copy_from_slice(&given);
        Ok(boxes)
    }
}

impl Display for Boxes {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let each = self.shapes().iter().map(|Shape { rows, cols }| format!("{rows}x{cols}"));
        f.write_str(&each.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_box_serves_every_map_and_several_go_in_order() {
        let read = |text: &str| text.parse::<Boxes>();
        assert_eq!(read("8x64").unwrap().of_map(2), Some(Shape::new(8, 64)));
        let two = read("128x64,64").unwrap();
        assert_eq!([1, 2].map(|index| two.of_map(index)), [Some(Shape::square(64)), None]);
        assert_eq!(two.to_string(), "128x64,64x64");
        assert!(["", "8x8,", "1,1,1,1,1"].iter().all(|text| read(text).is_err()));
    }
}
