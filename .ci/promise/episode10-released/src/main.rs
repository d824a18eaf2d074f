//! Validates and reports this episode.

fn main() -> std::process::ExitCode {
    common::main(&episode10_released::EPISODE)
}
