//! Writes the `.loc` and `.file` directives that tie instructions to lines of the source.

use crate::ir::{Metadata, Point};

/// PTX wants a name for every inlined function. They all get this one, which is empty.
const NO_NAME: &str = "$L__no_name";

pub struct SourceLines<'a> {
    metadata: &'a Metadata<'a>,
    /// Their numbers start at 1.
    files: Vec<String>,
    /// The latest location that was asked for, and the latest that had any points.
    location: Option<u32>,
    points: Vec<Point>,
}

impl<'a> SourceLines<'a> {
    pub fn new(metadata: &'a Metadata) -> Self {
        Self { metadata, files: Vec::new(), location: None, points: Vec::new() }
    }

    /// A function's first `.loc` tells which file is its own.
    pub fn start_function(&mut self, location: Option<u32>) -> String {
        (self.location, self.points) = (None, Vec::new());
        self.directives(location)
    }

    /// What must stand before an instruction from this location: one directive for each inlined
    /// call that has changed, and one for the instruction.
    pub fn directives(&mut self, location: Option<u32>) -> String {
        let is_new = std::mem::replace(&mut self.location, location) != location;
        let points = location.filter(|_| is_new).map_or(Vec::new(), |it| self.metadata.points(it));
        if points.is_empty() || points == self.points {
            return String::new();
        }
        let unchanged = points.iter().zip(&self.points).take_while(|(new, old)| new == old).count();
        let mut text = String::new();
        for depth in unchanged.min(points.len() - 1)..points.len() {
            text += &format!("\t.loc {}", self.position(&points[depth]));
            if let Some(caller) = points[..depth].last() {
                text += &format!(", function_name {NO_NAME}, inlined_at {}", self.position(caller));
            }
            text += "\n";
        }
        self.points = points;
        text
    }

    /// The end of the module.
    pub fn files(&self) -> String {
        let files = (1..).zip(&self.files).map(|(number, name)| {
            format!(".file {number} \"/{}\"\n", name.replace(['"', '\\', '\n'], "_"))
        });
        format!("\n{}.section .debug_str {{\n{NO_NAME}:\n.b8 0\n}}\n", files.collect::<String>())
    }

    fn position(&mut self, Point { file, line, column }: &Point) -> String {
        let index = self.files.iter().position(|known| known == file).unwrap_or_else(|| {
            self.files.push(file.clone());
            self.files.len() - 1
        });
        format!("{} {line} {column}", index + 1)
    }
}
