//! A text file for each student. It speaks of their own work only.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Report, Student};
use crate::grade::as_file_name;

impl Report {
    pub fn write_feedback(&self, folder: &Path) -> Result<()> {
        let mut taken = BTreeSet::new();
        for student in &self.students {
            let parts = [&student.owner.name, &student.owner.id].map(|part| as_file_name(part));
            let mut name = parts.join("_").trim_end_matches('_').to_string();
            // Some systems do not tell capitals from small letters.
            while name.is_empty() || !taken.insert(name.to_lowercase()) {
                name.push('_');
            }
            stored::replace(&folder.join(name + ".txt"), text(student))?;
        }
        Ok(())
    }
}

fn text(student: &Student) -> String {
    let (name, score, most) = (student.owner.title(), student.score(), student.max_score());
    let mut text = format!("{name}: {score} of {most} points\n{}", student.preface());
    for mark in &student.marks {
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
