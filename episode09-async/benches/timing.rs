//! Times this episode with criterion.

fn main() -> std::process::ExitCode {
    common::bench::main(&[&episode09_async::EPISODE])
}
