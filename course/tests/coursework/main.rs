//! The coursework, as students and instructors meet it.

mod autograder;
mod class;
mod exercises;
mod exports;
mod goals;
mod grade;
mod gradebook;
mod machine;
mod modern;
mod operations;
mod released;
mod snapshot;
mod student;
mod support;
mod untrusted;
mod variants;
mod watch;
