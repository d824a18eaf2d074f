//! The text that a student gets back. It speaks of their own work only.

use super::Student;

impl Student {
    pub fn feedback(&self) -> String {
        let (name, score, most) = (self.owner.title(), self.score(), self.max_score());
        let mut text = format!("{name}: {score} of {most} points\n{}", self.preface());
        for mark in &self.marks {
            let title =
                format!("{}: {} of {}", mark.exercise.file_name(), mark.score(), mark.max_score());
            text += &format!("\n{title}\n{}\n{}\n", "-".repeat(title.len()), mark.explanation());
            // The cost of each line shows where a sound kernel misses its goal.
            if let Some(costs) = mark.costs().filter(|_| !mark.passed()) {
                text += &format!("\n{}\n", anstream::adapter::strip_str(costs));
            }
        }
        text
    }
}
