//! Times this episode with criterion.

fn main() -> std::process::ExitCode {
    common::bench::main(&[&part_two::attention::EPISODE])
}
