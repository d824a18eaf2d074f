//! NVRTC, NVIDIA's compiler in a library.

#[cfg(not(target_family = "wasm"))]
pub(crate) mod library;

use crate::Source;

/// The options that every release gets.
pub(crate) fn usual_options(source: &Source) -> [String; 3] {
    let architecture = source.settings.architecture.suffix();
    [&format!("--gpu-architecture=compute_{architecture}"), "--std=c++17", "--generate-line-info"]
        .map(String::from)
}
