//! An experiment's result: a small table and what it shows.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use terminal::{BOLD, Table, paint};

/// A titled table of numbers and words.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sheet {
    /// What was done, and on what.
    pub title: String,
    /// The columns' names.
    pub columns: Vec<String>,
    /// One value for each column.
    pub cells: Vec<Vec<Value>>,
    /// What the table shows.
    pub conclusion: String,
}

impl Sheet {
    /// A sheet with no rows yet.
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        Self {
            title: title.into(),
            columns: columns.iter().map(|&column| column.into()).collect(),
            ..Self::default()
        }
    }

    /// Adds a row. Make each cell with `.into()`; `None` is a blank.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Value>) {
        self.cells.push(cells.into_iter().collect());
    }

    /// Adds the closing sentence.
    pub fn conclude(self, conclusion: impl Into<String>) -> Self {
        Self { conclusion: conclusion.into(), ..self }
    }
}

impl Display for Sheet {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let is_text = |column: usize| {
            self.cells.iter().all(|row| row.get(column).is_some_and(Value::is_string))
        };
        let alignment: String =
            (0..self.columns.len()).map(|column| if is_text(column) { '<' } else { '>' }).collect();
        let mut table = Table::new(&alignment);
        table.header(&self.columns);
        for row in &self.cells {
            table.row(row.iter().map(|cell| match cell {
                Value::String(text) => text.clone(),
                Value::Number(number) if number.is_f64() => {
                    format!("{:.1}", number.as_f64().unwrap_or_default())
                }
                Value::Null => "-".into(),
                other => other.to_string(),
            }));
        }
        write!(f, "{}\n\n{table}\n\n{}", paint(BOLD, &self.title), self.conclusion)
    }
}
