//! Times this episode with criterion.

fn main() -> std::process::ExitCode {
    common::bench::main(&[&episode08_narrow::EPISODE])
}
