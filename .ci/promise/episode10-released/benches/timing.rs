//! Times this episode with criterion.

fn main() -> std::process::ExitCode {
    common::bench::main(&[&episode10_released::EPISODE])
}
